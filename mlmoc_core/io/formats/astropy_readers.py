"""Read FITS, ECSV, IPAC and CDS's machine-readable tables, through astropy."""

import io
import re
from dataclasses import replace

from astropy.io import fits
from astropy.table import Table

from mlmoc_core.io.raw import RawTable, check_size, from_astropy
from mlmoc_core.support.decoding import decoded
from mlmoc_core.support.errors import MlmocError

# Gaia's bulk files write a missing value as null, though ECSV asks for an empty cell.
_ECSV_NULLS = ["", "null", "NULL"]
_ECSV_WITH_COMMAS = re.compile(rb"\n# delimiter: *['\"]?,")
_ECSV_HEADER = re.compile(rb".*\n(?:#.*\n|\s*\n)*+")
_BARE_COMMENT = re.compile(rb"(?m)^#[ \t\r]*\n")
_COMMENT_AFTER_A_ROW = re.compile(rb"\n[^#\n].*\n\s*#")


def read_fits(data: bytes) -> list[RawTable]:
    """Read every table in a FITS file."""
    with fits.open(io.BytesIO(data)) as hdus:
        found = [hdu for hdu in hdus if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)]
        for hdu in found:
            check_size(rows=hdu.header["NAXIS2"])
        return [from_astropy(Table.read(hdu, unit_parse_strict="silent")) for hdu in found]


def read_ecsv(data: bytes) -> list[RawTable]:
    """Read an ECSV file as a table."""
    # Arrow is five times faster, but cannot read cells that are lined up with spaces, nor comments among the rows.
    if not _ECSV_WITH_COMMAS.search(data) or _COMMENT_AFTER_A_ROW.search(data):
        nulls = [(word, "0") for word in _ECSV_NULLS]
        return [from_astropy(Table.read(_lines(data), format="ascii.ecsv", fill_values=nulls))]
    _check_length(data)
    data = _without_bare_comments(data)
    if not data.isascii():  # which saves two copies of a large file
        data = decoded(data).encode()
    return [from_astropy(Table.read(io.BytesIO(data), format="ecsv", engine="pyarrow", null_values=_ECSV_NULLS))]


def _without_bare_comments(data: bytes) -> bytes:
    """Drop each line of an ECSV header that is only a ``#``, which astropy's fast reader takes for the header's end."""
    header = _ECSV_HEADER.match(data)
    if header is None or not _BARE_COMMENT.search(header[0]):
        return data
    return _BARE_COMMENT.sub(b"", header[0]) + memoryview(data)[header.end() :]


def read_ipac(data: bytes) -> list[RawTable]:
    """Read an IPAC file as a table."""
    return [from_astropy(Table.read(_lines(data), format="ascii.ipac", guess=False))]


def read_machine_readable(data: bytes) -> list[RawTable]:
    """Read a CDS table from under its byte-by-byte description, which may name the release of its ids."""
    lines = _lines(data)
    if lines[-1].startswith(("(End)", "-----")):
        raise MlmocError(
            "It describes a CDS table, as a ReadMe does, but holds no rows. Download the table as VOTable."
        )
    table = Table.read(lines, format="ascii.mrt", guess=False)
    about = " ".join(column.description or "" for column in table.itercols())
    release = re.search(r"Gaia (E?DR\d) source", about)
    raw = from_astropy(table).described_by({"RELEASE": release and release[1]})
    return [replace(raw, simulated=any(line.startswith("Table:") and "(simulated)" in line for line in lines))]


def _check_length(data: bytes) -> None:
    check_size(rows=data.count(b"\n") - data.count(b"\n#") - 1)


def _lines(data: bytes) -> list[str]:
    _check_length(data)
    return decoded(data).rstrip("\r\n").splitlines()
