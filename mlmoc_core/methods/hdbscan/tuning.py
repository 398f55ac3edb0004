"""Choose HDBSCAN's automatic values, by how well a group matches the cluster that was located."""

import numpy as np

from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.methods.hdbscan.tree import Condensed, Cut
from mlmoc_core.sky.space_motion import SpaceMotion
from mlmoc_core.search.clump import Clump
from mlmoc_core.pipeline.settings import Hdbscan
from mlmoc_core.gaia.stars import Stars

_PAPER_SIZE = 80
_SIZE_SHARES = (0.1, 0.25, 0.5)
_STRENGTHS = np.arange(0, 0.96, 0.05).round(2)
_LIKELY_SIGMAS = 3.5
_LIKELY_RADII = 2.0
_FAINT = 0.7


def likely_members(stars: Stars, rows: np.ndarray, clump: Clump) -> np.ndarray:
    """Which of the rows are near the clump in motion, parallax and place."""
    motion = SpaceMotion.fit(stars, clump.rows, clump.centre)
    core, others = (motion.seen_at_centre(stars, each) for each in (clump.rows, rows))
    spread = np.maximum(np.maximum(core.std(axis=0), 0.02), _FAINT * stated_or_typical_errors(stars, rows))
    sigmas = np.linalg.norm((others - core.mean(axis=0)) / spread, axis=1)
    apart_deg = clump.centre.separation_deg(*stars.positions_deg(rows))
    return (sigmas < _LIKELY_SIGMAS) & (apart_deg < _LIKELY_RADII * clump.radius_deg)


def usual_min_samples(clump: Clump | None) -> int:
    return 10 if clump is None or len(clump.rows) < 200 else 20


def best_cut(tree: np.ndarray, likely: np.ndarray | None, settings: Hdbscan) -> Cut:
    """Values that the user has set are kept."""
    size, selection, epsilon = settings.min_cluster_size, settings.selection, settings.epsilon
    if likely is None or not likely.any():
        return Condensed(tree, size or _PAPER_SIZE).cut(selection or "eom", epsilon or 0)
    sizes = [size] if size else sorted({max(round(share * likely.sum()), 8) for share in _SIZE_SHARES}, reverse=True)
    trees, selections = [Condensed(tree, each) for each in sizes], [selection] if selection else ["eom", "leaf"]
    cuts = [each.cut(how, epsilon or 0) for how in selections for each in trees]
    if epsilon is None and cuts[0].label.max() < 0:
        # A cluster that is denser than all the field is the trunk of the tree, and needs a distance to end at.
        end = float(f"{np.quantile(tree[:, 2], min(1.3 * likely.mean(), 0.99)):.3g}")
        cuts.append(trees[0].cut(selections[0], end))
    return max(cuts, key=lambda cut: round(best_strength(cut, likeliest_label(cut, likely), likely)[1], 2))


def likeliest_label(cut: Cut, likely: np.ndarray) -> int:
    """The group with most of the likely members, or -1."""
    labels = cut.label[likely & (cut.label >= 0)]
    return int(np.bincount(labels).argmax()) if len(labels) else -1


def best_strength(cut: Cut, label: int, likely: np.ndarray) -> tuple[float, float]:
    """The threshold at which a group best matches the likely members, and the F1 score of that match."""
    inside = (cut.label == label) & (label >= 0)
    kept = cut.strength[inside] >= _STRENGTHS[:, None]
    scores = 2 * (kept & likely[inside]).sum(axis=1) / np.maximum(kept.sum(axis=1) + likely.sum(), 1)
    return float(_STRENGTHS[scores.argmax()]), float(scores.max())
