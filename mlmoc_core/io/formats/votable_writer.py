"""A VOTable in the BINARY2 encoding. astropy writes the description; it takes 0.1 ms a row, so NumPy packs the rows."""

import base64
import io
import re

import numpy as np
from astropy.io import votable
from astropy.table import Table

from mlmoc_core.io.meanings import Annotations
from mlmoc_core.io.raw import Metadata

# How each of VOTable's types lies in the stream. Text is in UTF-16, with two bytes to a character.
_LAYOUTS = {"unsignedByte": "u1", "short": ">i2", "int": ">i4", "long": ">i8", "float": ">f4", "double": ">f8"}
_STREAM = re.compile(rb'(<STREAM encoding="base64">).*?(</STREAM>)', re.DOTALL)
_TABLE_ID, _FRAME_ID = "mlmoc_table", "mlmoc_frame"
# Characters in a line of the stream. With e-mail's 76, breaking the lines takes longer than packing the rows.
_LINE_LENGTH = 4096


def votable_bytes(table: Table, metadata: Metadata, annotations: Annotations | None = None) -> bytes:
    """With the metadata as INFO elements."""
    document = votable.from_table(table[:1])
    fields = document.get_first_table().fields
    for field in fields:
        if field.datatype == "bit":  # whose place in its byte readers disagree on
            field.datatype = "boolean"
    if annotations:
        _annotate(document, annotations)
    document.infos.extend(votable.tree.Info(name=key, value=str(value)) for key, value in metadata.items())
    document.to_xml(file := io.BytesIO(), tabledata_format="binary2")
    stream = _base64_lines(_rows(table, fields)) if len(table) else b""
    return _STREAM.sub(lambda found: b"\n".join([found[1], stream, found[2]]), file.getvalue(), count=1)


def _base64_lines(data: bytes) -> bytes:
    text = base64.b64encode(data)
    return b"\n".join(text[start : start + _LINE_LENGTH] for start in range(0, len(text), _LINE_LENGTH))


def _annotate(document: votable.tree.VOTableFile, annotations: Annotations) -> None:
    """Without a frame Aladin takes the positions to be of the year 2000, and without UCDs it guesses the columns."""
    frame = votable.tree.CooSys(ID=_FRAME_ID, system="ICRS", epoch=f"J{annotations.epoch_yr:.1f}")
    document.resources[0].coordinate_systems.append(frame)
    table = document.get_first_table()
    table.ID, table.name = _TABLE_ID, annotations.name
    table.description = "".join(filter(str.isprintable, annotations.description))  # XML has no control characters
    for field in table.fields:
        if meaning := annotations.columns.get(field.name):
            field.ucd, field.description = meaning.ucd or None, meaning.description
            field.ref = _FRAME_ID if meaning.at_epoch else None


def _rows(table: Table, fields: list[votable.tree.Field]) -> bytes:
    """Each row is a bit for each of its missing values, and then its values."""
    missing, parts = [], []
    for column, field in zip(table.itercols(), fields, strict=True):
        values = np.asarray(column)
        missing.append(np.ma.getmaskarray(column) | (np.isnan(values) if values.dtype.kind == "f" else False))
        if field.datatype == "boolean":
            values = np.where(values, b"T", b"F")
        elif values.dtype.kind == "U":
            characters = values.view("u4")
            values = np.where(characters > 0xFFFF, ord("\N{REPLACEMENT CHARACTER}"), characters).astype(">u2")
        else:
            values = values.astype(_LAYOUTS[field.datatype])
        parts.append(np.ascontiguousarray(values).view("u1").reshape(len(table), -1))
    return np.hstack([np.packbits(np.column_stack(missing), axis=1), *parts]).tobytes()
