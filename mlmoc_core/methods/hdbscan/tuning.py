"""Choose HDBSCAN's automatic values, by how well a group matches the cluster that was located."""

import numpy as np

from mlmoc_core.detection.clump import Clump
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.methods.hdbscan.settings import Clustering
from mlmoc_core.methods.hdbscan.tree import Condensed, Cut

# The constants were tuned on the real and planted fields of docs/accuracy.md.
_PAPER_SIZE, _PAPER_MIN_SAMPLES = 80, 20
# A clump with fewer stars than this is smoothed over fewer neighbours.
_SMALL_CLUMP, _SMALL_MIN_SAMPLES = 200, 10
# The sizes of group that are tried, as shares of the likely members, and the least.
_SIZE_SHARES, _LEAST_SIZE = (0.1, 0.25, 0.5), 8
_STRENGTHS = np.arange(0, 0.96, 0.05).round(2)
# A likely member is within this many standard deviations, and radii of the clump.
_LIKELY_SIGMAS, _LIKELY_RADII = 3.5, 2.0
# A standard deviation is at least this much, and this share of the star's own error.
_LEAST_SPREAD, _ERROR_SHARE = 0.02, 0.7
# The trunk of a tree is cut where it holds this many times the likely members, but never all the stars.
_TRUNK_MARGIN, _MOST_IN_TRUNK = 1.3, 0.99


def likely_members(stars: Stars, rows: np.ndarray, clump: Clump) -> np.ndarray:
    """Say which of the rows are near a clump in motion, parallax and position."""
    motion = stars.space_motion(clump.rows, clump.centre)
    core, others = (stars.without_perspective(each, motion) for each in (clump.rows, rows))
    spread = np.maximum(
        np.maximum(core.std(axis=0), _LEAST_SPREAD), _ERROR_SHARE * stated_or_typical_errors(stars, rows)
    )
    sigmas = np.linalg.norm((others - core.mean(axis=0)) / spread, axis=1)
    apart_deg = clump.centre.separation_deg(*stars.positions_deg(rows))
    return (sigmas < _LIKELY_SIGMAS) & (apart_deg < _LIKELY_RADII * clump.radius_deg)


def usual_min_samples(clump: Clump | None) -> int:
    """Choose ``min_samples``: the paper's value, or less for a small cluster."""
    return _SMALL_MIN_SAMPLES if clump is None or len(clump.rows) < _SMALL_CLUMP else _PAPER_MIN_SAMPLES


def best_cut(tree: np.ndarray, likely: np.ndarray | None, settings: Clustering) -> Cut:
    """Cut the tree where a group best matches the likely members, keeping any values that the user has set."""
    size, selection, epsilon = settings.min_cluster_size, settings.selection, settings.epsilon
    if likely is None or not likely.any():
        return Condensed(tree, size or _PAPER_SIZE).cut(selection or "eom", epsilon or 0)
    usual_sizes = {max(round(share * likely.sum()), _LEAST_SIZE) for share in _SIZE_SHARES}
    sizes = [size] if size else sorted(usual_sizes, reverse=True)
    trees, selections = [Condensed(tree, each) for each in sizes], [selection] if selection else ["eom", "leaf"]
    cuts = [each.cut(how, epsilon or 0) for how in selections for each in trees]
    if epsilon is None and cuts[0].label.max() < 0:
        # A cluster that is denser than all the field is the trunk of the tree, and needs a distance to end at.
        end = float(f"{np.quantile(tree[:, 2], min(_TRUNK_MARGIN * likely.mean(), _MOST_IN_TRUNK)):.3g}")
        cuts.append(trees[0].cut(selections[0], end))
    return max(cuts, key=lambda cut: round(best_strength(cut, likeliest_label(cut, likely), likely)[1], 2))


def likeliest_label(cut: Cut, likely: np.ndarray) -> int:
    """Find the group that holds most of the likely members, or -1 if none holds any."""
    labels = cut.label[likely & (cut.label >= 0)]
    return int(np.bincount(labels).argmax()) if len(labels) else -1


def best_strength(cut: Cut, label: int, likely: np.ndarray) -> tuple[float, float]:
    """Find the threshold at which a group best matches the likely members, and the F1 score of that match."""
    inside = (cut.label == label) & (label >= 0)
    kept = cut.strength[inside] >= _STRENGTHS[:, None]
    scores = 2 * (kept & likely[inside]).sum(axis=1) / np.maximum(kept.sum(axis=1) + likely.sum(), 1)
    return float(_STRENGTHS[scores.argmax()]), float(scores.max())
