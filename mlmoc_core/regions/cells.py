"""Where to look in a tile: the cells of position, motion and parallax that hold more stars than they should."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mlmoc_core.regions.layers import DistanceLayer
from mlmoc_core.search.evidence import beyond_field, contrast_of, scan_statistic

# A cell's edge may cut a cluster, so each size of cell is tried at this many offsets.
_N_OFFSETS = 6
# Steps of these shares of a cell spread the offsets evenly in five dimensions (Roberts's sequence).
_OFFSET_STEPS = 1.1347241384 ** -np.arange(1.0, 6.0)
_FEWEST_IN_CELL = 5
# A cell with less evidence hardly ever leads to a cluster. Among fewer stars, there is time to try weaker ones.
_N_STARS, _LEAST_EVIDENCE = (10_000, 30_000), (4.5, 6.8)
# To sort quickly, a star's three cell numbers and its own index are packed into one integer, with these many bits.
_CELL_BITS, _PLACE_BITS = 12, 27


@dataclass(frozen=True, eq=False)
class Cell:
    """An overdense cell: its evidence, the indices of its stars among those counted, and its side on the sky."""

    evidence: float
    places: np.ndarray
    side_deg: float


def overdense_cells(offsets_deg: np.ndarray, kinematics: np.ndarray, layer: DistanceLayer) -> list[Cell]:
    """List the overdense cells, strongest first. Each is judged against the other stars in its square of sky."""
    cells: list[Cell] = []
    # Single precision, and each axis in a row of its own, make this twice as quick.
    offsets_deg = np.ascontiguousarray((offsets_deg - offsets_deg.min(axis=0)).T, "f4")
    kinematics = np.ascontiguousarray(kinematics.T, "f4")
    for number, (pm_mas_yr, parallax_mas) in enumerate(_N_OFFSETS * layer.motion_cells):
        shift = (number * _OFFSET_STEPS % 1).astype("f4")[:, None]
        sides = np.array([[pm_mas_yr], [pm_mas_yr], [parallax_mas]], "f4")
        alike = _ByMotion(kinematics / sides + shift[:3])
        for side_deg in layer.sky_cells_deg:
            column, row = (offsets_deg / np.float32(side_deg) + shift[3:]).astype("i4")
            cells += alike.overdense_in(row * (column.max() + 1) + column, side_deg)
    return sorted(cells, key=lambda cell: -cell.evidence)


class _ByMotion:
    """The stars, sorted by their cell of motion and parallax. Those in nearly empty cells are left out."""

    def __init__(self, in_cells: np.ndarray) -> None:
        first, second, third = np.clip(in_cells + 2 ** (_CELL_BITS - 1), 0, 2**_CELL_BITS - 1).astype(int)
        packed = (((first << _CELL_BITS) + second << _CELL_BITS) + third << _PLACE_BITS) + np.arange(len(first))
        packed.sort()  # far quicker than np.argsort
        counts = np.diff(np.flatnonzero(np.r_[True, np.diff(packed >> _PLACE_BITS) != 0, True]))
        self._places = packed[np.repeat(counts >= _FEWEST_IN_CELL, counts)] % 2**_PLACE_BITS
        self._counts = counts[counts >= _FEWEST_IN_CELL]
        self._starts = np.cumsum(self._counts) - self._counts

    def overdense_in(self, square: np.ndarray, side_deg: float) -> Iterator[Cell]:
        """Yield the overdense cells, given the number of the square of sky that each star lies in."""
        in_square = np.bincount(square)
        kind = np.promote_types(np.min_scalar_type(len(self._counts) * len(in_square)), "u4")
        firsts = (np.arange(len(self._counts)) * len(in_square)).astype(kind)
        keys = np.repeat(firsts, self._counts) + square[self._places].astype(kind)
        full, both = _repeated(keys)
        motion, own_square = np.divmod(full.astype(int), len(in_square))
        counts = both, self._counts[motion], in_square[own_square], len(square)
        # Less contrast is asked of a cell than of a ball, as a cell also holds much of the field.
        evidence = scan_statistic(*counts) * np.sqrt(beyond_field(contrast_of(*counts)))
        for each in np.flatnonzero(evidence >= np.interp(len(square), _N_STARS, _LEAST_EVIDENCE)):
            alike = slice(start := self._starts[motion[each]], start + self._counts[motion[each]])
            yield Cell(float(evidence[each]), self._places[alike][keys[alike] == full[each]], side_deg)


def _repeated(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the keys that enough stars share, and count those stars. Most keys are single, so np.unique is slow."""
    keys, gap = np.sort(keys), _FEWEST_IN_CELL - 1
    full, counts = np.unique(keys[gap:][keys[gap:] == keys[:-gap]], return_counts=True)
    return full, counts + gap
