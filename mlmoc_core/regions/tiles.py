"""Which tiles a region is searched on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mlmoc_core.regions.layers import FAR, LAYERS, DistanceLayer
from mlmoc_core.regions.store import BIN_LEVEL, Patch, StarStore
from mlmoc_core.search.ball import FEWEST_STARS
from mlmoc_core.sky.healpix import Pixel

# A tile that would read more stars than this is split, which keeps a worker under about 1 GB.
_MOST_STARS = 2_000_000
# The faint stars are searched only if they make the sample this many times as large.
_DEEPER_GAIN = 1.1


@dataclass(frozen=True)
class Tile:
    """One pixel in one distance layer. Its ``patch`` of stars holds the whole neighbourhood of any clump in it."""

    layer: DistanceLayer
    pixel: Pixel
    patch: Patch

    @property
    def name(self) -> str:
        """The tile's name, such as far-5-1234: its layer, and its pixel's level and number."""
        return f"{self.layer.name}-{self.pixel.level}-{self.pixel.number}"


def tiles_of(store: StarStore) -> list[Tile]:
    """List the tiles of a region, the largest first so that the workers finish together."""
    tiles = [tile for layer in layers_of(store) for tile in _tiles_in(store, layer)]
    return sorted(tiles, key=lambda tile: -tile.patch.n_rows)


def layers_of(store: StarStore) -> list[DistanceLayer]:
    """List the distance layers for which a region has enough stars to search."""
    counts = {layer: store.counts(layer.least_star_parallax_mas, layer.is_deep).sum() for layer in LAYERS}
    least_deep = _DEEPER_GAIN * counts[FAR]
    return [layer for layer, count in counts.items() if count >= max(2 * FEWEST_STARS, layer.is_deep * least_deep)]


def _tiles_in(store: StarStore, layer: DistanceLayer) -> Iterator[Tile]:
    occupied = store.counts(layer.least_star_parallax_mas, layer.is_deep).index.to_numpy()
    by_level = {level: set(np.unique(occupied >> 2 * (BIN_LEVEL - level)).tolist()) for level in range(BIN_LEVEL + 1)}
    waiting = [Pixel(layer.tile_level, number) for number in sorted(by_level[layer.tile_level])]
    for pixel in waiting:
        radius_deg = pixel.radius_deg + layer.neighbourhood_deg
        patch = store.patch(pixel.centre, radius_deg, layer.least_star_parallax_mas, layer.is_deep)
        # Once a tile is smaller than its margin, splitting it saves little.
        if patch.n_rows > _MOST_STARS and pixel.level < BIN_LEVEL and 2 * layer.neighbourhood_deg < radius_deg:
            waiting += [child for child in pixel.children() if child.number in by_level[child.level]]
        else:
            yield Tile(layer, pixel, patch)
