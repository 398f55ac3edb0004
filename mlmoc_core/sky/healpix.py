"""HEALPix pixels in the nested order, where a pixel's four children at the next level are numbered 4p to 4p + 3."""

import numpy as np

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
