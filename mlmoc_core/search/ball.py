"""Fit a scan window, called a ball: a disc in proper motion, an interval in parallax and a circle of sky."""

from dataclasses import dataclass, replace

import numpy as np

from mlmoc_core.search.evidence import beyond_field, coldness, contrast_of, overdensity, parallax_peak, scan_statistic
from mlmoc_core.search.sample import Neighbourhood, SearchSample, widest_circle_deg
from mlmoc_core.sky.footprint import Footprint
from mlmoc_core.sky.geometry import SkyPoint

FEWEST_STARS = 6
# A ball that holds this share of the stars around it is the bulk of the file, and too few others are left to compare.
BULK_SHARE = 0.2

# The smallest ball is as wide as Gaia's errors for bright stars. The widest suits a distant globular cluster or,
# as it grows with the parallax, the Hyades. Any wider, and a gradient in the field would count as a cluster.
_PM_RADIUS_RANGE_MAS_YR, _PM_RADIUS_PER_MAS = (0.08, 0.8), 2.2
_PARALLAX_REACH_RANGE_MAS, _PARALLAX_REACH_PER_MAS = (0.06, 0.3), 0.25
_PM_STEPS, _PARALLAX_STEPS = np.linspace(0, 1, 11), np.linspace(0, 1, 6)
_SKY_RADII_PER_FIELD_RADIUS = np.geomspace(0.004, 0.8, 20)

_MOST_MOVES = 5
# A ball with less evidence than this after two moves will hardly reach the 17 or so that 3 sigma takes.
_HOPELESS_EVIDENCE = 11.0
# Where the sky says too little to size a ball, it reaches this many median offsets and covers this share of its stars.
_MEDIAN_OFFSETS = 3.0
_COVERED_SHARE = 0.8
# An overdensity is taken for a cluster, and not for a gap in the dust, only if this share of its stars are in the ball.
_OVERDENSITY_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class Ball:
    """A disc in proper motion times an interval in parallax, with the circle of sky where its stars concentrate.

    Attributes
    ----------
    mean
        pmra and pmdec in mas/yr, as the `SearchSample` has them, and parallax in mas.
    scan_statistic, coldness, parallax_peak, overdensity
        The log-likelihood ratios of the tests in `evidence`. The last two are 0 unless it is the bulk of the file.
    contrast
        The odds of lying in the circle for a star in the ball, over the odds for any other star.
    share, n_around
        The share of the stars in its neighbourhood that the ball holds, and the number of stars there.
    field_radius_deg
        The radius of the sky that it was compared with.
    """

    mean: np.ndarray
    pm_radius_mas_yr: float
    parallax_reach_mas: float
    centre: SkyPoint
    sky_radius_deg: float
    field_radius_deg: float
    scan_statistic: float = 0.0
    contrast: float = 1.0
    coldness: float = 0.0
    parallax_peak: float = 0.0
    overdensity: float = 0.0
    share: float = 0.0
    n_around: int = 0

    def holds(self, kinematics: np.ndarray, scale: float = 1.0) -> np.ndarray:
        """Say which rows of pmra, pmdec and parallax are in the ball, with its size multiplied by ``scale``."""
        return _within(kinematics, self.mean, scale * self.pm_radius_mas_yr, scale * self.parallax_reach_mas)

    def covers(self, sample: SearchSample, scale: float = 1.0) -> np.ndarray:
        """Say which stars of a sample are in the ball's circle of sky, with its radius multiplied by ``scale``."""
        return sample.apart_deg(self.centre) <= scale * self.sky_radius_deg


def in_widest_ball(kinematics: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Say which rows of pmra, pmdec and parallax the widest ball around this mean would hold."""
    pm_radii, reaches = _ball_sizes(mean[2])
    return _within(kinematics, mean, pm_radii[-1], reaches[-1])


def refined_ball(sample: SearchSample, start: np.ndarray) -> Ball:
    """Fit a ball to the unclaimed stars of a sample, starting from the middle of the stars at these indices."""
    mean, centre = sample.middle_of(start)
    return refined_within(sample.around(centre, mean[2], sample.unclaimed), mean, np.zeros(2), np.inf)


def refined_within(around: Neighbourhood, mean: np.ndarray, offset_deg: np.ndarray, widest_deg: float) -> Ball:
    """Fit a ball from this mean and map position: size it, move it to the middle of the stars held, and repeat."""
    balls: list[Ball] = []
    held = np.array([])
    while len(balls) < _MOST_MOVES:
        balls.append(ball := _best_ball(around, mean, offset_deg, widest_deg))
        if len(balls) > 1 and max(each.scan_statistic + each.coldness for each in balls) < _HOPELESS_EVIDENCE:
            break
        in_circle = around.apart_deg(offset_deg) <= ball.sky_radius_deg
        previous, held = held, np.flatnonzero(ball.holds(around.kinematics) & in_circle)
        if len(held) < FEWEST_STARS / 2 or np.array_equal(held, previous):
            break
        mean, offset_deg = np.median(around.kinematics[held], axis=0), np.median(around.offsets_deg[held], axis=0)
    return _as_bulk(around, max(balls, key=lambda each: each.scan_statistic + each.coldness))


def ball_at(sample: SearchSample, places: np.ndarray, among: np.ndarray, widest_deg: float = np.inf) -> Ball:
    """Size a ball at the middle of the stars at these indices, without moving it, using the stars ``among`` a mask."""
    mean, centre = sample.middle_of(places)
    return _best_ball(sample.around(centre, mean[2], among), mean, np.zeros(2), widest_deg)


def _gaps(kinematics: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Measure how far each row is from the mean in proper motion, and in parallax."""
    pmra, pmdec, parallax = (column - middle for column, middle in zip(kinematics.T, mean, strict=True))
    return np.sqrt(pmra**2 + pmdec**2), np.abs(parallax)


def _within(kinematics: np.ndarray, mean: np.ndarray, pm_radius_mas_yr: float, reach_mas: float) -> np.ndarray:
    pm_gap, parallax_gap = _gaps(kinematics, mean)
    return (pm_gap <= pm_radius_mas_yr) & (parallax_gap <= reach_mas)


def _ball_sizes(parallax_mas: float, blur: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """List the radii in proper motion, and the half-widths in parallax, that are tried for a ball at this parallax."""
    (least_pm, most_pm), (least_reach, most_reach) = blur * np.array(
        [_PM_RADIUS_RANGE_MAS_YR, _PARALLAX_REACH_RANGE_MAS]
    )
    most_pm = max(most_pm, _PM_RADIUS_PER_MAS * parallax_mas)
    most_reach = max(most_reach, _PARALLAX_REACH_PER_MAS * parallax_mas)
    return least_pm * (most_pm / least_pm) ** _PM_STEPS, least_reach * (most_reach / least_reach) ** _PARALLAX_STEPS


def _sky_radii_deg(around: Neighbourhood, parallax_mas: float, widest_deg: float = np.inf) -> np.ndarray:
    widest_deg = min(widest_deg, float(widest_circle_deg(parallax_mas)))
    return np.minimum(_SKY_RADII_PER_FIELD_RADIUS * around.field_radius_deg, widest_deg)


def _bins(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Find each value's bin, as np.searchsorted does, but several times faster when the edges are few."""
    return (values > edges[:, None]).sum(axis=0, dtype=np.uint8)


def _best_ball(around: Neighbourhood, mean: np.ndarray, offset_deg: np.ndarray, widest_deg: float = np.inf) -> Ball:
    """Choose the three sizes that give a ball at this centre the highest scan statistic."""
    kinematics, total = around.kinematics, len(around.kinematics)
    pm_radii, reaches = _ball_sizes(mean[2], around.blur)
    sky_radii = _sky_radii_deg(around, mean[2], widest_deg)

    # Count the stars inside every combination of the three sizes.
    apart_deg = around.apart_deg(offset_deg)
    sky_bin = _bins(sky_radii, apart_deg)
    slab = np.flatnonzero(np.abs(kinematics[:, 2] - mean[2]) <= reaches[-1])
    pm_gap, parallax_gap = _gaps(kinematics.take(slab, axis=0), mean)
    bins = (_bins(pm_radii, pm_gap), _bins(reaches, parallax_gap), sky_bin[slab])
    shape = (len(pm_radii) + 1, len(reaches), len(sky_radii) + 1)
    counts = np.bincount(np.ravel_multi_index(bins, shape), minlength=np.prod(shape))
    counts = counts.reshape(shape).cumsum(0).cumsum(1).cumsum(2)[:-1]
    in_circle = np.bincount(sky_bin, minlength=shape[2]).cumsum()[:-1]
    both, in_ball = counts[..., :-1], counts[..., -1:]

    evidence = scan_statistic(np.where(both >= FEWEST_STARS, both, 0), in_ball, in_circle, total)
    contrasts = contrast_of(both, in_ball, in_circle, total)
    merit = evidence * beyond_field(contrasts) if around.is_in_region else evidence
    i, j, k = np.unravel_index(merit.argmax(), merit.shape)

    cold, cold_radius = (0.0, 0.0) if around.is_in_region else coldness(pm_gap, mean, around.reach_mas_yr)
    pm_radius, reach, sky_radius = float(pm_radii[i]), float(reaches[j]), float(sky_radii[k])
    peak = pm_gap <= cold_radius
    if cold > evidence[i, j, k] and 2 * both[i, j, k] < peak.sum():  # the sky says too little to size the ball
        pm_radius, reach = cold_radius, max(_MEDIAN_OFFSETS * np.median(parallax_gap[peak]), reaches[0])
        sky_radius = min(np.quantile(apart_deg[slab[peak]], _COVERED_SHARE), widest_deg)
    return Ball(
        mean,
        pm_radius,
        reach,
        around.point_at(offset_deg),
        sky_radius,
        around.field_radius_deg,
        scan_statistic=float(evidence[i, j, k]),
        contrast=float(contrasts[i, j, k]),
        coldness=cold,
        share=float(((pm_gap <= pm_radius) & (parallax_gap <= reach)).sum() / max(total, 1)),
        n_around=total,
    )


def _as_bulk(around: Neighbourhood, ball: Ball) -> Ball:
    """Add the tests of overdensity and of a parallax peak, for a ball that leaves too few stars to trace the field."""
    mean, kinematics = ball.mean, around.kinematics
    bulk = in_widest_ball(kinematics, mean)
    if bulk.sum() < max(BULK_SHARE * around.precise_share * len(bulk), FEWEST_STARS):
        return ball
    for _ in range(_MOST_MOVES):
        mean = np.median(kinematics[bulk], axis=0)
        bulk = in_widest_ball(kinematics, mean)
    offset_deg = np.median(around.offsets_deg[bulk], axis=0)
    apart_deg, radii_deg = around.apart_deg(offset_deg), _sky_radii_deg(around, mean[2])

    in_circle, both = (np.searchsorted(np.sort(each), radii_deg) for each in (apart_deg, apart_deg[bulk]))
    is_tested, overdense = (both >= _OVERDENSITY_SHARE * around.precise_share * in_circle) & (both > 0), 0.0
    if is_tested.any():
        area_shares = Footprint(around.offsets_deg).shares_within(offset_deg, radii_deg)
        # The fewer of the circle's stars the ball holds, the less their motions say, and the more the sky must.
        margin = np.maximum(_OVERDENSITY_SHARE * in_circle / np.maximum(both, 1), 1)
        overdense = float(overdensity(both, bulk.sum(), area_shares, margin)[is_tested].max())
    pm_gap, parallax_gap = _gaps(kinematics, mean)
    pm_radii, reaches = _ball_sizes(mean[2])
    thin = parallax_peak(kinematics[pm_gap <= pm_radii[-1], 2], mean[2])
    if max(overdense, thin) <= max(ball.scan_statistic, ball.coldness):
        return replace(ball, overdensity=overdense, parallax_peak=thin) if ball.share >= BULK_SHARE else ball

    ball = replace(
        ball,
        mean=mean,
        pm_radius_mas_yr=min(_MEDIAN_OFFSETS * np.median(pm_gap[bulk]), pm_radii[-1]),
        parallax_reach_mas=float(np.clip(_MEDIAN_OFFSETS * np.median(parallax_gap[bulk]), reaches[0], reaches[-1])),
        centre=around.point_at(offset_deg),
        sky_radius_deg=float(np.quantile(apart_deg[bulk], _COVERED_SHARE)),
    )
    return replace(ball, overdensity=overdense, parallax_peak=thin, share=float(bulk.mean()))
