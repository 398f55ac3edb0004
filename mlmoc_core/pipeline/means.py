"""A cluster's mean astrometry (section 4.5 of the ML-MOC paper)."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.detection.evidence import binomial_excess
from mlmoc_core.gaia.selection import SelectionFunction
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import CALIBRATION_FLOOR, stated_or_typical_errors
from mlmoc_core.sky.geometry import SkyPoint, median_position
from mlmoc_core.support.robust import inverse_variances, mean_before_cuts, median_and_dispersion

# Fainter members are more often field stars. They count only where they are needed to make up this number.
_RELIABLE_G_MAG = 18.0
_FEWEST_BRIGHT = 30
_FEWEST_SURE = 10
# A star this far from the median on any axis, as one added by hand may be, does not count.
_OUTLIER_SIGMAS = 5.0

# Mean shift has a kernel of this many median radii, and ends on a step of this share of that.
_KERNEL_RADII, _LAST_STEP, _MOST_STEPS = 0.5, 1e-3, 50
# A core is hollow if a circle is this many times less dense than the ring out to twice its radius, with this
# log-likelihood ratio. The circles that are tried are inside the half-number radius.
_HOLLOW_RATIO, HOLLOW_EVIDENCE = 1.3, 6.0
_CORE_RADII_PER_HALF_RADIUS = np.geomspace(0.1, 0.7, 8)


@dataclass(frozen=True, eq=False)
class Means:
    """A cluster's catalogue values at its centre, with no zero-point correction.

    Attributes
    ----------
    centre : SkyPoint
    pmra_mas_yr, pmdec_mas_yr, parallax_mas : float
        Weighted means, in mas/yr and mas.
    pmra_error_mas_yr, pmdec_error_mas_yr, parallax_error_mas : float
        Their statistical errors.
    median, dispersion : numpy.ndarray
        Of pmra, pmdec and parallax. The dispersion is 1.4826 median absolute deviations, errors included.
    rows, parallax_weights : numpy.ndarray
        The reliable members that all of these come from, and the weight of each in the mean parallax.
    """

    centre: SkyPoint
    pmra_mas_yr: float
    pmdec_mas_yr: float
    parallax_mas: float
    pmra_error_mas_yr: float
    pmdec_error_mas_yr: float
    parallax_error_mas: float
    median: np.ndarray
    dispersion: np.ndarray
    rows: np.ndarray
    parallax_weights: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        """The mean pmra and pmdec in mas/yr, and parallax in mas."""
        return np.array([self.pmra_mas_yr, self.pmdec_mas_yr, self.parallax_mas])

    @property
    def error(self) -> np.ndarray:
        """The statistical errors of `mean`."""
        return np.array([self.pmra_error_mas_yr, self.pmdec_error_mas_yr, self.parallax_error_mas])


def densest_point(stars: Stars, rows: np.ndarray) -> SkyPoint:
    """Find where some stars are densest, by mean shift with a Gaussian kernel of half their half-number radius.

    A cluster with a hollow core is densest on a ring, so it gets its median position.
    """
    start = median_position(*stars.positions_deg(rows))
    offsets_deg, centre_deg = start.offsets_deg(*stars.positions_deg(rows)), np.zeros(2)
    if is_hollow(np.hypot(*offsets_deg.T)):
        return start
    width_deg = max(_KERNEL_RADII * float(np.median(np.hypot(*offsets_deg.T))), 1e-6)
    for _ in range(_MOST_STEPS):
        weights = np.exp(-0.5 * ((offsets_deg - centre_deg) ** 2).sum(axis=1) / width_deg**2) + 1e-300
        centre_deg, before_deg = weights @ offsets_deg / weights.sum(), centre_deg
        if np.hypot(*(centre_deg - before_deg)) < _LAST_STEP * width_deg:
            break
    return start.shifted(centre_deg)


def cluster_means(
    stars: Stars, rows: np.ndarray, sure: np.ndarray, centre: SkyPoint, selection: SelectionFunction
) -> Means:
    """Take weighted means over those of the rows that are ``sure``, bright and no outliers, and undo a parallax cut."""
    if sure.sum() >= _FEWEST_SURE:
        rows = rows[sure]
    g_mag = np.nan_to_num(stars["phot_g_mean_mag"][rows], nan=np.inf)
    rows = rows[g_mag <= max(_RELIABLE_G_MAG, np.sort(g_mag)[:_FEWEST_BRIGHT][-1])]
    values = stars.without_perspective(rows, stars.space_motion(rows, centre))
    errors = np.hypot(stated_or_typical_errors(stars, rows), CALIBRATION_FLOOR)
    median, dispersion = median_and_dispersion(values)
    usual = (np.abs(values - median) <= _OUTLIER_SIGMAS * np.hypot(dispersion, errors)).all(axis=1)
    if usual.any():
        rows, values, errors = rows[usual], values[usual], errors[usual]

    weights = np.column_stack([inverse_variances(*each) for each in zip(values.T, errors.T, strict=True)])
    pmra, pmdec, parallax = np.average(values, axis=0, weights=weights).tolist()
    pmra_error, pmdec_error, parallax_error = (weights.sum(axis=0) ** -0.5).tolist()
    cuts_mas = selection.allowed_parallax_mas(stated_or_typical_errors(stars, rows)[:, 2])
    parallax, widening = mean_before_cuts(parallax, weights[:, 2] ** -0.5, *cuts_mas)
    parallax_error *= widening
    median, dispersion = median_and_dispersion(values)
    return Means(
        centre, pmra, pmdec, parallax, pmra_error, pmdec_error, parallax_error, median, dispersion, rows, weights[:, 2]
    )


def is_hollow(apart: np.ndarray) -> bool:
    """Say whether stars at these distances from a centre are significantly sparser there than a little farther out."""
    radii = _CORE_RADII_PER_HALF_RADIUS * np.median(apart)
    inside, to_twice = np.searchsorted(np.sort(apart), [radii, 2 * radii])
    ring_weight = 3 * _HOLLOW_RATIO  # the ring has three times the circle's area
    return bool(binomial_excess(to_twice - inside, to_twice, ring_weight / (1 + ring_weight)).max() > HOLLOW_EVIDENCE)
