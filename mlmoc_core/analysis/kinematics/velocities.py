"""The members' radial velocities: their mean, and which of them agree with it."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.spectra import hot_star_bias_km_s, with_errors
from mlmoc_core.pipeline.means import Means
from mlmoc_core.sky.space_motion import SpaceMotion
from mlmoc_core.support.robust import clipped_mean

# Gravitational redshift and convection shift the lines of a cluster's stars alike, by about this much.
LINE_SHIFT_KM_S = 0.5
FEWEST_SPECTRA = 3
_CLUSTER_SPREAD_KM_S = 1.0


@dataclass(frozen=True, eq=False)
class Velocities:
    """The radial velocities of the members that have one, and their mean.

    Attributes
    ----------
    at_centre_km_s
        Each star's radial velocity, as it would be at the cluster's centre.
    agrees
        Whether each is within three sigmas of the mean, counting its error and 1 km/s. The others are often binaries.
    n_corrected
        How many are hot stars, whose velocities were corrected by `hot_star_bias_km_s`.
    """

    mean_km_s: float
    error_km_s: float
    rows: np.ndarray
    at_centre_km_s: np.ndarray
    agrees: np.ndarray
    n_corrected: int = 0

    @property
    def agreeing_share(self) -> float:
        """The share of the members with a radial velocity that agree with the mean."""
        return float(self.agrees.mean())


def rows_with(stars: Stars, rows: np.ndarray, quantity: str, one: str, several: str) -> np.ndarray:
    """Keep the members that have a value from a spectrum, or raise `LeftOut` in these words if too few do."""
    if not stars.has(quantity):
        raise LeftOut(f"the file has no {several}")
    rows = rows[np.isfinite(stars[quantity][rows])]
    if len(rows) < FEWEST_SPECTRA:
        how_many = {0: "no member has", 1: "only one member has"}.get(len(rows), f"only {len(rows)} members have")
        raise LeftOut(f"{how_many} {one}, and a mean needs {FEWEST_SPECTRA}")
    return rows


def radial_velocities(stars: Stars, rows: np.ndarray, means: Means) -> Velocities:
    """Average these members' radial velocities with weights, clipping outliers. It needs at least three."""
    rows = rows_with(stars, rows, "radial_velocity", "a radial velocity", "radial velocities")
    measured_km_s, errors_km_s = with_errors(stars, "radial_velocity", rows)
    motion = SpaceMotion.seen_as(means.centre, means.mean)
    values_km_s = motion.radial_at_centre_km_s(stars.positions_deg(rows), measured_km_s)
    mean_km_s, error_km_s, agrees = clipped_mean(values_km_s, errors_km_s, _CLUSTER_SPREAD_KM_S)
    n_corrected = int(np.count_nonzero(hot_star_bias_km_s(stars, rows)))
    return Velocities(mean_km_s, error_km_s, rows, values_km_s, agrees, n_corrected)
