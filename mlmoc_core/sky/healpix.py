"""HEALPix pixels in the nested order, where a pixel's four children at the next level are numbered 4p to 4p + 3."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlmoc_core.sky.geometry import SkyPoint, ra_dec_deg, unit_vectors

_WHOLE_SKY_DEG2 = 4 * np.pi * np.degrees(1) ** 2
# No point of a pixel is farther from its centre than this many times the root of its area.
_MOST_RADIUS_PER_SIDE = 1.07


def n_pixels(level: int) -> int:
    """Count the pixels of one HEALPix level over the whole sky."""
    return 12 * 4**level


def pixel_area_deg2(level: int) -> float:
    """Give the area of a pixel, which is the same for all the pixels of one level."""
    return float(_WHOLE_SKY_DEG2 / n_pixels(level))


def pixel_radius_deg(level: int) -> float:
    """Give a radius that holds any pixel of this level, measured from the pixel's centre."""
    return float(_MOST_RADIUS_PER_SIDE * np.sqrt(pixel_area_deg2(level)))


def pixels_at(ra_deg: np.ndarray, dec_deg: np.ndarray, level: int) -> np.ndarray:
    """Find the number of the pixel that holds each position."""
    import astropy.units as u  # astropy is slow to load, and a page without a map needs none of it
    from astropy_healpix import lonlat_to_healpix

    return lonlat_to_healpix(ra_deg * u.deg, dec_deg * u.deg, 2**level, order="nested")


def pixel_directions(pixels: np.ndarray, level: int) -> np.ndarray:
    """Give the unit vector to the centre of each pixel."""
    from astropy_healpix import healpix_to_xyz

    return np.stack(healpix_to_xyz(pixels, 2**level, order="nested"), axis=-1)


@dataclass(frozen=True)
class Pixel:
    """One HEALPix pixel, whose sides are taken to be the great circles between its corners."""

    level: int
    number: int

    @cached_property
    def centre(self) -> SkyPoint:
        """The pixel's centre, as HEALPix defines it."""
        return SkyPoint(*map(float, ra_dec_deg(pixel_directions(np.array([self.number]), self.level)[0])))

    @cached_property
    def corners_deg(self) -> tuple[np.ndarray, np.ndarray]:
        """The RA and the Dec of the pixel's four corners."""
        from astropy_healpix import boundaries_lonlat

        ra, dec = boundaries_lonlat([self.number], 1, 2**self.level, order="nested")
        return ra.deg[0], dec.deg[0]

    @cached_property
    def radius_deg(self) -> float:
        """The angle from the pixel's centre to its farthest corner."""
        return round(float(self.centre.separation_deg(*self.corners_deg).max()), 6)

    @cached_property
    def _outward(self) -> np.ndarray:
        """The pole of each side's great circle, taken on the side away from the pixel's centre."""
        corners = unit_vectors(*self.corners_deg)
        poles = np.cross(corners, np.roll(corners, 1, axis=0))
        return poles / np.linalg.norm(poles, axis=1, keepdims=True) * -np.sign(poles @ corners.sum(axis=0))[:, None]

    def is_within(self, directions: np.ndarray, margin_deg: float) -> np.ndarray:
        """Say which unit vectors are in the pixel, or no farther than a margin beyond any of its sides."""
        centre = unit_vectors(self.centre.ra_deg, self.centre.dec_deg)
        is_near = directions @ centre >= np.cos(np.radians(self.radius_deg + margin_deg))
        return is_near & ((self._outward @ directions.T).max(axis=0) <= np.sin(np.radians(margin_deg)))

    def children(self) -> list["Pixel"]:
        """Split the pixel into its four pixels of the next level."""
        return [Pixel(self.level + 1, 4 * self.number + quarter) for quarter in range(4)]
