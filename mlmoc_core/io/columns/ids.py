"""Read Gaia source ids. One that has lost digits is not used, as it may be another star's."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mlmoc_core.io.cells import as_cells, as_series

SMALLEST_GAIA_ID = 2**32
_LARGEST_EXACT_FLOAT = {4: 2**24, 8: 2**53}
# Digits alone or in a designation, perhaps wrapped as Python prints bytes or as spreadsheets protect text.
_ID = r"""(?i)^(?:b?'|="|")?(?:Gaia[ _]?E?DR\d[ _]?)?(?P<id>\d{1,19})['"]?$"""


@dataclass(frozen=True)
class Ids:
    """A table's source ids. ``rounded_column`` names a column whose ids have lost digits, and so are not used."""

    source_id: pd.Series | None
    rounded_column: str | None
    notes: tuple[str, ...]


def read_ids(frame: pd.DataFrame, columns: Mapping[str, str]) -> Ids:
    """Read the ids from the id column, and fill its gaps from the designations."""
    ids = pd.Series(pd.NA, index=frame.index, dtype="Int64")
    rounded = np.zeros(len(frame), bool)
    if "source_id" in columns:
        ids, rounded = exact_ids(frame[columns["source_id"]])
    if "designation" in columns:
        designated, _ = exact_ids(frame[columns["designation"]])
        ids = ids.fillna(designated.where(designated >= SMALLEST_GAIA_ID))

    notes = []
    if rounded.any():
        cure = "The designations give the exact ids" if ids[rounded].notna().all() else "They are not used as ids"
        notes.append(
            f"{rounded.sum():,} ids in the column {columns['source_id']} have lost digits, as happens in a"
            f" spreadsheet. {cure}, and exports call that column source_id_rounded."
        )
    elif ids.notna().any() and ids.isna().any():
        notes.append(f"Rows with no readable Gaia id: {ids.isna().sum():,}. They are still used.")
    return Ids(ids if ids.notna().any() else None, columns["source_id"] if rounded.any() else None, tuple(notes))


def exact_ids(column: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """Give the ids that are certainly whole, and tell which rows hold one that has lost digits."""
    if pd.api.types.is_float_dtype(column):
        rounded = (column.abs() >= _LARGEST_EXACT_FLOAT.get(column.dtype.itemsize, 0)).to_numpy(bool, na_value=False)
        return column.where(~rounded & (column % 1 == 0)).astype("Int64"), rounded
    if pd.api.types.is_signed_integer_dtype(column):
        ids, rounded = column.astype("Int64"), np.zeros(len(column), bool)
    else:
        text = as_cells(column)
        digits = pc.cast(pc.struct_field(pc.extract_regex(text, _ID), "id"), pa.uint64())
        in_range = pc.less(digits, pa.scalar(2**63, pa.uint64()))
        ids = as_series(pc.cast(pc.if_else(in_range, digits, None), pa.int64())).astype("Int64")
        as_float = pc.match_substring_regex(text, r"^\d[.,]?\d*[eE]\+?\d+$|^\d{16,}[.,]0*$")
        rounded = np.asarray(pc.fill_null(as_float, False))
    ids = ids.where(ids > 0)
    rounded = rounded | _cut_to_15_digits(ids.to_numpy("int64", na_value=0))
    return ids.mask(rounded), rounded


def _cut_to_15_digits(ids: np.ndarray) -> np.ndarray:
    """Tell the ids that went through a spreadsheet, which keeps 15 digits and writes zeros for the rest."""
    step = 10 ** np.searchsorted(10 ** np.arange(15, 19), ids, side="right")
    zeros = (step > 1) & (ids % step == 0)
    # A real id may end in zeros too, but it is a multiple of 128, as its last seven bits are unused.
    impossible = zeros & (ids % 128 != 0)
    if impossible.any() and 2 * zeros.sum() > (step > 1).sum():  # the whole column went through one
        return zeros
    return impossible & (2 * (ids % 128 == 0).sum() > len(ids))
