"""The demo that links and batch records of format version 1 name. They keep no stars, so it is simulated again."""

import numpy as np
import pandas as pd

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.models.simulate import DWARFS, REDDENING_MAG, TURN_OFF_MAG, SimulatedCluster, simulated_with
from mlmoc_core.models.synthetic import SimulatedPopulation

# Its cluster's sequence was drawn by eye: (absolute G, BP - RP) from the turn-off up the giant branch.
_GIANTS = np.array([(3.6, 0.62), (3.0, 0.66), (2.8, 0.8), (3.05, 1.0), (2.6, 1.09), (0.6, 1.27), (-1.0, 1.65)])
_STRAGGLER_SHARE, _STRAGGLER_RANGE_MAG = 0.012, (0.8, 2.8)
_UNEVOLVED_SHARE, _GIANT_BRANCH_POWER = 0.84, 2.5
_BINARY_SHARE, _COLOUR_SIGMA_MAG = 0.3, 0.008


def first_demo() -> Stars:
    """Simulate version 1's demo star for star, so that stored hand edits and lists still name the same stars."""
    return simulated_with(_sequence, [SimulatedCluster()], 16_000, 132.85, 11.81, 1.0, 1400.0, 20.5, 0)


def _sequence(rng: np.random.Generator, _: SimulatedPopulation, count: int, faintest_mag: float) -> pd.DataFrame:
    absolute_mag, kind = rng.uniform(TURN_OFF_MAG, faintest_mag, count), rng.random(count)
    absolute_mag = np.where(kind < _STRAGGLER_SHARE, rng.uniform(*_STRAGGLER_RANGE_MAG, count), absolute_mag)
    colour = np.interp(absolute_mag, *DWARFS.T)
    step, evolved = (len(_GIANTS) - 1) * rng.random(count) ** _GIANT_BRANCH_POWER, kind > _UNEVOLVED_SHARE
    for column, branch in zip((absolute_mag, colour), _GIANTS.T, strict=True):
        column[evolved] = np.interp(step[evolved], np.arange(len(_GIANTS)), branch)
    companion_light = np.where(rng.random(count) < _BINARY_SHARE, rng.random(count) ** 2, 0)
    colour += rng.normal(0, _COLOUR_SIGMA_MAG, count)
    return pd.DataFrame({"g_mag": absolute_mag - 2.5 * np.log10(1 + companion_light), "bp_rp": colour + REDDENING_MAG})
