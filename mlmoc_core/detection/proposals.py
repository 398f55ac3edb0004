"""Where to look: the cells of position, motion and parallax that hold more stars than they should.

A block is a range of parallax in a neighbourhood's worth of sky. Its stars are counted in cells of motion and, within
those, in nested cubes of sky. All sizes grow with the parallax, so that they stay about the same in parsecs and km/s.
"""

import numpy as np

from mlmoc_core.detection.evidence import bernoulli_excess, binomial_excess
from mlmoc_core.detection.sample import SearchSample

# An edge may cut a cluster, so there are this many grids, whose cells are from once to twice the least size.
_N_GRIDS = 12
# Steps of these shares spread the grids evenly over seven offsets and two sizes (Roberts's sequence).
_STEPS = 1.0757660661 ** -np.arange(1.0, 10.0)
# The least side of a cell far away, and its side for each mas of parallax: on the sky in degrees, in proper motion in
# mas/yr, and in parallax in mas.
_FAR_SIDES, _SIDES_PER_MAS = np.array([0.03, 0.28, 0.2]), np.array([0.07, 0.25, 0.09])
# A block is 2^5 of the least cubes wide, and cubes of the first four sizes are tried.
_BLOCK_LEVEL, _N_LEVELS = 5, 4
_FEWEST_IN_CELL = 5
# A cell with less evidence hardly ever leads to a cluster.
_LEAST_EVIDENCE = 7.0
# No field has over this share of a block's stars in one cell of motion. A cluster that fills its file does.
_FULLEST_SHARE = 0.12

# The bits of a number, each followed by two zeros. Three such numbers interleave, so that sorting them nests the cubes.
_SPREAD_BITS = np.array([int("00".join(f"{number:b}"), 2) for number in range(2**_BLOCK_LEVEL)], "u4")
# Large odd numbers, which mix a cell's seven coordinates into one. The few cells that then coincide cost nothing.
_MIXERS = np.random.default_rng(0).integers(2**31, size=(7, 1), dtype="u4") * 2 + 1


def proposals(sample: SearchSample, places: np.ndarray) -> list[np.ndarray]:
    """List the overdense cells among the stars at these indices, the strongest first, each as its stars' indices."""
    vectors, evidence, cells = sample.vectors.take(places, axis=1), [], []
    far_sides = _FAR_SIDES * [1, sample.blur, sample.blur]
    # On this scale of parallax, a cell is one unit wide everywhere.
    depth = np.arcsinh(vectors[-1] * np.float32(_SIDES_PER_MAS[2] / far_sides[2])) / np.float32(_SIDES_PER_MAS[2])
    depth -= (least_depth := depth.min())
    # A blurred cluster is so much wider that fewer grids will do.
    for grid in range(int(np.ceil(_N_GRIDS / sample.blur))):
        *shifts, sky_size, size = (grid + 1) * _STEPS % 1 + [0, 0, 0, 0, 0, 0, 0, 1, 1]
        layer = (depth / np.float32(size) + np.float32(shifts[-1])).astype("i4")
        middles = ((np.arange(layer.max() + 1) + 0.5 - shifts[-1]) * size + least_depth) * _SIDES_PER_MAS[2]
        layers_mas = np.sinh(middles.clip(0, None)) * far_sides[2] / _SIDES_PER_MAS[2]
        sides = np.hypot(far_sides[:2, None], _SIDES_PER_MAS[:2, None] * layers_mas)
        per_side = (1 / (sides * [[np.radians(sky_size)], [size]])).astype("f4").take(layer, axis=1)
        offsets = np.array(shifts[:6], "f4").reshape(2, 3, 1) * np.array([2**_BLOCK_LEVEL, 1], "f4")[:, None, None]
        cubes, motions = np.floor(vectors[:6].reshape(2, 3, -1) * per_side[:, None] + offsets).astype("i4").view("u4")
        for strength, held in _overdense_cells(cubes, motions, layer.view("u4"), sample):
            evidence.append(strength)
            cells.append(places[held])
    return [cells[number] for number in np.argsort(np.negative(evidence), kind="stable")]


def _overdense_cells(
    cubes: np.ndarray, motions: np.ndarray, layer: np.ndarray, sample: SearchSample
) -> list[tuple[float, np.ndarray]]:
    """Find the overdense cells of one grid, each with its evidence and the indices of its stars."""
    x, y, z = _SPREAD_BITS.take(cubes & (2**_BLOCK_LEVEL - 1))
    cube, cube_bits, index_bits = x | y << 1 | z << 2, 3 * _BLOCK_LEVEL, len(layer).bit_length()
    block = ((cubes >> _BLOCK_LEVEL) * _MIXERS[:3]).sum(axis=0, dtype="u4") + layer * _MIXERS[3]
    group = block + (motions * _MIXERS[4:]).sum(axis=0, dtype="u4")
    by_block = block.astype("u8") << cube_bits | cube
    # With each star's index in its lowest bits, one sort does the work of np.argsort, and far faster.
    packed = np.sort((group.astype("u8") << cube_bits | cube) << index_bits | np.arange(len(cube), dtype="u8"))
    controls, found = np.sort(by_block), []

    def n_controls(stars: np.ndarray, level: int) -> np.ndarray:
        """Count the stars of any motion that share a block and a cube of this level with each of these."""
        first = by_block[stars] >> 3 * level << 3 * level
        return (np.searchsorted(controls, first + 8**level) - np.searchsorted(controls, first)).astype(float)

    for level in (_BLOCK_LEVEL, *reversed(range(_N_LEVELS))):
        keys = packed >> index_bits + 3 * level
        counts = np.diff(np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]])))
        is_kept = np.repeat(is_full := counts >= _FEWEST_IN_CELL, counts) if len(packed) else []
        if not np.any(is_kept):
            break
        packed, counts = packed[is_kept], counts[is_full]
        starts, stars = np.cumsum(counts) - counts, (packed & 2**index_bits - 1).view("i8")
        if level == _BLOCK_LEVEL:
            in_group, in_block, groups = (
                counts,
                n_controls(stars[starts], level),
                np.repeat(np.arange(len(counts)), counts),
            )
            evidence = binomial_excess(counts, in_block, _FULLEST_SHARE * sample.precise_share * sample.blur**2)
        else:
            groups = groups[is_kept]
            own, contrast = (
                groups[starts],
                np.sqrt(sample.detector.field_contrast),
            )  # a cell holds much of the field too
            evidence = bernoulli_excess(
                counts, in_group[own], n_controls(stars[starts], level), in_block[own], contrast
            )
        chosen = np.flatnonzero(evidence >= _LEAST_EVIDENCE).tolist()
        found += [(evidence[cell], stars[starts[cell] : starts[cell] + counts[cell]]) for cell in chosen]
    return found
