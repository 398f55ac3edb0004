"""The formats that astropy writes: ECSV, FITS and VOTable."""

import io
import warnings

import numpy as np
import pandas as pd
from astropy.table import MaskedColumn, Table
from astropy.utils.exceptions import AstropyWarning

from mlmoc_core.io.cells import csv_rows
from mlmoc_core.io.formats.votable_writer import votable_bytes
from mlmoc_core.io.meanings import Annotations
from mlmoc_core.io.raw import Metadata, Units, distinct_names
from mlmoc_core.io.units import parse_unit

# VOTable lacks these types of number. Each goes as the narrowest one that holds every value.
_VOTABLE_TYPES = {"int8": "int16", "uint16": "int32", "uint32": "int64", "uint64": "str", "float16": "float32"}
_VOTABLE_TYPES |= {"Int8": "Int16", "UInt16": "Int32", "UInt32": "Int64", "UInt64": "str"}


def astropy_bytes(
    frame: pd.DataFrame, units: Units, metadata: Metadata, file_format: str, annotations: Annotations | None = None
) -> bytes:
    """A table as ecsv, fits or vot."""
    with warnings.catch_warnings(action="ignore", category=AstropyWarning):
        if file_format == "vot":
            return _votable(frame, units, metadata, annotations)
        return {"ecsv": _ecsv, "fits": _fits}[file_format](frame, units, metadata)


def _is_text(column: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(column)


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
    """astropy writes the header, which holds the types and units, and is slow with the rows."""
    _astropy(frame, units, metadata)[:0].write(header := io.StringIO(), format="ascii.ecsv", delimiter=",")
    return header.getvalue().encode() + csv_rows(frame)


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


def _votable(frame: pd.DataFrame, units: Units, metadata: Metadata, annotations: Annotations | None) -> bytes:
    frame = frame.astype({n: _VOTABLE_TYPES[str(c.dtype)] for n, c in frame.items() if str(c.dtype) in _VOTABLE_TYPES})
    return votable_bytes(_astropy(frame, units, {}), metadata, annotations)
