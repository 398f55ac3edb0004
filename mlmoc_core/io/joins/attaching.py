"""Give a field the columns of the tables that were matched to it, and the best of their measurements."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mlmoc_core.gaia.joined import N_ROWS, SPECTROSCOPIC, Join
from mlmoc_core.gaia.stars import UNITS, Stars
from mlmoc_core.io.columns.matching import gaia_names, plain_name, units_in_names
from mlmoc_core.io.columns.release_clues import EPOCH_COLUMNS
from mlmoc_core.io.columns.values import read_values
from mlmoc_core.io.joins.combining import combined
from mlmoc_core.io.spectra import USUAL_ERRORS, with_errors
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.robust import clipped_mean, median_and_dispersion

FROM_SPECTRA = tuple(name for quantity in SPECTROSCOPIC for name in (quantity, f"{quantity}_error"))
# A survey may give each of its instruments one error, or a floor.
_ASSIGNED = tuple(f"{quantity}_error" for quantity in SPECTROSCOPIC)
# The offset between two tables is measured on this many stars or more, and is applied from this many of its errors.
_FEWEST_IN_BOTH, _LEAST_OFFSET_SIGMAS = 5, 2.0
# Two tables measure one thing only if they differ by less than this, in offset and in scatter beyond their errors.
# It is the Sun's motion for velocities. A column in another unit, or of something else, differs by far more.
_LARGEST_DIFFERENCE = {"radial_velocity": 20.0, "fe_h": 0.5}


def with_joins(stars: Stars, joins: Sequence[Join]) -> Stars:
    """Give the field as it was read, with these joins in place of any that it has."""
    stars = stars.unjoined
    for each in joins:
        stars = attached(stars, each)
    return stars


def attached(stars: Stars, join: Join) -> Stars:
    """Add one matched table to a field: its columns, and the quantities that it gives."""
    table = combined(join.table, join.rows).assign(**{N_ROWS: pd.Series(join.rows).value_counts()})
    names = _free_names(table.columns, stars.table.columns, f"_{len(stars.joins) + 2}")
    # Plain integers and flags cannot hold the gaps of the stars that have no row.
    whole = table.select_dtypes(["integer", "bool"]).convert_dtypes().dtypes
    columns = table.astype(dict(whole)).rename(columns=names).reindex(stars.table.index)
    units = dict(stars.table_units) | {names[column]: unit for column, unit in join.units.items() if column in names}

    values, supplied, remarks = dict(stars.values), {}, {}
    others = [name for name in join.columns if name not in FROM_SPECTRA]
    values |= {name: _spread(cells, len(stars)) for name, cells in _read(join, others).items()}
    for quantity, label in SPECTROSCOPIC.items():
        if quantity not in join.columns:
            continue
        read = _read(join, [quantity, f"{quantity}_error"])  # a cell that is no number is refused, as in a field
        try:
            best, supplied[quantity], remarks[quantity] = _best_of_both(stars, join, quantity, read)
        except MlmocError as fault:
            remarks[quantity] = f"Its column {join.columns[quantity]} is not used as {label}. {fault}"
            continue
        values |= best
        if stars.has(quantity):
            columns = columns.assign(**{f"best_{name}": each for name, each in best.items()})
            units |= {f"best_{name}": UNITS[name] for name in best}

    join = replace(join, names=names, supplied=supplied, remarks=remarks)
    return replace(
        stars,
        table=pd.concat([stars.table.drop(columns=columns.columns, errors="ignore"), columns], axis=1),
        table_units=units,
        values=values,
        notes=(*stars.notes, join.describe()),
        joins=(*stars.joins, join),
        before_joins=stars.unjoined,
    )


def _free_names(columns: Iterable[str], taken: Iterable[str], suffix: str) -> dict[str, str]:
    """Add a suffix to each name that is taken, or that a reader of an export would take for one of Gaia's own."""
    used, names = {name.lower() for name in taken}, {}
    for column in columns:
        would_mislead = gaia_names([column]) - set(FROM_SPECTRA) or plain_name(column) in EPOCH_COLUMNS
        name = column + suffix if would_mislead else column
        while name.lower() in used:
            name += suffix
        used.add(name.lower())
        names[column] = name
    return names


def _read(join: Join, quantities: Sequence[str]) -> pd.DataFrame:
    """Read some of the quantities that a table gives, in mlmoc's units and with one row for each star."""
    columns = {name: join.columns[name] for name in quantities if name in join.columns}
    values, _ = read_values(join.table, columns, units_in_names(columns.values()) | dict(join.units), _ASSIGNED)
    return combined(pd.DataFrame(values, range(len(join.rows))), join.rows)


def _spread(cells: pd.Series, n_stars: int) -> np.ndarray:
    """Give a read-only value for every star of the field, with NaN for those that have none."""
    values = cells.reindex(range(n_stars)).to_numpy(float)
    values.flags.writeable = False
    return values


def _best_of_both(
    stars: Stars, join: Join, quantity: str, read: pd.DataFrame
) -> tuple[dict[str, np.ndarray], np.ndarray, str]:
    """Give each star the more precise of its present value and the table's, once that is put on the same scale.

    Returns
    -------
    tuple
        The quantity and its error for every star, by name; the rows that now have the table's; and a sentence.
    """
    names = [quantity, f"{quantity}_error"]
    read = read.reindex(columns=names).dropna(subset=quantity).sort_index()
    if read.empty:
        raise MlmocError("No matched star has a value in it.")
    rows, (theirs, stated) = read.index.to_numpy(), read.to_numpy().T
    their_errors = np.nan_to_num(stated, nan=USUAL_ERRORS[quantity])
    ours, our_errors = with_errors(stars, quantity, rows)
    both = np.isfinite(ours)
    offset, on_offset = _offset((theirs - ours)[both], np.hypot(their_errors, our_errors)[both], quantity)

    # Where neither error is stated, a survey is believed before Gaia, whose usual error is its best.
    is_better = ~both | (their_errors < our_errors) | (np.isnan(stated) & np.isnan(stars[names[1]][rows]))
    best = {name: pd.Series(stars[name]) for name in names}
    best[quantity][rows[is_better]], best[names[1]][rows[is_better]] = theirs[is_better] - offset, stated[is_better]
    column, label = join.columns[quantity], SPECTROSCOPIC[quantity]
    sentences = [f"Its column {column} gives {is_better.sum():,} stars their {label}."]
    if np.isnan(stated).all():
        sentences.append(f"It has no errors, which are taken as {USUAL_ERRORS[quantity]:g} {UNITS[quantity]}.")
    if stars.has(quantity):
        sentences.append(on_offset)
    return {name: _spread(each, len(stars)) for name, each in best.items()}, rows[is_better], " ".join(sentences)


def _offset(differences: np.ndarray, errors: np.ndarray, quantity: str) -> tuple[float, str]:
    """Measure what to subtract from a table's values, from the stars that had one already, and say so in a sentence."""
    if len(differences) < _FEWEST_IN_BOTH:
        return 0.0, f"Fewer than {_FEWEST_IN_BOTH} stars had a value already, so no offset was measured."
    (median, scatter), unit = median_and_dispersion(differences), UNITS[quantity]
    in_both = f"For the {len(differences):,} stars that had a value already, they differ by"
    if max(abs(median), scatter) > np.hypot(_LARGEST_DIFFERENCE[quantity], 2 * np.median(errors)):
        raise MlmocError(f"{in_both} {median:+,.1f} {unit}, with a scatter of {scatter:,.1f}.")
    offset, error, _ = clipped_mean(differences, errors, USUAL_ERRORS[quantity])
    if abs(offset) < _LEAST_OFFSET_SIGMAS * error:
        return 0.0, f"{in_both} {offset:+.2f} ± {error:.2f} {unit}, which is no offset."
    return offset, f"{in_both} {offset:+.2f} ± {error:.2f} {unit}, which is subtracted."
