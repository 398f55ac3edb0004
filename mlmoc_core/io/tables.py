"""From a table with any column names to a star table."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mlmoc_core.gaia.stars import REQUIRED, UNITS, Stars
from mlmoc_core.io.columns import match_columns, units_in_names
from mlmoc_core.io.ids import read_ids
from mlmoc_core.io.raw import RawTable, check_size, distinct_names, from_astropy
from mlmoc_core.io.values import read_values
from mlmoc_core.support.errors import MlmocError

if TYPE_CHECKING:
    from astropy.table import Table


def stars_from_table(
    table: "Table | pd.DataFrame", name: str = "table", columns: Mapping[str, str] | None = None
) -> Stars:
    """Make a field from a table in memory, which is not changed.

    Parameters
    ----------
    table : astropy.table.Table or pandas.DataFrame
        It needs ra, dec, parallax, pmra and pmdec, by ESA's or VizieR's names. Units are honoured where stated, and
        are else Gaia's: degrees, mas and mas/yr.
    name : str
        What to call the field.
    columns : mapping, optional
        Columns that have neither ESA's nor VizieR's name, such as ``{"ra": "alpha"}``.

    Returns
    -------
    Stars
    """
    if isinstance(table, pd.DataFrame):
        raw = RawTable(table.set_axis(distinct_names(table.columns), axis=1).reset_index(drop=True))
    else:
        from astropy.table import Table

        raw = from_astropy(Table(table))
    return stars_from_raw(raw, name, columns)


def stars_from_raw(raw: RawTable, name: str, columns: Mapping[str, str] | None = None) -> Stars:
    """Give a table's columns their meaning, and check their values."""
    frame, saved = raw.frame, raw.saved
    check_size(rows=len(frame))
    matched = match_columns(frame, {**(saved.columns if saved else {}), **(columns or {})})
    if frame.empty:
        raise MlmocError("It has column names but no rows.")
    units = units_in_names(matched.values()) | raw.units
    values, value_notes = read_values(frame, matched, units)
    if empty := [matched[quantity] for quantity in REQUIRED if quantity not in values]:
        raise MlmocError(f"It has no values in the column {' or '.join(empty)}.")

    ids = read_ids(frame, matched)
    repeated = _repeats(values, ids.source_id)
    notes = [*raw.notes, *value_notes, *ids.notes]
    if repeated.any():
        notes.append(f"Rows that repeat a star, left out so that it counts once: {repeated.sum():,}.")
    units = {column: UNITS[quantity] for quantity, column in matched.items() if UNITS.get(quantity)} | units
    if ids.rounded_column:
        renamed = ["source_id_rounded" if column == ids.rounded_column else column for column in frame]
        frame = frame.set_axis(distinct_names(renamed), axis=1)
        del matched["source_id"]
    if saved:
        name, notes = saved.name, list(saved.notes)

    origin = (
        raw.release or ids.release,
        raw.query,
        raw.simulated,
        raw.expected,
        matched,
        saved.settings_toml if saved else None,
    )
    stars = Stars(name, frame, units, values, ids.source_id, repeated, tuple(notes), *origin)
    if not len(stars.usable_rows):
        raise MlmocError("No star in it has a position, a proper motion and a parallax.")
    return stars


def _repeats(values: Mapping[str, np.ndarray], source_id: pd.Series | None) -> np.ndarray:
    """Copies of a star: the same five astrometric values, or the same id at the same place."""
    table = pd.DataFrame(dict(values), copy=False)
    # Ids alone would not do: a user's running numbers may start again in each of two joined files.
    place = table[["ra", "dec"]].round(3).assign(source_id=source_id)
    repeated = np.zeros(len(table), bool)
    for key, telling in ((table[list(REQUIRED)], "pmra"), (place, "source_id")):
        suspects = key[key[telling].duplicated(keep=False) & key[telling].notna() & ~repeated]
        copies = table.loc[suspects.index[suspects.duplicated(keep=False)]]
        # The fullest copy stays, and values break ties, so that row order does not choose.
        order = copies.assign(gaps=copies.isna().sum(axis=1)).sort_values(["gaps", *table]).index
        repeated[order[key.loc[order].duplicated()]] = True
    return repeated
