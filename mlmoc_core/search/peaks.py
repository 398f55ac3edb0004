"""Tell clusters that move alike from one that is merely lumpy or long.

Each peak of the stars' density, on the sky and in proper motion together, is a cluster of its own if every path to
a higher peak crosses a significant valley. This is clustering by persistence (Chazal et al. 2013).
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mlmoc_core.search.evidence import binomial_excess

# The density at a star is measured over this many neighbours: few for a poor clump, and more for a rich one.
_NEIGHBOUR_RANGE = (10, 24)
_STARS_PER_NEIGHBOUR = 25
_DIMENSIONS = 4
# In four dimensions, a tree with large leaves is quicker to search.
_LEAF_STARS = 48
# A peak must be this many times denser than the valley, by this many standard deviations of the two densities.
_VALLEY_DEPTH = 2.0
_VALLEY_SIGMAS = 3.0
# The unit on the sky is the radius that holds this many stars where they are densest, or this share of them.
_CORE_STARS, _CORE_SHARE = 20, 0.05
_MOST_TRIED_FOR_CORE = 200
# A valley where the other stars are missing too, with this log-likelihood ratio, is a dust lane or a hole.
_HOLE_EVIDENCE = 4.5


@dataclass(frozen=True, eq=False)
class Peak:
    """A peak of density, as indices of the stars around its ``summit`` and of all those on its slopes (``basin``)."""

    summit: np.ndarray
    basin: np.ndarray


def density_peaks(offsets_deg: np.ndarray, motions: np.ndarray, other_offsets_deg: np.ndarray) -> list[Peak]:
    """Find the significant peaks of density on the sky and in proper motion, the highest first.

    Parameters
    ----------
    offsets_deg, motions
        The positions on a flat map of stars that move alike, and their proper motions in units of a cluster's width.
    other_offsets_deg
        The positions of the other stars, which show where the field has holes.
    """
    count = len(offsets_deg)
    n_neighbours = int(np.clip(count / _STARS_PER_NEIGHBOUR, *_NEIGHBOUR_RANGE))
    if count <= max(2 * n_neighbours, _CORE_STARS):
        return [Peak(np.arange(count), np.arange(count))]
    points = np.column_stack([offsets_deg / _core_radius_deg(offsets_deg), motions])
    distances, neighbours = KDTree(points, _LEAF_STARS, balanced_tree=False).query(points, n_neighbours + 1)
    log_density = -_DIMENSIONS * np.log(np.maximum(distances[:, -1], 1e-9))

    # Each star climbs to its densest neighbour, until it is at a summit.
    summit = neighbours[np.arange(count), log_density[neighbours].argmax(axis=1)]
    summit = np.where(log_density[summit] > log_density, summit, np.arange(count))
    while not np.array_equal(summit, higher := summit[summit]):
        summit = higher

    # Take the saddles from the highest down. At each, the lower peak joins the higher unless it stands out.
    least_height = np.log(_VALLEY_DEPTH) + _VALLEY_SIGMAS * np.sqrt(2 / n_neighbours)
    joined = np.arange(count)
    for first, second, star in _saddles(summit, neighbours, log_density):
        lower, higher = sorted((joined[first], joined[second]), key=lambda top: log_density[top])
        height = log_density[lower] - log_density[star]
        if lower != higher and height >= least_height:
            height -= _log_hole_depth(other_offsets_deg, offsets_deg[lower], offsets_deg[star])
        if lower != higher and height < least_height:
            joined[joined == lower] = higher
    hill = joined[summit]
    tops = sorted(np.unique(hill), key=lambda top: -log_density[top])
    return [Peak(neighbours[top], np.flatnonzero(hill == top)) for top in tops]


def _core_radius_deg(offsets_deg: np.ndarray) -> float:
    n_stars = max(_CORE_STARS, int(_CORE_SHARE * len(offsets_deg)))
    tried = offsets_deg[:: 1 + len(offsets_deg) // _MOST_TRIED_FOR_CORE]
    return max(float(KDTree(offsets_deg).query(tried, [n_stars])[0].min()), 1e-6)


def _saddles(summit: np.ndarray, neighbours: np.ndarray, log_density: np.ndarray) -> np.ndarray:
    """List the highest saddle between each two peaks that touch, as rows of summit, summit and star, highest first."""
    star, rank = np.nonzero(summit[neighbours] != summit[:, None])
    other = neighbours[star, rank]
    lower = np.where(log_density[star] < log_density[other], star, other)
    saddles = np.column_stack([np.sort([summit[star], summit[other]], axis=0).T, lower])
    saddles = saddles[np.argsort(-log_density[lower], kind="stable")]
    return saddles[np.sort(np.unique(saddles[:, 0] * len(summit) + saddles[:, 1], return_index=True)[1])]


def _log_hole_depth(other_offsets_deg: np.ndarray, peak_deg: np.ndarray, valley_deg: np.ndarray) -> float:
    """Give the log ratio of the other stars' density on a peak to that in a valley, or 0 if it is not significant."""
    radius_deg = np.hypot(*(peak_deg - valley_deg)) / 2
    on_peak, in_valley = ((np.hypot(*(other_offsets_deg - at).T) < radius_deg).sum() for at in (peak_deg, valley_deg))
    if binomial_excess(on_peak, on_peak + in_valley, 0.5) < _HOLE_EVIDENCE:
        return 0.0
    return float(np.log(on_peak / (in_valley + 1)))
