"""Tell a double cluster, whose halves move alike, from one that is merely lumpy or long."""

import numpy as np
from scipy.spatial import KDTree

from mlmoc_core.methods.evidence import binomial_excess

_NEIGHBOURS = 20
_MOST_TRIED = 300
# The second peak must be this many times denser than the gap before it, with this log-likelihood ratio to spare.
_VALLEY_DEPTH = 2.0
_LEAST_EVIDENCE = 7.0


def twin_peaks(offsets_deg: np.ndarray, alike: np.ndarray) -> np.ndarray | None:
    """Two places where the ``alike`` stars gather, with a valley between them; or None.

    The other stars show how much of the valley is a hole in the field, such as a dust lane.
    """
    points_deg = offsets_deg[alike]
    if len(points_deg) < 3 * _NEIGHBOURS:
        return None
    tree = KDTree(points_deg)
    sampled = points_deg[:: max(1, len(points_deg) // _MOST_TRIED)]
    distances_deg, neighbours = tree.query(sampled, _NEIGHBOURS)
    tried = np.median(points_deg[neighbours], axis=1)
    first = tried[distances_deg[:, -1].argmin()]

    radii_deg, middles = np.hypot(*(tried - first).T) / 4, (tried + first) / 2
    on_peak, in_valley = (tree.query_ball_point(at, radii_deg, return_length=True) for at in (tried, middles))
    evidence = binomial_excess(on_peak, on_peak + in_valley, _VALLEY_DEPTH / (1 + _VALLEY_DEPTH))
    if evidence[best := evidence.argmax()] < _LEAST_EVIDENCE:
        return None
    others = [(np.hypot(*(offsets_deg[~alike] - at[best]).T) < radii_deg[best]).sum() + 1 for at in (tried, middles)]
    odds = _VALLEY_DEPTH * max(others[0] / others[1], 1)
    if binomial_excess(on_peak[best], on_peak[best] + in_valley[best], odds / (1 + odds)) < _LEAST_EVIDENCE:
        return None
    peaks = np.array([first, tried[best]])
    for _ in range(3):
        peaks = np.array(
            [np.median(points_deg[near], axis=0) for near in tree.query_ball_point(peaks, radii_deg[best])]
        )
    return peaks
