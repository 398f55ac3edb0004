"""Tell the tables of stars in a folder from the other files that lie among them.

A table of stars names at least three of Gaia's columns, one of them astrometric, and has rows of numbers. If such a
table cannot be read, the region has a hole. A file that is too damaged to show its columns may be one too.
"""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet

from mlmoc_core.gaia.stars import REQUIRED
from mlmoc_core.io.columns.matching import gaia_names
from mlmoc_core.io.files import read_file
from mlmoc_core.io.formats.packed import GZIP_START, WORKBOOK_ENTRY, ZIP_START
from mlmoc_core.io.formats.reading import JSON, PARQUET_START, TEXT, VOTABLE, read_tables, reader_for
from mlmoc_core.io.formats.sniffing import NUMBER, is_comment
from mlmoc_core.io.formats.text import read_heading
from mlmoc_core.io.raw import NoStarTable
from mlmoc_core.support.errors import MlmocError

OWN_RESULT = "It is a result of mlmoc."
_NO_TABLE = "It is not a table of stars."
_FEWEST_COLUMNS, _SAMPLE_LINES, _MOST_NAMED = 3, 50, 6
_HEAD_BYTES = 500_000
_MOST_NESTED = 3
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)
_UNPACKERS: dict[bytes, Any] = {GZIP_START: gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
# These tables have positions and motions too, and are known by a set of columns that no field has. mlmoc's are a table
# of members; a catalogue or its near-misses; a batch's catalogue; and the clusters that a search did not find.
_RESULT_COLUMNS = (
    {"probability", "member", "tier"},
    {"significance_sigma"},
    {"members_file"},
    {"near_miss"},
    {"recovered"},
)
_FIRST_COLUMNS_OF_MEMBERS = ["source_id", "cluster", "probability"]
# The catalogues of clusters are those that `read_catalogue` takes.
_CATALOGUE_COLUMNS = ({"name", "rt"}, {"name(s)", "r_50"}, {"name", "rscale"})


def why_not_a_field(names: Iterable[str]) -> str:
    """Say why a table with these columns is no sample of the sky, whatever its astrometry; or else give empty text."""
    names = [name.lower() for name in names]
    if names[:3] == _FIRST_COLUMNS_OF_MEMBERS or any(each <= set(names) for each in _RESULT_COLUMNS):
        return OWN_RESULT
    if any(each <= set(names) for each in _CATALOGUE_COLUMNS) and "source_id" not in gaia_names(names):
        return "It is a catalogue of clusters."
    return ""


def why_no_star_table(path: Path, columns: Mapping[str, str]) -> str:
    """Say why a file that cannot be read as stars is no table of stars, or give empty text if it is or may be one."""
    try:
        with path.open("rb") as file:
            heads = list(_heads(file))
        reasons = [_reason_in_head(head, columns) for head in heads]
        if len(heads) != 1:
            return "It is an archive with no table of stars." if all(reasons) else ""
        return _reason_in_tables(path, columns) if reasons[0] is None else reasons[0]
    except NoStarTable as error:
        return error.reason
    except (MlmocError, *_DAMAGE):
        return ""


def _heads(file: IO[bytes], depth: int = 0) -> Iterator[bytes]:
    """Read the start of a file or, if it is packed, of each file in it."""
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    unpack = next((opener for start, opener in _UNPACKERS.items() if head.startswith(start)), None)
    if unpack and depth < _MOST_NESTED:
        yield from _heads(unpack(file), depth + 1)
    elif head.startswith(ZIP_START) and depth < _MOST_NESTED:
        with zipfile.ZipFile(file) as archive:
            if WORKBOOK_ENTRY in archive.namelist():
                yield head
                return
            for entry in archive.infolist():
                yield from () if entry.is_dir() else _heads(archive.open(entry), depth + 1)
    else:
        yield head


def _reason_in_head(head: bytes, columns: Mapping[str, str]) -> str | None:
    """Judge a file by its start, as `why_no_star_table` does, or give None if only the whole file can tell."""
    if not head.strip():
        return "It is empty."
    try:
        kind, _ = reader_for(head)
    except MlmocError as error:
        return str(error)
    text = head.replace(b"\0", b"").decode(errors="ignore")  # so that a table in another encoding is known too
    if kind == TEXT:
        return _reason_in_text([line.rstrip("\n") for line in io.StringIO(text, newline=None)], columns)
    if kind == VOTABLE and "VOTABLE" not in text:
        return _NO_TABLE
    return _NO_TABLE if kind == JSON and not _names_stars(re.findall(r'"([^"]*)"', text), columns) else None


def _reason_in_text(lines: list[str], columns: Mapping[str, str]) -> str:
    """Judge text by its header and its rows. A README or a query may name Gaia's columns too, but has no rows."""
    if (heading := read_heading(lines)) is None:
        return _NO_TABLE
    header, _, body_line = heading
    rows = [line for line in lines[body_line:] if line.strip(",; \t") and not is_comment(line)][:_SAMPLE_LINES]
    n_numbers = [sum(bool(NUMBER.fullmatch(cell)) for cell in re.split(r'[,;|"\s]+', row)) for row in rows]
    if 2 * sum(count >= _FEWEST_COLUMNS for count in n_numbers) < max(len(rows), 1):
        return why_not_a_field(header.names) or _NO_TABLE
    return _reason_in_names(header.names, columns)


def _reason_in_tables(path: Path, columns: Mapping[str, str]) -> str:
    """Judge a file whose format describes its columns. Raises `MlmocError` if it is too damaged to do so."""
    with path.open("rb") as file:
        is_parquet = file.read(len(PARQUET_START)) == PARQUET_START
    if is_parquet:  # which may be too large to read
        return _reason_in_names(pyarrow.parquet.read_schema(path).names, columns)
    frames = [table.frame for table in read_tables(read_file(path))]
    reasons = [_reason_in_names(list(frame), columns) if len(frame) else _NO_TABLE for frame in frames] or [_NO_TABLE]
    return reasons[0] if all(reasons) else ""


def _reason_in_names(names: list[str], columns: Mapping[str, str]) -> str:
    if _names_stars(names, columns) or why_not_a_field(names):
        return why_not_a_field(names)
    shown = ", ".join(name[:40] for name in names[:_MOST_NAMED]) + (", …" if names[_MOST_NAMED:] else "")
    return f"It is a table without Gaia's astrometry. Its columns are: {shown}."


def _names_stars(names: list[str], columns: Mapping[str, str]) -> bool:
    """Tell whether these are the columns of a table of stars. ``columns`` is the user's own mapping of names."""
    lower = set(map(str.lower, names))
    found = gaia_names(names) | {name for name, column in columns.items() if column and column.lower() in lower}
    return len(found) >= _FEWEST_COLUMNS and not found.isdisjoint(REQUIRED)
