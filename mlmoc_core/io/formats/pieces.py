"""A large text table, such as one of Gaia's bulk files, as several smaller ones that each have its heading."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from mlmoc_core.io.formats.packed import GZIP_START
from mlmoc_core.support.errors import MlmocError

# Reading a piece takes some four times its size.
_PIECE_BYTES = 100_000_000
_HEAD_BYTES = 500_000
# Comments; a line of names; and at once a row with several decimals. Any other layout needs the whole file.
_PLAIN_HEADING = re.compile(rb"((?:#.*\n)*+[^\n\0<{|]+\n)(?=(?:[^\n]*?\d\.\d+[,;\t]){4})")


def text_pieces(path: Path) -> Iterator[bytes] | None:
    """None for a file that is not such a table, or that is small enough as it is."""
    try:
        with _opened(path) as file:
            heading = _PLAIN_HEADING.match(file.read(_HEAD_BYTES))
            is_large = heading is not None and file.seek(_PIECE_BYTES) and file.read(1)
    except (OSError, EOFError, zlib.error):  # reading it whole will say what is wrong
        return None
    return _pieces(path, heading[1]) if heading and is_large else None


def _opened(path: Path) -> io.BufferedIOBase:
    with path.open("rb") as file:
        is_packed = file.read(len(GZIP_START)) == GZIP_START
    return gzip.open(path) if is_packed else path.open("rb")


def _pieces(path: Path, heading: bytes) -> Iterator[bytes]:
    try:
        with _opened(path) as file:
            file.seek(len(heading))
            # The last piece takes what is left with it, as a few rows alone might have a column with no values.
            rows = file.read(_PIECE_BYTES) + file.readline()
            while len(more := file.read(_PIECE_BYTES) + file.readline()) >= _PIECE_BYTES:
                yield heading + rows
                rows = more
            yield heading + rows + more
    except (OSError, EOFError, zlib.error) as error:
        raise MlmocError(f"Cannot use {path.name}. It is damaged or cut off.") from error
