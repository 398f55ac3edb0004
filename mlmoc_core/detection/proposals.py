"""Where to look: the cells of position, motion and parallax that hold more stars than they should.

A block is a range of parallax in a neighbourhood's worth of sky. Its stars are counted in cells of motion and, within
those, in nested cubes of sky. All sizes grow with the parallax, so that they stay about the same in parsecs and km/s.
"""

import numpy as np

from mlmoc_core.detection.evidence import bernoulli_excess, binomial_excess
from mlmoc_core.detection.sample import SearchSample, lengths

# An edge may cut a cluster, so there are this many grids, whose cells are from once to twice the least size.
_N_GRIDS = 12
# Steps of these shares spread the grids evenly over six offsets and two sizes (Roberts's sequence).
_STEPS = 1.0850702455 ** -np.arange(1.0, 9.0)
# The least side of a cell far away, and its side for each mas of parallax: on the sky in degrees, in proper motion in
# mas/yr, and in parallax in mas.
_FAR_SIDES, _SIDES_PER_MAS = np.array([0.03, 0.27, 0.2]), np.array([0.07, 0.24, 0.09])
# A block is 2^5 of the least cubes wide, and cubes of the first four sizes are tried.
_BLOCK_LEVEL = 5
_LEVELS = (_BLOCK_LEVEL, 3, 2, 1, 0)
_FEWEST_IN_CELL = 5
# A cell with less evidence hardly ever leads to a cluster.
_LEAST_EVIDENCE = 7.0
# No field has over this share of a block's stars in one cell of motion. A cluster that fills its file does.
_FULLEST_SHARE = 0.12

# The bits of a number, each followed by two zeros. Three such numbers interleave, so that sorting them nests the cubes.
_SPREAD_BITS = np.array([int("00".join(f"{number:b}"), 2) for number in range(2**_BLOCK_LEVEL)], "u4")
# Large odd numbers, which mix a cell's six coordinates into one. The few cells that then coincide cost nothing.
_MIXERS = np.random.default_rng(0).integers(2**31, size=(6, 1), dtype="u4") * 2 + 1


def proposals(sample: SearchSample, places: np.ndarray) -> list[np.ndarray]:
    """List the overdense cells among the stars at these indices, the strongest first, each as its stars' indices."""
    vectors, evidence, cells = sample.vectors.take(places, axis=1), [], []
    motions_mas_yr = _east_and_north(vectors)
    far_sides = _FAR_SIDES * [1, sample.blur, sample.blur]
    # On this scale of parallax, a cell is one unit wide everywhere.
    depth = np.arcsinh(vectors[-1] * np.float32(_SIDES_PER_MAS[2] / far_sides[2])) / np.float32(_SIDES_PER_MAS[2])
    depth -= (least_depth := depth.min())
    # A blurred cluster is so much wider that fewer grids will do.
    for grid in range(int(np.ceil(_N_GRIDS / sample.blur))):
        *shifts, sky_size, size = (grid + 1) * _STEPS % 1 + [0, 0, 0, 0, 0, 0, 1, 1]
        layer = (depth / np.float32(size) + np.float32(shifts[-1])).astype("i4")
        middles = ((np.arange(layer.max() + 1) + 0.5 - shifts[-1]) * size + least_depth) * _SIDES_PER_MAS[2]
        layers_mas = np.sinh(middles.clip(0, None)) * far_sides[2] / _SIDES_PER_MAS[2]
        sides = np.hypot(far_sides[:2, None], _SIDES_PER_MAS[:2, None] * layers_mas)
        per_side = (1 / (sides * [[np.radians(sky_size)], [size]])).astype("f4").take(layer, axis=1)
        offsets = np.array(shifts, "f4")[:, None]
        cubes = np.floor(vectors[:3] * per_side[0] + offsets[:3] * 2**_BLOCK_LEVEL).astype("i4").view("u4")
        motions = np.floor(motions_mas_yr * per_side[1] + offsets[3:5]).astype("i4").view("u4")
        for strength, held in _overdense_cells(cubes, motions, layer.view("u4"), sample):
            evidence.append(strength)
            cells.append(places[held])
    return [cells[number] for number in np.argsort(np.negative(evidence), kind="stable")]


def _east_and_north(vectors: np.ndarray) -> np.ndarray:
    """Give the two components of stars' proper motions, about a pole that lies as far from the stars as it can.

    A cell in all three components would hold only the stars of one strip of sky, which would pass for a clump.
    """
    outward, motion = vectors[:3], vectors[3:6]
    pole = np.linalg.eigh((outward @ outward.T).astype(float))[1][:, 0].astype("f4")
    east = np.cross(pole, outward, axis=0)
    return np.array([(east * motion).sum(axis=0), pole @ motion]) / (lengths(east) + np.float32(1e-9))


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
    cells, counts = [], []
    for level in _LEVELS:  # each keeps only the stars of the cells that are full enough
        keys = packed >> index_bits + 3 * level
        edges = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
        in_cell = edges[1:] - edges[:-1]
        packed = packed[np.repeat(in_cell >= _FEWEST_IN_CELL, in_cell)] if len(packed) else packed
        cells.append(packed)
        counts.append(in_cell[in_cell >= _FEWEST_IN_CELL])
    if not (n_groups := len(counts[0])):
        return []
    levels = np.repeat(np.array(_LEVELS, "u8"), list(map(len, counts)))
    packed, both = np.concatenate(cells), np.concatenate(counts)
    starts, stars = np.cumsum(both) - both, (packed & 2**index_bits - 1).view("i8")

    # The controls of a cell are the stars of any motion in its block and its cube.
    first = by_block[stars[starts]] >> 3 * levels << 3 * levels
    in_cube = np.subtract(*np.searchsorted(np.sort(by_block), [first + 8**levels, first])).astype(float)
    own = np.searchsorted(packed[starts[:n_groups]], packed[starts], "right") - 1
    # Less contrast is asked of a cell than of a window, as a cell holds much of the field too.
    evidence = bernoulli_excess(both, both[own], in_cube, in_cube[own], np.sqrt(sample.detector.field_contrast))
    fullest_share = _FULLEST_SHARE * sample.precise_share * sample.blur**2
    evidence[:n_groups] = binomial_excess(both[:n_groups], in_cube[:n_groups], fullest_share)
    chosen = np.flatnonzero(evidence >= _LEAST_EVIDENCE).tolist()
    return [(evidence[cell], stars[starts[cell] : starts[cell] + both[cell]]) for cell in chosen]
