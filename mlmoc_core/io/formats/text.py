"""Read text tables with any usual separator, with titles, comments and units, and VizieR's files of several."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mlmoc_core.io.cells import NULL_WORDS, as_numbers, as_series, without_nulls
from mlmoc_core.io.columns.matching import gaia_names
from mlmoc_core.io.formats.sniffing import NUMBER, Header, count_words, find_header, is_comment, split_line
from mlmoc_core.io.raw import RawTable, check_size, distinct_names
from mlmoc_core.support.decoding import decoded
from mlmoc_core.support.errors import MlmocError

_HEAD_BYTES = 500_000
_HEAD_LINES = 1000
_SAMPLE_ROWS = 50
# A line with this many of Gaia's column names is a header, however wide the rows are.
_ENOUGH_NAMES = 3
_DECIMAL = re.compile(r"-?\d{1,15}\.\d+([eE][-+]?\d+)?")
_RULE = re.compile(r"[-=+|,;:\s]*--[-=+|,;:\s]*")


def read_text(data: bytes) -> list[RawTable]:
    """Read every table in a text file."""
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
    if all(is_comment(line) or not line.strip() for line in lines):
        return None
    if (heading := read_heading(lines)) is None:
        raise MlmocError("It is not a table: no line of it has column names with a separator between them.")
    header, units, body_line = heading
    start = sum(map(len, raw_lines[:body_line]))
    body = memoryview(data)[start:]
    if header.separator == " ":
        body = memoryview(re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]{2,}|\t", b" ", body)))
    try:
        cells, notes = _read_cells(body, header, _float_columns(lines[body_line:-1], header))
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
    return RawTable(pd.DataFrame(columns, copy=False), units, notes, overflow=overflow)


def _float_columns(lines: list[str], header: Header) -> list[str]:
    """List the columns that start with plain decimals. Parsed as floats, they take a third of the time and memory."""
    rows = [row for line in lines if len(row := split_line(line, header.separator)) == len(header.names)]
    filled = ([cell for cell in column if cell.lower() not in NULL_WORDS] for column in zip(*rows, strict=True))
    return [
        name
        for name, cells in zip(header.names, filled, strict=False)
        if cells
        and all(map(_DECIMAL.fullmatch, cells[:_SAMPLE_ROWS]))
        and not gaia_names([name]) & {"source_id", "designation"}
    ]


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells)


def read_heading(lines: list[str]) -> tuple[Header, dict[str, str], int] | None:
    """Find a star table's header, its columns' units and the line of its first row, or give None if it has none."""
    if (header := find_header(lines, gaia_names, _ENOUGH_NAMES, separators=",\t;| ")) is None:
        return None
    separator, width = header.separator, len(header.names)
    if 2 * _count_numbers(header.names) >= width:  # rows alone
        first = next(n for n, line in enumerate(lines) if len(split_line(line, separator)) == width)
        return Header(separator, distinct_names([""] * width), first), {}, first
    names, units, body_line = distinct_names(header.names), {}, header.line + 1
    for line in lines[body_line : body_line + 3]:
        cells = split_line(line.lstrip("#"), separator)
        is_units = len(cells) == width and not _count_numbers(cells)
        if is_units and re.search(r"\b(deg|mas|arcsec|mag|rad)", line, re.IGNORECASE):
            units = {name: cell.strip("[]()") for name, cell in zip(names, cells, strict=True) if cell}
        elif not _RULE.fullmatch(line):
            break
        body_line += 1
    return Header(separator, names, header.line), units, body_line


def _read_cells(body: memoryview, header: Header, floats: list[str]) -> tuple[pa.Table, tuple[str, ...]]:
    """Read every row of stars, as text but for the ``floats``, with notes on what was left out.

    A row of the wrong width is an error, as its values may be in the wrong columns.
    """
    ragged: list[str] = []
    remarks = 0

    def on_wrong_width(row: pyarrow.csv.InvalidRow) -> str:
        nonlocal remarks
        if not is_comment(row.text) and not _RULE.fullmatch(row.text):
            cells = split_line(row.text, header.separator)
            if _count_numbers(cells) > min(count_words(cells), 2):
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
        if not cut_off or len(split_line(ragged[0], header.separator)) > len(header.names):
            raise MlmocError(_ragged_message(ragged[0], header))
        notes.append("The file looks cut off: its last row is incomplete, and is left out.")
    for number, name in enumerate(header.names):
        if name not in floats:
            cells = cells.set_column(number, name, without_nulls(cells[name]))
    stars, padded_remarks = _star_rows(cells)
    if remarks + padded_remarks:
        notes.append(f"Left out lines of text among the rows: {remarks + padded_remarks:,}.")
    return stars, tuple(notes)


def _ragged_message(row: str, header: Header) -> str:
    count = len(split_line(row.splitlines()[0], header.separator))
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
    """Give the text in a column, which is none if it was parsed as floats."""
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
