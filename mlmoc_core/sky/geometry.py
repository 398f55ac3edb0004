"""Geometry on the sphere. Nothing else does arithmetic on raw RA and Dec."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull, QhullError

ARCSEC_PER_RAD = 180 * 3600 / np.pi
_ROUGH_HULL_POINTS = 400
# Stands for an angle of zero where that would be divided by.
_TINY_RAD = 1e-30

Number = TypeVar("Number", float, np.ndarray)


def unit_vectors(ra_deg: ArrayLike, dec_deg: ArrayLike) -> np.ndarray:
    """Convert RA and Dec to Cartesian unit vectors, with x, y and z on the last axis."""
    ra, dec = np.radians(ra_deg), np.radians(dec_deg)
    cos_dec = np.cos(dec)
    return np.stack([cos_dec * np.cos(ra), cos_dec * np.sin(ra), np.sin(dec)], axis=-1)


def ra_dec_deg(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Convert Cartesian vectors of any length to RA, in [0, 360), and Dec."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))


def angle_subtended_deg(length_pc: float, parallax_mas: np.ndarray | float) -> np.ndarray:
    """Give the angle that a length subtends at the distance of a parallax, or 0 if the parallax is not positive."""
    return np.degrees(length_pc * np.maximum(parallax_mas, 0) / 1000)


def _local_axes(cos_ra: Number, sin_ra: Number, cos_dec: Number, sin_dec: Number) -> tuple[tuple[Number, ...], ...]:
    """Give the x, y and z of the unit vectors to the east, to the north and along the line of sight."""
    north, outward = (-sin_dec * cos_ra, -sin_dec * sin_ra, cos_dec), (cos_dec * cos_ra, cos_dec * sin_ra, sin_dec)
    return (-sin_ra, cos_ra, 0 * cos_ra), north, outward


def local_axes(ra_deg: ArrayLike, dec_deg: ArrayLike) -> np.ndarray:
    """Give the unit vectors to the east, to the north and along the line of sight, as 3 x 3 components (x n)."""
    ra, dec = np.radians(ra_deg), np.radians(dec_deg)
    return np.array(_local_axes(np.cos(ra), np.sin(ra), np.cos(dec), np.sin(dec)))


def east_north(ra_deg: ArrayLike, dec_deg: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Give the unit vectors along which pmra and pmdec are measured, with x, y and z on the last axis."""
    east, north, _ = np.moveaxis(local_axes(ra_deg, dec_deg), 1, -1)
    return east, north


def moved_directions(
    ra_deg: np.ndarray, dec_deg: np.ndarray, pmra_mas_yr: np.ndarray, pmdec_mas_yr: np.ndarray, years: float
) -> np.ndarray:
    """Give the unit vectors to stars after they have moved for this long. One with no proper motion stays in place."""
    if not years:
        return unit_vectors(ra_deg, dec_deg)
    east, north, outward = local_axes(ra_deg, dec_deg)
    steps_rad = np.nan_to_num([pmra_mas_yr, pmdec_mas_yr]) * years / (1000 * ARCSEC_PER_RAD)
    moved = outward + steps_rad[0] * east + steps_rad[1] * north
    return (moved / np.linalg.norm(moved, axis=0)).T


def phase_space(ra_deg: np.ndarray, dec_deg: np.ndarray, kinematics: np.ndarray) -> np.ndarray:
    """Give stars as seven rows in single precision: a unit vector, the proper motion as a vector, and the parallax."""
    (east, north, outward), (pmra, pmdec, parallax) = local_axes(ra_deg, dec_deg), kinematics.T
    return np.vstack([outward, pmra * east + pmdec * north, parallax], dtype="f4")


@dataclass(frozen=True)
class SkyPoint:
    """An ICRS position, and the flat map of the sky around it.

    The map is the azimuthal equidistant projection. It equals the tangent plane in a small field, but distances
    from the centre stay true in a field of any width.
    """

    ra_deg: float
    dec_deg: float

    @property
    def axes(self) -> np.ndarray:
        """The unit vectors to the east, to the north and along the line of sight, as three rows."""
        # For one point this is twenty times quicker than the functions for arrays.
        ra, dec = math.radians(self.ra_deg), math.radians(self.dec_deg)
        return np.array(_local_axes(math.cos(ra), math.sin(ra), math.cos(dec), math.sin(dec)))

    def projected(self, vectors: np.ndarray) -> np.ndarray:
        """Turn a `phase_space` into five rows: degrees to the east and north of this point, pmra, pmdec and parallax.

        This is the orthographic projection, which is quick, and 1% short at 14° from the point.
        """
        matrix = np.zeros((5, 7), vectors.dtype)
        matrix[:2, :3], matrix[2:4, 3:6], matrix[4, 6] = np.degrees(self.axes[:2]), self.axes[:2], 1
        return matrix @ vectors

    def unprojected(self, offset_deg: np.ndarray) -> "SkyPoint":
        """Give the point that `projected` puts at this offset."""
        across = np.radians(offset_deg.astype(float))
        return SkyPoint(*map(float, ra_dec_deg(np.r_[across, np.sqrt(1 - across @ across)] @ self.axes)))

    def offsets_deg(self, ra_deg: ArrayLike, dec_deg: ArrayLike) -> np.ndarray:
        """Project positions on to the map, as offsets to the east and to the north on the last axis."""
        return self.offsets_of_vectors_deg(unit_vectors(ra_deg, dec_deg))

    def offsets_of_vectors_deg(self, vectors: np.ndarray) -> np.ndarray:
        """Project unit vectors on to the map, as offsets to the east and to the north on the last axis."""
        east, north = (vectors @ axis for axis in self.axes[:2])
        sine = np.maximum(np.sqrt(east**2 + north**2), _TINY_RAD)
        scale = np.degrees(np.arctan2(sine, vectors @ self.axes[2])) / sine
        return np.stack([east * scale, north * scale], axis=-1)

    def separation_deg(self, ra_deg: ArrayLike, dec_deg: ArrayLike) -> np.ndarray:
        """Measure the angle from this point to each position."""
        dec, own_dec = np.radians(dec_deg), np.radians(self.dec_deg)
        across = np.sin(np.radians(np.subtract(ra_deg, self.ra_deg)) / 2) ** 2
        haversine = np.sin((dec - own_dec) / 2) ** 2 + np.cos(dec) * np.cos(own_dec) * across
        return np.degrees(2 * np.arcsin(np.sqrt(np.clip(haversine, 0, 1))))

    def apart_deg(self, other: "SkyPoint") -> float:
        """Measure the angle from this point to another."""
        return float(self.separation_deg(other.ra_deg, other.dec_deg))

    def positions_deg(self, offsets_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Convert offsets on the map back to RA and Dec."""
        offsets = np.radians(offsets_deg)
        angle = np.linalg.norm(offsets, axis=-1, keepdims=True)
        return ra_dec_deg(np.cos(angle) * self.axes[2] + np.sinc(angle / np.pi) * (offsets @ self.axes[:2]))

    def shifted(self, offset_deg: np.ndarray) -> "SkyPoint":
        """Give the point that lies at this offset to the east and north."""
        return SkyPoint(*map(float, self.positions_deg(offset_deg)))


def _around_mean(ra_deg: ArrayLike, dec_deg: ArrayLike) -> tuple[SkyPoint, np.ndarray]:
    """Find the mean direction of some positions, and their offsets from it in degrees."""
    vectors = unit_vectors(ra_deg, dec_deg)
    mean = SkyPoint(*map(float, ra_dec_deg(np.ones(len(vectors)) @ vectors)))
    return mean, mean.offsets_of_vectors_deg(vectors)


def median_position(ra_deg: ArrayLike, dec_deg: ArrayLike) -> SkyPoint:
    """Find the median position along each axis of a flat map, which outliers do not pull."""
    mean, offsets = _around_mean(ra_deg, dec_deg)
    return mean.shifted(np.median(offsets, axis=0))


def hull_of(offsets: np.ndarray) -> tuple[np.ndarray, ConvexHull]:
    """Give the corners of some points' convex hull in order, and the hull. Raise `QhullError` if it has no area."""
    # The hull of a few of the points shows that most others are inside, which is quicker than Qhull finding it out.
    if len(offsets) > 4 * _ROUGH_HULL_POINTS:
        with suppress(QhullError):
            rough = offsets[:: len(offsets) // _ROUGH_HULL_POINTS]
            middle, walls = rough.mean(axis=0), ConvexHull(rough).equations
            inner_radius = -(walls[:, :2] @ middle + walls[:, 2]).max()
            offsets = offsets[np.hypot(offsets[:, 0] - middle[0], offsets[:, 1] - middle[1]) > 0.999 * inner_radius]
    hull = ConvexHull(offsets)
    return offsets[hull.vertices], hull


def footprint_centre(ra_deg: ArrayLike, dec_deg: ArrayLike) -> SkyPoint:
    """Find the centroid of the area that some stars cover, which a cluster or a density gradient does not pull."""
    mean, offsets = _around_mean(ra_deg, dec_deg)
    try:
        corners = hull_of(offsets)[0]
    except QhullError:  # too few stars to cover an area
        return mean
    following = np.roll(corners, -1, axis=0)
    areas = corners[:, 0] * following[:, 1] - corners[:, 1] * following[:, 0]
    return mean.shifted(np.average(corners + following, axis=0, weights=areas) / 3)


def carry_matrices(ra_deg: np.ndarray, dec_deg: np.ndarray, to: SkyPoint) -> np.ndarray:
    """Give the rotations that parallel-transport proper motions to one point, so that all share one north.

    Near a pole the local north turns across a field, which smears stars that move together.
    """
    half_gap, dec, to_dec = np.radians(ra_deg - to.ra_deg) / 2, np.radians(dec_deg), np.radians(to.dec_deg)
    # The two ends of a great circle differ in bearing by this angle (Napier's analogy).
    angle = 2 * np.arctan2(np.sin(half_gap) * np.sin((dec + to_dec) / 2), np.cos(half_gap) * np.cos((dec - to_dec) / 2))
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([cos, -sin, sin, cos], axis=-1).reshape(-1, 2, 2)


def distance_modulus_mag(distance_pc: ArrayLike) -> np.ndarray:
    """Convert a distance to a distance modulus, with no allowance for dust."""
    return 5 * np.log10(np.divide(distance_pc, 10))


def distance_from_modulus_pc(modulus_mag: ArrayLike) -> np.ndarray:
    """Convert a distance modulus to a distance, with no allowance for dust."""
    return 10 ** (1 + np.divide(modulus_mag, 5))
