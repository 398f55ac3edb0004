"""A cone or a box of sky as a user types it, and the rectangles in which the archive is asked for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mlmoc_core.io.archive.cone import Rectangle
from mlmoc_core.io.archive.names import resolve
from mlmoc_core.io.request import QueryCuts
from mlmoc_core.io.typed import radius_deg
from mlmoc_core.sky.galaxy import from_galactic_deg, galactic_l_b_deg, to_galactic_deg
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch

HOW_TO_TYPE = 'Give a box as "l=116:120 b=-2:1", or a cone as "l=120 b=-1 r=2" or "M67 r=2", in degrees.'
# Rectangles lie on one grid over the whole sky, so that overlapping regions share them in the cache.
_RECTANGLE_DEG = 1.0
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_BOX = re.compile(rf"l=({_NUMBER}):({_NUMBER})[ ,]+b=({_NUMBER}):({_NUMBER})", re.IGNORECASE)
_POINT = re.compile(rf"l=({_NUMBER})[ ,]+b=({_NUMBER})", re.IGNORECASE)
_CONE = re.compile(r"(.+?)[ ,]+r(?:adius)?=(.+)", re.IGNORECASE)


@dataclass(frozen=True)
class SkyCone:
    """All the sky within a radius of a point."""

    centre: SkyPoint
    radius_deg: float

    @property
    def area_deg2(self) -> float:
        """The area on the sphere."""
        return float(2 * np.pi * np.degrees(1) ** 2 * (1 - np.cos(np.radians(self.radius_deg))))

    def holds(self, ra_deg: np.ndarray, dec_deg: np.ndarray, margin_deg: float = 0.0) -> np.ndarray:
        """Tell which positions are in the area, or within this margin of it."""
        return self.centre.separation_deg(ra_deg, dec_deg) <= self.radius_deg + margin_deg

    def as_text(self) -> str:
        """Write the area as `read_area` reads it."""
        return "l={:.3f} b={:.3f}".format(*galactic_l_b_deg(self.centre)) + f" r={self.radius_deg:g}"


@dataclass(frozen=True)
class GalacticBox:
    """A box in Galactic coordinates. Its longitudes run upward from the first, if need be through 360."""

    first_l_deg: float
    width_deg: float
    b_range_deg: tuple[float, float]

    @property
    def area_deg2(self) -> float:
        """The area on the sphere."""
        return float(self.width_deg * np.degrees(np.ptp(np.sin(np.radians(self.b_range_deg)))))

    def holds(self, ra_deg: np.ndarray, dec_deg: np.ndarray, margin_deg: float = 0.0) -> np.ndarray:
        """Tell which positions are in the area, or within about this margin of it."""
        l_deg, b_deg = to_galactic_deg(ra_deg, dec_deg)
        l_margin_deg = margin_deg / np.cos(np.radians(np.minimum(np.abs(b_deg) + margin_deg, 89.99)))
        is_across = (l_deg - self.first_l_deg + l_margin_deg) % 360 <= self.width_deg + 2 * l_margin_deg
        return is_across & (b_deg >= self.b_range_deg[0] - margin_deg) & (b_deg <= self.b_range_deg[1] + margin_deg)

    def as_text(self) -> str:
        """Write the area as `read_area` reads it."""
        last_l_deg = (self.first_l_deg + self.width_deg) % 360 or 360
        return "l={:g}:{:g} b={:g}:{:g}".format(*np.round([self.first_l_deg, last_l_deg, *self.b_range_deg], 3))


Area = SkyCone | GalacticBox


def read_area(text: str, watch: Watch) -> Area:
    """Read a box or a cone that a user has typed. A cone's centre may also be a cluster's name, or RA and Dec."""
    text = re.sub(r" ?([=:]) ?", r"\1", " ".join(text.replace("\N{MINUS SIGN}", "-").replace("..", ":").split()))
    if box := _BOX.fullmatch(text):
        first_l_deg, last_l_deg = _angles_deg(box.groups()[:2], 360)
        south_deg, north_deg = sorted(_angles_deg(box.groups()[2:], 90))
        if first_l_deg == last_l_deg or south_deg == north_deg:
            raise MlmocError("The box has no area.")
        return GalacticBox(first_l_deg % 360, (last_l_deg - first_l_deg) % 360 or 360, (south_deg, north_deg))

    cone = _CONE.fullmatch(text)
    point = _POINT.fullmatch(cone[1]) if cone else None
    if cone is None or (point is None and "=" in cone[1]):
        raise MlmocError(f"{text[:60]!r} is no region. {HOW_TO_TYPE}")
    if not 0 < (size_deg := radius_deg(cone[2]) or 0) <= 180:
        raise MlmocError("The radius of a cone is above 0 and at most 180 degrees.")
    if point is None:
        return SkyCone(resolve(cone[1], watch).centre, size_deg)
    (l_deg,), (b_deg,) = _angles_deg([point[1]], 360), _angles_deg([point[2]], 90)
    return SkyCone(SkyPoint(*map(float, from_galactic_deg(l_deg, b_deg))), size_deg)


def _angles_deg(texts: Sequence[str], limit_deg: float) -> list[float]:
    if any(abs(float(text)) > limit_deg for text in texts):
        raise MlmocError("A Galactic longitude is at most 360 degrees, and a latitude lies between -90 and 90.")
    return [float(text) for text in texts]


def rectangles_over(area: Area, release: str, cuts: QueryCuts) -> list[Rectangle]:
    """List the rectangles of the archive's grid that reach into an area."""
    rectangles = []
    for south_deg in np.arange(-90, 90, _RECTANGLE_DEG).tolist():
        north_deg, middle_deg = south_deg + _RECTANGLE_DEG, south_deg + _RECTANGLE_DEG / 2
        n_around = int(np.ceil(360 * np.cos(np.radians(middle_deg)) / _RECTANGLE_DEG))
        edges_deg = np.linspace(0, 360, n_around + 1).round(4)
        corners = SkyPoint(edges_deg[1] / 2, middle_deg).separation_deg(0, [south_deg, north_deg])
        reach_deg = round(float(corners.max()) + 0.005, 3)
        middles_deg = (edges_deg[:-1] + edges_deg[1:]) / 2
        for number in np.flatnonzero(area.holds(middles_deg, np.full(n_around, middle_deg), reach_deg)):
            # A high edge is left out, so the last must lie beyond the pole.
            ranges = tuple(edges_deg[number : number + 2].tolist()), (south_deg, north_deg + (north_deg == 90))
            centre = SkyPoint(round(float(middles_deg[number]), 4), middle_deg)
            rectangles.append(Rectangle(centre, reach_deg, release, cuts, False, *ranges))
    return rectangles
