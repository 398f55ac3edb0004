"""The jobs of a batch, from targets and tables of targets."""

import csv
import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from mlmoc_core.io.typed import query_cut, radius_deg
from mlmoc_core import MlmocError, Request, Settings, __version__, read_stars
from mlmoc_core.io.cells import NULL_WORDS
from mlmoc_core.io.files import naming, read_file
from mlmoc_core.io.remote.cone import QueryCuts
from mlmoc_core.batch.targets import Target
from mlmoc_core.gaia.stars import safe_stem

_HEADER = re.compile(rb"(?im)^(?:\xef\xbb\xbf)?(?:[^\n\r]*[,;|\t])? *\"?target\"? *(?:[,;|\t\r]|$)")
_REMARK_COLUMN = re.compile(r"(note|remark|comment)s?")
_BLANKS = set(NULL_WORDS) - {"none"}  # that one removes a cut


@dataclass(frozen=True)
class BatchJob:
    """``label`` is the target as it was typed, and ``stem`` starts the names of its files."""

    label: str
    stem: str
    target: Target
    settings: Settings
    file_format: str = "csv"

    @property
    def members_name(self) -> str:
        return f"{self.stem}_members.{self.file_format}"

    @property
    def fingerprint(self) -> str:
        """Changes if anything does that the result depends on."""
        parts: list[object] = [asdict(self.target), self.settings.to_toml(), self.file_format, __version__]
        with suppress(OSError):
            if self.target.path:
                parts += [(status := self.target.path.stat()).st_size, status.st_mtime_ns]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def jobs_for(
    targets: Sequence[Target], settings: Callable[[Settings | None], Settings], file_format: str = "csv"
) -> list[BatchJob]:
    """One for each target, or for each row of a table of targets.

    Parameters
    ----------
    settings
        Gives a target's settings, from those saved with it if any.
    """
    jobs: dict[str, BatchJob] = {}
    for given in targets:
        for label, target, own in _rows(given, settings(None)) if _is_table(given) else [_alone(given, settings)]:
            if target.path:  # workers may start in another folder; and options for downloads do not bind files
                target = replace(target, request=Request(str(target.path.expanduser().resolve())))
            stem = base = safe_stem(Path(label).name if target.path else label)
            for copy in range(2, len(jobs) + 2):
                if stem.lower() not in jobs:
                    break
                stem = f"{base}-{copy}"
            jobs[stem.lower()] = BatchJob(label, stem, target, own, file_format)
    return list(jobs.values())


def _alone(target: Target, settings: Callable[[Settings | None], Settings]) -> tuple[str, Target, Settings]:
    saved = None
    with suppress(MlmocError):  # the job itself reports it
        if target.path and target.path.suffix == ".mlmoc":
            saved = read_stars(target.path).saved_settings
    return target.request.target, target, settings(saved)


def _is_table(target: Target) -> bool:
    """A text file with a column ``target`` and no proper motions."""
    with suppress(OSError):
        if target.path:
            with target.path.open("rb") as file:
                start = file.read(2000)
            return bool(_HEADER.search(start)) and not re.search(rb"(?i)\bpmra\b", start)
    return False


def _rows(table: Target, base: Settings) -> Iterator[tuple[str, Target, Settings]]:
    path = Path(table.request.target)
    data = read_file(path)
    with naming(path.name):
        for number, cells in enumerate(_cells(data), start=1):
            try:
                yield _row(cells, table, base, path.parent)
            except MlmocError as error:
                raise MlmocError(f"Row {number}: {error}") from None


def _cells(data: bytes) -> list[dict[str, str]]:
    """The filled cells of each row. The reader of stars would take a row with a name alone for a remark."""
    header = _HEADER.search(data)
    text = data[header.start() if header else 0 :].decode("utf-8-sig", errors="replace").lstrip()
    separator = max(",;\t|", key=text.splitlines()[0].count)
    lines = [[cell.strip() for cell in line] for line in csv.reader(text.splitlines(), delimiter=separator)]
    names, *rows = [line for line in lines if any(line) and not line[0].startswith("#")]
    if not rows:
        raise MlmocError("It lists no target.")
    if wide := [row for row in rows if any(row[len(names) :])]:
        raise MlmocError(f"The row of {wide[0][0]!r} has more cells than the header. Quote a cell with a comma in it.")
    names = [re.sub(r"[- ]", "_", name.lower()) for name in names]
    return [
        {
            name: re.sub(r"^(-?\d+),(\d{1,6})$", r"\1.\2", cell)
            for name, cell in zip(names, row, strict=False)
            if cell.lower() not in _BLANKS and not _REMARK_COLUMN.fullmatch(name)
        }
        for row in rows
    ]


def _row(cells: dict[str, str], table: Target, base: Settings, folder: Path) -> tuple[str, Target, Settings]:
    if not (label := cells.pop("target", "")):
        raise MlmocError("It has no target.")
    usual, typed = table.request, set(cells)
    cuts = {name: query_cut(cut) for name in QueryCuts.declarations() if (cut := cells.pop(f"query_{name}", ""))}
    radius = radius_deg(cells.pop("radius", "")) or usual.radius_deg
    target = replace(table, request=Request(label, radius, cells.pop("release", usual.release), {**usual.cuts, **cuts}))
    if target.path:
        if for_downloads := typed - set(cells):
            raise MlmocError(
                f"Its {min(for_downloads)} applies to downloads. A file takes radius_arcmin, max_g_mag, gaia_release."
            )
        target = replace(target, request=Request(str(folder / target.path.expanduser())))
    settings = Settings.preset(cells.pop("preset").lower()) if "preset" in cells else base
    return label, target, settings.updated_from_texts(cells)
