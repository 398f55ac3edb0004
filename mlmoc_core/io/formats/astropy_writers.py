"""Write ECSV, FITS and VOTable, through astropy."""

import io
import warnings

import numpy as np
import pandas as pd
from astropy.io import votable
from astropy.table import MaskedColumn, Table
from astropy.utils.exceptions import AstropyWarning

from mlmoc_core.io.cells import csv_rows
from mlmoc_core.io.meanings import Annotations
from mlmoc_core.io.raw import Metadata, Units, distinct_names
from mlmoc_core.io.units import parse_unit

# VOTable lacks these types of number. Each goes as the narrowest one that holds every value.
_VOTABLE_TYPES = {"int8": "int16", "uint16": "int32", "uint32": "int64", "uint64": "str", "float16": "float32"}
_VOTABLE_TYPES |= {"Int8": "Int16", "UInt16": "Int32", "UInt32": "Int64", "UInt64": "str"}
# VOTable's text has two bytes to a character. One that needs four, such as an emoji, would shift every later cell.
_WIDE = "[\U00010000-\U0010ffff]"
_TABLE_ID, _FRAME_ID = "mlmoc_table", "mlmoc_frame"


def astropy_bytes(
    frame: pd.DataFrame, units: Units, metadata: Metadata, file_format: str, annotations: Annotations | None = None
) -> bytes:
    """Write a table as the bytes of a file in the format ecsv, fits or vot."""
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
    """Write ECSV. astropy writes the header, which holds the types and units, but is too slow for the rows."""
    _astropy(frame, units, metadata)[:0].write(header := io.StringIO(), format="ascii.ecsv", delimiter=",")
    return header.getvalue().encode() + csv_rows(frame)


def _ascii(text: str) -> str:
    return text if text.isascii() and text.isprintable() else text.encode("unicode_escape").decode()


def _fits(frame: pd.DataFrame, units: Units, metadata: Metadata) -> bytes:
    """Write FITS, with non-ASCII text escaped. Booleans with gaps go as text, as astropy would write a gap as false."""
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
    """Write a VOTable in the BINARY encoding, which astropy writes nearly three times as fast as the other two."""
    frame = frame.astype({n: _VOTABLE_TYPES[str(c.dtype)] for n, c in frame.items() if str(c.dtype) in _VOTABLE_TYPES})
    texts = {name: c.astype("str").str.replace(_WIDE, "\ufffd", regex=True) for name, c in frame.items() if _is_text(c)}
    table = _astropy(frame.assign(**texts), units, {})
    for column in table.itercols():
        if isinstance(column, MaskedColumn) and column.dtype.kind == "i":
            column.meta["values"] = {"null": int(column.fill_value)}
    document = votable.from_table(table)
    for field in document.get_first_table().fields:
        if field.datatype == "bit":  # which cannot be null, and whose place in its byte readers disagree on
            field.datatype = "boolean"
    if annotations:
        _annotate(document, annotations)
    document.infos.extend(votable.tree.Info(name=key, value=str(value)) for key, value in metadata.items())
    document.to_xml(file := io.BytesIO(), tabledata_format="binary")
    return file.getvalue()


def _annotate(document: votable.tree.VOTableFile, annotations: Annotations) -> None:
    """Add the frame and the UCDs, without which Aladin takes the epoch to be 2000 and guesses the columns."""
    frame = votable.tree.CooSys(ID=_FRAME_ID, system="ICRS", epoch=f"J{annotations.epoch_yr:.1f}")
    document.resources[0].coordinate_systems.append(frame)
    table = document.get_first_table()
    table.ID, table.name = _TABLE_ID, annotations.name
    table.description = "".join(filter(str.isprintable, annotations.description))  # XML has no control characters
    for field in table.fields:
        if meaning := annotations.columns.get(field.name):
            field.ucd, field.description = meaning.ucd or None, meaning.description
            field.ref = _FRAME_ID if meaning.at_epoch else None
