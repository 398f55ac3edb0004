"""The Milky Way's gravitational potential: the model MilkyWayPotential, version 2, of gala (Price-Whelan 2017).

It is static, and symmetric about the Galaxy's axis and its plane. Positions are rows of Galactocentric X, Y and Z.
"""

import numpy as np

# The constant of gravitation, in pc (km/s)² per solar mass.
GRAVITY_PC_KM2_S2_MSUN = 4.30091727e-3

# Three Miyamoto-Nagai discs of one thickness add up to a nearly exponential disc, for which one needs a negative mass.
# Lengths are columns, so that they broadcast against many positions.
_DISC_MASSES_MSUN = np.array([7.872307e9, -2.75625222e11, 3.20618419e11])
_DISC_SCALES_PC = np.array([[1525.9432], [6782.76444], [5894.79962]])
_DISC_THICKNESS_PC = 206.637426
# The bulge and the nucleus are Hernquist spheres.
_SPHERE_MASSES_MSUN = np.array([5e9, 1.8142e9])
_SPHERE_SCALES_PC = np.array([[1000.0], [68.8867]])
# The dark halo has the profile of Navarro, Frenk and White.
_HALO_MASS_MSUN, _HALO_SCALE_PC = 5.5427e11, 15626.0


def potential_km2_s2(position_pc: np.ndarray) -> np.ndarray:
    """Give the potential energy per unit mass at each position, in (km/s)². It is zero far from the Galaxy."""
    x_pc, y_pc, z_pc = position_pc.T
    radius_pc = np.linalg.norm(position_pc, axis=1)
    lifted_pc = _DISC_SCALES_PC + np.hypot(z_pc, _DISC_THICKNESS_PC)
    discs = _DISC_MASSES_MSUN @ (1 / np.sqrt(x_pc**2 + y_pc**2 + lifted_pc**2))
    spheres = _SPHERE_MASSES_MSUN @ (1 / (radius_pc + _SPHERE_SCALES_PC))
    halo = _HALO_MASS_MSUN * np.log1p(radius_pc / _HALO_SCALE_PC) / radius_pc
    return -GRAVITY_PC_KM2_S2_MSUN * (discs + spheres + halo)


def acceleration_km2_s2_pc(position_pc: np.ndarray) -> np.ndarray:
    """Give the acceleration along X, Y and Z at each position, in (km/s)² per pc."""
    x2_pc2, y2_pc2, z2_pc2 = position_pc.T**2
    in_plane_pc2 = x2_pc2 + y2_pc2
    radius_pc2 = in_plane_pc2 + z2_pc2
    radius_pc = np.sqrt(radius_pc2)

    # Each component pulls along X, Y and Z in proportion to that coordinate. These are the factors, without G.
    softened_height_pc = np.sqrt(z2_pc2 + _DISC_THICKNESS_PC**2)
    lifted_pc = _DISC_SCALES_PC + softened_height_pc
    reach_pc2 = in_plane_pc2 + lifted_pc**2
    per_pc3 = 1 / (reach_pc2 * np.sqrt(reach_pc2))
    discs = _DISC_MASSES_MSUN @ per_pc3
    discs_along_z = _DISC_MASSES_MSUN @ (per_pc3 * lifted_pc) / softened_height_pc

    scaled = radius_pc / _HALO_SCALE_PC
    halo_inside_msun = _HALO_MASS_MSUN * (np.log1p(scaled) - scaled / (1 + scaled))
    spheres = _SPHERE_MASSES_MSUN @ (1 / (radius_pc + _SPHERE_SCALES_PC) ** 2)
    spherical = (spheres + halo_inside_msun / radius_pc2) / radius_pc

    factors = np.array([discs, discs, discs_along_z]) + spherical
    return -GRAVITY_PC_KM2_S2_MSUN * factors.T * position_pc


def angular_speed_squared_km2_s2_pc2(radius_pc: np.ndarray) -> np.ndarray:
    """Give Ω², the square of the angular speed of a circular orbit in the plane, for an array of radii of any shape."""
    on_x_axis_pc = np.outer(radius_pc, [1, 0, 0])
    return -acceleration_km2_s2_pc(on_x_axis_pc)[:, 0].reshape(np.shape(radius_pc)) / radius_pc
