"""How bright and faint members are spread over the sky, measured without the prior that favours the centre."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mlmoc_core.analysis.quality import member_weights
from mlmoc_core.analysis.quantity import Quantity
from mlmoc_core.methods.limits import Limits
from mlmoc_core.pipeline.result import Result
from mlmoc_core.sky.geometry import SkyPoint

if TYPE_CHECKING:
    from mlmoc_core.analysis.study import Study

_FEWEST_MEMBERS = 20
# Rings hold equal numbers of members, this many each or more.
_MEMBERS_PER_RING, _MOST_RINGS = 25, 8
# The thin outskirts get rings of their own, which reach this many times as far as the list does.
_OUTER_SHARES, _BEYOND_LAST_MEMBER = (0.95, 0.99, 1.0), 1.25
_ROUNDS = 60
# The noise of the counts is judged in this many rings of equally many stars.
_NOISE_PARTS = 20
# The doubtful stars may be miscounted by this share, all in one direction.
_MODEL_ERROR_SHARE = 0.3

# Each star's distance from the centre in arcmin, and its weight.
_Half = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Segregation:
    """For the members brighter than ``split_mag`` and for the fainter: the radii that hold each of ``shares``.

    ``sigma`` is the significance, in Gaussian sigmas, with which the bright ones are the more central.
    """

    split_mag: float
    shares: np.ndarray
    bright_arcmin: np.ndarray
    faint_arcmin: np.ndarray
    sigma: float


def mass_segregation(result: Result) -> Segregation | None:
    """None without a cluster of 20 members with G."""
    stars, centre = result.stars, result.centre
    member_mag = stars["phot_g_mean_mag"][result.member_rows]
    if not result.detected or centre is None or np.isfinite(member_mag).sum() < _FEWEST_MEMBERS:
        return None
    split_mag = float(np.nanmedian(member_mag))
    member_arcmin = 60 * centre.separation_deg(*stars.positions_deg(result.member_rows))
    if result.reference.probability_no_position is None:
        weights = member_weights(result)
        halves = [(member_arcmin[half], weights[half]) for half in (member_mag <= split_mag, member_mag > split_mag)]
    else:
        halves = _counted_afresh(result, centre, member_arcmin, split_mag)
    if not all(weight.any() for _, weight in halves):
        return None
    shares = np.linspace(0, 1, 101)
    bright, faint = (np.quantile(apart, shares, weights=weight, method="inverted_cdf") for apart, weight in halves)
    return Segregation(split_mag, shares, bright, faint, _rank_sigma(*halves))


def _counted_afresh(result: Result, centre: SkyPoint, member_arcmin: np.ndarray, split_mag: float) -> list[_Half]:
    """A faint star needs a central place to be listed, and a bright one does not, so the list itself would show the
    faint stars as too central. Here the members in each ring are counted from motion and parallax alone.
    """
    stars, fit = result.stars, result.reference
    n_rings = int(np.clip(len(member_arcmin) // _MEMBERS_PER_RING, 2, _MOST_RINGS))
    edges_arcmin = np.quantile(member_arcmin, [*np.arange(1, n_rings) / n_rings, *_OUTER_SHARES])
    limits = Limits.used_by(result.fit)
    edges_arcmin[-1] = min(_BEYOND_LAST_MEMBER * edges_arcmin[-1], max(60 * limits.radius_deg, edges_arcmin[-1]))

    apart_arcmin, g_mag = 60 * centre.separation_deg(*stars.positions_deg(fit.rows)), stars["phot_g_mean_mag"][fit.rows]
    used = (g_mag <= limits.max_g_mag) & ~np.isin(fit.rows, result.edited_rows[1])
    unplaced, halves = np.asarray(fit.probability_no_position), []
    for half in (used & (g_mag <= split_mag), used & (g_mag > split_mag)):
        ring = np.searchsorted(edges_arcmin, apart_arcmin[half])
        weight = _probability_by_ring(unplaced[half], ring)
        counted = (ring < len(edges_arcmin)) & (weight > 0)  # the field beyond only sets the scale
        halves.append((apart_arcmin[half][counted], weight[counted]))
    return halves


def _rank_sigma(bright: _Half, faint: _Half) -> float:
    """How far inside the faint stars the bright ones lie: the test of Mann and Whitney, with weights."""
    apart_arcmin, weight = np.hstack([bright, faint])
    order, rank = np.argsort(apart_arcmin, kind="stable"), np.empty(len(weight))
    rank[order] = (np.cumsum(weight[order]) - weight[order] / 2) / weight.sum()
    means, variance = [], 0.0
    for own_rank, (_, own_weight) in zip(np.split(rank, [len(bright[0])]), (bright, faint), strict=True):
        means.append(np.average(own_rank, weights=own_weight))
        doubtful = own_weight * (1 - own_weight)
        variance += (_MODEL_ERROR_SHARE * doubtful @ (own_rank - means[-1]) / own_weight.sum()) ** 2
        # Where field stars outnumber members, a count of members is noisier than Poisson's by about 1 / probability.
        parts = np.array_split(np.argsort(own_rank), _NOISE_PARTS)
        for part in filter(len, parts):
            noise = own_weight[part].sum() / (own_weight[part] @ own_weight[part] + 1e-300)
            variance += noise * (own_weight[part] @ (own_rank[part] - 0.5) ** 2) / own_weight.sum() ** 2
    return float((means[1] - means[0]) / np.sqrt(variance))


def _probability_by_ring(unplaced: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Probabilities that ignore position, with the odds in each ring scaled to the most likely count there."""
    probability = unplaced.copy()
    for _ in range(_ROUNDS if unplaced.any() else 0):
        members, field = np.bincount(ring, probability), np.bincount(ring, 1 - probability) + 1
        contrast = members / field / (members.sum() / field.sum())
        odds_part = contrast[ring] * unplaced
        probability = odds_part / np.maximum(odds_part + 1 - unplaced, 1e-12)
    return probability


def _sigma(study: "Study") -> float | None:
    """Crowding hides the faint stars of a core, which would pass for segregation."""
    is_crowded = study.radii is not None and study.radii.core_is_emptied
    return study.segregation.sigma if study.segregation and not is_crowded else None


QUANTITIES = (
    Quantity(
        "mass_segregation_sigma",
        "Mass segregation",
        "σ",
        _sigma,
        decimals=1,
        methods_text="Mass segregation is a rank test of the radii of the brighter and the fainter members.",
    ),
)
