"""Read a batch's table of targets, which may have options for each."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mlmoc_core.io.cells import NULL_WORDS
from mlmoc_core.io.files import read_file
from mlmoc_core.io.formats.sniffing import header_naming, read_rows
from mlmoc_core.io.request import QueryCuts, Request
from mlmoc_core.io.typed import query_cut, radius_deg
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.runs.joins import JoinFile
from mlmoc_core.runs.targets import Target
from mlmoc_core.support.errors import MlmocError, naming

_HEAD_BYTES = 2000
_REMARK_COLUMN = re.compile(r"(note|remark|comment)s?")
_NOT_A_ROW = ("#", "```")  # a comment, or the fence of a table that was pasted from Markdown
_BLANKS = set(NULL_WORDS) - {"none"}  # that one removes a cut
_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d{1,6})$")


def is_table_of_targets(target: Target) -> bool:
    """Tell whether a target is a text file with a column ``target`` and no proper motions."""
    with suppress(OSError):
        if target.path:
            with target.path.expanduser().open("rb") as file:
                # Its ASCII letters alone, so that a table in the wrong encoding is known, and refused for that.
                start = file.read(_HEAD_BYTES).replace(b"\0", b"").decode("ascii", errors="ignore")
            return bool(header_naming(start.splitlines(), ["target"])) and not re.search(r"(?i)\bpmra\b", start)
    return False


def read_targets(table: Target, base: Settings) -> Iterator[tuple[str, Target, Settings]]:
    """Read each row as its target as typed, how to open it, and its settings. An empty cell keeps that of ``base``."""
    path = Path(table.request.target)
    data = read_file(path)
    with naming(path.name):
        for number, cells in enumerate(_cells(data), start=1):
            try:
                yield _row(cells, table, base, path.parent)
            except MlmocError as error:
                raise MlmocError(f"Row {number}: {error}") from None


def _cells(data: bytes) -> list[dict[str, str]]:
    """Read the filled cells of each row, by column. The reader of stars would take a lone name for a remark."""
    _, header, rows = read_rows(data, ["target"])
    rows = [row for row in rows if not row[0].startswith(_NOT_A_ROW)]
    if not rows:
        raise MlmocError("It lists no target.")
    names = [re.sub(r"[- ]", "_", name.lower()) for name in header.names]
    if twice := [name for name in names if name and names.count(name) > 1 and not _REMARK_COLUMN.fullmatch(name)]:
        raise MlmocError(f"It has two columns called {twice[0]}.")
    return [
        {
            name: cell if name == "target" else _DECIMAL_COMMA.sub(r"\1.\2", cell)  # "132,11" is a position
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
    if joined := cells.pop("join", ""):
        target = replace(target, joins=(*target.joins, JoinFile.at(folder / Path(joined).expanduser())))
    settings = Settings.preset(cells.pop("preset").lower()) if "preset" in cells else base
    settings = settings.updated_from_texts(cells)
    settings.check()
    return label, target, settings
