"""Tell a file's format from its first bytes, and read the tables in it.

astropy takes a third of a second to load, so only the readers that need it import it.
"""

import json
import re
import warnings
from collections.abc import Callable
from importlib import import_module

import pandas as pd
import pyarrow as pa

from mlmoc_core.io.cells import as_series
from mlmoc_core.io.formats.packed import ZIP_START, read_workbook, unpacked
from mlmoc_core.io.formats.parquet import read_parquet
from mlmoc_core.io.formats.text import read_text
from mlmoc_core.io.raw import RawTable, check_size, distinct_names
from mlmoc_core.support.errors import MlmocError

Reader = Callable[[bytes], list[RawTable]]

# Enough for the description that comes before the rows of a wide table.
_HEAD_BYTES = 200_000
# Keywords, then up to four lines of names, types, units and nulls between bars, and then rows without bars.
_IPAC = re.compile(r"(\\.*\n|\r?\n)*+(\|.*\n){1,4}+[^|\n]++(\n|$)")
_OTHER_KINDS = {
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (.xls). Save the sheet as .xlsx or CSV",
    b"BZh9": "packed with bzip2. Unpack it first",
    b"\xfd7zXZ": "packed with xz. Unpack it first",
    b"7z\xbc\xaf": "a 7-Zip archive. Unpack it first",
    b"\x89HDF": "an HDF5 file. Save the table as FITS or Parquet",
    b"%PDF": "a PDF, not a table",
}


def read_tables(data: bytes) -> list[RawTable]:
    """Read every table in a file's bytes, packed or not."""
    data = unpacked(data)
    check_size(size_bytes=len(data))
    if not data or data.isspace():
        raise MlmocError("It is empty.")
    kind, reader = reader_for(data)
    try:
        with warnings.catch_warnings(action="ignore"):  # astropy remarks on every unit that it does not know
            return reader(data)
    except (MlmocError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        reason = " ".join(str(error).split())[:160]
        raise MlmocError(f"It looks like {kind}, but is damaged or cut off ({reason}).") from error


def reader_for(data: bytes) -> tuple[str, Reader]:
    """Tell the format of unpacked bytes from their start, and give its name in words and its reader."""
    head = data[:_HEAD_BYTES]
    if other := next((kind for mark, kind in _OTHER_KINDS.items() if head.startswith(mark)), None):
        raise MlmocError(f"It is {other}.")
    if head.startswith(ZIP_START):
        return "a workbook", read_workbook
    if head.startswith(b"PAR1"):
        return "Parquet", read_parquet
    start = head.decode("utf-8-sig", errors="replace").lstrip()
    if start.startswith("SIMPLE  ="):
        return "FITS", import_module("mlmoc_core.io.formats.astropy_readers").read_fits
    if start.startswith("# %ECSV"):
        return "ECSV", import_module("mlmoc_core.io.formats.astropy_readers").read_ecsv
    if re.match(r"(\[\s*)?\{\s*\"", start):
        return "JSON", _read_json
    if re.match(r"<(!doctype )?html", start, re.IGNORECASE):
        raise MlmocError("It is a web page, not a table. The download may have failed.")
    if re.match(r"<(\?xml|!|(\w+:)?VOTABLE)", start):
        return "a VOTable", import_module("mlmoc_core.io.formats.votable").read_votable
    if re.search(r"(?im)^Byte-by-byte Description", start):
        return "a CDS table", import_module("mlmoc_core.io.formats.astropy_readers").read_machine_readable
    if _IPAC.match(start):
        return "an IPAC table", import_module("mlmoc_core.io.formats.astropy_readers").read_ipac
    return "a text table", read_text


def _read_json(data: bytes) -> list[RawTable]:
    """Read the Gaia archive's JSON, which lists the columns and then the rows, or a plain list of records."""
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
