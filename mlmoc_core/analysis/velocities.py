"""Radial velocities, which no method uses, as a test of the members."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mlmoc_core.analysis.quantity import Estimate, Quantity
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import typical_radial_velocity_error_km_s
from mlmoc_core.pipeline.means import Means
from mlmoc_core.sky.geometry import unit_vectors
from mlmoc_core.sky.space_motion import SpaceMotion
from mlmoc_core.support.robust import weighted_mean

if TYPE_CHECKING:
    from mlmoc_core.analysis.study import Study

_FEWEST_STARS = 3
# A star agrees within this many sigmas of its error and of a cluster's own spread.
_AGREEING_SIGMAS, _CLUSTER_SPREAD_KM_S = 3.0, 1.0
_CLIP_ROUNDS = 3
# That of a usual star with a radial velocity.
_G_IF_UNKNOWN_MAG = 13.0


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
        """Of the members that have a radial velocity."""
        return float(self.agrees.mean())


def radial_velocities(stars: Stars, rows: np.ndarray, means: Means) -> Velocities | None:
    """Of these members: a weighted mean with outliers clipped. None if fewer than three have one."""
    rows = rows[np.isfinite(stars["radial_velocity"][rows])]
    if len(rows) < _FEWEST_STARS:
        return None
    typical_km_s = typical_radial_velocity_error_km_s(
        np.nan_to_num(stars["phot_g_mean_mag"][rows], nan=_G_IF_UNKNOWN_MAG)
    )
    errors_km_s = np.where(np.isnan(stated := stars["radial_velocity_error"][rows]), typical_km_s, stated)

    # Away from the centre, the line of sight picks up some of the cluster's motion across the sky.
    motion, sight = SpaceMotion.seen_as(means.centre, means.mean), unit_vectors(*stars.positions_deg(rows))
    values_km_s = (stars["radial_velocity"][rows] - sight @ motion.velocity_km_s) / (sight @ motion.outward)

    tolerance_km_s = _AGREEING_SIGMAS * np.hypot(errors_km_s, _CLUSTER_SPREAD_KM_S)
    mean_km_s = float(np.quantile(values_km_s, 0.5, weights=tolerance_km_s**-2, method="inverted_cdf"))
    for _ in range(_CLIP_ROUNDS):
        gaps = np.abs(values_km_s - mean_km_s) / tolerance_km_s
        used = gaps <= max(1, gaps.min())
        mean_km_s, error_km_s = weighted_mean(values_km_s[used], errors_km_s[used])
    return Velocities(mean_km_s, error_km_s, rows, values_km_s, np.abs(values_km_s - mean_km_s) <= tolerance_km_s)


def _mean(study: "Study") -> Estimate | None:
    return Estimate(study.velocities.mean_km_s, error=study.velocities.error_km_s) if study.velocities else None


QUANTITIES = (
    Quantity("radial_velocity", "Radial velocity", "km/s", _mean, "error"),
    Quantity(
        "n_radial_velocities",
        "Members with one",
        "",
        lambda s: len(s.velocities.rows) if s.velocities else None,
        in_tables=False,
    ),
    Quantity(
        "radial_velocity_agreement",
        "Of those, agreeing",
        "%",
        lambda study: study.velocities.agreeing_share if study.velocities else None,
        in_tables=False,
    ),
)
