"""Text tables: any usual separator, with titles, comments, units and VizieR's several tables."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mlmoc_core.io.cells import NULL_WORDS, as_numbers, as_series, without_nulls
from mlmoc_core.io.columns.matching import gaia_names
from mlmoc_core.io.raw import RawTable, check_size, distinct_names
from mlmoc_core.support.decoding import decoded
from mlmoc_core.support.errors import MlmocError

_SEPARATORS = (",", "\t", ";", "|", " ")
_HEAD_BYTES = 500_000
_HEAD_LINES = 1000
_SAMPLE_ROWS = 50
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_DECIMAL = re.compile(r"-?\d{1,15}\.\d+([eE][-+]?\d+)?")
_RULE = re.compile(r"[-=+|,;:\s]*--[-=+|,;:\s]*")


@dataclass(frozen=True)
class _Header:
    separator: str
    names: list[str]
    units: dict[str, str]
    body_line: int


def read_text(data: bytes) -> list[RawTable]:
    """Every table in a text file."""
    check_size(rows=max(data.count(b"\n"), data.count(b"\r")) - _HEAD_LINES)
    if b"\0" in data[:_HEAD_BYTES]:
        raise MlmocError(
            "It is not a table in a format that mlmoc reads. If it is text in UTF-16, save it as CSV in UTF-8."
        )
    if not data.isascii():  # which saves two copies of a large file
        data = decoded(data).encode()
    overflow = b"#INFO" in data and re.search(rb"#INFO[^\n]*(OVERFLOW|truncated)", data) is not None
    # VizieR opens each table of a download with this line.
    blocks = re.split(rb"\n#Table[\t ]", data) if b"\n#Table" in data else [data]
    tables = [_read_block(block, overflow) for block in blocks]
    return [table for table in tables if table is not None]


def _read_block(data: bytes, overflow: bool) -> RawTable | None:
    raw_lines = data[:_HEAD_BYTES].splitlines(keepends=True)[:_HEAD_LINES]
    lines = [line.decode(errors="replace").rstrip("\r\n") for line in raw_lines]
    header = _find_header(lines)
    if header is None:
        return None
    start = sum(map(len, raw_lines[: header.body_line]))
    body = memoryview(data)[start:]
    if header.separator == " ":
        body = memoryview(re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]{2,}|\t", b" ", body)))
    try:
        cells, notes = _read_cells(body, header, _float_columns(lines[header.body_line : -1], header))
    except MlmocError:  # as text, a stray word in one of those columns can be named, or found to be a remark
        cells, notes = _read_cells(body, header, [])

    texts = (column[:_SAMPLE_ROWS].to_pylist() for column in cells.columns)
    sample = "\n".join(str(cell) for column in texts for cell in column)
    decimal_comma = len(re.findall(r"\d,\d", sample)) > len(re.findall(r"\d\.\d", sample))
    columns = dict(zip(header.names, cells.columns, strict=True))
    del cells
    for name, column in columns.items():  # one by one, so that the table is never held twice
        columns[name] = _typed(column, decimal_comma)
        pa.default_memory_pool().release_unused()
    return RawTable(pd.DataFrame(columns, copy=False), header.units, notes, overflow=overflow)


def _float_columns(lines: list[str], header: _Header) -> list[str]:
    """Columns that start with plain decimals. Parsed at once, they take a third of the time and memory of text."""
    rows = [row for line in lines if len(row := _split(line, header.separator)) == len(header.names)]
    filled = ([cell for cell in column if cell.lower() not in NULL_WORDS] for column in zip(*rows, strict=True))
    return [
        name
        for name, cells in zip(header.names, filled, strict=False)
        if cells
        and all(map(_DECIMAL.fullmatch, cells[:_SAMPLE_ROWS]))
        and not gaia_names([name]) & {"source_id", "designation"}
    ]


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error:  # a cell longer than any header
        return []


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _words(cells: list[str]) -> set[str]:
    return {cell for cell in cells if cell.strip(",;|").lower() not in NULL_WORDS and not _NUMBER.fullmatch(cell)}


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _find_header(lines: list[str]) -> _Header | None:
    """The line that names most Gaia columns, or else has most words, among those as wide as the rows."""
    rows = [line for line in lines if line.strip() and not _is_comment(line)]
    if not rows:
        return None
    best: tuple[tuple[int, ...], str, int, list[str]] | None = None
    for separator in _SEPARATORS:
        width = Counter(len(_split(row, separator)) for row in rows[-50:]).most_common(1)[0][0]
        rows_seen = 0
        for number, line in enumerate(lines):
            names = _split(line.lstrip("# ") if _is_comment(line) else line, separator)
            known = len(gaia_names(names))
            fits = len(names) == width
            if len(names) > 1 and (fits or (known >= 3 and not _is_comment(line))):
                score = (fits and known >= 3, known, not _is_comment(line), len(_words(names)))
                if best is None or score > best[0]:
                    best = (score, separator, number, names)
            rows_seen += fits and not _is_comment(line)
            if rows_seen > 40:
                break
    if best is None:
        raise MlmocError("It is not a table: no line of it has column names with a separator between them.")

    _, separator, number, names = best
    if 2 * _count_numbers(names) >= len(names):  # rows alone
        first = next(n for n, line in enumerate(lines) if len(_split(line, separator)) == len(names))
        return _Header(separator, distinct_names([""] * len(names)), {}, first)
    names, units, body_line = distinct_names(names), {}, number + 1
    for line in lines[body_line : body_line + 3]:
        cells = _split(line.lstrip("#"), separator)
        is_units = len(cells) == len(names) and not _count_numbers(cells)
        if is_units and re.search(r"\b(deg|mas|arcsec|mag|rad)", line, re.IGNORECASE):
            units = {name: cell.strip("[]()") for name, cell in zip(names, cells, strict=True) if cell}
        elif not _RULE.fullmatch(line):
            break
        body_line += 1
    return _Header(separator, names, units, body_line)


def _read_cells(body: memoryview, header: _Header, floats: list[str]) -> tuple[pa.Table, tuple[str, ...]]:
    """Every row of stars, as text but for the ``floats``.

    A row of the wrong width is an error, as its values may be in the wrong columns.
    """
    ragged: list[str] = []
    remarks = 0

    def on_wrong_width(row: pyarrow.csv.InvalidRow) -> str:
        nonlocal remarks
        if not _is_comment(row.text) and not _RULE.fullmatch(row.text):
            cells = _split(row.text, header.separator)
            if _count_numbers(cells) > min(len(_words(cells)), 2):
                ragged.append(row.text)
            else:
                remarks += any(cells)
        return "skip" if len(ragged) < 2 else "error"

    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(body or b"\n"),
            pyarrow.csv.ReadOptions(column_names=header.names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator, newlines_in_values=True, invalid_row_handler=on_wrong_width
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(header.names, pa.string()) | dict.fromkeys(floats, pa.float64()),
                null_values=[*NULL_WORDS, "NaN", "NULL", "NA"],
            ),
        )
    except pa.ArrowInvalid as error:
        raise MlmocError(
            _ragged_message(ragged[0], header) if ragged else "A quotation mark is never closed."
        ) from error

    notes = []
    if ragged:
        cut_off = bytes(body[-_HEAD_BYTES:]).rstrip().endswith(ragged[0].rstrip().encode()) and "\n" not in ragged[0]
        if not cut_off or len(_split(ragged[0], header.separator)) > len(header.names):
            raise MlmocError(_ragged_message(ragged[0], header))
        notes.append("The file looks cut off: its last row is incomplete, and is left out.")
    for number, name in enumerate(header.names):
        if name not in floats:
            cells = cells.set_column(number, name, without_nulls(cells[name]))
    stars, padded_remarks = _star_rows(cells)
    if remarks + padded_remarks:
        notes.append(f"Left out lines of text among the rows: {remarks + padded_remarks:,}.")
    return stars, tuple(notes)


def _ragged_message(row: str, header: _Header) -> str:
    count = len(_split(row.splitlines()[0], header.separator))
    return (
        f"The header has {len(header.names)} columns, but the row that starts {row[:40]!r} has {count}. Look for a"
        " missing cell, an open quotation mark, or a separator inside a value, such as a decimal comma."
    )


def _star_rows(cells: pa.Table) -> tuple[pa.Table, int]:
    """Drop empty rows, and count the remarks, comments and repeated headers dropped with them."""
    filled = sum(pc.is_valid(column).to_numpy().astype("int16") for column in cells.columns)
    first, last = (_as_text(cells.column(number)) for number in (0, -1))
    commented = first.str.startswith("#", na=False).to_numpy()
    commented = commented & (2 * commented.sum() < len(commented))  # else they are labels, such as "#12"
    header_again = last.eq(cells.column_names[-1]).to_numpy()
    remark = commented | header_again | ((filled == 1) & first.str.contains(r"^\D+(?:\s|$)", na=False).to_numpy())
    keep = (filled > 0) & ~remark
    return (cells if keep.all() else cells.filter(keep)), int(remark.sum())


def _as_text(cells: pa.ChunkedArray) -> pd.Series:
    """A column of floats holds no words."""
    return as_series(cells if pa.types.is_string(cells.type) else pa.nulls(len(cells), pa.string()))


def _typed(cells: pa.ChunkedArray, decimal_comma: bool) -> pd.Series:
    if pa.types.is_floating(cells.type):
        return as_series(cells)
    numbers = as_numbers(cells, decimal_comma)
    if numbers is not None:
        # Labels such as 007, and ids too long for an integer, would lose digits as numbers.
        lossy = r"^0\d+$" if pa.types.is_integer(numbers.type) else r"^\d{16,}$"
        if not pc.any(pc.match_substring_regex(cells, lossy)).as_py():
            return as_series(numbers if cells.null_count < len(cells) else pc.cast(numbers, pa.float64()))
    lower = pc.ascii_lower(cells)
    if pc.all(pc.is_in(pc.drop_null(lower), pa.array(["true", "false"]))).as_py():
        return as_series(pc.equal(lower, "true"))
    return as_series(cells)
