"""A cluster's mean astrometry (section 4.5 of the ML-MOC paper)."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.radii import is_hollow
from mlmoc_core.gaia.typical_errors import CALIBRATION_FLOOR, stated_or_typical_errors
from mlmoc_core.sky.space_motion import SpaceMotion
from mlmoc_core.support.robust import inverse_variances, median_and_dispersion
from mlmoc_core.sky.geometry import SkyPoint, median_position
from mlmoc_core.gaia.stars import Stars

# Fainter members are more often field stars. They count only where they are needed to make up this number.
_RELIABLE_G_MAG = 18.0
_FEWEST_BRIGHT = 30
_FEWEST_SURE = 10
# A star this far from the median on any axis, as one added by hand may be, does not count.
_OUTLIER_SIGMAS = 5.0


@dataclass(frozen=True, eq=False)
class Means:
    """Catalogue values at the centre, with no zero-point correction. Errors are statistical.

    Attributes
    ----------
    median, dispersion
        Of pmra, pmdec and parallax. The dispersion is 1.4826 median absolute deviations, errors included.
    rows, parallax_weights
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
        """pmra and pmdec in mas/yr, and parallax in mas."""
        return np.array([self.pmra_mas_yr, self.pmdec_mas_yr, self.parallax_mas])


def densest_point(stars: Stars, rows: np.ndarray) -> SkyPoint:
    """By mean shift, with a Gaussian kernel half as wide as the circle that holds half of the stars.

    A cluster with a hollow core is densest on a ring, so it gets its median position.
    """
    start = median_position(*stars.positions_deg(rows))
    offsets_deg, centre_deg = start.offsets_deg(*stars.positions_deg(rows)), np.zeros(2)
    if is_hollow(np.hypot(*offsets_deg.T)):
        return start
    width_deg = max(0.5 * float(np.median(np.hypot(*offsets_deg.T))), 1e-6)
    for _ in range(50):
        weights = np.exp(-0.5 * ((offsets_deg - centre_deg) ** 2).sum(axis=1) / width_deg**2) + 1e-300
        centre_deg, before_deg = weights @ offsets_deg / weights.sum(), centre_deg
        if np.hypot(*(centre_deg - before_deg)) < 1e-3 * width_deg:
            break
    return start.shifted(centre_deg)


def cluster_means(stars: Stars, rows: np.ndarray, sure: np.ndarray, centre: SkyPoint) -> Means:
    """Weighted means over those of the rows that are ``sure``, bright and no outliers."""
    if sure.sum() >= _FEWEST_SURE:
        rows = rows[sure]
    g_mag = np.nan_to_num(stars["phot_g_mean_mag"][rows], nan=np.inf)
    rows = rows[g_mag <= max(_RELIABLE_G_MAG, np.sort(g_mag)[:_FEWEST_BRIGHT][-1])]
    values = SpaceMotion.fit(stars, rows, centre).seen_at_centre(stars, rows)
    errors = np.hypot(stated_or_typical_errors(stars, rows), CALIBRATION_FLOOR)
    median, dispersion = median_and_dispersion(values)
    usual = (np.abs(values - median) <= _OUTLIER_SIGMAS * np.hypot(dispersion, errors)).all(axis=1)
    if usual.any():
        rows, values, errors = rows[usual], values[usual], errors[usual]

    weights = np.column_stack([inverse_variances(*each) for each in zip(values.T, errors.T, strict=True)])
    pmra, pmdec, parallax = np.average(values, axis=0, weights=weights).tolist()
    pmra_error, pmdec_error, parallax_error = (weights.sum(axis=0) ** -0.5).tolist()
    median, dispersion = median_and_dispersion(values)
    return Means(
        centre, pmra, pmdec, parallax, pmra_error, pmdec_error, parallax_error, median, dispersion, rows, weights[:, 2]
    )
