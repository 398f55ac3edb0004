"""The density of a Student-t distribution, as scipy.stats would give it, which takes half a second to load."""

import numpy as np
from scipy.special import gammaln


def log_student(chi2: np.ndarray, dof: float | np.ndarray, n_dimensions: int) -> np.ndarray:
    """Give the logarithm of the density of a Student-t of unit scale, at these squared distances from its middle."""
    height = gammaln((dof + n_dimensions) / 2) - gammaln(dof / 2) - n_dimensions / 2 * np.log(np.pi * dof)
    return height - (dof + n_dimensions) / 2 * np.log1p(chi2 / dof)


def student_density(gaps: np.ndarray, dof: float, variance: np.ndarray | float = 1.0) -> np.ndarray:
    """Give the density of a Student-t in one dimension, whose scale is the root of ``variance``, at these offsets."""
    return np.exp(log_student(gaps**2 / variance, dof, 1)) / np.sqrt(variance)
