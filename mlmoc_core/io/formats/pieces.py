"""Cut a large text table, such as one of Gaia's bulk files, into smaller ones that each have its heading."""

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

from mlmoc_core.io.formats.packed import GZIP_START
from mlmoc_core.io.formats.reading import reader_for
from mlmoc_core.io.formats.text import read_heading
from mlmoc_core.support.errors import MlmocError

# Reading a piece takes some four times its size.
_PIECE_BYTES = 100_000_000
_HEAD_BYTES = 500_000


def text_pieces(path: Path) -> Iterator[bytes] | None:
    """Cut a large text table into pieces, or give None for a small file, or one that must be read whole."""
    try:
        with _opened(path) as file:
            head = file.read(_HEAD_BYTES)
            is_large = file.seek(_PIECE_BYTES) and file.read(1)
        # VizieR puts several tables in one file.
        if not is_large or reader_for(head)[0] not in ("a text table", "ECSV") or b"\0" in head or b"\n#Table" in head:
            return None
    except (OSError, EOFError, zlib.error, MlmocError):  # reading it whole will say what is wrong
        return None
    lines = head.splitlines(keepends=True)
    found = read_heading([line.decode(errors="replace").rstrip("\r\n") for line in lines])
    heading = b"".join(lines[: found[2]]) if found else b""
    return _pieces(path, heading) if heading.endswith(b"\n") else None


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
