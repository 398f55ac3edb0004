"""Each member's position and motion relative to its cluster."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.kinematics.distance import Distance
from mlmoc_core.analysis.kinematics.galactic_motion import GalacticMotion
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import CALIBRATION_FLOOR, stated_or_typical_errors
from mlmoc_core.pipeline.means import Means
from mlmoc_core.sky.geometry import carry_matrices
from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR, SpaceMotion, sky_axes

# A member is expected this many times as far in front of the centre, or behind it, as it is to one side.
_DEPTH_PER_RADIUS = 0.7
# A star that was added by hand may have any parallax. None is put more than ten times as far as the cluster.
_LEAST_NEARNESS = 0.1


@dataclass(frozen=True, eq=False)
class Relative:
    """The members' places and motions relative to their cluster, with a row for each of the input's ``rows``.

    Attributes
    ----------
    offsets_pc
        The offsets east and north of the centre, on the sky at the cluster's distance.
    orbit_offsets_pc
        The offsets along the orbit (ahead is positive) and across it (positive at a position angle 90° greater). None
        where the orbit's direction is unknown.
    velocities_km_s
        The velocities east and north, less what the cluster's own motion gives at the star's place and likely distance.
    """

    rows: np.ndarray
    offsets_pc: np.ndarray
    orbit_offsets_pc: np.ndarray | None
    velocities_km_s: np.ndarray


def relative_to_cluster(
    stars: Stars,
    rows: np.ndarray,
    means: Means,
    distance: Distance,
    motion: GalacticMotion,
    direction_deg: Estimate | None,
) -> Relative:
    """Find these members' places and motions in the cluster. ``direction_deg`` is the orbit's position angle."""
    centre, positions_deg = means.centre, stars.positions_deg(rows)
    offsets_pc = np.radians(centre.offsets_deg(*positions_deg)) * 1000 / distance.parallax_mas
    orbit_offsets_pc = None
    if direction_deg:
        sin, cos = np.sin(np.radians(direction_deg.value)), np.cos(np.radians(direction_deg.value))
        orbit_offsets_pc = offsets_pc @ np.array([[sin, cos], [cos, -sin]])

    # On the sky, a cluster that recedes looks like one that shrinks. Only a measured radial velocity tells them apart.
    if motion.radial_km_s is None:
        bulk = stars.space_motion(means.rows, centre)
    else:
        bulk = SpaceMotion.seen_as(centre, np.r_[means.mean[:2], distance.parallax_mas], motion.radial_km_s[0])
    nearness = likely_nearness(stars, rows, means, distance)[:, None]
    own_mas_yr = stars.kinematics(rows)[:, :2] / nearness - bulk.proper_motions(sky_axes(*positions_deg)).T
    carried_mas_yr = np.einsum("nij,nj->ni", carry_matrices(*positions_deg, centre), own_mas_yr)
    return Relative(rows, offsets_pc, orbit_offsets_pc, carried_mas_yr * KM_S_PER_AU_YR / distance.parallax_mas)


def likely_nearness(stars: Stars, rows: np.ndarray, means: Means, distance: Distance) -> np.ndarray:
    """Estimate the cluster's distance over each member's, trusting a parallax as far as it resolves the depth."""
    apart_rad = np.radians(means.centre.separation_deg(*stars.positions_deg(rows)))
    depth_mas = _DEPTH_PER_RADIUS * np.hypot(apart_rad, np.median(apart_rad)) * distance.parallax_mas
    error_mas = np.hypot(stated_or_typical_errors(stars, rows)[:, 2], CALIBRATION_FLOOR[2])
    trust = depth_mas**2 / (depth_mas**2 + error_mas**2)
    nearness = 1 + trust * (stars["parallax"][rows] - means.parallax_mas) / distance.parallax_mas
    return np.maximum(nearness, _LEAST_NEARNESS)
