"""The part of the sky that a file covers, whether a cone, a box, or one with pieces missing."""

import numpy as np
from scipy.spatial import ConvexHull, KDTree, QhullError

_MOST_STARS = 30_000
_FEWEST_FOR_HOLES = 500
# A circle that should hold this many stars and holds none is a hole.
_HOLE_STARS = 14


class Footprint:
    """From the stars' offsets on a flat map."""

    def __init__(self, offsets_deg: np.ndarray) -> None:
        self._walls = np.empty((0, 3))
        self._tree: KDTree | None = None
        try:
            hull = ConvexHull(offsets_deg)
        except QhullError:  # too few stars to cover an area
            return
        self._walls = hull.equations
        thinned = offsets_deg[:: 1 + len(offsets_deg) // _MOST_STARS]
        tree = KDTree(thinned)
        # The sparser parts set the scale, so that the thin outskirts of a cluster are not taken for holes.
        sparse_deg = np.quantile(tree.query(thinned[:: 1 + len(thinned) // 1000], [_HOLE_STARS])[0], 0.9)
        even_deg = np.sqrt(_HOLE_STARS * hull.volume / np.pi / len(thinned))
        if len(thinned) >= _FEWEST_FOR_HOLES:
            self._tree, self._hole_deg = tree, max(sparse_deg, even_deg)

    def covers(self, offsets_deg: np.ndarray) -> np.ndarray:
        inside = np.all(offsets_deg @ self._walls[:, :2].T + self._walls[:, 2] <= 1e-9, axis=-1)
        if self._tree is not None:
            inside[inside] = self._tree.query(offsets_deg[inside])[0] < self._hole_deg
        return inside
