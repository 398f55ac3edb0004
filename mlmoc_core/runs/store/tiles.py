"""Cut a region into tiles that each fit in a worker's memory, and search one. A small region is a single tile."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mlmoc_core.detection.clump import Clump
from mlmoc_core.detection.detector import detect
from mlmoc_core.detection.sample import SearchSample, neighbourhood_radius_deg
from mlmoc_core.detection.settings import Detector
from mlmoc_core.gaia.stars import KINEMATICS, REQUIRED
from mlmoc_core.runs.store.stars import BIN_LEVEL, SHELL_STARTS_MAS, Patch, StarStore
from mlmoc_core.sky.healpix import pixels_at
from mlmoc_core.support.threads import one_thread

SEARCHED_COLUMNS = ("source_id", *REQUIRED, *(f"{name}_error" for name in KINEMATICS), "phot_g_mean_mag")
# A tile that would read more stars than this is split, which keeps a worker under about 1 GB.
_MOST_STARS = 1_500_000
# A near cluster needs a wide margin, but only of the few stars that are as near. So there are tiles for each of the
# store's shells, which keep the clusters within these parallaxes. The ranges overlap, so that no cluster falls between.
_PARALLAX_RANGES_MAS = ((-np.inf, 1.15), (1.05, 2.7), (2.5, 6.5), (6.0, np.inf))


@dataclass(frozen=True, eq=False)
class Tile:
    """A part of a region: the store's ``pixels`` and the parallaxes that it is searched for, and the stars it reads."""

    name: str
    patch: Patch
    pixels: np.ndarray | None = None
    parallax_range_mas: tuple[float, float] = (-np.inf, np.inf)

    def holds(self, ra_deg: np.ndarray, dec_deg: np.ndarray) -> np.ndarray:
        """Say which positions are in the tile's own part of the sky."""
        if self.pixels is None:
            return np.ones(len(ra_deg), bool)
        return np.isin(pixels_at(ra_deg, dec_deg, BIN_LEVEL), self.pixels)


def tiles_of(store: StarStore, detector: Detector) -> list[Tile]:
    """List the tiles of a region, the largest first so that the workers finish together."""
    if store.n_stars <= _MOST_STARS:
        return [Tile("all", store.patch_of(store.pixels))]
    shells = range(len(SHELL_STARTS_MAS))
    tiles = [tile for shell in shells for tile in _tiles_in(store, detector, shell, store.pixels, level=-1)]
    return sorted(tiles, key=lambda tile: -tile.patch.n_rows)


def _tiles_in(store: StarStore, detector: Detector, shell: int, pixels: np.ndarray, level: int) -> Iterator[Tile]:
    """Make a tile of the store's pixels within one HEALPix pixel of this level, or of its parts if it is too full."""
    parallax_range_mas = _PARALLAX_RANGES_MAS[shell]
    # Half of the widest neighbourhood is more than the widest circle, and the stars there show where the margin ends.
    margin_deg = max(neighbourhood_radius_deg(detector, parallax_range_mas[1]) / 2, 1)
    patch = store.patch_of(store.pixels_near(pixels, margin_deg), SHELL_STARTS_MAS[shell])
    n_own = store.patch_of(pixels, SHELL_STARTS_MAS[shell]).n_rows
    # Once a tile is mostly margin, splitting it saves little.
    if patch.n_rows > _MOST_STARS and level < BIN_LEVEL and 4 * n_own > patch.n_rows:
        parents = pixels >> 2 * (BIN_LEVEL - level - 1)
        for parent in np.unique(parents):
            yield from _tiles_in(store, detector, shell, pixels[parents == parent], level + 1)
    elif n_own:
        name = f"{shell}-{level}-{pixels[0] >> 2 * (BIN_LEVEL - level)}" if level >= 0 else f"{shell}-all"
        # A cluster on the edge is found on both sides, and not on neither.
        yield Tile(name, patch, store.pixels_near(pixels, margin_deg / 4), parallax_range_mas)


def search_tile(tile: Tile, detector: Detector) -> list[Clump]:
    """Find the clumps that lie in a tile and in its range of parallax, however weak they are."""

    def seeds(sample: SearchSample) -> np.ndarray:
        return tile.holds(*sample.stars.positions_deg(sample.rows))

    with one_thread():
        clumps = detect(tile.patch.read(columns=SEARCHED_COLUMNS), detector, seeds)
    least_mas, most_mas = tile.parallax_range_mas
    return [clump for clump in clumps if least_mas <= clump.mean[2] <= most_mas]
