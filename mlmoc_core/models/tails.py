"""Where a cluster's lost stars should be now: a spray of test particles along its orbit."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.sky.galaxy import (
    SUN_POSITION_PC,
    SUN_VELOCITY_KM_S,
    along_galactocentric_axes,
    along_icrs_axes,
    galactocentric_position_pc,
    galactocentric_velocity_km_s,
    jacobi_radius_pc,
)
from mlmoc_core.sky.geometry import SkyPoint, ra_dec_deg
from mlmoc_core.sky.leapfrog import Particles, advance
from mlmoc_core.sky.potential import angular_speed_squared_km2_s2_pc2
from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR, SpaceMotion

# Tails are looked for among the stars whose parallax is this many times its error, around a cluster up to this far.
LEAST_PARALLAX_OVER_ERROR, FARTHEST_PC = 5.0, 2500.0
# Their field is made of the stars whose motion across the sky is within this speed of a member's there.
WINDOW_KM_S = 10.0

# A listed star stands for about this much mass, with its companion and the stars that are too faint.
MSUN_PER_MEMBER = 0.8

# Stars leave in two ways. This share were thrown out in any direction, in the first part of the cluster's life, when
# it lost its gas. The rest have drifted out through the two Lagrange points, at a steady rate.
_EARLY_SHARE, _EARLY_PART = 0.4, 0.3
_EARLY_KM_S, _DRIFTING_KM_S = 0.9, 0.45
# They start this many Jacobi radii from the centre, along the line to the Galaxy's, and scatter by the second number.
_START_RADII, _START_SCATTER_RADII = 1.3, 0.3
# A swing through the disc takes some twenty such steps. That gives the shape of the tails, if not a star's own phase.
_STEP_MYR = 4.0


@dataclass(frozen=True, eq=False)
class Progenitor:
    """A cluster that sheds stars, as it is now, along Galactocentric X, Y and Z.

    Attributes
    ----------
    position_pc, velocity_km_s : numpy.ndarray
    mass_msun : float
    radial_error_km_s : numpy.ndarray
        The error of its velocity, as a vector along the line of sight, where nearly all of it lies.
    """

    position_pc: np.ndarray
    velocity_km_s: np.ndarray
    mass_msun: float
    radial_error_km_s: np.ndarray

    @classmethod
    def seen_as(
        cls, centre: SkyPoint, kinematics: np.ndarray, radial_km_s: float, mass_msun: float, error_km_s: float = 0.0
    ) -> "Progenitor":
        """Place a cluster from its pmra and pmdec in mas/yr and parallax in mas, and its radial velocity."""
        velocity_km_s = galactocentric_velocity_km_s(SpaceMotion.seen_as(centre, kinematics, radial_km_s).velocity_km_s)
        position_pc = galactocentric_position_pc(centre, 1000 / kinematics[2])
        return cls(position_pc, velocity_km_s, mass_msun, error_km_s * along_galactocentric_axes(centre.axes[2]))

    def as_seen(self) -> np.ndarray:
        """Give the RA and Dec in degrees, pmra and pmdec in mas/yr, parallax in mas and radial velocity in km/s."""
        centre = SkyPoint(*map(float, ra_dec_deg(along_icrs_axes(self.position_pc - SUN_POSITION_PC))))
        local_km_s = centre.axes @ along_icrs_axes(self.velocity_km_s - SUN_VELOCITY_KM_S)
        parallax_mas = 1000 / self.distance_pc
        return np.r_[
            centre.ra_deg, centre.dec_deg, local_km_s[:2] * parallax_mas / KM_S_PER_AU_YR, parallax_mas, local_km_s[2]
        ]

    @property
    def state(self) -> np.ndarray:
        """The position and the velocity, as six numbers."""
        return np.r_[self.position_pc, self.velocity_km_s]

    @property
    def jacobi_radius_pc(self) -> float:
        """The radius beyond which the Galaxy's tide takes stars away."""
        return float(jacobi_radius_pc(self.mass_msun, np.hypot(*self.position_pc[:2])))

    @property
    def distance_pc(self) -> float:
        """The distance from the Sun."""
        return float(np.linalg.norm(self.position_pc - SUN_POSITION_PC))

    def dimming_mag(self, offsets_pc: np.ndarray) -> np.ndarray:
        """Give how much fainter a star at each of these offsets looks than it would at the cluster's distance."""
        return 5 * np.log10(np.linalg.norm(offsets_pc + self.position_pc - SUN_POSITION_PC, axis=1) / self.distance_pc)

    def _turn_rad(self, offsets_pc: np.ndarray) -> np.ndarray:
        """Measure the angle around the Galaxy's axis, from X towards Y, from the cluster to each of these offsets."""
        (x, y), (other_x, other_y) = self.position_pc[:2], (offsets_pc[:, :2] + self.position_pc[:2]).T
        return np.arctan2(x * other_y - y * other_x, x * other_x + y * other_y)

    def along_orbit_pc(self, offsets_pc: np.ndarray) -> np.ndarray:
        """Measure how far ahead of the cluster, around the Galaxy, each of these offsets from it lies."""
        sense = np.copysign(1, np.cross(self.position_pc, self.velocity_km_s)[2])
        return sense * np.hypot(*self.position_pc[:2]) * self._turn_rad(offsets_pc)

    def comoving_km_s(self, offsets_pc: np.ndarray) -> np.ndarray:
        """Give the velocity, less the cluster's, of a point at each offset that goes around the Galaxy as it does."""
        turn_rad, (x, y, _) = self._turn_rad(offsets_pc), self.velocity_km_s
        cos, sin = np.cos(turn_rad), np.sin(turn_rad)
        return np.column_stack([x * cos - y * sin - x, x * sin + y * cos - y, np.zeros(len(cos))])


def circular_velocity_km_s(position_pc: np.ndarray) -> np.ndarray:
    """Give the Galactocentric velocity of a circular orbit under one position."""
    return np.cross(position_pc, [0, 0, np.sqrt(angular_speed_squared_km2_s2_pc2(np.hypot(*position_pc[:2])))])


def shed_stars(rng: np.random.Generator, progenitor: Progenitor, ages_myr: np.ndarray) -> np.ndarray:
    """Release one star from a cluster of each of these ages, and follow it to the present.

    Each gets a radial velocity of its own for the cluster, so the spray is as wide as that is uncertain.

    Returns
    -------
    numpy.ndarray
        A row for each star: its position in pc and its velocity in km/s, less the progenitor's.
    """
    count = len(ages_myr)
    is_early = rng.random(count) < _EARLY_SHARE
    left_myr_ago = ages_myr * (1 - rng.random(count) * np.where(is_early, _EARLY_PART, 1))
    velocities_km_s = progenitor.velocity_km_s + rng.normal(size=(count, 1)) * progenitor.radial_error_km_s
    then = advance(Particles(np.tile(progenitor.position_pc, (count, 1)), velocities_km_s), -left_myr_ago, _STEP_MYR)

    radius_pc = np.linalg.norm(then.position_pc, axis=1, keepdims=True)
    side = rng.choice([-1, 1], (count, 1)) * ~is_early[:, None]
    in_radii = _START_RADII * side * then.position_pc / radius_pc + rng.normal(0, _START_SCATTER_RADII, (count, 3))
    offsets_pc = in_radii * progenitor.jacobi_radius_pc
    # A star at a Lagrange point turns about the Galaxy together with its cluster.
    spin = np.cross(then.position_pc, then.velocity_km_s) / radius_pc**2
    kicks_km_s = rng.normal(size=(count, 3)) * np.where(is_early, _EARLY_KM_S, _DRIFTING_KM_S)[:, None]
    released = Particles(then.position_pc + offsets_pc, then.velocity_km_s + np.cross(spin, offsets_pc) + kicks_km_s)
    now = advance(released, left_myr_ago, _STEP_MYR)
    return np.hstack([now.position_pc, now.velocity_km_s]) - progenitor.state
