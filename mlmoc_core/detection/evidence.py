"""The scan statistic: how much likelier the counts in a window are with a cluster than with any field."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainc, log_ndtr, ndtr, ndtri, ndtri_exp, xlogy

from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR

# Disc populations spread by 7 km/s or more along each axis; open clusters by about 1. However far off, the Galaxy's
# populations are warmer than the second number.
_COLDEST_FIELD_KM_S, _COLDEST_FIELD_MAS_YR = 5.0, 0.12
# Even stars picked by their motion spread by a quarter of their distance or more; clusters by a few percent.
THINNEST_FIELD = 0.15
# Gaps in the dust can triple the density of stars from one patch of sky to the next.
DENSEST_FIELD = 3.0
# Peaks of these radii are tried, in standard deviations of the field. Each is compared with this many times its radius.
_PEAK_RADII, _SURROUNDING_RADII = np.geomspace(0.03, 1.3, 16), 3.0
# Among n stars with no cluster, the chance of more evidence than L is that of n / 120 independent trials, each with
# exp(-L / 2). Both numbers were fitted to simulated and scrambled fields.
_STARS_PER_TRIAL, _TAIL_SCALE = 120, 2.0


@dataclass(frozen=True)
class ScanEvidence:
    """The evidence that a clump is a cluster.

    Attributes
    ----------
    sigma
        Its significance in Gaussian sigmas, allowing for all the places that were tried.
    on_sky, in_motion, in_parallax
        The log-likelihood ratios that it is more concentrated in each than a field can be. The scan statistic is their
        sum. They are 0 for a clump that was stored without them.
    """

    sigma: float
    on_sky: float = 0.0
    in_motion: float = 0.0
    in_parallax: float = 0.0

    @classmethod
    def among(cls, n_stars: int, on_sky: float, in_motion: float = 0.0, in_parallax: float = 0.0) -> "ScanEvidence":
        """Give a window its significance as the best of all those that were tried among this many stars."""
        log_chance = np.log(max(n_stars / _STARS_PER_TRIAL, 1)) - (on_sky + in_motion + in_parallax) / _TAIL_SCALE
        return cls(max(0.0, -float(ndtri_exp(min(log_chance, np.log(0.5))))), on_sky, in_motion, in_parallax)

    @property
    def scan_statistic(self) -> float:
        """The log-likelihood ratio of a cluster against the field."""
        return self.on_sky + self.in_motion + self.in_parallax


@dataclass(frozen=True)
class TrialsFactor:
    """The number of neighbourhoods in a region (``n_fields``), each of which is a chance of a false cluster."""

    n_fields: float

    @classmethod
    def of_area(cls, area_deg2: float, radius_deg: float = 1.0) -> "TrialsFactor":
        """Count the neighbourhoods of this radius that fit in an area. The default is that of a distant cluster."""
        return cls(max(area_deg2 / (np.pi * radius_deg**2), 1))

    def expected_false(self, field_sigma: float) -> float:
        """Estimate how many clumps in a region without clusters would reach this local significance."""
        return float(self.n_fields * ndtr(-field_sigma))

    def field_sigma(self, false_clusters: float) -> float:
        """Give the local significance at which this many false clusters are expected."""
        return -float(ndtri(min(false_clusters / self.n_fields, 0.5)))

    def region_sigma(self, field_sigma: float) -> float:
        """Give the global significance: the chance of even one such clump in an empty region, in Gaussian sigmas."""
        log_none = self.n_fields * log_ndtr(field_sigma)
        # A small chance equals the expected number, and is kept as a logarithm so that it does not underflow.
        log_chance = np.log(-np.expm1(log_none)) if log_none < -1e-8 else np.log(self.n_fields) + log_ndtr(-field_sigma)
        return max(-float(ndtri_exp(log_chance)), 0.0)


def binomial_excess(hits: ArrayLike, trials: ArrayLike, chance: ArrayLike) -> np.ndarray:
    """Give the log-likelihood ratio for a binomial rate above ``chance``, or 0 if the hits do not exceed that."""
    hits, expected = np.asarray(hits, float), np.multiply(trials, chance)
    misses, spare = np.maximum(trials - hits, 0), np.maximum(trials - expected, 1e-12)
    hits = np.maximum(hits, 0)
    return (xlogy(hits, hits / np.maximum(expected, 1e-12)) + xlogy(misses, misses / spare)) * (hits > expected)


def bernoulli_excess(
    both: np.ndarray, in_ball: np.ndarray, in_circle: np.ndarray, total: np.ndarray, contrast: float
) -> np.ndarray:
    """Give the log-likelihood ratio that a ball's stars favour a circle over ``contrast`` times as much as the rest.

    This is Kulldorff's (1997) Bernoulli model, against an odds ratio of ``contrast`` and not of 1.
    """
    # The count in both that has that odds ratio, given the table's margins, is the root of a quadratic.
    product, middle = contrast * in_ball * in_circle, (contrast - 1) * (in_ball + in_circle) + total + 1e-9
    excess = np.maximum(both - 2 * product / (middle + np.sqrt(np.abs(middle**2 - 4 * (contrast - 1) * product))), 0)
    cells = ((both, 1), (in_ball - both, -1), (in_circle - both, -1), (total - in_ball - in_circle + both, 1))
    terms = (seen * np.log((np.abs(seen) + 1e-6) / (np.abs(seen - sign * excess) + 1e-6)) for seen, sign in cells)
    return sum(terms, np.zeros(()))


def coldest_field_mas_yr(parallax_mas: float) -> float:
    """Give the least standard deviation that a field population's proper motions can have at this parallax."""
    return max(_COLDEST_FIELD_KM_S * parallax_mas / KM_S_PER_AU_YR, _COLDEST_FIELD_MAS_YR)


def peak_excess(gaps: np.ndarray, n_axes: int, field_sigma: float, room: float, n_spare: float) -> tuple[float, float]:
    """Give the log-likelihood ratio that stars peak more sharply than a normal field does, and the peak's radius.

    Parameters
    ----------
    gaps
        The stars' distances from the middle of the peak, in a space of ``n_axes`` dimensions.
    room
        The distance to the nearest edge of the file. No star beyond it is counted, so a cut does not pass for a peak.
    n_spare
        The number of stars in the peak that the field may have as a moving group.
    """
    inner = _PEAK_RADII * field_sigma
    radii = np.array([inner, np.clip(_SURROUNDING_RADII * inner, None, np.maximum(room, inner))])
    hits, trials = np.maximum(np.searchsorted(np.sort(gaps), radii) - n_spare, 0)
    evidence = binomial_excess(hits, trials, np.divide(*gammainc(n_axes / 2, (radii / field_sigma) ** 2 / 2)))
    return float(evidence.max()), float(inner[evidence.argmax()])
