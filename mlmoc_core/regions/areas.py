"""A cone or a box of sky as a user types it, and the rectangles in which the archive is asked for it."""

import re
from dataclasses import dataclass

import numpy as np

from mlmoc_core.io.remote.cone import Rectangle
from mlmoc_core.io.remote.names import resolve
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
_GALACTIC = re.compile(rf"l=({_NUMBER})(?::({_NUMBER}))?[ ,]+b=({_NUMBER})(?::({_NUMBER}))?")


@dataclass(frozen=True)
class SkyCone:
    """All the sky within a radius of a point."""

    centre: SkyPoint
    radius_deg: float

    @property
    def area_deg2(self) -> float:
        """On the sphere."""
        return float(2 * np.pi * np.degrees(1) ** 2 * (1 - np.cos(np.radians(self.radius_deg))))

    def holds(self, ra_deg: np.ndarray, dec_deg: np.ndarray, margin_deg: float = 0.0) -> np.ndarray:
        """Which positions are in it, or within this margin of it."""
        return self.centre.separation_deg(ra_deg, dec_deg) <= self.radius_deg + margin_deg

    def as_text(self) -> str:
        """As `read_area` reads it."""
        return "l={:.3f} b={:.3f}".format(*galactic_l_b_deg(self.centre)) + f" r={self.radius_deg:g}"


@dataclass(frozen=True)
class GalacticBox:
    """Its longitudes run upward from the first, if need be through 360."""

    first_l_deg: float
    width_deg: float
    b_range_deg: tuple[float, float]

    @property
    def area_deg2(self) -> float:
        """On the sphere."""
        return float(self.width_deg * np.degrees(np.ptp(np.sin(np.radians(self.b_range_deg)))))

    def holds(self, ra_deg: np.ndarray, dec_deg: np.ndarray, margin_deg: float = 0.0) -> np.ndarray:
        """Which positions are in it, or within about this margin of it."""
        l_deg, b_deg = to_galactic_deg(ra_deg, dec_deg)
        l_margin_deg = margin_deg / np.cos(np.radians(np.minimum(np.abs(b_deg) + margin_deg, 89.99)))
        is_across = (l_deg - self.first_l_deg + l_margin_deg) % 360 <= self.width_deg + 2 * l_margin_deg
        return is_across & (b_deg >= self.b_range_deg[0] - margin_deg) & (b_deg <= self.b_range_deg[1] + margin_deg)

    def as_text(self) -> str:
        """As `read_area` reads it."""
        last_l_deg = (self.first_l_deg + self.width_deg) % 360 or 360
        return "l={:g}:{:g} b={:g}:{:g}".format(*np.round([self.first_l_deg, last_l_deg, *self.b_range_deg], 3))


Area = SkyCone | GalacticBox


def read_area(text: str, watch: Watch) -> Area:
    """A cone's centre may also be a cluster's name, or RA and Dec."""
    text = re.sub(r" ?([=:]) ?", r"\1", " ".join(text.replace("\N{MINUS SIGN}", "-").replace("..", ":").split()))
    place, *radius = re.split(r"(?i)[ ,]+r(?:adius)?=", text, maxsplit=1)
    galactic = _GALACTIC.fullmatch(place.lower())
    l_deg, last_l_deg, b_deg, last_b_deg = (
        (each and float(each) for each in galactic.groups()) if galactic else [None] * 4
    )
    if any(abs(each or 0) > limit for each, limit in ((l_deg, 360), (last_l_deg, 360), (b_deg, 90), (last_b_deg, 90))):
        raise MlmocError("A Galactic longitude is at most 360 degrees, and a latitude lies between -90 and 90.")
    if not radius and l_deg is not None and b_deg is not None and last_l_deg is not None and last_b_deg is not None:
        if l_deg == last_l_deg or b_deg == last_b_deg:
            raise MlmocError("The box has no area.")
        return GalacticBox(
            l_deg % 360, (last_l_deg - l_deg) % 360 or 360, (min(b_deg, last_b_deg), max(b_deg, last_b_deg))
        )
    if not radius or last_l_deg is not None or last_b_deg is not None or (not galactic and "=" in place):
        raise MlmocError(f"{text[:60]!r} is no region. {HOW_TO_TYPE}")
    if not 0 < (size_deg := radius_deg(radius[0]) or 0) <= 180:
        raise MlmocError("The radius of a cone is above 0 and at most 180 degrees.")
    if l_deg is None or b_deg is None:
        return SkyCone(resolve(place, watch).centre, size_deg)
    return SkyCone(SkyPoint(*map(float, from_galactic_deg(l_deg, b_deg))), size_deg)


def rectangles_over(area: Area, release: str, cuts: QueryCuts) -> list[Rectangle]:
    """Those of the grid that reach into the area."""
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
