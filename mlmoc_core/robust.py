"""Statistics that outliers do not move."""

import numpy as np

from mlmoc_core.constants import SIGMA_PER_MAD


def median_and_dispersion(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each column. The dispersion is from the median absolute deviation, scaled to a normal's sigma."""
    median = np.median(values, axis=0)
    return median, SIGMA_PER_MAD * np.median(np.abs(values - median), axis=0)
