"""A table with units and metadata, as the bytes of each file format."""

import io
import json
import warnings
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from astropy.io import votable
from astropy.table import MaskedColumn, Table
from astropy.utils.exceptions import AstropyWarning

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.formats import PARQUET_METADATA_KEY
from mlmoc_core.io.raw import RawTable, distinct_names
from mlmoc_core.io.values import parse_unit
from mlmoc_core.support.version import VERSION

FORMAT_VERSION = 1

Units = Mapping[str, str]
Metadata = Mapping[str, str | int | bool]


# What a spreadsheet would run as a formula. Signed numbers and angles, such as -12:30:00, are safe.
_FORMULA = r"\s*(?:[=@]|[-+](?![\d\s:.,]*$))"


def provenance(source: Stars | RawTable) -> dict[str, str | int | bool]:
    """Where a table came from, as metadata that `RawTable.described_by` reads back."""
    return {
        "CREATOR": f"mlmoc {VERSION}",
        "FMTVERS": FORMAT_VERSION,
        "SIMULATE": source.simulated,
        "RELEASE": source.release or "",
        "QUERY": source.query or "",
        "EXPECTED": " ".join(f"{value:.6f}" for value in source.expected or ()),
    }


def table_bytes(frame: pd.DataFrame, units: Units, metadata: Metadata, file_format: str) -> bytes:
    with warnings.catch_warnings(action="ignore", category=AstropyWarning):
        return _WRITERS[file_format](frame, units, metadata)


def _is_text(column: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(column)


def _csv(frame: pd.DataFrame, units: Units, metadata: Metadata) -> bytes:
    def inert(cells: pd.Series) -> pd.Series:
        text = cells.astype("str")
        return text.mask(text.str.match(_FORMULA, na=False), "'" + text)

    safe = frame.assign(**{name: inert(column) for name, column in frame.items() if _is_text(column)})
    return safe.to_csv(index=False, header=list(inert(pd.Series(frame.columns))), lineterminator="\n").encode()


def _astropy(frame: pd.DataFrame, units: Units, metadata: Metadata) -> Table:
    table = Table(meta=dict(metadata))
    for name, column in frame.items():
        if _is_text(column):
            table[name] = column.astype("str").fillna("").to_numpy(str)
        elif pd.api.types.is_float_dtype(column) or not column.hasnans:
            table[name] = column.to_numpy(getattr(column.dtype, "numpy_dtype", column.dtype))
        else:
            kind, null = (bool, False) if pd.api.types.is_bool_dtype(column) else (np.int64, np.iinfo(np.int64).min)
            table[name] = MaskedColumn(column.to_numpy(kind, na_value=null), mask=column.isna(), fill_value=null)
        if units.get(name) and not _is_text(column):
            table[name].unit = parse_unit(units[name])
    return table


def _ecsv(frame: pd.DataFrame, units: Units, metadata: Metadata) -> bytes:
    text = io.StringIO()
    _astropy(frame, units, metadata).write(text, format="ascii.ecsv")
    return text.getvalue().encode()


def _ascii(text: str) -> str:
    return text if text.isascii() and text.isprintable() else text.encode("unicode_escape").decode()


def _fits(frame: pd.DataFrame, units: Units, metadata: Metadata) -> bytes:
    """FITS holds ASCII alone, and astropy would write a missing boolean as false: both go as plain text."""
    as_text = [n for n, c in frame.items() if _is_text(c) or (pd.api.types.is_bool_dtype(c) and c.hasnans)]
    frame = frame.assign(**{name: frame[name].astype("str").map(_ascii, na_action="ignore") for name in as_text})
    frame = frame.astype(dict.fromkeys(as_text, "str") | {n: "int16" for n, c in frame.items() if c.dtype == "int8"})
    header = {key: _ascii(" ".join(v.split())) if isinstance(v, str) else v for key, v in metadata.items()}
    table = _astropy(frame, units, header)
    table = Table(table, names=distinct_names(_ascii(name)[:60] for name in table.colnames), copy=False)
    file = io.BytesIO()
    table.write(file, format="fits")
    return file.getvalue()


def _votable(frame: pd.DataFrame, units: Units, metadata: Metadata) -> bytes:
    frame = frame.astype({name: "int16" for name, column in frame.items() if column.dtype == "int8"})
    document = votable.from_table(_astropy(frame, units, {}))
    document.infos.extend(votable.tree.Info(name=key, value=str(value)) for key, value in metadata.items())
    file = io.BytesIO()
    document.to_xml(file, tabledata_format="binary2")
    return file.getvalue()


def _parquet(frame: pd.DataFrame, units: Units, metadata: Metadata) -> bytes:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    fields = [
        field.with_metadata({"unit": units[field.name]}) if units.get(field.name) else field for field in table.schema
    ]
    schema = pa.schema(fields, {**table.schema.metadata, PARQUET_METADATA_KEY: json.dumps(metadata)})
    file = io.BytesIO()
    pyarrow.parquet.write_table(table.cast(schema), file)
    return file.getvalue()


_WRITERS: dict[str, Callable[[pd.DataFrame, Units, Metadata], bytes]] = {
    "csv": _csv,
    "ecsv": _ecsv,
    "fits": _fits,
    "vot": _votable,
    "parquet": _parquet,
}
