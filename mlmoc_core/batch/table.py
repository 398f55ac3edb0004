"""A table of targets, with options for each."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mlmoc_core.batch.targets import Target
from mlmoc_core.io.cells import NULL_WORDS
from mlmoc_core.io.files import read_file
from mlmoc_core.io.request import QueryCuts, Request
from mlmoc_core.io.typed import query_cut, radius_deg
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.support.errors import MlmocError, naming

_HEADER = re.compile(r"(?im)^(?:[^\n\r]*[,;|\t])? *\"?target\"? *(?:[,;|\t\r]|$)")
_HEAD_BYTES = 2000
_REMARK_COLUMN = re.compile(r"(note|remark|comment)s?")
_BLANKS = set(NULL_WORDS) - {"none"}  # that one removes a cut
_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d{1,6})$")


def is_table_of_targets(target: Target) -> bool:
    """Whether it is a text file with a column ``target`` and no proper motions."""
    with suppress(OSError):
        if target.path:
            with target.path.expanduser().open("rb") as file:
                start = file.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace")
            return bool(_HEADER.search(start)) and not re.search(r"(?i)\bpmra\b", start)
    return False


def read_targets(table: Target, base: Settings) -> Iterator[tuple[str, Target, Settings]]:
    """Each row's target as typed, how to open it, and its settings. An empty cell keeps the value of ``base``."""
    path = Path(table.request.target)
    data = read_file(path)
    with naming(path.name):
        for number, cells in enumerate(_cells(data.decode("utf-8-sig", errors="replace")), start=1):
            try:
                yield _row(cells, table, base, path.parent)
            except MlmocError as error:
                raise MlmocError(f"Row {number}: {error}") from None


def _cells(text: str) -> list[dict[str, str]]:
    """The filled cells of each row. The reader of stars would take a row with a name alone for a remark."""
    header = _HEADER.search(text)
    lines = text[header.start() if header else 0 :].lstrip().splitlines()
    separator = ","
    with suppress(csv.Error):  # a table of one column has none
        separator = csv.Sniffer().sniff(lines[0], ",;\t|").delimiter
    cells = [[cell.strip() for cell in line] for line in csv.reader(lines, delimiter=separator)]
    names, *rows = [line for line in cells if any(line) and not line[0].startswith("#")]
    if not rows:
        raise MlmocError("It lists no target.")
    if wide := [row for row in rows if any(row[len(names) :])]:
        raise MlmocError(f"The row of {wide[0][0]!r} has more cells than the header. Quote a cell with a comma in it.")
    names = [re.sub(r"[- ]", "_", name.lower()) for name in names]
    return [
        {
            name: _DECIMAL_COMMA.sub(r"\1.\2", cell)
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
    settings = settings.updated_from_texts(cells)
    settings.check()
    return label, target, settings
