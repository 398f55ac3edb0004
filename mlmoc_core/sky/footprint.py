"""The part of the sky that a file covers, whether a cone, a box, or one with pieces missing."""

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial import KDTree, QhullError

from mlmoc_core.sky.geometry import hull_of

_MOST_STARS = 30_000
_FEWEST_FOR_HOLES = 500
# A circle that should hold this many stars and holds none is a hole.
_HOLE_STARS = 14
# Its size is measured around this many stars, and is that of the sparsest tenth.
_MOST_PROBED, _SPARSE_QUANTILE = 300, 0.9
# Each ring is probed in 48 directions, at three depths in turn.
_PROBE_BEARINGS = np.arange(48) * np.pi / 24
_PROBE_DEPTHS = np.tile([1 / 6, 1 / 2, 5 / 6], 16)
_OUTER_RINGS = 10
# An outline is an arc if it has this many corners, and this share of them are this near to a circle, in its radii.
_FEWEST_CORNERS, _ARC_SHARE, _ARC_TOLERANCE = 12, 0.6, 0.02
# An empty ring whose radii are in this ratio, with this many stars on each side, ends a patch of sky.
_GAP_RATIO, _FEWEST_IN_PATCH = 1.3, 50
# The sky that some stars cover is counted in cells of this side.
_CELL_DEG = 0.46


class Footprint:
    """The area that some stars cover on a flat map: their convex hull, less any holes in it."""

    def __init__(self, offsets_deg: np.ndarray) -> None:
        self._walls, self._corners_deg = np.empty((0, 3)), offsets_deg
        self._tree: KDTree | None = None
        try:
            corners_deg, hull = hull_of(offsets_deg)
        except QhullError:  # too few stars to cover an area
            return
        self._walls, self._corners_deg = hull.equations, corners_deg
        if len(offsets_deg) < _FEWEST_FOR_HOLES:
            return
        thinned = offsets_deg[:: 1 + len(offsets_deg) // _MOST_STARS]
        tree = KDTree(thinned, balanced_tree=False, compact_nodes=False)  # which is twice as quick to build
        # The sparser parts set the scale, so that the thin outskirts of a cluster are not taken for holes.
        sparse_deg = np.quantile(
            tree.query(thinned[:: 1 + len(thinned) // _MOST_PROBED], [_HOLE_STARS])[0], _SPARSE_QUANTILE
        )
        even_deg = np.sqrt(_HOLE_STARS * hull.volume / np.pi / len(thinned))
        self._tree, self._hole_deg = tree, max(sparse_deg, even_deg)

    def covers(self, offsets_deg: np.ndarray) -> np.ndarray:
        """Say which points of the map are inside the stars' convex hull and in no hole."""
        inside = np.all(offsets_deg @ self._walls[:, :2].T + self._walls[:, 2] <= 1e-9, axis=-1)
        if self._tree is not None:
            inside[inside] = np.isfinite(self._tree.query(offsets_deg[inside], distance_upper_bound=self._hole_deg)[0])
        return inside

    def arc_centre_deg(self) -> np.ndarray:
        """Find the centre of the circle that most corners of the outline lie on, or the map's origin if none fits."""
        corners_deg = self._corners_deg
        if len(corners_deg) < _FEWEST_CORNERS or not len(self._walls):
            return np.zeros(2)

        def misses_deg(centre_deg: np.ndarray) -> np.ndarray:
            radii_deg = np.hypot(*(corners_deg - centre_deg).T)
            return radii_deg - np.median(radii_deg)

        size_deg = np.hypot(*corners_deg.T).max()
        tolerance_deg = _ARC_TOLERANCE * size_deg
        centre_deg = least_squares(misses_deg, np.zeros(2), loss="cauchy", f_scale=tolerance_deg).x
        on_arc = np.abs(misses_deg(centre_deg)) < tolerance_deg
        return centre_deg if on_arc.mean() > _ARC_SHARE and np.hypot(*centre_deg) < size_deg else np.zeros(2)

    def ring_coverage(self, centre_deg: np.ndarray, edges_deg: np.ndarray) -> np.ndarray:
        """Measure the share of each ring, around a point of the map, that lies in the footprint."""
        return self.covers(centre_deg + ring_probes_deg(edges_deg)).mean(axis=1)

    def shares_within(self, centre_deg: np.ndarray, radii_deg: np.ndarray) -> np.ndarray:
        """Measure the share of the footprint inside each circle, in rising order of radius. With no area it is 1."""
        farthest_deg = max(np.hypot(*(self._corners_deg - centre_deg).T).max(), radii_deg[-1])
        edges_deg = np.r_[0, radii_deg, np.linspace(radii_deg[-1], farthest_deg, _OUTER_RINGS + 1)[1:]]
        areas = np.cumsum(self.ring_coverage(centre_deg, edges_deg) * np.diff(edges_deg**2))
        return areas[: len(radii_deg)] / areas[-1] if areas[-1] > 0 else np.ones(len(radii_deg))


def ring_probes_deg(edges_deg: np.ndarray) -> np.ndarray:
    """Spread test points over each ring, and give their offsets as an array of rings x points x 2."""
    radii_deg = edges_deg[:-1, None] + np.diff(edges_deg)[:, None] * _PROBE_DEPTHS
    return np.stack([radii_deg * np.cos(_PROBE_BEARINGS), radii_deg * np.sin(_PROBE_BEARINGS)], axis=-1)


def patch_radius_deg(apart_deg: np.ndarray) -> float:
    """Find the distance of the last star before a gap in the sky, as between two fields saved in one file."""
    outward_deg = np.sort(apart_deg)
    middle_deg = outward_deg[_FEWEST_IN_PATCH - 1 : 1 - _FEWEST_IN_PATCH]
    gaps = np.flatnonzero(middle_deg[1:] > _GAP_RATIO * middle_deg[:-1])
    return float(middle_deg[gaps[0]] if len(gaps) else outward_deg.max(initial=0))


def occupied_area_deg2(ra_deg: np.ndarray, dec_deg: np.ndarray) -> float:
    """Add up the small cells of sky that hold a star, which reach a little beyond the stars' edge."""
    band = ((dec_deg + 90) / _CELL_DEG).astype(int)
    shrinking = np.sin(np.radians((np.arange(band.max(initial=0) + 1) + 0.5) * _CELL_DEG))
    cells = band * int(360 / _CELL_DEG + 1) + (ra_deg % 360 * shrinking[band] / _CELL_DEG).astype(int)
    return np.count_nonzero(np.bincount(cells - cells.min(initial=0))) * _CELL_DEG**2
