"""The stars that the detector looks among, and the part of them that one clump is judged against."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.detection.settings import DEFAULT_SEARCH_G_MAG, Detector
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_implied_g_mag, typical_errors
from mlmoc_core.sky.footprint import patch_radius_deg
from mlmoc_core.sky.geometry import SkyPoint, angle_subtended_deg, phase_space

# Stars are held as five rows: offsets to the east and north in degrees, pmra and pmdec in mas/yr, and parallax in mas.
SKY, MOTION, PARALLAX, KINEMATICS = slice(0, 2), slice(2, 4), 4, slice(2, 5)

# A parallax near zero gives no distance. Around the nearest stars, the Sun's own motion drifts across a wider cone.
_NEIGHBOURHOOD_RANGE_DEG = (1.0, 30.0)
# Down to Gaia's limit, only about this share of a distant cluster's stars are measured well enough to fall in a ball.
_PRECISE_SHARE_OF_ALL = 0.2
# This many stars of any parallax are enough to show the outline of a file, on the sky and in motion.
_OUTLINE_STARS = 3000


def precise_share(g_mag: np.ndarray) -> float:
    """Estimate the share of a cluster's stars that a ball can hold. One with no G, even implied, may be very faint."""
    return 1 - (1 - _PRECISE_SHARE_OF_ALL) * float(np.isnan(g_mag).mean())


def blur_at(faintest_mag: float) -> float:
    """Estimate how many times wider than in a bright sample the errors make a cluster, down to this G."""
    errors = typical_errors(np.array([DEFAULT_SEARCH_G_MAG, max(faintest_mag, DEFAULT_SEARCH_G_MAG)]))
    return float(np.sqrt(errors[1, 2] / errors[0, 2]))


def neighbourhood_radius_deg(detector: Detector, parallax_mas: float, blur: float = 1.0) -> float:
    """Give the radius around a clump at this parallax within which the field is taken to be the same.

    Faint stars are many, and add only distant clusters, so their neighbourhood is smaller by the root of their blur.
    """
    least_deg, most_deg = _NEIGHBOURHOOD_RANGE_DEG
    radius_deg = float(angle_subtended_deg(detector.neighbourhood_pc, parallax_mas))
    return min(max(radius_deg, least_deg), most_deg) / blur**0.5


def middle_of(points: np.ndarray) -> np.ndarray:
    """Give the median of each row, several times faster than np.median does for a few hundred stars."""
    ranked, count = np.sort(points, axis=-1), points.shape[-1]
    return (ranked[..., (count - 1) // 2] + ranked[..., count // 2]) / 2


def lengths(gaps: np.ndarray) -> np.ndarray:
    """Give the length of each column."""
    return np.sqrt(np.einsum("in,in->n", gaps, gaps))


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """The stars around a point that a clump there is compared with, on a flat map.

    Attributes
    ----------
    places, points
        The indices in the sample, and the five rows, of the unclaimed stars at about the clump's parallax.
    radius_deg
        The angle from the origin to the farthest of them.
    n_stars, outline_places
        The number of stars there of any parallax, and the indices of enough of those to show the file's outline.
    """

    origin: SkyPoint
    places: np.ndarray
    points: np.ndarray
    radius_deg: float
    n_stars: int
    outline_places: np.ndarray


class SearchSample:
    """The rows of a star table that are searched, down to ``faintest_mag``.

    Attributes
    ----------
    rows
        The rows of the table, from south to north, so that those near any point lie together.
    vectors
        Their `phase_space`, as no flat map holds a field of any width.
    unclaimed
        False for the stars of the clusters found so far, which take no further part.
    """

    def __init__(self, stars: Stars, rows: np.ndarray, detector: Detector, faintest_mag: float) -> None:
        self.stars, self.detector, self.faintest_mag = stars, detector, faintest_mag
        self.rows = rows[np.argsort(stars["dec"][rows])]
        self.vectors = phase_space(*stars.positions_deg(self.rows), stars.kinematics(self.rows))
        self._dec_deg = stars["dec"][self.rows]
        self.unclaimed = np.ones(len(rows), bool)
        self.blur, self.precise_share = blur_at(faintest_mag), precise_share(stated_or_implied_g_mag(stars, rows))

    def __len__(self) -> int:
        return len(self.rows)

    def _strip(self, point: SkyPoint, radius_deg: float) -> slice:
        return slice(*np.searchsorted(self._dec_deg, [point.dec_deg - radius_deg, point.dec_deg + radius_deg]).tolist())

    def _are_within(self, point: SkyPoint, radius_deg: float, strip: slice) -> np.ndarray:
        # In single precision the cosine of a small angle is coarse, so the cone is made slightly wider.
        least_cosine = np.float32(np.cos(np.radians(radius_deg)) - 2e-7)
        return point.axes[2].astype("f4") @ self.vectors[:3, strip] >= least_cosine

    def within(self, point: SkyPoint, radius_deg: float) -> np.ndarray:
        """Find the indices of the stars in a cone, whether or not they are claimed."""
        strip = self._strip(point, radius_deg)
        return strip.start + np.flatnonzero(self._are_within(point, radius_deg, strip))

    def points(self, origin: SkyPoint, places: np.ndarray) -> np.ndarray:
        """Give the five rows of the stars at these indices, on the flat map around a point."""
        return origin.projected(self.vectors.take(places, axis=1))

    def around(self, point: SkyPoint, parallax_mas: float, reach_mas: float) -> Neighbourhood:
        """Select the unclaimed stars that a clump at this point, and within a reach of this parallax, is judged by."""
        radius_deg = neighbourhood_radius_deg(self.detector, parallax_mas, self.blur)
        strip = self._strip(point, radius_deg)
        in_cone = self._are_within(point, radius_deg, strip)
        step = 1 + (n_stars := np.count_nonzero(in_cone)) // _OUTLINE_STARS
        outline = strip.start + step * np.flatnonzero(in_cone[::step])
        apart_deg = lengths(self.points(point, outline)[SKY])
        if (radius_deg := patch_radius_deg(apart_deg)) < apart_deg.max(initial=0):
            in_cone, outline = self._are_within(point, radius_deg, strip), outline[apart_deg <= radius_deg]
            n_stars = np.count_nonzero(in_cone)
        parallaxes = self.vectors[-1, strip]
        in_cone &= (parallaxes >= np.float32(parallax_mas - reach_mas)) & (
            parallaxes <= np.float32(parallax_mas + reach_mas)
        )
        places = strip.start + np.flatnonzero(in_cone & self.unclaimed[strip])
        return Neighbourhood(point, places, self.points(point, places), max(radius_deg, 1e-4), int(n_stars), outline)
