"""HEALPix pixels in the nested order, where a pixel's four children at the next level are numbered 4p to 4p + 3."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlmoc_core.sky.geometry import SkyPoint, ra_dec_deg, unit_vectors

_WHOLE_SKY_DEG2 = 4 * np.pi * np.degrees(1) ** 2
# No point of a pixel is farther from its centre than this many times the root of its area.
_MOST_RADIUS_PER_SIDE = 1.07


def n_pixels(level: int) -> int:
    """Over the whole sky."""
    return 12 * 4**level


def pixel_area_deg2(level: int) -> float:
    """All the pixels of one level have the same."""
    return float(_WHOLE_SKY_DEG2 / n_pixels(level))


def pixel_radius_deg(level: int) -> float:
    """Of a circle around its centre that holds any pixel of this level."""
    return float(_MOST_RADIUS_PER_SIDE * np.sqrt(pixel_area_deg2(level)))


def pixels_at(ra_deg: np.ndarray, dec_deg: np.ndarray, level: int) -> np.ndarray:
    """The pixel that holds each position."""
    import astropy.units as u  # astropy is slow to load, and a page without a map needs none of it
    from astropy_healpix import lonlat_to_healpix

    return lonlat_to_healpix(ra_deg * u.deg, dec_deg * u.deg, 2**level, order="nested")


def pixel_directions(pixels: np.ndarray, level: int) -> np.ndarray:
    """Unit vectors to their centres."""
    from astropy_healpix import healpix_to_xyz

    return np.stack(healpix_to_xyz(pixels, 2**level, order="nested"), axis=-1)


@dataclass(frozen=True)
class Pixel:
    """One pixel, taken as the four great circles between its corners."""

    level: int
    number: int

    @cached_property
    def centre(self) -> SkyPoint:
        """As HEALPix defines it."""
        return SkyPoint(*map(float, ra_dec_deg(pixel_directions(np.array([self.number]), self.level)[0])))

    @cached_property
    def corners_deg(self) -> tuple[np.ndarray, np.ndarray]:
        """RA and Dec of each."""
        from astropy_healpix import boundaries_lonlat

        ra, dec = boundaries_lonlat([self.number], 1, 2**self.level, order="nested")
        return ra.deg[0], dec.deg[0]

    @cached_property
    def radius_deg(self) -> float:
        """From its centre to its farthest corner."""
        return round(float(self.centre.separation_deg(*self.corners_deg).max()), 6)

    @cached_property
    def _outward(self) -> np.ndarray:
        """The pole of each side, away from the centre."""
        corners = unit_vectors(*self.corners_deg)
        poles = np.cross(corners, np.roll(corners, 1, axis=0))
        return poles / np.linalg.norm(poles, axis=1, keepdims=True) * -np.sign(poles @ corners.sum(axis=0))[:, None]

    def is_within(self, directions: np.ndarray, margin_deg: float) -> np.ndarray:
        """Which unit vectors are in it, or no farther than this beyond any of its sides."""
        centre = unit_vectors(self.centre.ra_deg, self.centre.dec_deg)
        is_near = directions @ centre >= np.cos(np.radians(self.radius_deg + margin_deg))
        return is_near & ((self._outward @ directions.T).max(axis=0) <= np.sin(np.radians(margin_deg)))

    def children(self) -> list["Pixel"]:
        """Its four quarters."""
        return [Pixel(self.level + 1, 4 * self.number + quarter) for quarter in range(4)]
