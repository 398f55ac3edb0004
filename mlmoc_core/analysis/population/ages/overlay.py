"""A fitted isochrone as it is drawn on the colour-magnitude diagram."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.population.ages.solution import Solution
from mlmoc_core.models.isochrones import Isochrone
from mlmoc_core.models.stages import GIANT_TIP_POINT


@dataclass(frozen=True, eq=False)
class Overlay:
    """A fitted isochrone as it is drawn on the colour-magnitude diagram, with the stars to mark beside it.

    Attributes
    ----------
    track
        The isochrone itself, in absolute magnitudes and without dust.
    magnitudes
        Rows of G, BP and RP along it as they are seen, with NaN where it leaps from the tip of the giant branch.
    log_age
        Its log age, if the age is measured or was fixed. None where the isochrone is only one of many that fit.
    at_edge
        The quantities whose best fit lies on the edge of what was tried, so that the truth may lie beyond.
    blue_stragglers, binaries
        Rows of the members that are candidates.
    """

    track: Isochrone
    log_age: float | None
    extinction_av_mag: float
    distance_pc: float
    magnitudes: np.ndarray
    at_edge: tuple[str, ...]
    blue_stragglers: np.ndarray
    binaries: np.ndarray


def line_of(solution: Solution) -> np.ndarray:
    """Give a solution's G, BP and RP as a line to draw, broken by NaN after the tip of the giant branch."""
    return np.insert(solution.magnitudes, GIANT_TIP_POINT + 1, np.nan, axis=1)
