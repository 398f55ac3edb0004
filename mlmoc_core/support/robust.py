"""Averages that outliers, or errors that are too small, do not mislead."""

import numpy as np
from scipy.optimize import brentq

# Standard deviation of a normal distribution over its median absolute deviation.
SIGMA_PER_MAD = 1.4826


def median_and_dispersion(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each column. The dispersion is from the median absolute deviation, scaled to a normal's sigma."""
    median = np.median(values, axis=0)
    return median, SIGMA_PER_MAD * np.median(np.abs(values - median), axis=0)


def weighted_mean(values: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """The mean and its error, with the weights of `inverse_variances`."""
    weights = inverse_variances(values, errors)
    return float(np.average(values, weights=weights)), float(weights.sum() ** -0.5)


def inverse_variances(values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Weights for a mean, which allow for scatter beyond the errors (Paule and Mandel)."""

    def at(scatter: float) -> tuple[float, np.ndarray]:
        weights = 1 / (errors**2 + scatter**2)
        return float(np.average(values, weights=weights)), weights

    def excess(scatter: float) -> float:
        mean, weights = at(scatter)
        return float(weights @ (values - mean) ** 2) - (len(values) - 1)

    scatter = brentq(excess, 0, 2 * np.ptp(values)) if len(values) > 1 and excess(0) > 0 else 0.0
    return at(scatter)[1]
