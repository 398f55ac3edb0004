"""Tell a file's format from its first bytes, and read the tables in it.

astropy takes a third of a second to load, so only the readers that need it import it.
"""

import gzip
import io
import json
import re
import warnings
import zlib
from collections.abc import Callable

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from mlmoc_core.io.cells import as_series
from mlmoc_core.io.raw import RawTable, check_size, distinct_names, from_astropy
from mlmoc_core.io.text import read_text
from mlmoc_core.support.errors import MlmocError

# Where a Parquet file written by mlmoc keeps its metadata, as JSON.
PARQUET_METADATA_KEY = b"mlmoc"


def read_tables(data: bytes) -> list[RawTable]:
    """Every table in a file's bytes, gzipped or not."""
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data)
    check_size(size_bytes=len(data))
    if not data or data.isspace():
        raise MlmocError("It is empty.")
    kind, reader = _reader_for(data[:4096].decode("utf-8-sig", errors="replace").lstrip())
    try:
        with warnings.catch_warnings(action="ignore"):  # astropy remarks on every unit that it does not know
            return reader(data)
    except MlmocError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        reason = " ".join(str(error).split())[:160]
        raise MlmocError(f"It looks like {kind}, but is damaged or cut off ({reason}).") from error


def _reader_for(start: str) -> tuple[str, Callable[[bytes], list[RawTable]]]:
    if start.startswith("SIMPLE  ="):
        return "FITS", _read_fits
    if start.startswith("PAR1"):
        return "Parquet", _read_parquet
    if start.startswith("# %ECSV"):
        return "ECSV", _read_ecsv
    if re.match(r"(\[\s*)?\{\s*\"", start):
        return "JSON", _read_json
    if re.match(r"<(!doctype )?html", start, re.IGNORECASE):
        raise MlmocError("It is a web page, not a table. The download may have failed.")
    if re.match(r"<(\?xml|!|(\w+:)?VOTABLE)", start):
        return "a VOTable", _read_votable
    if start.startswith("PK\x03\x04"):
        raise MlmocError("It is a zip archive or a spreadsheet workbook. Unpack it, or save the sheet as CSV.")
    return "a text table", read_text


def _gunzip(data: bytes) -> bytes:
    try:
        # The size is counted first, so that a file past the limit is never held in memory.
        with gzip.open(io.BytesIO(data)) as stream:
            while stream.read(1 << 24):
                check_size(size_bytes=stream.tell())
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise MlmocError("It is gzipped, but damaged or cut off.") from error


def _read_votable(data: bytes) -> list[RawTable]:
    from mlmoc_core.io.votable import read_votable

    return read_votable(data)


def _read_fits(data: bytes) -> list[RawTable]:
    from astropy.io import fits
    from astropy.table import Table

    with fits.open(io.BytesIO(data)) as hdus:
        found = [hdu for hdu in hdus if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)]
        for hdu in found:
            check_size(rows=hdu.header["NAXIS2"])
        return [from_astropy(Table.read(hdu, unit_parse_strict="silent")) for hdu in found]


def _read_ecsv(data: bytes) -> list[RawTable]:
    from astropy.table import Table

    check_size(rows=data.count(b"\n") - data.count(b"\n#") - 1)
    return [from_astropy(Table.read(data.decode("utf-8-sig", errors="replace").splitlines(), format="ascii.ecsv"))]


def _read_parquet(data: bytes) -> list[RawTable]:
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    layout = file.metadata
    stored_bytes = sum(layout.row_group(group).total_byte_size for group in range(layout.num_row_groups))
    # A constant column takes almost no room in the file, but four bytes a cell or more in memory.
    check_size(rows=layout.num_rows, size_bytes=max(stored_bytes, 4 * layout.num_rows * layout.num_columns))
    table = file.read()
    meta = json.loads((table.schema.metadata or {}).get(PARQUET_METADATA_KEY, "{}"))
    units = {
        field.name: field.metadata[b"unit"].decode() for field in table.schema if b"unit" in (field.metadata or {})
    }
    frame = pd.DataFrame(dict(zip(distinct_names(table.column_names), map(as_series, table.columns), strict=True)))
    return [RawTable(frame, units, tuple(map(str, json.loads(meta.get("NOTES", "[]"))))).described_by(meta)]


def _read_json(data: bytes) -> list[RawTable]:
    """The Gaia archive's JSON, which lists the columns and then the rows, or a plain list of records."""
    document = json.loads(data)
    if isinstance(document, list):
        names = list(dict.fromkeys(name for record in document for name in record))
        document = {"metadata": [{"name": n} for n in names], "data": [[r.get(n) for n in names] for r in document]}
    if not {"metadata", "data"} <= document.keys():
        raise MlmocError('It is JSON, but has no "metadata" and "data" as a table from the Gaia archive has.')
    rows, columns = document["data"], document["metadata"]
    check_size(rows=len(rows))
    names = distinct_names(column["name"] for column in columns)
    frame = pd.DataFrame({name: as_series(pa.array([row[i] for row in rows])) for i, name in enumerate(names)})
    return [RawTable(frame, {name: c["unit"] for name, c in zip(names, columns, strict=True) if c.get("unit")})]
