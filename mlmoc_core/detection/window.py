"""Fit a scan window: a circle of sky, and a ball, which is a disc in proper motion times an interval in parallax."""

from dataclasses import dataclass, replace

import numpy as np

from mlmoc_core.detection.evidence import (
    DENSEST_FIELD,
    THINNEST_FIELD,
    Evidence,
    bernoulli_excess,
    binomial_excess,
    coldest_field_mas_yr,
    peak_excess,
)
from mlmoc_core.detection.sample import (
    MOTION,
    PARALLAX,
    SKY,
    Neighbourhood,
    SearchSample,
    middle_of,
    neighbourhood_radius_deg,
)
from mlmoc_core.detection.settings import DEFAULT_SIGNIFICANCE_SIGMA
from mlmoc_core.gaia.selection import DIRECTIONS, reach_mas_yr
from mlmoc_core.sky.footprint import Footprint
from mlmoc_core.sky.geometry import SkyPoint, angle_subtended_deg, ra_dec_deg

FEWEST_STARS = 6
# A cluster's circle leaves at least eight ninths of the neighbourhood to be compared with.
WIDEST_CIRCLE_SHARE = 1 / 3

# The sizes that are tried: this many radii on the sky, radii in proper motion and half-widths in parallax.
_N_SIZES = (18, 11, 6)
# The smallest ball is as wide as Gaia's errors for bright stars. The widest suits a distant globular cluster or,
# as it grows with the parallax, the Hyades. Any wider, and a gradient in the field would count as a cluster.
_LEAST_BALL, _WIDEST_FAR_BALL, _WIDEST_BALL_PER_MAS = np.array([(0.08, 0.06), (0.8, 0.3), (2.2, 0.25)])
_CIRCLE_RANGE = 100
_MOST_MOVES = 5
# A window with less evidence than this after two moves will hardly reach the 17 or so that 3 sigma takes.
_HOPELESS_EVIDENCE = 9.0
# A moving group of the field holds at most this share of the stars around it.
_MOVING_GROUP_SHARE = 0.2
# Below this parallax lie other galaxies, which are as cold as a cluster. A smaller spread is lost in Gaia's errors.
_LEAST_GALACTIC_PARALLAX_MAS, _LEAST_PARALLAX_SPREAD_MAS = 0.02, 0.08
# Where the sky says too little to size a window, it reaches this many median offsets and covers this share of its stars.
_MEDIAN_OFFSETS, _COVERED_SHARE = 3.0, 0.8
# A dense patch is taken for a cluster, and not for a gap in the dust, only if this share of its stars are in the ball.
_OVERDENSITY_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class Window:
    """A window on the map of a neighbourhood: the five values of its ``middle``, and its three ``sizes``.

    The sizes are its radius on the sky in degrees, its radius in proper motion in mas/yr, and its half-width in mas.
    """

    middle: np.ndarray
    sizes: np.ndarray
    evidence: Evidence

    def holds(self, points: np.ndarray, ball_scale: float = 1.0) -> np.ndarray:
        """Say which stars are in the window, with the size of its ball multiplied by ``ball_scale``."""
        return (gaps_from(self.middle, points) <= (self.sizes * [1, ball_scale, ball_scale])[:, None]).all(axis=0)


def gaps_from(middle: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Measure how far stars are from a middle on the sky, in proper motion and in parallax, as three rows."""
    squares = (points - middle[:, None].astype(points.dtype)) ** 2
    squares[1:4:2] += squares[0:3:2]
    return np.sqrt(squares[[1, 3, 4]])


def widest_ball(parallax_mas: float, blur: float = 1.0) -> np.ndarray:
    """Give the greatest radius in proper motion, and the greatest half-width in parallax, that a ball may have."""
    return np.maximum(blur * _WIDEST_FAR_BALL, _WIDEST_BALL_PER_MAS * parallax_mas)


def neighbourhood_of(sample: SearchSample, start: np.ndarray) -> tuple[Neighbourhood, np.ndarray]:
    """Select the neighbourhood of the stars at these indices, and give their middle on its map."""
    middle = middle_of(sample.vectors[:, start]).astype(float)
    centre, parallax_mas = SkyPoint(*map(float, ra_dec_deg(middle[:3]))), middle[-1]
    # The slack lets a window move.
    around = sample.around(centre, parallax_mas, 1.4 * widest_ball(parallax_mas, sample.blur)[1])
    return around, middle_of(sample.points(centre, start))


def fitted_window(
    sample: SearchSample, around: Neighbourhood, middle: np.ndarray, widest_deg: float = np.inf
) -> Window:
    """Fit a window from this middle: size it, move it to the middle of the stars that it holds, and repeat."""
    reach_deg = neighbourhood_radius_deg(sample.detector, middle[PARALLAX], sample.blur)
    widest_deg = min(widest_deg, WIDEST_CIRCLE_SHARE * reach_deg, _COVERED_SHARE * around.radius_deg)
    peak = _peak_window(sample, around, middle, widest_deg)
    least = np.r_[widest_deg / _CIRCLE_RANGE, sample.blur * _LEAST_BALL]
    most = np.r_[widest_deg, widest_ball(middle[PARALLAX], sample.blur)]
    best, n_held = None, 0
    for move in range(_MOST_MOVES):
        window, held = _sized_window(around.points, middle, least, most, sample.detector.field_contrast)
        best = window if best is None or window.evidence.on_sky > best.evidence.on_sky else best
        if len(held) in (0, n_held) or (move and best.evidence.on_sky < _HOPELESS_EVIDENCE):
            break
        middle, n_held = middle_of(around.points[:, held]), len(held)
    assert best is not None
    return best if peak is None else _combined(best, peak, len(around.places))


def _sized_window(
    points: np.ndarray, middle: np.ndarray, least: np.ndarray, most: np.ndarray, contrast: float
) -> tuple[Window, np.ndarray]:
    """Choose the sizes at which a window's stars gather most on the sky, and give it with its stars' indices.

    They are compared with the other stars in the same interval of parallax. Those trace the footprint, the dust and
    any cut in parallax, so none of these passes for a cluster.
    """
    counts = np.array(_N_SIZES)
    steps = np.log(most / least) / (counts - 1)
    bins = np.log(gaps_from(middle, points) + np.float32(1e-12)) / steps[:, None].astype("f4")
    bins += (1 - np.log(least) / steps)[:, None].astype("f4")
    sky, motion, parallax = bins = np.minimum(np.maximum(bins, 0), counts[:, None].astype("f4")).astype("i2")
    cells = (parallax * (_N_SIZES[1] + 1) + motion) * (_N_SIZES[0] + 1) + sky
    table = np.bincount(cells, minlength=(counts + 1).prod()).reshape(counts[::-1] + 1)[:-1].astype(float)
    table = table.cumsum(axis=0).cumsum(axis=1).cumsum(axis=2)
    both = table[:, :-1, :-1]
    evidence = bernoulli_excess(both, table[:, :-1, -1:], table[:, -1:, :-1], table[:, -1:, -1:], contrast)
    evidence[both < FEWEST_STARS] = 0
    best = np.array(np.unravel_index(evidence.argmax(), evidence.shape)[::-1])
    window = Window(middle, least * np.exp(steps * best), Evidence.among(len(cells), float(evidence.max())))
    return window, np.flatnonzero((sky <= int(best[0])) & (motion <= int(best[1])) & (parallax <= int(best[2])))


def _combined(gathered: Window, peak: Window, n_stars: int) -> Window:
    """Add the evidence of a peak to that of the window that gathers on the sky, if the two are of the same stars."""
    _, in_motion, in_parallax = gaps_from(peak.middle, gathered.middle[:, None])[:, 0] <= peak.sizes
    if not (in_motion and in_parallax):
        return max(gathered, peak, key=lambda each: each.evidence.scan_statistic)
    on_sky = max(gathered.evidence.on_sky, peak.evidence.on_sky)
    evidence = Evidence.among(n_stars, on_sky, peak.evidence.in_motion, peak.evidence.in_parallax)
    is_sized = gathered.evidence.sigma >= DEFAULT_SIGNIFICANCE_SIGMA and gathered.evidence.on_sky == on_sky
    return replace(gathered if is_sized else peak, evidence=evidence)


def _peak_window(sample: SearchSample, around: Neighbourhood, middle: np.ndarray, widest_deg: float) -> Window | None:
    """Fit a window to a peak in motion and parallax, or give None if a moving group could have all its stars.

    This is what shows a cluster that fills its file, and so leaves too few other stars to be compared with on the sky.
    """
    points, ball = around.points, widest_ball(middle[PARALLAX])
    gaps = gaps_from(middle, points)
    n_alike = np.count_nonzero((gaps[1] <= ball[0]) & (gaps[2] <= ball[1]))
    n_others = max(around.stars_per_outline * around.outline.shape[1] - n_alike, 0)
    area_deg2 = 2 * np.pi * around.outline[SKY].var(axis=1).sum() if n_others else 0
    area_pc2 = area_deg2 / angle_subtended_deg(1, max(middle[PARALLAX], 1e-3)) ** 2
    n_spare = min(_MOVING_GROUP_SHARE * n_others, sample.detector.moving_group_stars_per_pc2 * area_pc2)
    if n_alike < sample.precise_share * n_spare + FEWEST_STARS:
        return None

    reach, sizes = reach_mas_yr(np.hstack([around.outline[MOTION], points[MOTION]]).T), np.r_[widest_deg, ball]
    for move in range(_MOST_MOVES):
        in_motion, radius_mas_yr = 0.0, 0.0
        if middle[PARALLAX] >= _LEAST_GALACTIC_PARALLAX_MAS:
            room, field_sigma = (reach - DIRECTIONS @ middle[MOTION]).min(), coldest_field_mas_yr(middle[PARALLAX])
            in_motion, radius_mas_yr = peak_excess(gaps[1, gaps[2] <= ball[1]], 2, field_sigma, room, n_spare)
        sizes[1] = radius_mas_yr if in_motion > _HOPELESS_EVIDENCE else ball[0]
        if not (held := (gaps <= sizes[:, None]).all(axis=0)).any():
            return None
        moved = middle_of(points[:, held])
        if move == _MOST_MOVES - 1 or (gaps_from(middle, moved[:, None])[:, 0] < 0.03 * sizes).all():
            break
        middle, gaps = moved, gaps_from(moved, points)

    in_parallax, in_disc = 0.0, gaps[1] <= sizes[1]
    if (field_sigma := THINNEST_FIELD * middle[PARALLAX]) >= _LEAST_PARALLAX_SPREAD_MAS:
        offsets_mas = points[PARALLAX] - middle[PARALLAX]
        room = min(offsets_mas.max(), -offsets_mas.min())
        in_parallax, _ = peak_excess(gaps[2, in_disc], 1, field_sigma, room, n_spare)
    on_sky = _overdensity(sample, around, middle, gaps[0, (gaps[1] <= ball[0]) & (gaps[2] <= ball[1])], widest_deg)
    sizes[1:] = np.clip(_MEDIAN_OFFSETS * middle_of(gaps[1:, held]), _LEAST_BALL, [np.inf, ball[1]])
    sizes[0] = np.quantile(gaps[0, held], _COVERED_SHARE)
    return Window(middle, sizes, Evidence.among(len(around.places), on_sky, in_motion, in_parallax))


def _overdensity(
    sample: SearchSample, around: Neighbourhood, middle: np.ndarray, apart_deg: np.ndarray, widest_deg: float
) -> float:
    """Test whether stars at these distances from a middle are denser around it than gaps in the dust could make them.

    Where the other stars are few, or are the cluster's own but badly measured, the area must stand in for them.
    """
    radii_deg = np.geomspace(widest_deg / _CIRCLE_RANGE, widest_deg, _N_SIZES[0])
    both = np.searchsorted(np.sort(apart_deg), radii_deg)
    in_circle = around.stars_per_outline * np.searchsorted(np.sort(gaps_from(middle, around.outline)[0]), radii_deg)
    is_tested = both >= np.maximum(_OVERDENSITY_SHARE * sample.precise_share * in_circle, FEWEST_STARS)
    if not is_tested.any():
        return 0.0
    area_shares = Footprint(around.outline[SKY].T.astype(float)).shares_within(middle[SKY], radii_deg)
    # The fewer of the circle's stars the ball holds, the less their motions say, and the more the sky must.
    weight = DENSEST_FIELD * area_shares * np.maximum(_OVERDENSITY_SHARE * in_circle / np.maximum(both, 1), 1)
    return float(binomial_excess(both, len(apart_deg), weight / (weight + 1 - area_shares))[is_tested].max())
