"""Fit a scan window: a circle of sky, and a ball, which is a disc in proper motion times an interval in parallax."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from mlmoc_core.detection.evidence import (
    DENSEST_FIELD,
    THINNEST_FIELD,
    ScanEvidence,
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
    lengths,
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
# A clump of this significance is beyond doubt in any region. A weaker window may sit on only one knot of its cluster,
# so it is fitted again from the middle of the stars within these multiples of its sizes.
SURE_SIGMA, _WIDER_STARTS = 6.0, ((4, 1.5, 1.5), (1.7, 1.3, 1.3))
# A window with less evidence than this after two moves will hardly reach the 17 or so that 3 sigma takes.
_HOPELESS_EVIDENCE = 9.0
# A ball that holds this share of all the stars around it is the bulk of its file, and no moving group of the field.
_BULK_SHARE = 0.35
# The error of a proper motion near the limit of the search.
_USUAL_ERROR_MAS_YR = 0.17
# Below this parallax lie other galaxies, which are as cold as a cluster. A smaller spread is lost in Gaia's errors.
_LEAST_GALACTIC_PARALLAX_MAS, _LEAST_PARALLAX_SPREAD_MAS = 0.02, 0.08
# Where the sky says too little to size a window, it spans this many median offsets, and this share of its stars.
_MEDIAN_OFFSETS, _COVERED_SHARE = 3.0, 0.8
# A dense patch is taken for a cluster, and not for a gap in the dust, only if this share of its stars are in the ball.
_OVERDENSITY_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class ScanWindow:
    """A window on the map of a neighbourhood: the five values of its ``middle``, and its three ``sizes``.

    The sizes are its radius on the sky in degrees, its radius in proper motion in mas/yr, and its half-width in mas.
    """

    middle: np.ndarray
    sizes: np.ndarray
    evidence: ScanEvidence

    def holds(self, points: np.ndarray, scale: ArrayLike = 1.0) -> np.ndarray:
        """Say which stars are in the window, with its three sizes multiplied by ``scale``."""
        return (gaps_from(self.middle, points) <= (self.sizes * scale)[:, None]).all(axis=0)


def gaps_from(middle: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Measure how far stars are from a middle on the sky, in proper motion and in parallax, as three rows."""
    squares = points - middle[:, None].astype(points.dtype)
    squares *= squares
    squares[0:3:2] += squares[1:4:2]
    return np.sqrt(squares[::2])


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
) -> ScanWindow:
    """Fit a window from this middle: size it, move it to the middle of the stars that it holds, and repeat."""
    reach_deg = neighbourhood_radius_deg(sample.detector, middle[PARALLAX], sample.blur)
    widest_deg = min(widest_deg, WIDEST_CIRCLE_SHARE * reach_deg, _COVERED_SHARE * around.radius_deg)
    gaps = gaps_from(middle, around.points)
    peak = _peak_window(sample, around, middle, gaps, widest_deg)
    least = np.r_[widest_deg / _CIRCLE_RANGE, sample.blur * _LEAST_BALL]
    most = np.r_[widest_deg, widest_ball(middle[PARALLAX], sample.blur)]

    def climb(middle: np.ndarray, gaps: np.ndarray) -> ScanWindow:
        windows, n_held = [], 0
        while True:
            window, held = _sized_window(gaps, middle, least, most, sample.detector.field_contrast)
            windows.append(window)
            best = max(windows, key=lambda each: each.evidence.on_sky)
            is_hopeless = best.evidence.on_sky < _HOPELESS_EVIDENCE * min(len(windows) / 2, 1)
            if len(held) in (0, n_held) or is_hopeless or len(windows) == _MOST_MOVES:
                return best
            middle, n_held = middle_of(around.points[:, held]), len(held)
            gaps = gaps_from(middle, around.points)

    best = climb(middle, gaps)
    for scale in _WIDER_STARTS if 1 < best.evidence.sigma < SURE_SIGMA else ():
        middle = middle_of(around.points[:, best.holds(around.points, scale)])
        best = max(best, climb(middle, gaps_from(middle, around.points)), key=lambda each: each.evidence.on_sky)
    return best if peak is None else _combined(best, peak, len(around.places))


def _sized_window(
    gaps: np.ndarray, middle: np.ndarray, least: np.ndarray, most: np.ndarray, contrast: float
) -> tuple[ScanWindow, np.ndarray]:
    """Choose the sizes at which a window's stars gather most on the sky, and give it with its stars' indices.

    They are compared with the other stars in the same interval of parallax. Those trace the footprint, the dust and
    any cut in parallax, so none of these passes for a cluster.
    """
    counts = np.array(_N_SIZES)
    steps = np.log(most / least) / (counts - 1)
    bins = np.log(gaps + np.float32(1e-12)) / steps[:, None].astype("f4")
    bins += (1 - np.log(least) / steps)[:, None].astype("f4")
    sky, motion, parallax = bins = np.minimum(np.maximum(bins, 0), counts[:, None].astype("f4")).astype("i2")
    cells = (parallax * (_N_SIZES[1] + 1) + motion) * (_N_SIZES[0] + 1) + sky
    table = np.bincount(cells, minlength=(counts + 1).prod()).reshape(counts[::-1] + 1)[:-1].astype(float)
    table = table.cumsum(axis=0).cumsum(axis=1).cumsum(axis=2)
    both = table[:, :-1, :-1]
    evidence = bernoulli_excess(both, table[:, :-1, -1:], table[:, -1:, :-1], table[:, -1:, -1:], contrast)
    evidence[both < FEWEST_STARS] = 0
    best = np.array(np.unravel_index(evidence.argmax(), evidence.shape)[::-1])
    window = ScanWindow(middle, least * np.exp(steps * best), ScanEvidence.among(len(cells), float(evidence.max())))
    return window, np.flatnonzero((sky <= int(best[0])) & (motion <= int(best[1])) & (parallax <= int(best[2])))


def _combined(gathered: ScanWindow, peak: ScanWindow, n_stars: int) -> ScanWindow:
    """Add the evidence of a peak to that of the window that gathers on the sky, if the two are of the same stars."""
    _, in_motion, in_parallax = gaps_from(peak.middle, gathered.middle[:, None])[:, 0] <= peak.sizes
    if not (in_motion and in_parallax):
        return max(gathered, peak, key=lambda each: each.evidence.scan_statistic)
    on_sky = max(gathered.evidence.on_sky, peak.evidence.on_sky)
    evidence = ScanEvidence.among(n_stars, on_sky, peak.evidence.in_motion, peak.evidence.in_parallax)
    is_sized = gathered.evidence.sigma >= DEFAULT_SIGNIFICANCE_SIGMA and gathered.evidence.on_sky == on_sky
    return replace(gathered if is_sized else peak, evidence=evidence)


def _coldest_mas_yr(parallax_mas: float) -> float:
    """Give the least spread that a field population's motions can show at this parallax, with the stars' errors."""
    return float(np.hypot(coldest_field_mas_yr(parallax_mas), _USUAL_ERROR_MAS_YR))


def _peak_window(
    sample: SearchSample, around: Neighbourhood, middle: np.ndarray, gaps: np.ndarray, widest_deg: float
) -> ScanWindow | None:
    """Fit a window to a peak in motion and parallax, or give None if a moving group could have all its stars.

    This is what shows a cluster that fills its file, and so leaves too few other stars to be compared with on the sky.
    """
    points, ball = around.points, widest_ball(middle[PARALLAX])
    radius_pc = around.radius_deg / angle_subtended_deg(1, max(middle[PARALLAX], 1e-3))
    densest_group = sample.detector.moving_group_stars_per_pc3 * 4 / 3 * np.pi * (radius_pc) ** 3
    motions, coldest_mas_yr = gaps[1, gaps[2] <= ball[1]], _coldest_mas_yr(middle[PARALLAX])
    n_cold, n_alike = (np.count_nonzero(motions <= max(coldest_mas_yr, least)) for least in (0, _WIDEST_FAR_BALL[0]))
    # A file that holds few of the field's stars at this distance holds few of a moving group's too.
    n_spare = min(max(_BULK_SHARE * around.n_stars - n_alike, 0), _BULK_SHARE * (len(motions) - n_cold), densest_group)
    if n_cold <= n_spare and n_alike < _OVERDENSITY_SHARE * sample.precise_share * around.n_stars:
        return None

    outline, sizes = sample.points(around.origin, around.outline_places), np.r_[widest_deg, ball]
    reach = reach_mas_yr(np.hstack([outline[MOTION], points[MOTION, :: around.n_stars // outline.shape[1]]]).T)
    for move in range(_MOST_MOVES):
        in_motion, radius_mas_yr = 0.0, 0.0
        if middle[PARALLAX] >= _LEAST_GALACTIC_PARALLAX_MAS:
            room, field_sigma = (reach - DIRECTIONS @ middle[MOTION]).min(), _coldest_mas_yr(middle[PARALLAX])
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
    alike_deg = gaps[0, (gaps[1] <= ball[0]) & (gaps[2] <= ball[1])]
    on_sky = _overdensity(alike_deg, outline[SKY] - middle[SKY, None], around.n_stars, sample.precise_share, widest_deg)
    sizes[1:] = np.clip(_MEDIAN_OFFSETS * middle_of(gaps[1:, held]), _LEAST_BALL, [np.inf, ball[1]])
    sizes[0] = np.quantile(gaps[0, held], _COVERED_SHARE)
    return ScanWindow(middle, sizes, ScanEvidence.among(len(around.places), on_sky, in_motion, in_parallax))


def _overdensity(
    apart_deg: np.ndarray, outline_deg: np.ndarray, n_stars: int, precise_share: float, widest_deg: float
) -> float:
    """Test whether stars at these distances from a middle are denser around it than gaps in the dust could make them.

    Where the other stars are few, or are the cluster's own but badly measured, the area must stand in for them.
    ``outline_deg`` are the offsets of a sample of all the ``n_stars`` there.
    """
    radii_deg = np.geomspace(widest_deg / _CIRCLE_RANGE, widest_deg, _N_SIZES[0])
    both = np.searchsorted(np.sort(apart_deg), radii_deg)
    in_circle = n_stars * np.searchsorted(np.sort(lengths(outline_deg)), radii_deg) / outline_deg.shape[1]
    is_tested = both >= np.maximum(_OVERDENSITY_SHARE * precise_share * in_circle, FEWEST_STARS)
    if not is_tested.any():
        return 0.0
    area_shares = Footprint(outline_deg.T.astype(float)).shares_within(np.zeros(2), radii_deg)
    # The fewer of the circle's stars the ball holds, the less their motions say, and the more the sky must.
    weight = DENSEST_FIELD * area_shares * np.maximum(_OVERDENSITY_SHARE * in_circle / np.maximum(both, 1), 1)
    return float(binomial_excess(both, len(apart_deg), weight / (weight + 1 - area_shares))[is_tested].max())
