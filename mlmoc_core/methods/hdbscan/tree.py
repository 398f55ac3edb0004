"""The hierarchy of densities, which is slow to build and quick to cut. These functions can run in another process."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Cut:
    """A flat clustering from the tree: each star's group (from 0, or -1 for noise) and its strength of membership."""

    min_cluster_size: int
    selection: str
    epsilon: float
    label: np.ndarray
    strength: np.ndarray


def build_tree(features: np.ndarray, min_samples: int) -> np.ndarray:
    """Build the single-linkage tree under the mutual reachability distance, in the layout of SciPy."""
    from hdbscan import hdbscan  # with scikit-learn it takes a second to load

    # The approximate tree moves member counts by up to a tenth, and saves no time.
    *_, tree, _ = hdbscan(
        features,
        min_cluster_size=len(features),
        min_samples=min(min_samples, len(features) - 1),
        approx_min_span_tree=False,
        core_dist_n_jobs=1,
    )
    return tree


class Condensed:
    """The tree without its branches of fewer than ``min_cluster_size`` stars. One serves every selection."""

    def __init__(self, tree: np.ndarray, min_cluster_size: int) -> None:
        from hdbscan._hdbscan_tree import compute_stability, condense_tree

        self._min_cluster_size = min_cluster_size
        self._tree = condense_tree(tree, min_cluster_size)
        self._stability = compute_stability(self._tree)

    def cut(self, selection: str, epsilon: float) -> Cut:
        """Select groups from the tree, with the labels that a whole HDBSCAN fit with these values would give.

        A tree that never forks has no groups. Given an epsilon, its trunk up to that distance is taken as one.
        """
        from hdbscan._hdbscan_tree import get_clusters

        for single in (False, True) if epsilon > 0 else (False,):
            stability = dict(self._stability)  # the selection changes it
            label, strength, _ = get_clusters(self._tree, stability, selection, single, False, float(epsilon))
            if label.max() >= 0:
                break
        return Cut(self._min_cluster_size, selection, epsilon, label, strength)
