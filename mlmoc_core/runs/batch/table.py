"""A table of targets, with options for each."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mlmoc_core.io.cells import NULL_WORDS
from mlmoc_core.io.files import read_file
from mlmoc_core.io.request import QueryCuts, Request
from mlmoc_core.io.typed import query_cut, radius_deg
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.runs.targets import Target
from mlmoc_core.support.decoding import decoded
from mlmoc_core.support.errors import MlmocError, naming

_HEADER = re.compile(r"(?im)^(?:[^\n\r]*[,;|\t])? *\"?target\"? *(?:[,;|\t\r]|$)")
_HEAD_BYTES = 2000
_REMARK_COLUMN = re.compile(r"(note|remark|comment)s?")
_NOT_A_ROW = ("#", "```")  # a comment, or the fence of a table that was pasted from Markdown
_BLANKS = set(NULL_WORDS) - {"none"}  # that one removes a cut
_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d{1,6})$")


def is_table_of_targets(target: Target) -> bool:
    """Whether it is a text file with a column ``target`` and no proper motions."""
    with suppress(OSError):
        if target.path:
            with target.path.expanduser().open("rb") as file:
                # Its ASCII letters alone, so that a table in the wrong encoding is known, and refused for that.
                start = file.read(_HEAD_BYTES).replace(b"\0", b"").decode("ascii", errors="ignore")
            return bool(_HEADER.search(start)) and not re.search(r"(?i)\bpmra\b", start)
    return False


def read_targets(table: Target, base: Settings) -> Iterator[tuple[str, Target, Settings]]:
    """Each row's target as typed, how to open it, and its settings. An empty cell keeps the value of ``base``."""
    path = Path(table.request.target)
    data = read_file(path)
    with naming(path.name):
        for number, cells in enumerate(_cells(_text(data)), start=1):
            try:
                yield _row(cells, table, base, path.parent)
            except MlmocError as error:
                raise MlmocError(f"Row {number}: {error}") from None


def _text(data: bytes) -> str:
    if b"\0" in data:
        raise MlmocError("Its text is not UTF-8, but perhaps UTF-16. Save it as UTF-8.")
    return decoded(data)


def _cells(text: str) -> list[dict[str, str]]:
    """The filled cells of each row. The reader of stars would take a row with a name alone for a remark."""
    lines = [line for line in _lines(text) if any(line) and not line[0].startswith(_NOT_A_ROW)]
    rows = [line for line in lines if line != lines[0]]  # tables that were joined repeat the header
    if not rows:
        raise MlmocError("It lists no target.")
    names = [re.sub(r"[- ]", "_", name.lower()) for name in lines[0]]
    if twice := [name for name in names if name and names.count(name) > 1 and not _REMARK_COLUMN.fullmatch(name)]:
        raise MlmocError(f"It has two columns called {twice[0]}.")
    if wide := [row for row in rows if any(row[len(names) :])]:
        raise MlmocError(f"The row of {wide[0][0]!r} has more cells than the header. Quote a cell with a comma in it.")
    return [
        {
            name: cell if name == "target" else _DECIMAL_COMMA.sub(r"\1.\2", cell)  # "132,11" is a position
            for name, cell in zip(names, row, strict=False)
            if cell.lower() not in _BLANKS and not _REMARK_COLUMN.fullmatch(name)
        }
        for row in rows
    ]


def _lines(text: str) -> list[list[str]]:
    """The cells of the header, and of each line after it."""
    header = _HEADER.search(text)
    # Unlike str.splitlines, this breaks at line ends only, and not at other characters that a remark may hold.
    lines = io.StringIO(text[header.start() if header else 0 :].lstrip(), newline=None).readlines()
    separator = ","
    with suppress(csv.Error):  # a table of one column has none
        separator = csv.Sniffer().sniff(lines[0], ",;\t|").delimiter
    try:
        # Strictly, as an open quotation mark would otherwise swallow every later row.
        reader = csv.reader(map(_without_padding, lines), delimiter=separator, skipinitialspace=True, strict=True)
        return [[cell.strip() for cell in line] for line in reader]
    except csv.Error:
        raise MlmocError("A quotation mark is never closed, or does not end its cell.") from None


def _without_padding(line: str) -> str:
    """Spaces after a quoted cell are no fault."""
    return re.sub(r'" +(?=[,;|\t]|$)', '"', line)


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
