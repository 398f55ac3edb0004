"""How bright and faint members are spread over the sky, measured without the prior that favours the centre."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.methods.limits import Limits
from mlmoc_core.pipeline.result import Result

_FEWEST_MEMBERS = 20
# Rings hold equal numbers of members, this many each or more.
_MEMBERS_PER_RING, _MOST_RINGS = 25, 8
# The thin outskirts get rings of their own, which reach this many times as far as the list does.
_OUTER_SHARES, _BEYOND_LAST_MEMBER = (0.95, 0.99, 1.0), 1.25
_ROUNDS = 60


@dataclass(frozen=True, eq=False)
class Segregation:
    """For the members brighter than ``split_mag`` and for the fainter: the radii that hold each of ``shares``."""

    split_mag: float
    shares: np.ndarray
    bright_arcmin: np.ndarray
    faint_arcmin: np.ndarray


def mass_segregation(result: Result) -> Segregation | None:
    """None without a cluster of 20 members with G.

    A faint star needs a central place to be listed, and a bright one does not, so the list itself would show the faint
    stars as too central. Here the members in each ring are counted afresh, from motion and parallax alone.
    """
    stars, fit, centre = result.stars, result.reference, result.centre
    member_mag = stars["phot_g_mean_mag"][result.member_rows]
    if fit.probability_no_position is None or centre is None or np.isfinite(member_mag).sum() < _FEWEST_MEMBERS:
        return None
    member_arcmin = 60 * centre.separation_deg(*stars.positions_deg(result.member_rows))
    n_rings = int(np.clip(len(member_arcmin) // _MEMBERS_PER_RING, 2, _MOST_RINGS))
    edges_arcmin = np.quantile(member_arcmin, [*np.arange(1, n_rings) / n_rings, *_OUTER_SHARES])
    limits = Limits.used_by(result.fit)
    edges_arcmin[-1] = min(_BEYOND_LAST_MEMBER * edges_arcmin[-1], max(60 * limits.radius_deg, edges_arcmin[-1]))

    apart_arcmin, g_mag = 60 * centre.separation_deg(*stars.positions_deg(fit.rows)), stars["phot_g_mean_mag"][fit.rows]
    used = (g_mag <= limits.max_g_mag) & ~np.isin(fit.rows, result.edited_rows[1])
    split_mag, shares = float(np.nanmedian(member_mag)), np.linspace(0, 1, 101)
    radii_arcmin = []
    for half in (used & (g_mag <= split_mag), used & (g_mag > split_mag)):
        ring = np.searchsorted(edges_arcmin, apart_arcmin[half])
        weight = _probability_by_ring(fit.probability_no_position[half], ring)
        weight[ring == len(edges_arcmin)] = 0  # the field beyond only sets the scale
        if not weight.any():
            return None
        radii_arcmin.append(np.quantile(apart_arcmin[half], shares, weights=weight, method="inverted_cdf"))
    return Segregation(split_mag, shares, *radii_arcmin)


def _probability_by_ring(unplaced: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Probabilities that ignore position, with the odds in each ring scaled to the most likely count there."""
    probability = unplaced.copy()
    for _ in range(_ROUNDS if unplaced.any() else 0):
        members, field = np.bincount(ring, probability), np.bincount(ring, 1 - probability) + 1
        contrast = members / field / (members.sum() / field.sum())
        odds_part = contrast[ring] * unplaced
        probability = odds_part / np.maximum(odds_part + 1 - unplaced, 1e-12)
    return probability
