"""Read Parquet files, with the units and the metadata that mlmoc writes into them."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from mlmoc_core.io.cells import as_series
from mlmoc_core.io.raw import RawTable, check_size, distinct_names

# Where a Parquet file written by mlmoc keeps its metadata, as JSON.
PARQUET_METADATA_KEY = b"mlmoc"


def read_parquet(data: bytes) -> list[RawTable]:
    """Read a Parquet file as a table."""
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    layout = file.metadata
    stored_bytes = sum(layout.row_group(group).total_byte_size for group in range(layout.num_row_groups))
    # A constant column takes almost no room in the file, but four bytes a cell or more in memory.
    check_size(rows=layout.num_rows, size_bytes=max(stored_bytes, 4 * layout.num_rows * layout.num_columns))
    return [raw_from_arrow(file.read())]


def raw_from_arrow(table: pa.Table) -> RawTable:
    """Convert all or some of the rows of a Parquet file, with its units and metadata."""
    meta = json.loads((table.schema.metadata or {}).get(PARQUET_METADATA_KEY, "{}"))
    units = {
        field.name: field.metadata[b"unit"].decode() for field in table.schema if b"unit" in (field.metadata or {})
    }
    frame = pd.DataFrame(dict(zip(distinct_names(table.column_names), map(as_series, table.columns), strict=True)))
    return RawTable(frame, units, tuple(map(str, json.loads(meta.get("NOTES", "[]"))))).described_by(meta)
