"""King's (1962) profile over a flat background, fitted to the counts in rings."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.interval import Interval
from mlmoc_core.analysis.profile import Rings

_FEWEST_STARS = 25
_GRID = 30
_BACKGROUND_SHARES = np.linspace(0.01, 0.97, 25) ** 2
# The tidal radius is sought out to this many times the radius of the field.
_FARTHEST = 20.0


@dataclass(frozen=True, eq=False)
class King:
    """Where the field is too small to fix the tidal radius, it is None and ``tidal_limit_arcmin`` is a lower limit.

    ``density_per_arcmin2`` is the best model in each of the rings.
    """

    core_radius_arcmin: Interval
    tidal_radius_arcmin: Interval | None
    tidal_limit_arcmin: float | None
    density_per_arcmin2: np.ndarray


def fit_king(rings: Rings) -> King | None:
    """Poisson likelihood on a grid, with priors flat in the logarithm of each radius."""
    if rings.counts.sum() < _FEWEST_STARS:
        return None
    edge_arcmin = rings.edges_arcmin[-1]
    bounds = np.log(
        [[rings.edges_arcmin[1] / 2, 3 * edge_arcmin], [rings.edges_arcmin[1] * 5, _FARTHEST * edge_arcmin]]
    )
    for _ in range(3):  # each pass narrows the grid to where the last found any chance
        cores, tidals = np.linspace(bounds[:, 0], bounds[:, 1], _GRID).T
        chances, shares = _posterior(rings, np.exp(cores), np.exp(tidals))
        marginals = (cores, chances.sum(axis=(1, 2))), (tidals, chances.sum(axis=(0, 2)))
        bounds = np.array([_likely_range(*marginal) for marginal in marginals])

    core, tidal = (
        np.exp(np.interp([0.05, 0.16, 0.5, 0.84, 0.975], np.cumsum(p) - p / 2, grid)) for grid, p in marginals
    )
    i, j, k = np.unravel_index(chances.argmax(), chances.shape)
    background = _BACKGROUND_SHARES[k] / rings.areas_arcmin2.sum()
    density = rings.counts.sum() * ((1 - _BACKGROUND_SHARES[k]) * shares[i, j] / rings.areas_arcmin2 + background)
    core_radius = Interval(*core[[2, 1, 3]].tolist())
    if tidal[2] < edge_arcmin and tidal[4] < 2 * edge_arcmin:
        return King(core_radius, Interval(*tidal[[2, 1, 3]].tolist()), None, density)
    # Beyond the edge only the assumed shape speaks, so no more is claimed than the field shows.
    return King(core_radius, None, float(min(tidal[0], edge_arcmin)), density)


def _posterior(rings: Rings, cores: np.ndarray, tidals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chance of each core, tidal radius and background; and the share of each profile's stars in each ring."""
    core, tidal = cores[:, None, None], tidals[:, None]
    heights = np.maximum(1 / np.hypot(1, rings.radii_arcmin / core) - 1 / np.hypot(1, tidal / core), 0) ** 2
    shares = heights * rings.areas_arcmin2
    shares /= np.maximum(shares.sum(axis=-1, keepdims=True), 1e-300)
    flat, background = rings.areas_arcmin2 / rings.areas_arcmin2.sum(), _BACKGROUND_SHARES[:, None]
    log_chances = np.log(((1 - background) * shares[:, :, None] + background * flat).astype("float32")) @ rings.counts
    log_chances[cores[:, None] * 1.5 > tidals] = -np.inf
    chances = np.exp(log_chances - log_chances.max())
    return chances / chances.sum(), shares


def _likely_range(grid: np.ndarray, chances: np.ndarray) -> tuple[float, float]:
    likely = np.flatnonzero(chances > 1e-5 * chances.max())
    return grid[max(likely[0] - 1, 0)], grid[min(likely[-1] + 1, len(grid) - 1)]
