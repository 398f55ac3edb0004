"""The two tests that tell a cluster from the field, as log-likelihood ratios."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from mlmoc_core.constants import KM_S_PER_AU_YR

# Disc populations spread by 7 km/s or more along each axis; open clusters by about 1.
COLDEST_FIELD_KM_S = 5.0

_PEAK_RADII = np.geomspace(0.03, 1.3, 16)
_DIRECTIONS = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(16) * np.pi / 8])


def binomial_excess(hits: ArrayLike, trials: ArrayLike, chance: ArrayLike) -> np.ndarray:
    """Log-likelihood ratio for a rate above ``chance``; 0 where the hits are no more than expected."""
    hits, trials = np.asarray(hits, float), np.asarray(trials, float)
    return np.where(hits > trials * chance, _deviance(hits, trials, np.asarray(chance)), 0)


def _deviance(hits: np.ndarray, trials: np.ndarray, chance: np.ndarray) -> np.ndarray:
    misses = trials - hits
    expected_hits, expected_misses = np.maximum(trials * chance, 1e-12), np.maximum(trials * (1 - chance), 1e-12)
    return xlogy(hits, hits / expected_hits) + xlogy(misses, misses / expected_misses)


def concentration(both: np.ndarray, in_ball: np.ndarray, in_circle: np.ndarray, total: int | np.ndarray) -> np.ndarray:
    """Evidence that stars in a ball of motion and parallax crowd into a circle of sky more than the other stars do.

    The other stars trace the footprint, so boxes, ragged edges and holes need no special care.
    """
    chance = in_circle / np.maximum(total, 1)
    evidence = _deviance(both, in_ball, chance) + _deviance(in_circle - both, total - in_ball, chance)
    return np.where(both > in_ball * chance, evidence, 0)


def reach_mas_yr(motions: np.ndarray) -> np.ndarray:
    """How far the file's proper motions extend in each of 16 directions."""
    return np.array([(motions @ direction).max() for direction in _DIRECTIONS])


def coldness(motions: np.ndarray, centre: np.ndarray, parallax_mas: float, reach: np.ndarray) -> tuple[float, float]:
    """Evidence that proper motions peak at ``centre`` more sharply than any field population's could.

    Only the range that the file covers in every direction is used, so a hard cut does not pass for a peak.

    Returns
    -------
    The log-likelihood ratio, and the radius of the peak in mas/yr.
    """
    field_sigma = COLDEST_FIELD_KM_S * parallax_mas / KM_S_PER_AU_YR
    covered = (reach - _DIRECTIONS @ centre).min()
    if field_sigma < 0.02 or covered <= 0:
        return 0.0, 0.0
    inner = _PEAK_RADII * field_sigma
    outer = np.minimum(3 * inner, covered)
    distances = np.sort(np.hypot(*(motions - centre).T))
    chance = np.expm1(-0.5 * (inner / field_sigma) ** 2) / np.expm1(-0.5 * (outer / field_sigma) ** 2)
    evidence = binomial_excess(np.searchsorted(distances, inner), np.searchsorted(distances, outer), chance)
    evidence[outer < 1.5 * inner] = 0
    return float(evidence.max()), float(inner[evidence.argmax()])
