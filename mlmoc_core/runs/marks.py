"""A user's own judgement of the clusters in a folder, kept in its marks.csv."""

import csv
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from filelock import FileLock

from mlmoc_core.io.formats.writers import table_bytes
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError, naming

MARKS = ("real", "doubtful", "false")
MARKS_FILE = "marks.csv"
_COLUMNS = ["cluster", "mark", "remark"]
LONGEST_REMARK = 1000
_MOST_NAMED = 5


def read_marks(folder: Path | None) -> pd.DataFrame:
    """Read the columns mark and remark, by cluster. Either may be empty text, and a mark may be any word."""
    if folder is None or not (path := folder / MARKS_FILE).exists():
        return pd.DataFrame(columns=_COLUMNS, dtype="str").set_index("cluster")
    with naming(MARKS_FILE):
        try:
            frame = pd.read_csv(
                path, dtype="str", keep_default_na=False, sep=None, engine="python", encoding="utf-8-sig"
            )
        except (OSError, ValueError, csv.Error) as error:
            raise MlmocError("It is not a table in UTF-8 text.") from error
        frame = frame.rename(columns=lambda name: name.strip().lower()).fillna("")
        frame = frame.apply(lambda cells: cells.str.strip()).loc[:, (frame != "").any() | frame.columns.isin(_COLUMNS)]
        if set(_COLUMNS) != set(frame):
            raise MlmocError(f"It must have the columns {', '.join(_COLUMNS)}, and no others.")
        # The apostrophe is the one that keeps a spreadsheet from running the text.
        frame = frame[_COLUMNS].apply(lambda cells: cells.str.replace(r"^'(?=\s*[-=+@])", "", regex=True))
        frame["mark"] = frame["mark"].str.lower()
    return frame[frame["cluster"] != ""].drop_duplicates("cluster", keep="last").set_index("cluster")


def note_on(marks: pd.DataFrame, clusters: Iterable[str]) -> str:
    """Point out the marks that are of none of these clusters, and any word that is no mark. Else give empty text."""
    notes = []
    if len(loose := marks.index.difference(list(clusters))):
        listed = ", ".join(label[:40] for label in loose[:_MOST_NAMED]) + " and more" * (len(loose) > _MOST_NAMED)
        notes.append(f"{MARKS_FILE} keeps marks that have no cluster in the catalogue: {listed}.")
    if odd := set(marks["mark"]) - {"", *MARKS}:
        notes.append(
            f"{MARKS_FILE} has the mark {min(odd)[:40]!r}, which is none of {', '.join(MARKS)}. It is kept as it is."
        )
    return " ".join(notes)


def marks_stamp(folder: Path) -> tuple[int, ...]:
    """Give numbers that change whenever the folder's marks do, without reading them."""
    try:
        status = (folder / MARKS_FILE).stat()
    except OSError:
        return ()
    return status.st_ino, status.st_mtime_ns, status.st_size


def tidy_remark(remark: str) -> str:
    """Put a remark on one line, as it is stored."""
    return " ".join(remark.split())


def write_mark(
    folder: Path, cluster: str, mark: str | None, remark: str | None, replacing: str | None = None
) -> pd.DataFrame:
    """Change one cluster's mark or remark, and give all the marks.

    None leaves either as it is, and empty text removes it. ``replacing`` is the remark that the user saw. If someone
    else has changed it since, theirs is kept, and the new one follows it.
    """
    if mark not in (None, "", *MARKS):
        raise MlmocError(f"A mark is one of {', '.join(MARKS)}.")
    if remark is not None and len(remark := tidy_remark(remark)) > LONGEST_REMARK:
        raise MlmocError(f"A remark has at most {LONGEST_REMARK:,} characters.")
    try:
        with FileLock(folder / f".{MARKS_FILE}.lock"):  # another tab may be marking too
            marks = read_marks(folder)
            old_mark, old_remark = marks.loc[cluster] if cluster in marks.index else ("", "")
            if remark is not None and replacing is not None and old_remark not in (replacing, remark):
                remark = " | ".join(filter(None, (old_remark, remark)))
            marks.loc[cluster] = old_mark if mark is None else mark, old_remark if remark is None else remark
            marks = marks[(marks != "").any(axis=1)]
            write_atomically(folder / MARKS_FILE, table_bytes(marks.reset_index(), {}, {}, "csv"))
    except OSError as error:
        raise MlmocError(f"Cannot write {folder / MARKS_FILE}: {error.strerror}.") from error
    return marks


def relabel_marks(folder: Path, labels: dict[str, str]) -> None:
    """Move marks from these old labels to new ones."""
    if labels:
        with FileLock(folder / f".{MARKS_FILE}.lock"):
            marks = read_marks(folder).rename(index=labels)
            write_atomically(folder / MARKS_FILE, table_bytes(marks.reset_index(), {}, {}, "csv"))
