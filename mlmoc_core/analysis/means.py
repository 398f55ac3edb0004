"""A cluster's centre and mean astrometry (section 4.5 of the ML-MOC paper)."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.sky import SkyPoint, median_position
from mlmoc_core.stars import Stars

_RELIABLE_G_MAG = 18.0
_FEWEST_RELIABLE = 10


@dataclass(frozen=True)
class Means:
    """Catalogue values, with no zero-point correction. Errors are standard errors, and None for a single star."""

    centre: SkyPoint
    pmra_mas_yr: float
    pmdec_mas_yr: float
    parallax_mas: float
    pmra_error_mas_yr: float | None
    pmdec_error_mas_yr: float | None
    parallax_error_mas: float | None
    n_stars: int


def cluster_means(stars: Stars, rows: np.ndarray) -> Means:
    """Plain averages over those of the rows brighter than G = 18, or over all if those are too few."""
    bright = rows[stars["phot_g_mean_mag"][rows] < _RELIABLE_G_MAG]
    rows = bright if len(bright) >= _FEWEST_RELIABLE else rows
    values = stars.kinematics(rows)
    pmra, pmdec, parallax = values.mean(axis=0).tolist()
    errors = (values.std(axis=0, ddof=1) / np.sqrt(len(rows))).tolist() if len(rows) > 1 else [None] * 3
    return Means(
        median_position(*stars.positions_deg(rows)), pmra, pmdec, parallax, errors[0], errors[1], errors[2], len(rows)
    )
