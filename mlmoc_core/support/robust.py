"""Averages that outliers, or errors that are too small, do not mislead."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

# Standard deviation of a normal distribution over its median absolute deviation.
SIGMA_PER_MAD = 1.4826
# A clipped mean keeps the values within this many sigmas, and is taken this many times.
AGREEING_SIGMAS, _CLIP_ROUNDS = 3.0, 3
# A mean is moved by a cut in this many steps of Newton's method, and never by more than this many standard deviations.
_CUT_STEPS, _MOST_CUT_SIGMAS = 6, 3.0


def median_and_dispersion(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each column's median and its dispersion, which is the median absolute deviation scaled to a sigma."""
    median = np.median(values, axis=0)
    return median, SIGMA_PER_MAD * np.median(np.abs(values - median), axis=0)


def weighted_mean(values: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """Compute a weighted mean and its error, allowing for scatter beyond the stated errors."""
    weights = inverse_variances(values, errors)
    return float(np.average(values, weights=weights)), float(weights.sum() ** -0.5)


def clipped_mean(values: np.ndarray, errors: np.ndarray, spread: float) -> tuple[float, float, np.ndarray]:
    """Compute a weighted mean without the outliers. Also give its error, and a mask of the values that agree with it.

    A value agrees within three sigmas of its own error and of the ``spread`` that true values have.
    """
    tolerance = AGREEING_SIGMAS * np.hypot(errors, spread)
    mean = float(np.quantile(values, 0.5, weights=tolerance**-2, method="inverted_cdf"))
    for _ in range(_CLIP_ROUNDS):
        gaps = np.abs(values - mean) / tolerance
        used = gaps <= max(1, gaps.min())
        mean, error = weighted_mean(values[used], errors[used])
    return mean, error, np.abs(values - mean) <= tolerance


def inverse_variances(values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Compute weights for a mean that allow for scatter beyond the stated errors (the Paule-Mandel estimator)."""

    def at(scatter: float) -> tuple[float, np.ndarray]:
        weights = 1 / (errors**2 + scatter**2)
        return float(np.average(values, weights=weights)), weights

    def excess(scatter: float) -> float:
        mean, weights = at(scatter)
        return float(weights @ (values - mean) ** 2) - (len(values) - 1)

    scatter = brentq(excess, 0, 2 * np.ptp(values)) if len(values) > 1 and excess(0) > 0 else 0.0
    return at(scatter)[1]


def mean_before_cuts(mean: float, sigmas: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> tuple[float, float]:
    """Find the centre of normal values from the weighted ``mean`` of those that passed cuts, by maximum likelihood.

    Each value has its own standard deviation and its own cuts, which may be infinite. The second number that is
    returned is how many times wider the centre's error is than if there had been no cuts.
    """
    if np.isinf([lowest, highest]).all():
        return mean, 1.0
    centre, weights, reach = mean, sigmas**-2, _MOST_CUT_SIGMAS * float(np.median(sigmas))
    for _ in range(_CUT_STEPS):
        ends = np.clip((np.array([lowest, highest]) - centre) / sigmas, -30, 30)
        heights = np.exp(-0.5 * ends**2) / np.sqrt(2 * np.pi) / np.maximum(ndtr(-ends[0]) - ndtr(-ends[1]), 1e-12)
        shifts = heights[0] - heights[1]
        variance_kept = max(np.average(1 + (ends * heights).T @ [1, -1] - shifts**2, weights=weights), 1e-3)
        step = (mean - centre - np.average(shifts * sigmas, weights=weights)) / variance_kept
        centre = float(np.clip(centre + step, mean - reach, mean + reach))
    return centre, float(variance_kept**-0.5)
