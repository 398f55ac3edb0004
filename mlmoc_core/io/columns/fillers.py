"""Find the values that stand for gaps in a column, whatever they are: -99, 0, or the column's mean.

Measurements tie only through rounding, and then the values beside them tie about as often. So a filler is a value that
far more stars share than the ties around it, and the column's precision and density there, allow.
"""

import re

import numpy as np
import pandas as pd

from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.io.columns.rounding import FINEST_STEP, SINGLE_SLACK, rounding_step

# A filler is shared by this many stars, and by this many more for each tie that is to be expected.
_FEWEST_STARS, _STARS_PER_EXPECTED_TIE = 5, 10
# A value is judged against this many distinct values on each side, and against this many rounding steps.
_NEIGHBOURS, _STEPS_AROUND = 10, 50
_FINER_STEPS_TRIED = 4
# A peak of real values has others within this many rounding steps of it.
_WIDEST_GAP_STEPS = 5.5
# Where most of a column spans fewer rounding steps than this, one of them may hold a whole peak.
_FEWEST_STEPS_ACROSS, _MOST_OF_A_COLUMN = 20, (0.1, 0.9)
# So may a step of this size in a parallax, in mas, or in a proper motion, in mas/yr: it can hold a whole cluster.
_STEP_WIDER_THAN_A_CLUSTER = 0.05
# An error that many stars share is a floor, if it and the next are within this factor of the least in the column.
_WIDTH_OF_A_FLOOR = 1.5
# These are not judged. Positions tell which rows are one star; codes and inputs to Gaia's solutions take few values.
_POSITIONS = ("ra", "dec")
_CODES = ("astrometric_params_solved", "nu_eff_used_in_astrometry", "tentative_parallax_bias", "rv_template_teff")
_RUN_OF_NINES = re.compile(r"(-9\.9|-?99+\.)9*0*")


def fillers(name: str, numbers: np.ndarray, places: np.ndarray) -> list[float]:
    """Find the values that fill gaps in a column with this Gaia name, whose ``numbers`` are as written, or NaN.

    ``places`` has a value for each row that is the same for copies of one star, which count once.
    """
    if name in _POSITIONS or name in _CODES:
        return []
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if _is_assigned(name, len(values)):
        return []
    suspects, expected_ties = _standing_out(values, counts)
    # The next step on either side clears most suspects, and is far quicker to look at than many steps.
    for n_steps in (1, _STEPS_AROUND):
        expected_ties = np.maximum(expected_ties, _ties_by_rounding(values, counts, values[suspects], n_steps))
        stays = counts[suspects] >= _stars_needed(expected_ties)
        suspects, expected_ties = suspects[stays], expected_ties[stays]
    return [
        float(values[index])
        for index, needed in zip(suspects, _stars_needed(expected_ties), strict=True)
        if not _is_a_real_peak(name, values, counts, index)
        and len(np.unique(places[numbers == values[index]])) >= needed
    ]


def without_runs_of_nines(frame: pd.DataFrame) -> pd.DataFrame:
    """Blank such values as -9999.99 in columns of any meaning, where they lie farther from the rest than those span."""
    blanked = {}
    for name, cells in frame.select_dtypes("number").items():
        ends = [end for end in pd.Series([cells.min(), cells.max()]).dropna() if _RUN_OF_NINES.fullmatch(f"{end:.3f}")]
        rest = cells[~cells.isin(ends)].dropna() if ends else cells[:0]
        apart = [end for end in ends if len(rest) and abs(end - rest.median()) > 2 * (rest.max() - rest.min())]
        if apart:
            blanked[name] = cells.mask(cells.isin(apart))
    return frame.assign(**blanked)


def is_filled_with_zeros(pmra: np.ndarray, pmdec: np.ndarray, parallax: np.ndarray) -> np.ndarray:
    """Tell the rows whose astrometry is three zeros in place of gaps, which would pass for a perfectly cold cluster.

    Rounding may be so coarse that `fillers` lets each 0 stand. Real stars with no motion then have other parallaxes.
    """
    is_still = (pmra == 0) & (pmdec == 0)
    is_all_zero = is_still & (parallax == 0)
    return is_all_zero & (is_all_zero.sum() > _STARS_PER_EXPECTED_TIE * (is_still & ~is_all_zero).sum())


def _stars_needed(expected_ties: np.ndarray) -> np.ndarray:
    """Give the fewest stars that make a value a filler, where a measurement would tie with this many others."""
    return _FEWEST_STARS + np.round(_STARS_PER_EXPECTED_TIE * expected_ties)


def _is_assigned(name: str, n_distinct: int) -> bool:
    """Tell a column that has so few values because they were set, such as errors of 0.1 throughout."""
    if name.endswith(("_error", "_corr")):
        return n_distinct <= _NEIGHBOURS
    return name in KINEMATICS and n_distinct == 1  # members may all have been given their cluster's parallax


def _standing_out(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the values that are far commoner than their neighbours, and how many ties those neighbours have."""
    common = np.flatnonzero(counts >= _FEWEST_STARS)
    neighbours = common[:, None] + np.r_[-_NEIGHBOURS:0, 1 : _NEIGHBOURS + 1]
    exists = (neighbours >= 0) & (neighbours < len(values))
    neighbours = np.where(exists, neighbours, 0)
    # The commonest neighbour is passed over, as it may be a second filler.
    rival_counts = np.sort(np.where(exists, counts[neighbours], 1), axis=1)[:, -2]
    # A value that is farther from its neighbours than they are from each other is not one of their kind.
    distances = np.abs(values[neighbours] - values[common, None])
    nearest, farthest = distances.min(1, where=exists, initial=np.inf), distances.max(1, where=exists, initial=0)
    rival_counts[nearest > farthest - nearest] = 1
    stands_out = counts[common] >= _stars_needed(rival_counts - 1)
    return common[stands_out], rival_counts[stands_out] - 1


def _ties_by_rounding(values: np.ndarray, counts: np.ndarray, suspects: np.ndarray, n_steps: int) -> np.ndarray:
    """Estimate how many other stars would share each suspect, from how many share the equally round values around it.

    Rows may differ in precision, and a value may end in 0 by chance, so each step that it could have is tried.
    """
    # The axes are the suspect, the size of a step, and the number of steps away.
    steps = rounding_step(suspects)[:, None, None] / 10.0 ** np.arange(_FINER_STEPS_TRIED + 1)[:, None]
    steps, offsets = np.maximum(steps, FINEST_STEP), np.r_[-n_steps:0, 1 : n_steps + 1]
    around = suspects[:, None, None] + steps * offsets
    slack = np.minimum(SINGLE_SLACK * (np.abs(around) + steps), steps / 2)
    rows_before = np.r_[0, np.cumsum(counts)]
    rows = rows_before[np.searchsorted(values, around + slack)] - rows_before[np.searchsorted(values, around - slack)]
    usual = np.sort(rows)[..., :-1].mean(axis=-1)  # without the commonest, which may be a second filler
    next_to_it = rows[..., np.abs(offsets) == 1].max(axis=-1)
    return np.maximum(usual, next_to_it - 1).max(axis=-1)


def _is_a_real_peak(name: str, values: np.ndarray, counts: np.ndarray, index: int) -> bool:
    """Tell a floor under the errors, or a peak that is narrower than the rounding, from a filler among the values."""
    if len(values) == 1:
        return False
    if name.endswith("_error") and values[max(index, 1)] < _WIDTH_OF_A_FLOOR * values[0]:
        return True
    others, other_counts = np.delete(values, index), np.delete(counts, index)
    step = np.quantile(rounding_step(others[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS]), 0.5, method="lower")
    if np.abs(others - values[index]).min() > _WIDEST_GAP_STEPS * step:
        return False
    low, high = np.quantile(others, _MOST_OF_A_COLUMN, weights=other_counts, method="inverted_cdf")
    return high - low < _FEWEST_STEPS_ACROSS * step or (name in KINEMATICS and step >= _STEP_WIDER_THAN_A_CLUSTER)
