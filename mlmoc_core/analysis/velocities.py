"""Radial velocities, which no method uses, as a test of the members."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.pipeline.means import Means
from mlmoc_core.gaia.constants import KM_S_PER_AU_YR
from mlmoc_core.gaia.typical_errors import typical_radial_velocity_error_km_s
from mlmoc_core.support.robust import weighted_mean
from mlmoc_core.sky.geometry import east_north, unit_vectors
from mlmoc_core.gaia.stars import Stars

_FEWEST_STARS = 3
_CLUSTER_SPREAD_KM_S = 1.0
_AGREEING_SIGMAS = 3.0


@dataclass(frozen=True, eq=False)
class Velocities:
    """Of the members that have one.

    Attributes
    ----------
    at_centre_km_s
        Each star's, as it would be at the cluster's centre.
    agrees
        Within three sigmas of the mean, counting the star's error and 1 km/s. The others are often binaries.
    """

    mean_km_s: float
    error_km_s: float
    rows: np.ndarray
    at_centre_km_s: np.ndarray
    agrees: np.ndarray

    @property
    def agreeing_share(self) -> float:
        return float(self.agrees.mean())


def radial_velocities(stars: Stars, rows: np.ndarray, means: Means) -> Velocities | None:
    rows = rows[np.isfinite(stars["radial_velocity"][rows])]
    if len(rows) < _FEWEST_STARS:
        return None
    typical_km_s = typical_radial_velocity_error_km_s(np.nan_to_num(stars["phot_g_mean_mag"][rows], nan=13))
    errors_km_s = np.where(np.isnan(stated := stars["radial_velocity_error"][rows]), typical_km_s, stated)

    # Away from the centre, the line of sight picks up some of the cluster's motion across the sky.
    at, sight = (means.centre.ra_deg, means.centre.dec_deg), unit_vectors(*stars.positions_deg(rows))
    motion_mas_yr = np.array([means.pmra_mas_yr, means.pmdec_mas_yr]) @ np.stack(east_north(*at))
    across_km_s = sight @ motion_mas_yr * KM_S_PER_AU_YR / max(means.parallax_mas, 0.1)
    values_km_s = (stars["radial_velocity"][rows] - across_km_s) / (sight @ unit_vectors(*at))

    tolerance_km_s = _AGREEING_SIGMAS * np.hypot(errors_km_s, _CLUSTER_SPREAD_KM_S)
    mean_km_s = float(np.quantile(values_km_s, 0.5, weights=tolerance_km_s**-2, method="inverted_cdf"))
    for _ in range(3):
        gaps = np.abs(values_km_s - mean_km_s) / tolerance_km_s
        used = gaps <= max(1, gaps.min())
        mean_km_s, error_km_s = weighted_mean(values_km_s[used], errors_km_s[used])
    return Velocities(mean_km_s, error_km_s, rows, values_km_s, np.abs(values_km_s - mean_km_s) <= tolerance_km_s)
