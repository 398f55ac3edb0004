"""How bright and faint members are spread over the sky, measured without the prior that favours the centre."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.methods.limits import Limits
from mlmoc_core.pipeline.result import Result
from mlmoc_core.sky.geometry import SkyPoint

_FEWEST_MEMBERS = 20
# The curves reach this many times as far as the list does, as its faint outskirts are not listed.
_BEYOND_LAST_MEMBER = 1.25
# The test counts the stars within the radius that holds this share of the list. The rest add mostly noise.
_COUNTED_SHARE = 0.97
# The field is measured beyond the radius that holds this share of the list.
_FIELD_BEYOND_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Segregation:
    """The radii that hold each of ``shares`` of the members brighter than ``split_mag``, and of the fainter.

    ``sigma`` is the significance, in Gaussian sigmas, with which the bright ones are the more central.
    """

    split_mag: float
    shares: np.ndarray
    bright_arcmin: np.ndarray
    faint_arcmin: np.ndarray
    sigma: float


@dataclass(frozen=True, eq=False)
class _Half:
    """The brighter or the fainter stars, with weights whose sum over any ring is in proportion to its members.

    Attributes
    ----------
    apart_arcmin, weight
        Each star's distance from the centre, and its weight, which may be negative.
    is_counted
        False for a star that lies too far out for the test.
    pull
        How much each star has raised the field's level, which was taken off every weight.
    """

    apart_arcmin: np.ndarray
    weight: np.ndarray
    is_counted: np.ndarray
    pull: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        """The weights of the counted stars, and 0 for the others."""
        return self.weight * self.is_counted


def mass_segregation(result: Result) -> Segregation:
    """Compare the radii of the brighter and the fainter members. It is left out without 20 members that have G."""
    stars, centre = result.stars, result.centre
    member_mag = stars["phot_g_mean_mag"][result.member_rows]
    if not stars.has("phot_g_mean_mag"):
        raise LeftOut("the file has no G")
    if centre is None or np.isfinite(member_mag).sum() < _FEWEST_MEMBERS:
        raise LeftOut(f"fewer than {_FEWEST_MEMBERS} members have a G")
    split_mag = float(np.nanmedian(member_mag))
    member_arcmin = 60 * centre.separation_deg(*stars.positions_deg(result.member_rows))
    if result.reference.probability_no_position is None:
        halves = [_as_listed(member_arcmin[half]) for half in (member_mag <= split_mag, member_mag > split_mag)]
    else:
        halves = _counted_afresh(result, centre, member_arcmin, split_mag)
    last_arcmin = member_arcmin.max()
    reach_arcmin = np.clip(60 * Limits.used_by(result.fit).radius_deg, last_arcmin, _BEYOND_LAST_MEMBER * last_arcmin)
    if not all(half.counts.sum() > 0 and half.weight @ (half.apart_arcmin <= reach_arcmin) > 0 for half in halves):
        raise LeftOut("the brighter or the fainter half of the members does not stand out from the field")
    shares = np.linspace(0, 1, 101)
    bright, faint = (_radii_arcmin(half, shares, reach_arcmin) for half in halves)
    return Segregation(split_mag, shares, bright, faint, _rank_sigma(*halves))


def _as_listed(apart_arcmin: np.ndarray) -> _Half:
    """Count each member once, as a list has no field to take off."""
    ones = np.ones(len(apart_arcmin))
    return _Half(apart_arcmin, ones, ones > 0, 0 * ones)


def _counted_afresh(result: Result, centre: SkyPoint, member_arcmin: np.ndarray, split_mag: float) -> list[_Half]:
    """Weigh every star by its motion and parallax alone, less the mean weight of a field star.

    A faint star needs a central place to be listed and a bright one does not, so the list itself would show the faint
    stars as too central. With these weights the field stars of any ring sum to zero on average, even where the
    probabilities are wrong.
    """
    stars, fit, limits = result.stars, result.reference, Limits.used_by(result.fit)
    apart_arcmin, g_mag = 60 * centre.separation_deg(*stars.positions_deg(fit.rows)), stars["phot_g_mean_mag"][fit.rows]
    used = (g_mag <= limits.max_g_mag) & ~np.isin(fit.rows, result.edited_rows[1])
    counted_arcmin, field_arcmin = np.quantile(member_arcmin, [_COUNTED_SHARE, _FIELD_BEYOND_SHARE])
    unplaced = np.asarray(fit.probability_no_position)
    field_weight = (1 - np.asarray(fit.probability)) * (apart_arcmin >= field_arcmin)
    halves = []
    for half in (used & (g_mag <= split_mag), used & (g_mag > split_mag)):
        # One imaginary field star with no chance of membership keeps the level at 0 in a file with no field.
        share = field_weight[half] / (field_weight[half].sum() + 1)
        weight = unplaced[half] - share @ unplaced[half]
        halves.append(_Half(apart_arcmin[half], weight, apart_arcmin[half] <= counted_arcmin, share * weight))
    return halves


def _share_inside(apart_arcmin: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort the radii, and give the share of the weight inside each. Noise is not allowed to make that share fall."""
    order = np.argsort(apart_arcmin, kind="stable")
    inside = (np.cumsum(weight[order]) - weight[order] / 2) / weight.sum()
    return apart_arcmin[order], np.clip(isotonic_regression(inside).x, 0, 1)


def _radii_arcmin(half: _Half, shares: np.ndarray, reach_arcmin: float) -> np.ndarray:
    """Find the radii that hold these shares of a half's members, out to this reach."""
    drawn = half.apart_arcmin <= reach_arcmin
    outward_arcmin, inside = _share_inside(half.apart_arcmin[drawn], half.weight[drawn])
    return outward_arcmin[np.minimum(np.searchsorted(inside, shares), len(inside) - 1)]


def _rank_sigma(bright: _Half, faint: _Half) -> float:
    """Say how far inside the faint stars the bright ones lie, by the test of Mann and Whitney with weights.

    The variance is the sum of the squares of each star's influence on its half's mean rank, which it has both through
    its own weight and through the field's level.
    """
    pooled = _share_inside(np.r_[bright.apart_arcmin, faint.apart_arcmin], np.r_[bright.counts, faint.counts])
    means, variance = [], 0.0
    for half in (bright, faint):
        rank = (np.interp(half.apart_arcmin, *pooled) - 0.5) * half.is_counted / half.counts.sum()
        means.append(half.weight @ rank)
        variance += np.sum((half.weight * rank - half.pull * rank.sum()) ** 2)
    return float((means[1] - means[0]) / np.sqrt(variance))
