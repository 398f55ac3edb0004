"""Write a table with units and metadata as the bytes of a file, in any of mlmoc's formats."""

import io
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.cells import csv_rows
from mlmoc_core.io.formats.parquet import PARQUET_METADATA_KEY
from mlmoc_core.io.meanings import Annotations
from mlmoc_core.io.raw import Metadata, RawTable, Units
from mlmoc_core.support.version import VERSION

FORMAT_VERSION = 1
# What a spreadsheet would run as a formula. Signed numbers and angles, such as -12:30:00, are safe.
_FORMULA = r"\s*(?:[=@]|[-+](?![\d\s:.,]*$))"


def provenance(source: Stars | RawTable) -> dict[str, str | int | bool]:
    """Record where a table came from, as metadata that `RawTable.described_by` reads back."""
    return {
        "CREATOR": f"mlmoc {VERSION}",
        "FMTVERS": FORMAT_VERSION,
        "SIMULATE": source.simulated,
        "RELEASE": source.release or "",
        "QUERY": source.query or "",
        "EXPECTED": " ".join(f"{value:.6f}" for value in source.expected or ()),
        **({"SIGHTED": source.sighted} if source.sighted else {}),
    }


def table_bytes(
    frame: pd.DataFrame, units: Units, metadata: Metadata, file_format: str, annotations: Annotations | None = None
) -> bytes:
    """Write a table in one of the `FORMATS`. Only a VOTable has a place for the ``annotations``."""
    if file_format == "csv":
        return _csv(frame)
    if file_format == "parquet":
        return _parquet(frame, units, metadata)
    from mlmoc_core.io.formats.astropy_writers import astropy_bytes  # astropy is slow to load

    return astropy_bytes(frame, units, metadata, file_format, annotations)


def as_inert_text(cells: pd.Series) -> pd.Series:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    text = cells.astype("str")
    return text.mask(text.str.match(_FORMULA, na=False), "'" + text)


def _csv(frame: pd.DataFrame) -> bytes:
    texts = {name: as_inert_text(cells) for name, cells in frame.items() if not pd.api.types.is_numeric_dtype(cells)}
    header = frame[:0].to_csv(index=False, header=list(as_inert_text(pd.Series(frame.columns))), lineterminator="\n")
    return header.encode() + csv_rows(frame.assign(**texts))


def _parquet(frame: pd.DataFrame, units: Units, metadata: Metadata) -> bytes:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    fields = [
        field.with_metadata({"unit": units[field.name]}) if units.get(field.name) else field for field in table.schema
    ]
    schema = pa.schema(fields, {**table.schema.metadata, PARQUET_METADATA_KEY: json.dumps(metadata)})
    file = io.BytesIO()
    pyarrow.parquet.write_table(table.cast(schema), file)
    return file.getvalue()
