"""A cluster's mean astrometry (section 4.5 of the ML-MOC paper)."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.robust import median_and_dispersion
from mlmoc_core.sky import SkyPoint, median_position
from mlmoc_core.stars import Stars

_RELIABLE_G_MAG = 18.0
_FEWEST_RELIABLE = 10


@dataclass(frozen=True, eq=False)
class Means:
    """Catalogue values, with no zero-point correction. Errors are standard errors, and None for a single star.

    Attributes
    ----------
    median, dispersion
        Of pmra, pmdec and parallax. The dispersion is 1.4826 median absolute deviations, errors included.
    rows
        The reliable members that all of these come from.
    """

    centre: SkyPoint
    pmra_mas_yr: float
    pmdec_mas_yr: float
    parallax_mas: float
    pmra_error_mas_yr: float | None
    pmdec_error_mas_yr: float | None
    parallax_error_mas: float | None
    median: np.ndarray
    dispersion: np.ndarray
    rows: np.ndarray


def densest_point(stars: Stars, rows: np.ndarray) -> SkyPoint:
    """By mean shift, with a Gaussian kernel half as wide as the circle that holds half of the stars."""
    start = median_position(*stars.positions_deg(rows))
    offsets_deg, centre_deg = start.offsets_deg(*stars.positions_deg(rows)), np.zeros(2)
    width_deg = max(0.5 * float(np.median(np.hypot(*offsets_deg.T))), 1e-6)
    for _ in range(50):
        weights = np.exp(-0.5 * ((offsets_deg - centre_deg) ** 2).sum(axis=1) / width_deg**2) + 1e-300
        centre_deg, before_deg = weights @ offsets_deg / weights.sum(), centre_deg
        if np.hypot(*(centre_deg - before_deg)) < 1e-3 * width_deg:
            break
    return start.shifted(centre_deg)


def cluster_means(stars: Stars, rows: np.ndarray, sure: np.ndarray, centre: SkyPoint, radius_deg: float) -> Means:
    """Plain averages over those of the rows that are ``sure``, inside the radius and brighter than G = 18.

    A test that would leave too few stars is waived.
    """
    inside = centre.separation_deg(*stars.positions_deg(rows)) <= radius_deg
    reliable = np.ones(len(rows), bool)
    for passes in (sure, inside, stars["phot_g_mean_mag"][rows] < _RELIABLE_G_MAG):
        if (reliable & passes).sum() >= _FEWEST_RELIABLE:
            reliable &= passes
    rows = rows[reliable]
    values = stars.kinematics(rows, at=centre)
    pmra, pmdec, parallax = values.mean(axis=0).tolist()
    errors = (values.std(axis=0, ddof=1) / np.sqrt(len(rows))).tolist() if len(rows) > 1 else [None] * 3
    return Means(centre, pmra, pmdec, parallax, errors[0], errors[1], errors[2], *median_and_dispersion(values), rows)
