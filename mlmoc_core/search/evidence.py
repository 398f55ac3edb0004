"""The tests that tell a cluster from the field, as log-likelihood ratios."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf, xlogy

from mlmoc_core.gaia.selection import DIRECTIONS
from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR

# Disc populations spread by 7 km/s or more along each axis; open clusters by about 1.
COLDEST_FIELD_KM_S = 5.0
# Even stars picked by their motion spread by a quarter of their distance or more; clusters by a few percent.
_THINNEST_FIELD = 0.15
# However far off, the Galaxy's populations are warmer than this. Only other galaxies, at a parallax near 0, are not.
_COLDEST_FIELD_MAS_YR = 0.12
_LEAST_GALACTIC_PARALLAX_MAS = 0.02
# A spread of parallax below this is lost in Gaia's errors.
_LEAST_PARALLAX_SPREAD_MAS = 0.08
# Gaps in the dust can triple the density of stars from one patch of sky to the next.
DENSEST_FIELD = 3.0
# Dust and Galactic structure alone can double the density of one kind of star from one patch of sky to the next.
_FIELD_CONTRAST = 2.0

# Peaks of these radii are tried, in standard deviations of the coldest or thinnest field.
_PEAK_RADII = np.geomspace(0.03, 1.3, 16)
# A peak is compared with the stars out to this many of its radii, and needs room for the smaller number.
_SURROUNDING_RADII = (1.5, 3.0)


def binomial_excess(hits: ArrayLike, trials: ArrayLike, chance: ArrayLike) -> np.ndarray:
    """Give the log-likelihood ratio for a binomial rate above ``chance``, or 0 if the hits do not exceed that."""
    hits, trials, chance = np.broadcast_arrays(*(np.asarray(each, float) for each in (hits, trials, chance)))
    excess, ratio = hits > trials * chance, np.zeros(hits.shape)
    ratio[excess] = _deviance(hits[excess], trials[excess], chance[excess])
    return ratio


def _deviance(hits: np.ndarray, trials: np.ndarray, chance: np.ndarray) -> np.ndarray:
    misses = trials - hits
    expected_hits, expected_misses = np.maximum(trials * chance, 1e-12), np.maximum(trials * (1 - chance), 1e-12)
    return xlogy(hits, hits / expected_hits) + xlogy(misses, misses / expected_misses)


def scan_statistic(both: np.ndarray, in_ball: np.ndarray, in_circle: np.ndarray, total: int | np.ndarray) -> np.ndarray:
    """Compute the Bernoulli scan statistic: the evidence that a ball's stars favour a circle more than others do.

    The other stars trace the footprint, so boxes, ragged edges and holes need no special care.
    """
    excess = np.asarray(both * total > in_ball * in_circle)
    both, in_ball, in_circle, total = (each[excess] for each in np.broadcast_arrays(both, in_ball, in_circle, total))
    chance, evidence = in_circle / total, np.zeros(excess.shape)
    evidence[excess] = _deviance(both, in_ball, chance) + _deviance(in_circle - both, total - in_ball, chance)
    return evidence


def contrast_of(both: np.ndarray, in_ball: np.ndarray, in_circle: np.ndarray, total: int) -> np.ndarray:
    """Compute the odds ratio of lying in the circle, for a star in the ball against any other star."""
    # Half a star is added to each count (Haldane's correction), so that an empty one gives a finite ratio.
    others_inside, others_outside = in_circle - both + 0.5, total - in_ball - in_circle + both + 0.5
    return (both + 0.5) / (in_ball - both + 0.5) / (others_inside / others_outside)


def beyond_field(contrast: np.ndarray | float) -> np.ndarray:
    """Give the share of a scan statistic that is left once the contrast that the field can have is taken out."""
    return (1 - np.log(_FIELD_CONTRAST) / np.log(np.maximum(contrast, _FIELD_CONTRAST))) ** 2


def overdensity(in_circle: np.ndarray, total: int, area_share: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """Test whether stars are denser in a circle, with this share of the area, than ``margin`` times what dust gives."""
    weight = margin * DENSEST_FIELD * area_share
    return binomial_excess(in_circle, total, weight / (weight + 1 - area_share))


def coldest_field_mas_yr(parallax_mas: float) -> float:
    """Give the least standard deviation that a field population's proper motions can have at this parallax."""
    return max(COLDEST_FIELD_KM_S * parallax_mas / KM_S_PER_AU_YR, _COLDEST_FIELD_MAS_YR)


def coldness(pm_gaps_mas_yr: np.ndarray, mean: np.ndarray, reach: np.ndarray) -> tuple[float, float]:
    """Test whether proper motions peak at ``mean`` more sharply than any field population's could.

    It gives the log-likelihood ratio, and the radius of the peak in mas/yr. Only the range that the file covers in
    every direction is used, so a hard cut does not pass for a peak.
    """
    field_sigma = coldest_field_mas_yr(mean[2])
    covered = (reach - DIRECTIONS @ mean[:2]).min()
    if mean[2] < _LEAST_GALACTIC_PARALLAX_MAS or covered <= 0:
        return 0.0, 0.0
    inner, outer = _peak_and_surroundings(field_sigma, covered)
    chance = np.expm1(-0.5 * (inner / field_sigma) ** 2) / np.expm1(-0.5 * (outer / field_sigma) ** 2)
    evidence = _peak_evidence(pm_gaps_mas_yr, inner, outer, chance)
    return float(evidence.max()), float(inner[evidence.argmax()])


def parallax_peak(parallaxes_mas: np.ndarray, mean_mas: float) -> float:
    """Test whether parallaxes peak more sharply than a field's could, as in a file cut closely in proper motion."""
    field_sigma = _THINNEST_FIELD * mean_mas
    covered = min(parallaxes_mas.max() - mean_mas, mean_mas - parallaxes_mas.min())
    if field_sigma < _LEAST_PARALLAX_SPREAD_MAS or covered <= 0:
        return 0.0
    inner, outer = _peak_and_surroundings(field_sigma, covered)
    chance = erf(inner / field_sigma / np.sqrt(2)) / erf(outer / field_sigma / np.sqrt(2))
    return float(_peak_evidence(np.abs(parallaxes_mas - mean_mas), inner, outer, chance).max())


def _peak_and_surroundings(field_sigma: float, covered: float) -> tuple[np.ndarray, np.ndarray]:
    inner = _PEAK_RADII * field_sigma
    return inner, np.minimum(_SURROUNDING_RADII[1] * inner, covered)


def _peak_evidence(gaps: np.ndarray, inner: np.ndarray, outer: np.ndarray, chance: np.ndarray) -> np.ndarray:
    gaps = np.sort(gaps)
    evidence = binomial_excess(np.searchsorted(gaps, inner), np.searchsorted(gaps, outer), chance)
    return evidence * (outer >= _SURROUNDING_RADII[0] * inner)
