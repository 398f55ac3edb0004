"""The layers of a search. Each looks for the clusters at one range of distance, on tiles of a size to suit them."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.search.settings import DEFAULT_SEARCH_G_MAG


@dataclass(frozen=True)
class DistanceLayer:
    """One range of distance to search, with sizes that suit nine in ten of Hunt & Reffert's clusters there.

    Attributes
    ----------
    tile_level
        The HEALPix level of its tiles, where those are not too crowded.
    least_star_parallax_mas, faintest_mag
        It looks among the stars within these limits.
    parallax_range_mas
        It keeps the clusters within this range. Neighbouring ranges overlap.
    neighbourhood_deg
        A clump is compared with the stars within this radius. Its own circle is at most a third as wide.
    sky_cells_deg, motion_cells
        The sizes of the cells in which stars are counted: on the sky; and as pairs in mas/yr and in mas of parallax.
    blur
        How many times wider than in a bright sample the errors make a cluster.
    """

    name: str
    tile_level: int
    least_star_parallax_mas: float
    parallax_range_mas: tuple[float, float]
    neighbourhood_deg: float
    sky_cells_deg: tuple[float, ...]
    motion_cells: tuple[tuple[float, float], ...]
    faintest_mag: float = DEFAULT_SEARCH_G_MAG
    blur: float = 1.0

    @property
    def widest_circle_deg(self) -> float:
        """The radius of the largest circle of sky that is tried for a cluster in this layer."""
        return self.neighbourhood_deg / 3

    @property
    def is_deep(self) -> bool:
        """Whether the layer takes in stars fainter than the usual limit of the search."""
        return self.faintest_mag > DEFAULT_SEARCH_G_MAG


FAR = DistanceLayer("far", 5, -np.inf, (-np.inf, 1.15), 1.0, (0.04, 0.08, 0.16, 0.3, 0.5), ((0.28, 0.22), (0.5, 0.32)))
LAYERS = (
    FAR,
    DistanceLayer("middle", 4, 0.8, (0.95, 2.7), 2.7, (0.2, 0.4, 0.8, 1.5), ((0.45, 0.2), (0.9, 0.35))),
    DistanceLayer("near", 2, 1.8, (2.2, 6.5), 7.5, (0.5, 1.0, 2.0, 4.0), ((1.0, 0.35), (2.2, 0.7))),
    DistanceLayer("nearest", 1, 4.5, (5.5, np.inf), 21.0, (1.5, 3.0, 6.0, 12.0), ((3.0, 0.8), (7.0, 2.0), (20.0, 6.0))),
    DistanceLayer(
        "faint", 6, -np.inf, (-np.inf, 1.15), 0.6, (0.03, 0.06, 0.12, 0.24), ((0.6, 0.5), (1.3, 1.1)), 20.5, 2.5
    ),
)
