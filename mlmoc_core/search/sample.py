"""The stars that a search looks among, and the part of them that one clump is judged against."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlmoc_core.gaia.selection import reach_mas_yr
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_implied_g_mag
from mlmoc_core.sky.geometry import SkyPoint, angle_subtended_deg, east_north, ra_dec_deg, unit_vectors

# Over this distance the Galaxy's rotation changes the field's motion by about 2 km/s, a tenth of its spread.
NEIGHBOURHOOD_PC = 120.0
# A parallax near zero gives no distance. Around the nearest stars, the Sun's own motion drifts across a wider cone.
_NEIGHBOURHOOD_RANGE_DEG = (1.0, 30.0)
# A cluster's circle leaves at least eight ninths of the neighbourhood to be compared with.
_WIDEST_CIRCLE_SHARE = 1 / 3

# An empty ring whose radii are in this ratio, with this many stars on each side, ends a patch of sky.
_GAP_RATIO = 1.3
_FEWEST_IN_PATCH = 50

# Down to Gaia's limit, only about this share of a distant cluster's stars are measured well enough to fall in a ball.
_PRECISE_SHARE_OF_ALL = 0.2


def precise_share(stars: Stars, rows: np.ndarray) -> float:
    """Estimate the share of these rows that a ball can hold. One with neither G nor errors may be very faint."""
    return 1 - (1 - _PRECISE_SHARE_OF_ALL) * float(np.isnan(stated_or_implied_g_mag(stars, rows)).mean())


def neighbourhood_radius_deg(parallax_mas: np.ndarray | float) -> np.ndarray:
    """Give the radius around a clump at this parallax within which the field can be taken to be the same."""
    return np.clip(angle_subtended_deg(NEIGHBOURHOOD_PC, parallax_mas), *_NEIGHBOURHOOD_RANGE_DEG)


def widest_circle_deg(parallax_mas: np.ndarray | float) -> np.ndarray:
    """Give the radius of the largest circle of sky that is tried for a cluster at this parallax."""
    return _WIDEST_CIRCLE_SHARE * neighbourhood_radius_deg(parallax_mas)


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """The stars around a point that a clump there is compared with, on a flat map.

    Attributes
    ----------
    field_radius_deg
        The radius of the patch of sky that they cover.
    reach_mas_yr
        How far their proper motions extend in each direction.
    blur
        How many times wider than in a bright sample the errors make a cluster.
    is_in_region
        Whether it is one of many in the search of a region. Some moving group there will be concentrated by chance,
        so coldness is ignored; and a ball is sized to stand out from the field, not to hold most of its cluster.
    precise_share
        The share of a cluster's stars that its widest ball is sure to hold.
    """

    origin: SkyPoint
    kinematics: np.ndarray
    offsets_deg: np.ndarray
    field_radius_deg: float
    reach_mas_yr: np.ndarray
    blur: float = 1.0
    is_in_region: bool = False
    precise_share: float = 1.0

    def apart_deg(self, offset_deg: np.ndarray) -> np.ndarray:
        """Measure each star's distance from a point of the map."""
        east_deg, north_deg = self.offsets_deg[:, 0] - offset_deg[0], self.offsets_deg[:, 1] - offset_deg[1]
        return np.sqrt(east_deg**2 + north_deg**2)

    def point_at(self, offset_deg: np.ndarray) -> SkyPoint:
        """Convert a point of the map, which is an orthographic projection, to a position on the sky."""
        across = np.radians(offset_deg)
        at = self.origin.ra_deg, self.origin.dec_deg
        direction = across @ np.stack(east_north(*at)) + np.sqrt(1 - across @ across) * unit_vectors(*at)
        return SkyPoint(*map(float, ra_dec_deg(direction)))


class SearchSample:
    """The rows of a star table that are searched. Those that a clump has claimed take no further part.

    Attributes
    ----------
    kinematics
        pmra and pmdec in mas/yr, carried to the middle of the field, and parallax in mas.
    directions
        Unit vectors, as no flat map holds a field of any width.
    unclaimed
        False for the stars of the clumps found so far.
    """

    def __init__(self, stars: Stars, rows: np.ndarray, middle: SkyPoint | None = None) -> None:
        self.stars, self.rows = stars, rows
        self.kinematics = stars.kinematics(rows, at=middle or stars.centre)
        self.directions = unit_vectors(*stars.positions_deg(rows))
        self.unclaimed = np.ones(len(rows), bool)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def field_radius_deg(self) -> float:
        """The angle from the middle of the field to the farthest star of the sample."""
        return max(float(self.apart_deg(self.stars.centre).max()), 1e-4)

    @cached_property
    def precise_share(self) -> float:
        """The share of a cluster's stars, among these, that its widest ball is sure to hold."""
        return precise_share(self.stars, self.rows)

    @cached_property
    def _whole_reach_mas_yr(self) -> np.ndarray:
        return reach_mas_yr(self.kinematics[:, :2])

    def apart_deg(self, point: SkyPoint) -> np.ndarray:
        """Measure each star's distance from a point along the chord, which is 1% short of the arc at 30 degrees."""
        cosines = self.directions @ unit_vectors(point.ra_deg, point.dec_deg)
        return np.degrees(np.sqrt(np.maximum(2 - 2 * cosines, 0)))

    def offsets_deg(self, point: SkyPoint, places: np.ndarray) -> np.ndarray:
        """Give the offsets of some stars to the east and north of a point, in an orthographic projection."""
        axes = np.stack(east_north(point.ra_deg, point.dec_deg), axis=-1)
        return np.degrees(self.directions.take(places, axis=0) @ axes)

    def middle_of(self, places: np.ndarray) -> tuple[np.ndarray, SkyPoint]:
        """Give the median pmra, pmdec and parallax of some stars, and their median position."""
        centre = SkyPoint(*map(float, ra_dec_deg(np.median(self.directions[places], axis=0))))
        return np.median(self.kinematics[places], axis=0), centre

    def around(self, point: SkyPoint, parallax_mas: float, among: np.ndarray) -> Neighbourhood:
        """Select the stars, ``among`` a mask, that a clump at this point and parallax is compared with."""
        apart_deg = self.apart_deg(point)
        radius_deg = min(float(neighbourhood_radius_deg(parallax_mas)), patch_radius_deg(apart_deg))
        near = apart_deg <= radius_deg
        places = np.flatnonzero(near & among)
        reach = self._whole_reach_mas_yr if near.all() else reach_mas_yr(self.kinematics[near, :2])
        return Neighbourhood(
            origin=point,
            kinematics=self.kinematics.T.take(places, axis=1).T,
            offsets_deg=self.offsets_deg(point, places),
            field_radius_deg=max(min(self.field_radius_deg, radius_deg), 1e-4),
            reach_mas_yr=reach,
            precise_share=self.precise_share,
        )


def patch_radius_deg(apart_deg: np.ndarray) -> float:
    """Find the distance of the last star before a gap in the sky, as between two fields saved in one file."""
    outward_deg = np.sort(apart_deg)
    middle_deg = outward_deg[_FEWEST_IN_PATCH - 1 : 1 - _FEWEST_IN_PATCH]
    gaps = np.flatnonzero(middle_deg[1:] > _GAP_RATIO * middle_deg[:-1])
    return float(middle_deg[gaps[0]] if len(gaps) else outward_deg[-1])
