"""Turn a table with any column names into a star table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from mlmoc_core.gaia.stars import KINEMATICS, REQUIRED, UNITS, Stars
from mlmoc_core.io.columns.ids import read_ids
from mlmoc_core.io.columns.lookalikes import LOOKALIKE_NOTE_START, lookalike_note, lookalikes
from mlmoc_core.io.columns.matching import gaia_names, match_columns, units_in_names
from mlmoc_core.io.columns.positions import with_equatorial_positions
from mlmoc_core.io.columns.release_clues import read_release
from mlmoc_core.io.columns.repeats import repeats
from mlmoc_core.io.columns.values import read_values
from mlmoc_core.io.joins.attaching import with_joins
from mlmoc_core.io.raw import NoStarTable, RawTable, check_size, distinct_names, from_memory
from mlmoc_core.io.saved import saved_from_json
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
        Columns that have neither ESA's nor VizieR's name, such as ``{"ra": "alpha"}``. Empty text leaves a
        column unused: ``{"ruwe": ""}``.

    Returns
    -------
    Stars
    """
    return stars_from_raw(from_memory(table), name, columns)


def stars_from_raw(raw: RawTable, name: str, columns: Mapping[str, str] | None = None) -> Stars:
    """Give a table's columns their meaning, and check their values."""
    check_size(rows=len(raw.frame))
    saved = saved_from_json(raw.analysis_json, len(raw.frame)) if raw.analysis_json else None
    given = {**(saved.columns if saved else {}), **(columns or {})}
    raw = with_equatorial_positions(raw, given)
    frame, matched = raw.frame, match_columns(raw.frame, given)
    if frame.empty:
        raise NoStarTable("It has column names but no rows.")
    units = units_in_names(matched.values()) | raw.units
    values, value_notes = read_values(frame, matched, units)
    if empty := [matched[quantity] for quantity in REQUIRED if quantity not in values]:
        # A small piece of sky may have only stars for which Gaia gives a position alone.
        error = NoStarTable if values.keys().isdisjoint(KINEMATICS) else MlmocError
        raise error(f"It has no values in the column {' or '.join(empty)}.")

    clues = read_release(frame, matched, raw.release)
    if clues.id_column and "source_id" not in given:
        matched["source_id"] = clues.id_column
    ids = read_ids(frame, matched)
    repeated = repeats(values, ids.source_id)
    notes = [*raw.notes, *value_notes, *clues.notes, *ids.notes]
    if repeated.any():
        notes.append(f"Rows that repeat a star, left out so that it counts once: {repeated.sum():,}.")
    units = {column: UNITS[quantity] for quantity, column in matched.items() if UNITS.get(quantity)} | units
    if ids.rounded_column:
        renamed = ["source_id_rounded" if column == ids.rounded_column else column for column in frame]
        frame = frame.set_axis(distinct_names(renamed), axis=1)
        del matched["source_id"]
    if saved:  # its note on lookalikes no longer holds if those columns have since been mapped
        name, notes = saved.name, [note for note in saved.notes if not note.startswith(LOOKALIKE_NOTE_START)]
    if alike := lookalikes(frame, matched, set(values)):
        notes.append(lookalike_note(alike))

    stars = Stars(
        name,
        frame,
        units,
        values,
        ids.source_id,
        repeated,
        tuple(notes),
        release=clues.release,
        query=raw.query,
        simulated=raw.simulated,
        expected=raw.expected,
        columns=matched,
        saved=saved,
        lookalikes=alike,
        sighted=raw.sighted,
    )
    if not len(stars.usable_rows):
        raise MlmocError("No star in it has a position, a proper motion and a parallax.")
    return with_joins(stars, saved.joins) if saved else stars


def columns_as_read(stars: Stars) -> dict[str, str]:
    """Give the ``columns`` that read these stars' table in the same way again, with "" for those left unused."""
    return dict.fromkeys(sorted(gaia_names(stars.unjoined.table.columns)), "") | dict(stars.columns)


def with_columns(stars: Stars, columns: Mapping[str, str]) -> Stars:
    """Read the same input again, with these columns in place of those that were taken for the same Gaia names."""
    stars, joins, as_read = stars.unjoined, stars.joins, columns_as_read(stars)
    kept = {name: column for name, column in as_read.items() if not column or column not in columns.values()}
    again = _read_again(stars, kept | dict(columns))
    # Only the notes on the file itself would be lost by reading its table again.
    on_the_columns = _read_again(stars, as_read).notes
    on_the_file = (note for note in stars.notes if note not in on_the_columns)
    notes = tuple(dict.fromkeys([*on_the_file, *again.notes]))
    return with_joins(replace(again, notes=notes, saved=stars.saved), joins)


def _read_again(stars: Stars, columns: Mapping[str, str]) -> Stars:
    origin = {name: getattr(stars, name) for name in ("query", "simulated", "release", "expected", "sighted")}
    units = dict(stars.table_units)
    for name, column in stars.columns.items():
        if columns.get(name) != column and units.get(column) == UNITS.get(name):
            units.pop(column, None)  # it may have had this unit only for being taken for that quantity
    return stars_from_raw(RawTable(stars.table, units, **origin), stars.name, columns)
