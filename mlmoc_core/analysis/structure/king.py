"""King's (1962) profile over a flat background, fitted to the counts in rings."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.structure.profile import Rings

_FEWEST_STARS = 25
# Each radius has this many steps. Each of the passes narrows the grid to the steps within this factor of the best.
_GRID, _PASSES, _NEGLIGIBLE = 30, 3, 1e-5
# The shares of the stars that are tried as background.
_BACKGROUND_SHARES = np.linspace(0.01, 0.97, 25) ** 2
# The core and the tidal radius are sought from these many times the first ring's radius, to these many of the field's.
_SMALLEST, _FARTHEST = np.array([0.5, 5.0]), np.array([3.0, 20.0])
# No real cluster's tidal radius is under this many core radii.
_LEAST_CONCENTRATION = 1.5
# The tidal radius counts as fixed if its median is inside the field, and 97.5% of its chance inside this many fields.
_FIXED_WITHIN = 2.0
_QUANTILES = {"limit": 0.05, "low": 0.16, "value": 0.5, "high": 0.84, "farthest": 0.975}


@dataclass(frozen=True, eq=False)
class King:
    """King's profile as fitted to a cluster, with its core and tidal radii.

    Where the field is too small to fix the tidal radius, that is None and ``tidal_limit_arcmin`` is a lower limit.
    ``density_per_arcmin2`` is the best model in each of the rings.
    """

    core_radius_arcmin: Estimate
    tidal_radius_arcmin: Estimate | None
    tidal_limit_arcmin: float | None
    density_per_arcmin2: np.ndarray


def fit_king(rings: Rings) -> King:
    """Fit King's profile to the counts by a Poisson likelihood on a grid, with priors flat in each log radius."""
    if rings.counts.sum() < _FEWEST_STARS:
        raise LeftOut(f"a King profile needs {_FEWEST_STARS} stars, and there are {rings.counts.sum()}")
    edge_arcmin = rings.edges_arcmin[-1]
    bounds = np.log(np.column_stack([_SMALLEST * rings.edges_arcmin[1], _FARTHEST * edge_arcmin]))
    for _ in range(_PASSES):
        cores, tidals = np.linspace(bounds[:, 0], bounds[:, 1], _GRID).T
        chances, shares = _posterior(rings, np.exp(cores), np.exp(tidals))
        marginals = (cores, chances.sum(axis=(1, 2))), (tidals, chances.sum(axis=(0, 2)))
        bounds = np.array([_likely_range(*marginal) for marginal in marginals])

    core, tidal = (_quantiles_arcmin(*marginal) for marginal in marginals)
    i, j, k = np.unravel_index(chances.argmax(), chances.shape)
    background = _BACKGROUND_SHARES[k] / rings.areas_arcmin2.sum()
    density = rings.counts.sum() * ((1 - _BACKGROUND_SHARES[k]) * shares[i, j] / rings.areas_arcmin2 + background)
    core_radius = Estimate(core["value"], core["low"], core["high"])
    if tidal["value"] < edge_arcmin and tidal["farthest"] < _FIXED_WITHIN * edge_arcmin:
        return King(core_radius, Estimate(tidal["value"], tidal["low"], tidal["high"]), None, density)
    # Beyond the edge only the assumed shape speaks, so no more is claimed than the field shows.
    return King(core_radius, None, float(min(tidal["limit"], edge_arcmin)), density)


def _quantiles_arcmin(log_radii: np.ndarray, chances: np.ndarray) -> dict[str, float]:
    below = np.cumsum(chances) - chances / 2
    return {name: float(np.exp(np.interp(share, below, log_radii))) for name, share in _QUANTILES.items()}


def _posterior(rings: Rings, cores: np.ndarray, tidals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the posterior of core radius, tidal radius and background, and each profile's share in each ring."""
    core, tidal = cores[:, None, None], tidals[:, None]
    heights = np.maximum(1 / np.hypot(1, rings.radii_arcmin / core) - 1 / np.hypot(1, tidal / core), 0) ** 2
    shares = heights * rings.areas_arcmin2
    shares /= np.maximum(shares.sum(axis=-1, keepdims=True), 1e-300)
    # Single precision is several times quicker. Empty rings add nothing to the likelihood.
    seen, background = rings.counts > 0, _BACKGROUND_SHARES[:, None].astype("f4")
    flat = (rings.areas_arcmin2 / rings.areas_arcmin2.sum())[seen].astype("f4")
    mixed = (1 - background) * shares[:, :, None, seen].astype("f4") + background * flat
    log_chances = (np.log(mixed) @ rings.counts[seen].astype("f4")).astype(float)
    log_chances[cores[:, None] * _LEAST_CONCENTRATION > tidals] = -np.inf
    chances = np.exp(log_chances - log_chances.max())
    return chances / chances.sum(), shares


def _likely_range(grid: np.ndarray, chances: np.ndarray) -> tuple[float, float]:
    likely = np.flatnonzero(chances > _NEGLIGIBLE * chances.max())
    return grid[max(likely[0] - 1, 0)], grid[min(likely[-1] + 1, len(grid) - 1)]
