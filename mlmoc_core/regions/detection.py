"""Find the clumps of one tile. Each is judged on the stars around it alone, so the tile's edges do not matter."""

from dataclasses import astuple, dataclass

import numpy as np

from mlmoc_core.gaia.sighting import Sighting
from mlmoc_core.gaia.stars import KINEMATICS, REQUIRED, Stars
from mlmoc_core.regions.cells import Cell, overdense_cells
from mlmoc_core.regions.layers import DistanceLayer
from mlmoc_core.regions.outskirts import is_outskirts, ring_reach_deg
from mlmoc_core.regions.tiles import Tile
from mlmoc_core.search.ball import FEWEST_STARS, Ball, ball_at, refined_within
from mlmoc_core.search.clump import CLIP_SIGMAS, Clump, measure
from mlmoc_core.search.extent import peaks_among
from mlmoc_core.search.sample import Neighbourhood, SearchSample
from mlmoc_core.search.spurious import has_impossible_parallax
from mlmoc_core.search.verdict import weigh
from mlmoc_core.sky.geometry import SkyPoint, east_north, unit_vectors
from mlmoc_core.support.threads import one_thread

SEARCHED_COLUMNS = ("source_id", *REQUIRED, *(f"{name}_error" for name in KINEMATICS), "phot_g_mean_mag")
# A clump with a lower local significance is not even a near-miss.
LEAST_SIGMA = 2.0
# A clump's circle has a radius of at most this many sides of the cell that proposed it.
_CIRCLE_SIDES = 1.5
# A clump between these significances is refitted from the stars within these multiples of its ball and of its circle.
_WEAK_SIGMAS, _OTHER_STARTS = (1.0, 4.0), ((1.5, 5.0), (1.0, 3.0), (1.7, 1.7), (1.0, 1.5), (1.3, 1.0))
# A clump claims the stars that move as it does, out to this many of its radii.
_CLAIMED_RADII = 1.3
# A tile also reports clumps this share of the widest circle beyond its edge, so that none falls between two tiles.
_EDGE_SLACK = 0.25


@dataclass(frozen=True, eq=False)
class Detection:
    """A clump found in one tile, with a key for each of its stars by which copies from other tiles are recognised."""

    tile: str
    layer: str
    sighting: Sighting
    star_keys: np.ndarray


def search_tile(tile: Tile) -> list[Detection]:
    """Find the clumps that lie in a tile and in its range of distance, the near-misses included."""
    stars, layer = tile.patch.read(columns=SEARCHED_COLUMNS), tile.layer
    rows = stars.usable_down_to(layer.faintest_mag)
    if len(rows) < 2 * FEWEST_STARS:
        return []
    with one_thread():
        sample = _TileSample(stars, rows, tile.pixel.centre, layer)
        counted = np.flatnonzero(tile.pixel.is_within(sample.directions, layer.widest_circle_deg))
        if len(counted) < 2 * FEWEST_STARS:
            return []
        offsets_deg = tile.pixel.centre.offsets_of_vectors_deg(sample.directions[counted])
        search = _TileSearch(sample, layer)
        for cell in overdense_cells(offsets_deg, sample.kinematics[counted], layer):
            search.try_cell(Cell(cell.evidence, counted[cell.places], cell.side_deg))
    return [
        Detection(
            tile.name, layer.name, clump.as_sighting(layer.faintest_mag), star_keys(*stars.positions_deg(clump.rows))
        )
        for clump in search.clumps
        if _belongs(clump, tile)
    ]


def _belongs(clump: Clump, tile: Tile) -> bool:
    least_mas, most_mas = tile.layer.parallax_range_mas
    direction = unit_vectors(clump.centre.ra_deg, clump.centre.dec_deg)
    is_inside = tile.pixel.is_within(direction[None], _EDGE_SLACK * tile.layer.widest_circle_deg)[0]
    return bool(is_inside and least_mas <= clump.mean[2] <= most_mas)


def star_keys(ra_deg: np.ndarray, dec_deg: np.ndarray) -> np.ndarray:
    """Pack each position, to a millionth of a degree, into one integer that names a star even in a file without ids."""
    return (np.rint(1e6 * ra_deg).astype(int) << 28) + np.rint(1e6 * (dec_deg + 90)).astype(int)


class _TileSample(SearchSample):
    """The searched stars of a tile, where every neighbourhood has the radius that the distance layer sets."""

    def __init__(self, stars: Stars, rows: np.ndarray, centre: SkyPoint, layer: DistanceLayer) -> None:
        super().__init__(stars, rows, centre)
        self._layer, self._by_axis = layer, np.ascontiguousarray(self.directions.T)

    def within(self, point: SkyPoint, radius_deg: float) -> np.ndarray:
        """Mark the stars that are within this radius of a point."""
        return unit_vectors(point.ra_deg, point.dec_deg) @ self._by_axis >= np.cos(np.radians(radius_deg))

    def around(self, point: SkyPoint, parallax_mas: float, among: np.ndarray) -> Neighbourhood:
        radius_deg = self._layer.neighbourhood_deg
        places = np.flatnonzero(self.within(point, radius_deg) & among)
        kinematics = self.kinematics.T.take(places, axis=1).T
        offsets_deg = np.degrees(np.stack(east_north(*astuple(point))) @ self._by_axis.take(places, axis=1)).T
        return Neighbourhood(
            point, kinematics, offsets_deg, radius_deg, np.empty(0), self._layer.blur, is_in_region=True
        )


class _TileSearch:
    """The search of one tile, cell by cell. Each clump claims its stars, and the search goes on without them."""

    def __init__(self, sample: _TileSample, layer: DistanceLayer) -> None:
        self._sample, self._layer = sample, layer
        self._untried = np.ones(len(sample), bool)
        self.clumps: list[Clump] = []

    def try_cell(self, cell: Cell) -> None:
        sample, layer = self._sample, self._layer
        start = cell.places[self._untried[cell.places]]
        if 2 * len(start) <= len(cell.places):
            return
        self._untried[cell.places] = False
        mean, centre = sample.middle_of(start)
        if not _could_be_in(layer, mean[2]):
            return
        around = sample.around(centre, mean[2], sample.unclaimed)
        ball = refined_within(around, mean, np.zeros(2), min(_CIRCLE_SIDES * cell.side_deg, layer.widest_circle_deg))
        if _WEAK_SIGMAS[0] < _sigma(ball) < _WEAK_SIGMAS[1]:
            ball = _restarted(ball, around, layer.widest_circle_deg)
        if (clump := self._measured(ball, sample.unclaimed)) is None:
            return
        for part in self._parts(ball, clump):
            self._untried[alike := self._claimed_by(part)] = False
            if not any(self._is_outskirts(part, stronger) for stronger in self.clumps):
                self.clumps.append(part)
                sample.unclaimed[alike] = False

    def _measured(self, ball: Ball, among: np.ndarray) -> Clump | None:
        if _sigma(ball) < LEAST_SIGMA:
            return None
        clump = measure(self._sample, ball, among, n_searched=ball.n_around)
        return None if clump is None or has_impossible_parallax(clump) else clump

    def _claimed_by(self, clump: Clump) -> np.ndarray:
        """Find the indices of the stars that move as a clump does, in and just around its circle."""
        near = np.flatnonzero(self._sample.within(clump.centre, _CLAIMED_RADII * clump.radius_deg))
        kinematics = self._sample.stars.kinematics(self._sample.rows[near], at=clump.centre)
        return near[clump.sigmas(kinematics) <= CLIP_SIGMAS]

    def _parts(self, ball: Ball, clump: Clump) -> list[Clump]:
        """Split a clump into one for each peak in its circle, the strongest first. With one peak it stays whole."""
        sample = self._sample
        alike = np.bincount(self._claimed_by(clump), minlength=len(sample)) > 0
        peaks = peaks_among(sample, alike & sample.unclaimed, ball, clump)
        if len(peaks) < 2:
            return [clump]
        parts = []
        for peak in peaks:
            in_basin = np.bincount(peak.basin, minlength=len(sample)) > 0
            among = sample.unclaimed & (in_basin | ~alike)
            parts.append(self._measured(ball_at(sample, peak.summit, among, ball.sky_radius_deg), among))
        return sorted(filter(None, parts), key=lambda part: -part.evidence.sigma) or [clump]

    def _is_outskirts(self, clump: Clump, stronger: Clump) -> bool:
        sample, pair = self._sample, [each.as_sighting(self._layer.faintest_mag) for each in (clump, stronger)]
        if (radius_deg := ring_reach_deg(*pair)) is None:
            return False
        return is_outskirts(sample.stars, sample.rows[sample.within(stronger.centre, radius_deg)], *pair)


def _restarted(ball: Ball, around: Neighbourhood, widest_deg: float) -> Ball:
    """Refit a weak ball from other starts and keep the best, as it may sit on only one knot of its cluster."""
    for in_motion, on_sky in _OTHER_STARTS:
        radius_deg = min(on_sky * ball.sky_radius_deg, widest_deg)
        near = np.flatnonzero(around.apart_deg(around.origin.offsets_deg(*astuple(ball.centre))) <= radius_deg)
        if len(start := near[ball.holds(around.kinematics[near], in_motion)]):
            mean, offset_deg = (np.median(each[start], axis=0) for each in (around.kinematics, around.offsets_deg))
            ball = max(ball, refined_within(around, mean, offset_deg, min(2 * radius_deg, widest_deg)), key=_sigma)
    return ball


def _sigma(ball: Ball) -> float:
    return weigh(ball, ball.n_around, pointed_at=False).sigma


def _could_be_in(layer: DistanceLayer, parallax_mas: float) -> bool:
    """Say whether a cell's clump could be in a layer, given that the cell's median parallax is only a rough one."""
    leeway_mas = layer.motion_cells[0][1] / 2
    return layer.parallax_range_mas[0] - leeway_mas <= parallax_mas <= layer.parallax_range_mas[1] + leeway_mas
