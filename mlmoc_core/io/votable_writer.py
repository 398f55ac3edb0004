"""A VOTable in the BINARY2 encoding. astropy writes the description; it takes 0.1 ms a row, so NumPy packs the rows."""

import base64
import io
import re

import numpy as np
from astropy.io import votable
from astropy.table import Table

from mlmoc_core.io.raw import Metadata

# How each of VOTable's types lies in the stream. Text is in UTF-16, with two bytes to a character.
_LAYOUTS = {"unsignedByte": "u1", "short": ">i2", "int": ">i4", "long": ">i8", "float": ">f4", "double": ">f8"}
_STREAM = re.compile(rb'(<STREAM encoding="base64">).*?(</STREAM>)', re.DOTALL)


def votable_bytes(table: Table, metadata: Metadata) -> bytes:
    """With the metadata as INFO elements."""
    document = votable.from_table(table[:1])
    fields = document.get_first_table().fields
    for field in fields:
        if field.datatype == "bit":  # whose place in its byte readers disagree on
            field.datatype = "boolean"
    document.infos.extend(votable.tree.Info(name=key, value=str(value)) for key, value in metadata.items())
    document.to_xml(file := io.BytesIO(), tabledata_format="binary2")
    stream = base64.encodebytes(_rows(table, fields)) if len(table) else b""
    return _STREAM.sub(lambda found: found[1] + b"\n" + stream + found[2], file.getvalue(), count=1)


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
