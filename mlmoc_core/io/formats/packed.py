"""Open files that hold others: gzip, a zip archive, and a workbook, whose sheets are read as text tables."""

import gzip
import io
import re
import zipfile
import zlib
from pathlib import PurePosixPath

import pandas as pd

from mlmoc_core.io.formats.text import read_text
from mlmoc_core.io.raw import RawTable, check_size
from mlmoc_core.support.errors import MlmocError

ZIP_START = b"PK\x03\x04"
GZIP_START = b"\x1f\x8b"
# What operating systems and authors put into an archive beside the table.
_NOT_A_TABLE = re.compile(r"(?i)\..*|readme.*|thumbs\.db|desktop\.ini")
_MOST_NAMED = 3
# A sheet is held as a full rectangle of cells, each of this size.
_BYTES_PER_CELL = 32
_LARGEST_EXACT_FLOAT = 2**53


def unpacked(data: bytes) -> bytes:
    """Unpack the one file in a zip archive or a gzip stream, or else give the bytes as they are."""
    if data.startswith(ZIP_START):
        data = _unzip(data)
    return _gunzip(data) if data.startswith(GZIP_START) else data


def _gunzip(data: bytes) -> bytes:
    try:
        # The size is counted first, so that a file past the limit is never held in memory.
        with gzip.open(io.BytesIO(data)) as stream:
            while stream.read(1 << 24):
                check_size(size_bytes=stream.tell())
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise MlmocError("It is gzipped, but damaged or cut off.") from error


def _unzip(data: bytes) -> bytes:
    """Unpack the one file in a zip archive. A workbook is a zip archive too, and stays whole."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(size_bytes=sum(entry.file_size for entry in archive.infolist()))
            if "xl/workbook.xml" in (names := archive.namelist()):
                return data
            if "mimetype" in names:
                raise MlmocError("It is an OpenDocument file. Save the sheet as .xlsx or CSV.")
            files = [n for n in names if not n.endswith("/") and not _NOT_A_TABLE.fullmatch(PurePosixPath(n).name)]
            if len(files) != 1:
                shown = ", ".join(name[:40] for name in files[:_MOST_NAMED]) + (", …" if files[_MOST_NAMED:] else "")
                raise MlmocError(f"It is a zip archive of {len(files):,} files ({shown}). Unpack the one you want.")
            return archive.read(files[0])
    except (zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise MlmocError("It is a zip archive, but damaged or cut off.") from error
    except RuntimeError as error:
        raise MlmocError("It is a zip archive with a password or an unusual compression. Unpack it first.") from error


def read_workbook(data: bytes) -> list[RawTable]:
    """Read the table on each sheet of an .xlsx file. Like text, a sheet may have titles, units and blank rows."""
    _check_sheets(data)
    sheets = pd.read_excel(io.BytesIO(data), None, header=None, dtype=object, engine="calamine", na_filter=False)
    # A sheet with a single row or column is a remark.
    texts = (s.map(_as_stored).to_csv(header=False, index=False) for s in sheets.values() if min(s.shape) > 1)
    return [table for text in texts for table in read_text(text.encode())]


def _as_stored(cell: object) -> object:
    """Write a huge number as the float that a workbook stores. pandas makes it an integer, which passes for an id."""
    return f"{cell:.16e}" if isinstance(cell, int | float) and abs(cell) >= _LARGEST_EXACT_FLOAT else cell


def _check_sheets(data: bytes) -> None:
    """Refuse a workbook that is too large. One stray cell makes a sheet as large as if all before it were filled."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise MlmocError("It is a zip archive inside another archive. Unpack it first.")
        check_size(size_bytes=sum(entry.file_size for entry in archive.infolist()))
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            sheet = archive.read(name)
            n_rows = max(map(int, re.findall(rb'<row r="(\d+)"', sheet)), default=0)
            n_columns = max(map(_column_number, set(re.findall(rb'<c r="([A-Z]+)', sheet))), default=0)
            check_size(size_bytes=_BYTES_PER_CELL * n_rows * n_columns)


def _column_number(letters: bytes) -> int:
    """Turn a sheet's column letters into a number: 1 for A, and 27 for AA."""
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
