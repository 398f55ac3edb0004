"""One space velocity for a cluster, and the proper motions that it gives across the sky."""

import numpy as np

from mlmoc_core.constants import KM_S_PER_AU_YR, SIGMA_PER_MAD
from mlmoc_core.search.clump import Clump
from mlmoc_core.sky import east_north, unit_vectors
from mlmoc_core.stars import Stars

# A small field says nothing of the radial velocity, which then stays near zero and has no effect.
RADIAL_VELOCITY_PRIOR_KM_S = 50.0


def motion_per_velocity(ra_deg: np.ndarray | float, dec_deg: np.ndarray | float) -> np.ndarray:
    """The 2 x 3 matrices that turn a velocity in km/s into a proper motion at a parallax of 1 mas."""
    return np.stack(east_north(ra_deg, dec_deg), axis=-2) / KM_S_PER_AU_YR


def parallax_trust(clump: Clump) -> float:
    """How much of a member's offset in parallax is depth rather than noise, from 0 for far clusters to 1 for near."""
    depth_mas = 0.003 * max(clump.mean[2], 0) ** 2  # 3 pc
    return float(depth_mas**2 / (depth_mas**2 + 0.08**2))


def model_parallax_mas(parallax_mas: np.ndarray, clump: Clump) -> np.ndarray:
    return max(clump.mean[2], 0.05) + parallax_trust(clump) * (parallax_mas - clump.mean[2])


def space_velocity_km_s(stars: Stars, clump: Clump) -> np.ndarray:
    """The ICRS velocity that best explains the clump's proper motions, with outliers weighted down."""
    kinematics = stars.kinematics(clump.rows)
    design = motion_per_velocity(*stars.positions_deg(clump.rows))
    design = (design * model_parallax_mas(kinematics[:, 2], clump)[:, None, None]).reshape(-1, 3)
    motions = kinematics[:, :2].ravel()
    outward = unit_vectors(clump.centre.ra_deg, clump.centre.dec_deg) / RADIAL_VELOCITY_PRIOR_KM_S
    weights = np.full(len(motions), clump.spread[:2].mean() ** -2)
    for _ in range(4):
        normal = (design.T * weights) @ design + np.outer(outward, outward)
        velocity = np.linalg.solve(normal, design.T @ (weights * motions))
        misses = motions - design @ velocity
        sigma = max(SIGMA_PER_MAD * float(np.median(np.abs(misses))), 0.01)
        weights = 1 / (sigma**2 + misses**2 / 4)
    return velocity


def without_perspective(stars: Stars, rows: np.ndarray, clump: Clump, velocity_km_s: np.ndarray) -> np.ndarray:
    """pmra, pmdec and parallax as each star would show them at the cluster's centre, were it a member."""
    kinematics = stars.kinematics(rows)
    at_centre = motion_per_velocity(clump.centre.ra_deg, clump.centre.dec_deg) @ velocity_km_s
    change = motion_per_velocity(*stars.positions_deg(rows)) @ velocity_km_s - at_centre
    kinematics[:, :2] -= change * model_parallax_mas(kinematics[:, 2], clump)[:, None]
    return kinematics
