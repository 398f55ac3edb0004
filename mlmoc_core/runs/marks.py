"""A user's own judgement of the clusters in a folder, kept in its marks.csv."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from mlmoc_core.io.files import read_file
from mlmoc_core.io.formats.sniffing import Header, read_rows
from mlmoc_core.io.formats.writers import as_inert_text
from mlmoc_core.runs.lock import holding
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError, naming

MARKS = ("real", "doubtful", "false")
MARKS_FILE = "marks.csv"
_COLUMNS = ["cluster", "mark", "remark"]
LONGEST_REMARK = 1000
_MOST_NAMED = 5


def read_marks(folder: Path | None) -> pd.DataFrame:
    """Read the columns mark and remark, by cluster. Either may be empty text, and a mark may be any word."""
    return _marks_in(_read_sheet(folder)[2])


def _read_sheet(folder: Path | None) -> tuple[str, Header, pd.DataFrame]:
    """Read all of marks.csv: the text above its header, the header, and the cells under their names in lower case."""
    data = read_file(folder / MARKS_FILE) if folder and (folder / MARKS_FILE).exists() else b""
    with naming(MARKS_FILE):
        title, header, rows = read_rows(data if data.strip() else ",".join(_COLUMNS).encode(), ["cluster", "mark"])
        names = [name.lower() for name in header.names]
        if twice := [name for name in _COLUMNS if names.count(name) > 1]:
            raise MlmocError(f"It has two columns called {twice[0]}.")
    # Only a comment can have more cells than the header, and it is kept whole.
    last = len(names) - 1
    rows = [[*row[:last], header.separator.join(filter(None, row[last:]))] for row in rows]
    cells = pd.DataFrame(rows, columns=names, dtype="str")
    return title, header, cells if "remark" in names else cells.assign(remark="")


def _marks_in(cells: pd.DataFrame) -> pd.DataFrame:
    """Pick the mark and the remark of each cluster that has either. Of two rows for one cluster, the last holds."""
    marks = pd.DataFrame({name: _as_typed(cells[name]) for name in _COLUMNS})
    marks["mark"] = marks["mark"].str.lower()
    marks = marks[marks["cluster"] != ""].drop_duplicates("cluster", keep="last").set_index("cluster")
    return marks[(marks != "").any(axis=1)]


def _as_typed(cells: pd.Series) -> pd.Series:
    """Take off the apostrophe that keeps a spreadsheet from running a cell's text."""
    return cells.str.replace(r"^'(?=\s*[-=+@])", "", regex=True)


def _with_mark(cells: pd.DataFrame, cluster: str, mark: str, remark: str) -> pd.DataFrame:
    """Set a cluster's mark and remark among the cells of marks.csv. A row that then holds only its label goes."""
    if not (_as_typed(cells["cluster"]) == cluster).any():
        cells = cells.reindex(range(len(cells) + 1), fill_value="")
        cells.loc[len(cells) - 1, "cluster"] = as_inert_text(pd.Series([cluster]))[0]
    is_its_row = _as_typed(cells["cluster"]) == cluster
    for name, text in zip(("mark", "remark"), as_inert_text(pd.Series([mark, remark])), strict=True):
        cells[name] = cells[name].mask(is_its_row, text)
    return cells[~is_its_row | ((cells != "").sum(axis=1) > 1)]


def _write_sheet(folder: Path, title: str, header: Header, cells: pd.DataFrame) -> None:
    """Write marks.csv with the title, the separator and the column names that the user gave it."""
    names = [*header.names, *cells.columns[len(header.names) :]]
    csv.writer(text := io.StringIO(), delimiter=header.separator, lineterminator="\n").writerows([names, *cells.values])
    write_atomically(folder / MARKS_FILE, (title + text.getvalue()).encode())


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
    with _locked(folder):
        title, header, cells = _read_sheet(folder)
        marks = _marks_in(cells)
        old_mark, old_remark = marks.loc[cluster] if cluster in marks.index else ("", "")
        if remark is not None and replacing is not None and old_remark not in (replacing, remark):
            remark = " | ".join(filter(None, (old_remark, remark)))
        mark, remark = old_mark if mark is None else mark, old_remark if remark is None else remark
        _write_sheet(folder, title, header, cells := _with_mark(cells, cluster, mark, remark))
    return _marks_in(cells)


def relabel_marks(folder: Path, choose: Callable[[Iterable[str]], dict[str, str]]) -> dict[str, str]:
    """Give each row of marks.csv the label that ``choose`` maps its present one to, and give that mapping."""
    with _locked(folder):
        title, header, cells = _read_sheet(folder)
        present = _as_typed(cells["cluster"])
        labels = choose(present[present != ""].unique())
        if any(old != new for old, new in labels.items()):
            _write_sheet(folder, title, header, cells.assign(cluster=as_inert_text(present.map(labels).fillna(""))))
    return labels


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other tabs and programs from writing marks for the length of a ``with``."""
    try:
        with holding(folder / f".{MARKS_FILE}.lock"):
            yield
    except OSError as error:
        raise MlmocError(f"Cannot write {folder / MARKS_FILE}: {error.strerror}.") from error
