"""Adaptive importance sampling, for a costly likelihood in a few dimensions (Cornuet et al. 2012).

The prior is a standard normal on every axis. Each round draws near the likeliest points so far, and every point of
every round counts in the end. Unlike a Markov chain's steps, a round's points are all evaluated in one call.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

_FIRST_POINTS, _POINTS_PER_ROUND = 96, 48
_FEWEST_ROUNDS, _MOST_ROUNDS = 4, 20
# Sampling ends when the effective sample size reaches this.
_ENOUGH_POINTS = 60
# While a few points have all the weight, the likelihood is tempered, by one of these powers, until this many share it.
_FEWEST_GUIDES = 12
_POWERS = np.geomspace(1, 1e-3, 30)
# New points scatter around resampled earlier ones (the guides), with this share of the guides' covariance.
_KERNEL_SHARE = 0.5
_SEED = 0


@dataclass(frozen=True, eq=False)
class _Round:
    """One round's proposal distribution: equal normals around ``centres``, with the Cholesky factor ``root``."""

    centres: np.ndarray
    root: np.ndarray

    def expected(self, points: np.ndarray) -> np.ndarray:
        """Give the density of this round's draws at these points, up to a constant factor."""
        whiten = np.linalg.inv(self.root).T
        at, centres = points @ whiten, self.centres @ whiten
        squares = (at**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * at @ centres.T
        return np.exp(-0.5 * squares).sum(axis=1) / np.diag(self.root).prod()


def importance_sample(log_likelihood: Callable[[np.ndarray], np.ndarray], n_axes: int) -> tuple[np.ndarray, np.ndarray]:
    """Sample a posterior, giving the points as rows in the order in which they were evaluated, and their weights."""
    rng = np.random.default_rng(_SEED)
    rounds = [_Round(np.zeros((_FIRST_POINTS, n_axes)), np.eye(n_axes))]
    points = _even_normals(rng, _FIRST_POINTS, n_axes)
    scores, density = log_likelihood(points), rounds[0].expected(points)
    while True:
        log_prior_over_density = -0.5 * (points**2).sum(axis=1) - np.log(density)
        weights = _normalised(scores + log_prior_over_density)
        if len(rounds) == _MOST_ROUNDS or (len(rounds) >= _FEWEST_ROUNDS and effective_size(weights) >= _ENOUGH_POINTS):
            return points, weights
        flattened = (_normalised(power * scores + log_prior_over_density) for power in _POWERS)
        guides = next((each for each in flattened if effective_size(each) >= _FEWEST_GUIDES), weights)
        latest = _Round(points[resampled(guides, _POINTS_PER_ROUND)], _kernel_root(points, guides))
        new = latest.centres + _even_normals(rng, _POINTS_PER_ROUND, n_axes) @ latest.root.T
        density = np.r_[density + latest.expected(points), sum(each.expected(new) for each in [*rounds, latest])]
        points, scores = np.vstack([points, new]), np.r_[scores, log_likelihood(new)]
        rounds.append(latest)


def effective_size(weights: np.ndarray) -> float:
    """Give the effective sample size of weights that sum to 1: how many independent points they are worth."""
    return float(1 / (weights @ weights))


def resampled(weights: np.ndarray, count: int) -> np.ndarray:
    """Pick indices in proportion to their weights, by systematic resampling with no randomness."""
    total = np.cumsum(weights)
    return np.searchsorted(total, total[-1] * (np.arange(count) + 0.5) / count)


def _normalised(log_weights: np.ndarray) -> np.ndarray:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def _kernel_root(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give the Cholesky factor of the proposal kernel. Correlations are shrunk, as few points show false ones."""
    gaps = points - weights @ points
    covariance = (gaps.T * weights) @ gaps
    trust = 1 - 1 / max(effective_size(weights), 1)
    variances = np.diag(np.diag(covariance) + 1e-8)
    return np.linalg.cholesky(
        _KERNEL_SHARE * (trust * covariance + (1 - trust) * variances + 1e-12 * np.eye(len(gaps.T)))
    )


def _even_normals(rng: np.random.Generator, count: int, n_axes: int) -> np.ndarray:
    """Draw standard normals as a Latin hypercube: on each axis, one from each of ``count`` equally likely slices."""
    slices = rng.permuted(np.tile(np.arange(count), (n_axes, 1)), axis=1).T
    return ndtri((slices + rng.uniform(0.01, 0.99, slices.shape)) / count)
