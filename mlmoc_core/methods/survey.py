"""Find every significant cluster in a field."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mlmoc_core.methods.clumps import FEWEST_STARS, Ball, ClumpSearch
from mlmoc_core.methods.twins import twin_peaks
from mlmoc_core.methods.verdict import Evidence, weigh
from mlmoc_core.robust import median_and_dispersion
from mlmoc_core.sky import SkyPoint, median_position
from mlmoc_core.stars import Stars

_FEWEST_SEARCHED = 300
_DEEPER_MAG = 1.5
_MOST_MISSES = 5
_MOST_CLUSTERS = 8


@dataclass(frozen=True, eq=False)
class Clump:
    """A group of stars with like motions and parallaxes.

    Attributes
    ----------
    mean, spread
        Median and robust standard deviation of pmra and pmdec in mas/yr and of parallax in mas.
    centre, radius_deg
        The circle of sky where the group stands out most.
    rows
        The bright stars that define it. They are a start for the methods, not a member list.
    twin
        In a double cluster, the centre of the other, which only the sky tells apart.
    """

    mean: np.ndarray
    spread: np.ndarray
    centre: SkyPoint
    radius_deg: float
    evidence: Evidence
    rows: np.ndarray
    twin: SkyPoint | None = None

    def describe(self) -> str:
        pmra, pmdec, parallax = self.mean
        return (
            f"proper motion ({pmra:.2f}, {pmdec:.2f}) mas/yr, parallax {parallax:.2f} mas,"
            f" RA {self.centre.ra_deg:.2f}, Dec {self.centre.dec_deg:.2f}"
        )

    def own_side(self, stars: Stars, rows: np.ndarray) -> np.ndarray:
        """Those of the rows that are no nearer to its twin."""
        if self.twin is None:
            return rows
        positions = stars.positions_deg(rows)
        return rows[self.centre.separation_deg(*positions) <= self.twin.separation_deg(*positions)]


@dataclass(frozen=True, eq=False)
class Survey:
    """The significant clumps, and those that were tried and fell short."""

    clusters: tuple[Clump, ...] = ()
    misses: tuple[Clump, ...] = ()


@dataclass(frozen=True)
class Hint:
    """Narrows a survey to the stars that ``seeds`` picks from some rows, and to the clumps that it ``allows``."""

    seeds: Callable[[np.ndarray], np.ndarray]
    allows: Callable[[Clump], bool]
    gives_motion: bool


def survey(stars: Stars, search_g_mag: float, min_sigma: float, hint: Hint | None = None) -> Survey:
    """Search the bright stars, and then somewhat fainter ones if they show nothing."""
    if len(stars.usable_rows) < 2 * FEWEST_STARS:
        return Survey()
    bright = brightest(stars, search_g_mag)
    found = _search(stars, bright, min_sigma, hint)
    if not found.clusters:
        deeper = brightest(stars, search_g_mag + _DEEPER_MAG)
        if len(deeper) > 1.3 * len(bright) and (second := _search(stars, deeper, min_sigma, hint)).clusters:
            return second
    return found


def brightest(stars: Stars, limit_mag: float) -> np.ndarray:
    rows = stars.usable_rows
    g_mag = np.nan_to_num(stars["phot_g_mean_mag"][rows], nan=99)
    return rows[g_mag <= max(limit_mag, np.sort(g_mag)[:_FEWEST_SEARCHED][-1])]


def start_search(stars: Stars, rows: np.ndarray) -> ClumpSearch:
    return ClumpSearch(stars.kinematics(rows, at=stars.centre), stars.centre.offsets_deg(*stars.positions_deg(rows)))


def _search(stars: Stars, rows: np.ndarray, min_sigma: float, hint: Hint | None) -> Survey:
    search = start_search(stars, rows)
    seeds = np.flatnonzero(hint.seeds(rows)) if hint else np.arange(len(rows))
    clusters: list[Clump] = []
    misses: list[Clump] = []
    failures = 0
    for ball in search.balls(seeds) if len(seeds) else ():
        clump = measure(stars, rows, search, ball, pointed_at=bool(hint and hint.gives_motion))
        significant = clump is not None and clump.evidence.sigma >= min_sigma
        found = [] if clump is None else _with_twin(stars, rows, search, ball, clump) if significant else [clump]
        found = [each for each in found if hint is None or hint.allows(each)]
        (clusters if significant else misses).extend(found)
        failures += not (significant and found)
        if clump is not None and max(clump.evidence.sigma, clump.evidence.cold_sigma) >= min_sigma:
            search.remaining &= ~_belongs(search, ball, clump)
        if failures >= _MOST_MISSES or len(clusters) >= _MOST_CLUSTERS:
            break
    return Survey(tuple(clusters), tuple(misses))


def measure(stars: Stars, rows: np.ndarray, search: ClumpSearch, ball: Ball, pointed_at: bool) -> Clump | None:
    """A ball is sized for significance, so measure its stars afresh, clipping at three sigmas."""
    near = rows[search.remaining & ball.holds(search.kinematics, 2) & ball.covers(search.offsets_deg)]
    held = rows[search.remaining & ball.holds(search.kinematics) & ball.covers(search.offsets_deg)]
    if len(held) < FEWEST_STARS:
        return None
    centre = median_position(*stars.positions_deg(held))
    for _ in range(3):
        mean, spread = median_and_dispersion(stars.kinematics(held, at=centre))
        spread = np.maximum(spread, 0.01)
        clipped = near[(((stars.kinematics(near, at=centre) - mean) / spread) ** 2).sum(axis=1) <= 3.3**2]
        held = clipped if len(clipped) >= FEWEST_STARS else held
    share = ball.holds(search.kinematics).mean()
    evidence = weigh(ball, len(rows), share, search.field_radius_deg, pointed_at)
    return Clump(mean, spread, median_position(*stars.positions_deg(held)), ball.sky_radius_deg, evidence, held)


def _with_twin(stars: Stars, rows: np.ndarray, search: ClumpSearch, ball: Ball, clump: Clump) -> list[Clump]:
    """The clump or, if stars that move like it gather in two places, the two clusters there."""
    alike = search.remaining & ball.holds(search.kinematics, 2)
    if (peaks_deg := twin_peaks(search.offsets_deg, alike)) is None:
        return [clump]
    reach_deg = float(np.hypot(*(peaks_deg[0] - peaks_deg[1]))) / 2
    pair = []
    for peak_deg in peaks_deg:
        mean = np.median(search.kinematics[alike & (np.hypot(*(search.offsets_deg - peak_deg).T) < reach_deg / 2)], 0)
        pair.append(measure(stars, rows, search, search.ball_at(mean, peak_deg, reach_deg), pointed_at=False))
    first, second = pair
    if first is None or second is None or min(first.evidence.gathered_sigma, second.evidence.gathered_sigma) < 5:
        return [clump]
    return [replace(first, twin=second.centre), replace(second, twin=first.centre)]


def _belongs(search: ClumpSearch, ball: Ball, clump: Clump) -> np.ndarray:
    """Everything that may be part of a clump, so that its outskirts are not found as a second one."""
    # Perspective turns a space velocity of some 45 km/s into a gradient of proper motion across the field.
    perspective_mas_yr = 10 * ball.mean[2] * np.radians(search.field_radius_deg)
    pm_radius = max(1.5 * ball.pm_radius_mas_yr, 5 * clump.spread[:2].max()) + perspective_mas_yr
    reach = max(1.5 * ball.parallax_reach_mas, 6 * clump.spread[2])
    gap = search.kinematics - ball.mean
    return (np.hypot(gap[:, 0], gap[:, 1]) <= pm_radius) & (np.abs(gap[:, 2]) <= reach)
