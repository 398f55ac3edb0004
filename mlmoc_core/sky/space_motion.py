"""One space velocity for a cluster, and the proper motions that it gives across the sky."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.gaia.constants import KM_S_PER_AU_YR, SIGMA_PER_MAD
from mlmoc_core.support.robust import median_and_dispersion
from mlmoc_core.sky.geometry import SkyPoint, east_north, unit_vectors
from mlmoc_core.gaia.stars import Stars

# A small field says nothing of the radial velocity, which then stays near zero and has no effect.
RADIAL_VELOCITY_PRIOR_KM_S = 50.0
# A cluster is about this deep, and its stars' parallaxes are about this noisy.
_DEPTH_PC, _PARALLAX_NOISE_MAS = 3.0, 0.08
# A smaller parallax is taken as this one, to keep velocities finite.
_LEAST_PARALLAX_MAS = 0.05
_LEAST_SPREAD_MAS_YR = 0.01
# Stars are reweighted this many times, as by a Cauchy distribution of this many standard deviations.
_ROUNDS, _CAUCHY_SIGMAS = 4, 2.0


def motion_per_velocity(ra_deg: np.ndarray | float, dec_deg: np.ndarray | float) -> np.ndarray:
    """The 2 x 3 matrices that turn a velocity in km/s into a proper motion at a parallax of 1 mas."""
    return np.stack(east_north(ra_deg, dec_deg), axis=-2) / KM_S_PER_AU_YR


@dataclass(frozen=True, eq=False)
class SpaceMotion:
    """A cluster's centre, median parallax and ICRS velocity."""

    centre: SkyPoint
    parallax_mas: float
    velocity_km_s: np.ndarray

    @classmethod
    def fit(cls, stars: Stars, rows: np.ndarray, centre: SkyPoint) -> "SpaceMotion":
        """The velocity that best explains these stars' proper motions, with outliers weighted down."""
        kinematics = stars.kinematics(rows)
        median, spread = median_and_dispersion(kinematics)
        design = motion_per_velocity(*stars.positions_deg(rows))
        design = (design * _likely_parallax_mas(kinematics[:, 2], median[2])[:, None, None]).reshape(-1, 3)
        motions = kinematics[:, :2].ravel()
        outward = unit_vectors(centre.ra_deg, centre.dec_deg) / RADIAL_VELOCITY_PRIOR_KM_S
        weights = np.full(len(motions), max(spread[:2].mean(), _LEAST_SPREAD_MAS_YR) ** -2)
        for _ in range(_ROUNDS):
            normal = (design.T * weights) @ design + np.outer(outward, outward)
            velocity = np.linalg.solve(normal, design.T @ (weights * motions))
            misses = motions - design @ velocity
            sigma = max(SIGMA_PER_MAD * float(np.median(np.abs(misses))), _LEAST_SPREAD_MAS_YR)
            weights = 1 / (sigma**2 + (misses / _CAUCHY_SIGMAS) ** 2)
        return cls(centre, float(median[2]), velocity)

    def seen_at_centre(self, stars: Stars, rows: np.ndarray) -> np.ndarray:
        """pmra, pmdec and parallax as each star would show them at the cluster's centre, were it a member."""
        kinematics = stars.kinematics(rows)
        at_centre = motion_per_velocity(self.centre.ra_deg, self.centre.dec_deg) @ self.velocity_km_s
        change = motion_per_velocity(*stars.positions_deg(rows)) @ self.velocity_km_s - at_centre
        kinematics[:, :2] -= change * _likely_parallax_mas(kinematics[:, 2], self.parallax_mas)[:, None]
        return kinematics


def _likely_parallax_mas(parallax_mas: np.ndarray, cluster_mas: float) -> np.ndarray:
    """A member's offset in parallax is noise in a far cluster, and depth in a near one."""
    depth_mas = _DEPTH_PC / 1000 * max(cluster_mas, 0) ** 2
    trust = depth_mas**2 / (depth_mas**2 + _PARALLAX_NOISE_MAS**2)
    return max(cluster_mas, _LEAST_PARALLAX_MAS) + trust * (parallax_mas - cluster_mas)
