"""The hierarchy of densities, which is slow to build and quick to cut. These functions can run in another process."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Cut:
    """Each star's group, from 0 or -1 for noise, and the strength of its membership."""

    min_cluster_size: int
    selection: str
    epsilon: float
    label: np.ndarray
    strength: np.ndarray


def build_tree(features: np.ndarray, min_samples: int) -> np.ndarray:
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


def cut_tree(tree: np.ndarray, min_cluster_size: int, selection: str, epsilon: float) -> Cut:
    """The labels that a whole fit with these values would give.

    A tree that never forks has no groups. Given an epsilon, its trunk up to that distance is taken as one.
    """
    from hdbscan.hdbscan_ import _tree_to_labels

    for single in (False, True)[: 1 + (epsilon > 0)]:
        label, strength, *_ = _tree_to_labels(None, tree, min_cluster_size, selection, single, False, float(epsilon))
        if label.max() >= 0:
            break
    return Cut(min_cluster_size, selection, epsilon, label, strength)
