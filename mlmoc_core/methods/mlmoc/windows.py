"""Stage 1: a first estimate of the cluster's mean values, and the windows around it."""

import numpy as np
from scipy.spatial import KDTree

from mlmoc_core.methods.fit import Box
from mlmoc_core.methods.mlmoc.settings import MlmocSettings
from mlmoc_core.methods.settings import Windows

# With remedies on, a window spans at least this many of the clump's standard deviations.
_SPREADS_PER_WINDOW = 12
# A window slides this many times before it shrinks, and by at most this share of its width.
_MOST_SLIDES, _FARTHEST_SLIDE = 4, 1 / 8


def knn_estimate(kinematics: np.ndarray, neighbours: int) -> np.ndarray:
    """Find the densest point in proper motion and, separately, in parallax, from each star's nearest neighbours."""
    count = min(neighbours + 1, len(kinematics))
    estimate = []
    for values in (kinematics[:, :2], kinematics[:, 2:]):
        distances, _ = KDTree(values).query(values, list(range(1, count + 1)))
        estimate.extend(values[distances.sum(axis=1).argmin()])
    return np.array(estimate)


def place_windows(
    kinematics: np.ndarray, mean: np.ndarray, spread: np.ndarray | None, windows: Windows, settings: MlmocSettings
) -> Box:
    """Slide and shrink the proper-motion window, then the parallax window over the stars inside it.

    Parameters
    ----------
    spread
        The clump's standard deviations. Given these, windows do not shrink, and grow to hold a near cluster.
    """
    pm_range = np.array([settings.narrowest_pm_window_mas_yr, settings.widest_pm_window_mas_yr])
    narrowest_mas = settings.narrowest_parallax_window_mas
    start_mas = min(settings.parallax_window_ratio * mean[2], settings.widest_parallax_window_mas)
    parallax_range = np.array([narrowest_mas, max(start_mas, narrowest_mas)])
    if spread is not None:
        least = _SPREADS_PER_WINDOW * spread
        pm_range[:] = max(pm_range[1], *least[:2])
        parallax_range[:] = max(parallax_range[1], least[2])
    if windows.pm_window_mas_yr is not None:
        pm_range[:] = windows.pm_window_mas_yr
    if windows.parallax_window_mas is not None:
        parallax_range[:] = windows.parallax_window_mas

    pm_low, pm_high = _settle(kinematics[:, :2], mean[:2], pm_range, settings)
    inside = Box(pm_low, pm_high).holds(kinematics[:, :2])
    parallax_low, parallax_high = _settle(kinematics[inside, 2:], mean[2:], parallax_range, settings)
    return Box(np.r_[pm_low, parallax_low], np.r_[pm_high, parallax_high])


def _settle(
    values: np.ndarray, target: np.ndarray, widths: np.ndarray, settings: MlmocSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Slide a window until the mean of what it holds is at the target, and shrink it when sliding is not enough."""
    narrowest, width = widths
    values = values[(np.abs(values - target) <= width).all(axis=1)]
    while True:
        centre = target
        for _ in range(_MOST_SLIDES):
            held = values[(np.abs(values - centre) <= width / 2).all(axis=1)]
            miss = target - held.mean(axis=0) if len(held) else 0
            if np.abs(miss).max() <= settings.window_tolerance * width:
                return centre - width / 2, centre + width / 2
            # The cluster stays well inside, or the window would cut it.
            centre = np.clip(centre + miss, target - _FARTHEST_SLIDE * width, target + _FARTHEST_SLIDE * width)
        if width <= narrowest:
            return centre - width / 2, centre + width / 2
        width = max(width * settings.window_shrink, narrowest)
