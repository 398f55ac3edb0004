"""The Milky Way's axes, the Sun's place and motion in it, and its tide.

These are plain numbers, as astropy's coordinates are slow to load. Tests hold them to astropy's.
"""

import numpy as np
from numpy.typing import ArrayLike

from mlmoc_core.sky.geometry import SkyPoint, ra_dec_deg, unit_vectors
from mlmoc_core.sky.potential import GRAVITY_PC_KM2_S2_MSUN, angular_speed_squared_km2_s2_pc2

# Each row is an axis in the ICRS: towards l = 0, towards l = 90°, and towards the north Galactic pole.
_GALACTIC_AXES = np.array(
    [
        [-0.0548756577126, -0.8734370519556, -0.4838350736167],
        [0.4941094371927, -0.4448297212233, 0.7469821839867],
        [-0.8676661375597, -0.1980763372730, 0.4559838136873],
    ]
)
# The same for astropy's Galactocentric frame (its "v4.0" values), which is tilted as the Sun is above the plane.
_GALACTOCENTRIC_AXES = np.array(
    [
        [-0.0570958203337, -0.8739415856218, -0.4826656940588],
        [0.4941107627040, -0.4448286178025, 0.7469819642829],
        [-0.8675221158452, -0.1958407661972, 0.4572217982717],
    ]
)
SUN_TO_CENTRE_PC, SUN_HEIGHT_PC = 8122.0, 20.8
SUN_POSITION_PC = np.array([-np.sqrt(SUN_TO_CENTRE_PC**2 - SUN_HEIGHT_PC**2), 0.0, SUN_HEIGHT_PC])
SUN_VELOCITY_KM_S = np.array([12.9, 245.6, 7.78])

# The slope of the rotation curve is taken over this share of the radius, on either side.
_SLOPE_STEP = 1e-4


def galactic_l_b_deg(point: SkyPoint) -> tuple[float, float]:
    """Give a point's Galactic longitude, in [0, 360), and its latitude."""
    longitude, latitude = to_galactic_deg(point.ra_deg, point.dec_deg)
    return float(longitude), float(latitude)


def to_galactic_deg(ra_deg: ArrayLike, dec_deg: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Convert arrays of RA and Dec to Galactic longitude, in [0, 360), and latitude."""
    return ra_dec_deg(unit_vectors(ra_deg, dec_deg) @ _GALACTIC_AXES.T)


def from_galactic_deg(l_deg: ArrayLike, b_deg: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Convert arrays of Galactic longitude and latitude to RA and Dec."""
    return ra_dec_deg(unit_vectors(l_deg, b_deg) @ _GALACTIC_AXES)


def uvw_km_s(velocity_km_s: np.ndarray) -> np.ndarray:
    """Rotate ICRS velocities, on the last axis, to heliocentric U (towards the Galactic centre), V and W."""
    return velocity_km_s @ _GALACTIC_AXES.T


def galactocentric_position_pc(point: SkyPoint, distance_pc: ArrayLike) -> np.ndarray:
    """Give Galactocentric X, Y and Z on the last axis. The Sun is at negative X, and moves towards positive Y."""
    direction = _GALACTOCENTRIC_AXES @ unit_vectors(point.ra_deg, point.dec_deg)
    return SUN_POSITION_PC + np.multiply.outer(distance_pc, direction)


def without_solar_reflex_km_s(velocity_km_s: np.ndarray) -> np.ndarray:
    """Make heliocentric ICRS velocities relative to the Galactic centre, keeping the axes of the ICRS."""
    return velocity_km_s + along_icrs_axes(SUN_VELOCITY_KM_S)


def galactocentric_velocity_km_s(velocity_km_s: np.ndarray) -> np.ndarray:
    """Convert heliocentric ICRS velocities to Galactocentric velocities along X, Y and Z."""
    return along_galactocentric_axes(velocity_km_s) + SUN_VELOCITY_KM_S


def along_galactocentric_axes(vectors: np.ndarray) -> np.ndarray:
    """Rotate ICRS vectors, on the last axis, to the directions of Galactocentric X, Y and Z."""
    return vectors @ _GALACTOCENTRIC_AXES.T


def along_icrs_axes(vectors: np.ndarray) -> np.ndarray:
    """Rotate vectors along Galactocentric X, Y and Z, on the last axis, to the axes of the ICRS."""
    return vectors @ _GALACTOCENTRIC_AXES


def jacobi_radius_pc(mass_msun: ArrayLike, galactocentric_radius_pc: ArrayLike) -> np.ndarray:
    """Compute the radius beyond which the Galaxy's tide is stronger than a cluster's own pull.

    It is (G M / (4Ω² − κ²))^(1/3), for a circular orbit in the plane, of angular speed Ω and epicyclic frequency κ.

    Parameters
    ----------
    mass_msun, galactocentric_radius_pc : array_like
        The cluster's mass in solar masses, and the radius of its orbit. They broadcast together.

    Returns
    -------
    numpy.ndarray
    """
    radius_pc = np.asarray(galactocentric_radius_pc, float)
    inner, outer = (angular_speed_squared_km2_s2_pc2(radius_pc * (1 + step)) for step in (-_SLOPE_STEP, _SLOPE_STEP))
    tide = (inner - outer) / (2 * _SLOPE_STEP)  # 4Ω² − κ² is the same as −dΩ²/d ln R
    return np.cbrt(GRAVITY_PC_KM2_S2_MSUN * np.asarray(mass_msun, float) / tide)
