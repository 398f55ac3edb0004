"""Merge the clumps of all the tiles, which overlap on the sky and in distance, into one list."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree

from mlmoc_core.gaia.sighting import Sighting
from mlmoc_core.regions.detection import SEARCHED_COLUMNS, Detection
from mlmoc_core.regions.layers import LAYERS
from mlmoc_core.regions.outskirts import MOST_RADII, is_outskirts, ring_reach_deg
from mlmoc_core.regions.store import StarStore
from mlmoc_core.sky.geometry import unit_vectors

# Two clumps are one if they share this part of the smaller one's stars.
_SHARED_STARS = 0.3
_LAYERS = {layer.name: layer for layer in LAYERS}


def distinct(detections: Iterable[Detection], store: StarStore, least_sigma: float) -> list[Detection]:
    """Keep the best detection of each clump, whatever the order in which they are given.

    One that reaches ``least_sigma`` outranks one that does not. After that, one among bright stars outranks one among
    faint stars, whose errors may have blurred two clusters into one.
    """
    ranked = sorted(
        detections,
        key=lambda each: (each.sighting.sigma < least_sigma, _LAYERS[each.layer].is_deep, *_strength(each.sighting)),
    )
    if not ranked:
        return []
    directions = unit_vectors(*np.array([(each.sighting.ra_deg, each.sighting.dec_deg) for each in ranked]).T)
    radii_rad = np.radians([each.sighting.radius_deg for each in ranked])
    # Of two clumps that are near enough to matter, the wider one finds the other.
    neighbours: list[set[int]] = [set() for _ in ranked]
    for number, found in enumerate(KDTree(directions).query_ball_point(directions, 2 * MOST_RADII * radii_rad)):
        for other in found:
            neighbours[max(number, other)].add(min(number, other))

    kept: dict[int, Detection] = {}
    for number, each in enumerate(ranked):
        stronger = [kept[other] for other in sorted(neighbours[number]) if other in kept]
        is_copy = any(_shares_stars(each, other) for other in stronger)
        if not (is_copy or any(_is_outskirts(each, other, store) for other in stronger)):
            kept[number] = each
    return list(kept.values())


def _strength(sighting: Sighting) -> tuple[float, ...]:
    return -sighting.sigma, sighting.ra_deg, sighting.dec_deg


def _shares_stars(one: Detection, other: Detection) -> bool:
    n_shared = len(np.intersect1d(one.star_keys, other.star_keys))
    return n_shared >= _SHARED_STARS * min(len(one.star_keys), len(other.star_keys))


def _is_outskirts(clump: Detection, stronger: Detection, store: StarStore) -> bool:
    """Test a clump against a stronger one of another tile, whose centre its own tile may not have seen."""
    if clump.tile == stronger.tile or (radius_deg := ring_reach_deg(clump.sighting, stronger.sighting)) is None:
        return False
    layer = _LAYERS[clump.layer]
    patch = store.patch(stronger.sighting.centre, radius_deg, layer.least_star_parallax_mas, layer.is_deep)
    stars = patch.read(columns=SEARCHED_COLUMNS)
    return is_outskirts(stars, stars.usable_down_to(layer.faintest_mag), clump.sighting, stronger.sighting)
