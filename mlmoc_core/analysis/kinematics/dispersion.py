"""A cluster's intrinsic velocity dispersion, from its members' proper motions.

A member that is nearer than the centre seems to move faster, but in the same direction. So only the part of each proper
motion that is perpendicular to the cluster's own is used, which depth does not spread.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from mlmoc_core.analysis.estimate import LIMIT_SIGMAS, ONE_SIGMA_QUANTILES, Estimate
from mlmoc_core.analysis.kinematics.distance import Distance, interval_pc
from mlmoc_core.analysis.kinematics.relative import likely_nearness
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.gaia.constants import HIGH_RUWE
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_implied_g_mag, stated_or_typical_errors
from mlmoc_core.pipeline.means import Means
from mlmoc_core.pipeline.result import Result
from mlmoc_core.sky.geometry import angle_subtended_deg
from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR, sky_axes
from mlmoc_core.support.robust import SIGMA_PER_MAD

# About the tidal radius of an open cluster. Stars beyond it are leaving, and are warmer.
REACH_PC = 10.0
# The sample's least and greatest size. In a larger one, the uncertainty of the stated errors outweighs chance.
_FEWEST_STARS, _MOST_STARS = 20, 600
_CLIP_SIGMAS = 5.0
# Binaries and field stars are a second Gaussian this many times as wide, with any of these shares of the stars.
_OUTLIER_WIDTH, _OUTLIER_SHARES = 3.0, np.array([0.0, 0.03, 0.08, 0.15])
# Dispersions are tried in this many steps, from zero to this many times the scatter that is seen.
_STEPS, _WIDEST = 100, 2.0
# A dispersion counts as measured if it is this much likelier than none, in the logarithm: three sigmas.
LEAST_EVIDENCE = 4.5
LIMIT_CONFIDENCE = 0.95
# A cut within this many times the spread that is seen has narrowed that spread by a twentieth or more.
_LEAST_ROOM_SPREADS = 2.8
_CLIPPED = "a cut or a window in proper motion clips the members"


@dataclass(frozen=True)
class _Noise:
    """An assumption about how noisy the proper motions are.

    Attributes
    ----------
    stated_factor, typical_factor
        The factors on the errors: on those that a file states, or on those estimated from G for a file that has none.
    floors
        The scatter that systematic errors add from star to star, in units of the release's floor of proper motion.
    """

    stated_factor: float
    typical_factor: float
    floors: float


# Gaia's errors are too small by about a tenth, and by more for bright or crowded stars.
_LEAST_NOISE, _LIKELY_NOISE, _MOST_NOISE = _Noise(1.0, 0.6, 0.0), _Noise(1.1, 1.1, 1.0), _Noise(1.4, 2.0, 2.0)


@dataclass(frozen=True, eq=False)
class _Sample:
    """Perpendicular proper motions and their errors, and each star's `likely_nearness`."""

    motion_mas_yr: np.ndarray
    error_mas_yr: np.ndarray
    nearness: np.ndarray


def velocity_dispersion(result: Result, means: Means, distance: Distance) -> Estimate:
    """Measure the velocity dispersion along one axis, in km/s: with a 68% interval, or else as a 95% upper limit.

    It is a lower limit where a cut in proper motion has clipped the members. It is left out where that cut hides an
    upper limit, where too few members are precise, and where the distance has no upper bound.
    """
    stars, rows, release, distance_pc = result.stars, result.member_rows, result.release, distance.known_pc()
    interval_pc(distance_pc)  # which leaves this out if it is not bounded
    sample = _sample(stars, rows, means, distance)
    scatter_mas_yr = np.sqrt(np.mean((sample.motion_mas_yr / sample.nearness) ** 2 + sample.error_mas_yr**2))
    grid_mas_yr = np.linspace(0, _WIDEST * scatter_mas_yr, _STEPS)
    grid_km_s = grid_mas_yr * KM_S_PER_AU_YR / distance.parallax_mas
    errors_are_stated = stars.has("pmra_error") and stars.has("pmdec_error")

    def log_likelihood(noise: _Noise) -> np.ndarray:
        factor = noise.stated_factor if errors_are_stated else noise.typical_factor
        noise_mas_yr = np.hypot(factor * sample.error_mas_yr, noise.floors * release.pm_floor_mas_yr)
        return _log_likelihood(sample, noise_mas_yr, grid_mas_yr)

    # A limit must hold if the noise is at its least, and a measurement if it is at its most.
    quietest, noisiest = log_likelihood(_LEAST_NOISE), log_likelihood(_MOST_NOISE)
    nearer, farther = distance_pc.relative_errors
    largest_km_s, limit_km_s = posterior_quantiles(grid_km_s, quietest, (0.5, LIMIT_CONFIDENCE))
    is_clipped = _is_clipped(result, means, sample)
    if noisiest.max() - noisiest[0] < LEAST_EVIDENCE:
        if is_clipped:
            raise LeftOut(_CLIPPED)
        reason = "the errors could explain all of the spread in proper motion"
        return Estimate(limit_km_s * (1 + farther), is_upper_limit=True, reason=reason)
    value, low, high = posterior_quantiles(grid_km_s, log_likelihood(_LIKELY_NOISE), ONE_SIGMA_QUANTILES)
    from_noise = largest_km_s - value
    minus = math.hypot(value - low, from_noise, value * nearer)
    if is_clipped:
        return Estimate(max(value - LIMIT_SIGMAS * minus, 0.0), is_lower_limit=True, reason=_CLIPPED)
    return Estimate(value, max(value - minus, 0.0), value + math.hypot(high - value, from_noise, value * farther))


def _is_clipped(result: Result, means: Means, sample: _Sample) -> bool:
    """Say whether the file, or a window, is cut so near the cluster's motion as to narrow the members' spread."""
    spread_mas_yr = SIGMA_PER_MAD * np.median(np.abs(sample.motion_mas_yr))
    return bool(result.selection_after_cuts.room_mas_yr(means.mean[:2]) < _LEAST_ROOM_SPREADS * spread_mas_yr)


def _sample(stars: Stars, rows: np.ndarray, means: Means, distance: Distance) -> _Sample:
    """Choose the members whose motions say most about the dispersion."""
    apart_deg = means.centre.separation_deg(*stars.positions_deg(rows))
    inside = apart_deg <= angle_subtended_deg(REACH_PC, distance.parallax_mas)
    # With neither errors nor G, a star's error may be anything from a hundredth of a mas/yr to several.
    has_error = np.isfinite(stated_or_implied_g_mag(stars, rows))
    if inside.sum() >= _FEWEST_STARS > (inside & has_error).sum():
        raise LeftOut("too few members have motions whose errors are known, or a G to estimate them from")
    rows = rows[inside & has_error & ~(stars["ruwe"][rows] > HIGH_RUWE)]
    if len(rows) < _FEWEST_STARS:
        raise LeftOut(f"fewer than {_FEWEST_STARS} well-measured members lie within {REACH_PC:g} pc of the centre")
    # The radial velocity is fitted too, which takes out an even expansion along with the perspective.
    bulk = stars.space_motion(means.rows, means.centre)
    heading_rad = np.arctan2(*bulk.proper_motions(sky_axes(*stars.positions_deg(rows))))
    sideways = np.column_stack([np.cos(heading_rad), -np.sin(heading_rad)])
    motion_mas_yr = (stars.kinematics(rows)[:, :2] * sideways).sum(axis=1)
    motion_mas_yr -= np.median(motion_mas_yr)
    east, north = (stated_or_typical_errors(stars, rows)[:, :2] * sideways).T
    error_mas_yr = np.sqrt(east**2 + north**2 + 2 * np.nan_to_num(stars["pmra_pmdec_corr"][rows]) * east * north)

    # A star whose error is wider than the whole spread would mostly measure how wrong that error is.
    spread_mas_yr = SIGMA_PER_MAD * np.median(np.abs(motion_mas_yr))
    n_precise = np.clip((error_mas_yr <= spread_mas_yr).sum(), _FEWEST_STARS, _MOST_STARS)
    used = np.argsort(error_mas_yr, kind="stable")[:n_precise]
    used = used[np.abs(motion_mas_yr[used]) <= _CLIP_SIGMAS * np.hypot(spread_mas_yr, error_mas_yr[used])]
    if spread_mas_yr == 0:
        raise LeftOut("most members have the very same proper motion, which cannot be a measured one")
    if len(used) < _FEWEST_STARS / 2:
        raise LeftOut("too few of the members with precise motions move with the rest")
    centred_mas_yr = motion_mas_yr[used] - np.median(motion_mas_yr[used])
    return _Sample(centred_mas_yr, error_mas_yr[used], likely_nearness(stars, rows, means, distance)[used])


def _log_likelihood(sample: _Sample, noise_mas_yr: np.ndarray, grid_mas_yr: np.ndarray) -> np.ndarray:
    """Give the log likelihood of each dispersion on the grid, summed over the shares of outliers."""
    variance = np.outer(grid_mas_yr, sample.nearness) ** 2 + noise_mas_yr**2
    half_chi2 = sample.motion_mas_yr**2 / (2 * variance)
    usual, outlying = np.exp(-half_chi2), np.exp(-half_chi2 / _OUTLIER_WIDTH**2) / _OUTLIER_WIDTH
    tiny = np.finfo(float).tiny
    by_share = [np.log((1 - share) * usual + share * outlying + tiny).sum(axis=1) for share in _OUTLIER_SHARES]
    return logsumexp(by_share, axis=0) - np.log(variance).sum(axis=1) / 2


def posterior_quantiles(grid: np.ndarray, log_likelihood: np.ndarray, shares: tuple[float, ...]) -> list[float]:
    """Give these quantiles of the dispersion's posterior, for a prior that is flat in the dispersion."""
    chances = np.exp(log_likelihood - log_likelihood.max())
    below = np.r_[0, np.cumsum(chances[1:] + chances[:-1])]
    return np.interp(shares, below / below[-1], grid).tolist()
