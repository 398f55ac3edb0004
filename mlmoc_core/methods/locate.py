"""Find the clusters in a field, and choose the one that the user means."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.constants import SIGMA_PER_MAD
from mlmoc_core.errors import MlmocError
from mlmoc_core.methods.clumps import FEWEST_STARS, Ball, ClumpSearch
from mlmoc_core.methods.verdict import Evidence, weigh
from mlmoc_core.settings import Search
from mlmoc_core.sky import SkyPoint, carry_motions, median_position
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
    """

    mean: np.ndarray
    spread: np.ndarray
    centre: SkyPoint
    radius_deg: float
    evidence: Evidence
    rows: np.ndarray

    def describe(self) -> str:
        pmra, pmdec, parallax = self.mean
        return (
            f"proper motion ({pmra:.2f}, {pmdec:.2f}) mas/yr, parallax {parallax:.2f} mas,"
            f" RA {self.centre.ra_deg:.2f}, Dec {self.centre.dec_deg:.2f}"
        )


@dataclass(frozen=True)
class Location:
    """The significant clusters, the chosen one first, and the best evidence among the other clumps."""

    clusters: tuple[Clump, ...] = ()
    runner_up_sigma: float = 0.0
    notes: tuple[str, ...] = ()

    @property
    def target(self) -> Clump | None:
        return self.clusters[0] if self.clusters else None


def locate(stars: Stars, settings: Search) -> Location:
    """Search the bright stars, and then somewhat fainter ones if they show nothing."""
    if (settings.prior_ra_deg is None) != (settings.prior_dec_deg is None):
        raise MlmocError("Give both prior_ra_deg and prior_dec_deg, or neither.")
    if len(stars.usable_rows) < 2 * FEWEST_STARS:
        return Location(notes=(f"A search needs at least {2 * FEWEST_STARS} stars with astrometry.",))
    bright = _brightest(stars, settings.search_g_mag)
    location = _search(stars, bright, settings)
    if not location.clusters:
        deeper = _brightest(stars, settings.search_g_mag + _DEEPER_MAG)
        if len(deeper) > 1.3 * len(bright) and (second := _search(stars, deeper, settings)).clusters:
            return second
    return location


def _brightest(stars: Stars, limit_mag: float) -> np.ndarray:
    rows = stars.usable_rows
    g_mag = np.nan_to_num(stars["phot_g_mean_mag"][rows], nan=99)
    return rows[g_mag <= max(limit_mag, np.sort(g_mag)[:_FEWEST_SEARCHED][-1])]


def _search(stars: Stars, rows: np.ndarray, settings: Search) -> Location:
    positions = stars.positions_deg(rows)
    kinematics = stars.kinematics(rows)
    priors = _Priors(settings)
    seeds = np.flatnonzero(priors.allow(kinematics, positions, slack=1.5))
    kinematics[:, :2] = carry_motions(*positions, kinematics, stars.centre)
    search = ClumpSearch(kinematics, stars.centre.offsets_deg(*positions))

    clusters: list[Clump] = []
    misses: list[Clump] = []
    for turn, ball in enumerate(search.balls(seeds) if len(seeds) else ()):
        clump = _measure(stars, rows, search, ball, priors.given)
        if clump is not None and priors.allow_clump(clump):
            (clusters if clump.evidence.sigma >= settings.min_significance_sigma else misses).append(clump)
        if (
            clump is not None
            and max(clump.evidence.sigma, clump.evidence.cold_sigma) >= settings.min_significance_sigma
        ):
            search.remaining &= ~_belongs(search, ball, clump)
        if turn + 1 - len(clusters) >= _MOST_MISSES or len(clusters) >= _MOST_CLUSTERS:
            break

    clusters.sort(key=lambda clump: priors.rank(clump, stars.centre, search.field_radius_deg, settings))
    notes = [f"Another cluster ({other.evidence.sigma:.0f}σ) is at {other.describe()}." for other in clusters[1:]]
    notes += [
        f"Some {len(miss.rows)} stars move together at {miss.describe()}, but they do not gather on the sky, so they"
        " are not called a cluster. Point at them to list them."
        for miss in misses
        if miss.evidence.cold_sigma >= settings.min_significance_sigma + 2 and not clusters
    ]
    return Location(tuple(clusters), max((miss.evidence.sigma for miss in misses), default=0.0), tuple(notes))


def _measure(stars: Stars, rows: np.ndarray, search: ClumpSearch, ball: Ball, pointed_at: bool) -> Clump | None:
    """A ball is sized for significance, so measure its stars afresh, clipping at three sigmas."""
    near = rows[search.remaining & ball.holds(search.kinematics, 2) & ball.covers(search.offsets_deg)]
    held = rows[search.remaining & ball.holds(search.kinematics) & ball.covers(search.offsets_deg)]
    if len(held) < FEWEST_STARS:
        return None
    for _ in range(3):
        values = stars.kinematics(held)
        mean = np.median(values, axis=0)
        spread = np.maximum(SIGMA_PER_MAD * np.median(np.abs(values - mean), axis=0), 0.01)
        clipped = near[(((stars.kinematics(near) - mean) / spread) ** 2).sum(axis=1) <= 3.3**2]
        held = clipped if len(clipped) >= FEWEST_STARS else held
    share = ball.holds(search.kinematics).mean()
    evidence = weigh(ball, len(rows), share, search.field_radius_deg, pointed_at)
    return Clump(mean, spread, median_position(*stars.positions_deg(held)), ball.sky_radius_deg, evidence, held)


def _belongs(search: ClumpSearch, ball: Ball, clump: Clump) -> np.ndarray:
    """Everything that may be part of a clump, so that its outskirts are not found as a second one."""
    # Perspective turns a space velocity of some 45 km/s into a gradient of proper motion across the field.
    perspective_mas_yr = 10 * ball.mean[2] * np.radians(search.field_radius_deg)
    pm_radius = max(1.5 * ball.pm_radius_mas_yr, 5 * clump.spread[:2].max()) + perspective_mas_yr
    reach = max(1.5 * ball.parallax_reach_mas, 6 * clump.spread[2])
    gap = search.kinematics - ball.mean
    return (np.hypot(gap[:, 0], gap[:, 1]) <= pm_radius) & (np.abs(gap[:, 2]) <= reach)


class _Priors:
    """Values that the user gave for the cluster."""

    def __init__(self, settings: Search) -> None:
        given = (settings.prior_pmra_mas_yr, settings.prior_pmdec_mas_yr, settings.prior_parallax_mas)
        self._mean = np.array(given, float)
        ra_deg, dec_deg = settings.prior_ra_deg, settings.prior_dec_deg
        self._place = None if ra_deg is None or dec_deg is None else SkyPoint(ra_deg, dec_deg)
        self.given = bool(np.isfinite(self._mean).any())
        # As near as a click or a remembered value gets.
        pm_mas_yr = 0.5 + 0.06 * np.hypot(*np.nan_to_num(self._mean[:2]))
        self._tolerance = np.array([pm_mas_yr, pm_mas_yr, 0.15 + 0.1 * abs(np.nan_to_num(self._mean[2]))])

    def allow(self, kinematics: np.ndarray, positions: tuple[np.ndarray, np.ndarray], slack: float) -> np.ndarray:
        allowed = ~(np.abs(kinematics - self._mean) > slack * self._tolerance).any(axis=1)
        if self._place is not None:
            apart_deg = self._place.separation_deg(*positions)
            allowed &= apart_deg <= np.quantile(apart_deg, 0.1)
        return allowed

    def allow_clump(self, clump: Clump) -> bool:
        if self._place is not None and self._apart_deg(clump, self._place) > max(2 * clump.radius_deg, 0.1):
            return False
        return not (np.abs(clump.mean - self._mean) > self._tolerance + 2 * clump.spread).any()

    def rank(self, clump: Clump, middle: SkyPoint, field_radius_deg: float, settings: Search) -> tuple[float, ...]:
        """Nearest to the given values; else a cluster at the middle of the field, as people centre on their target."""
        if self.given:
            return (float(np.nansum(((clump.mean - self._mean) / self._tolerance) ** 2)),)
        if self._place is not None:
            return (self._apart_deg(clump, self._place),)
        off_centre = self._apart_deg(clump, middle) > max(0.5 * clump.radius_deg, 0.3 * field_radius_deg)
        return (off_centre, clump.evidence.gathered_sigma < settings.min_significance_sigma, -clump.evidence.sigma)

    @staticmethod
    def _apart_deg(clump: Clump, point: SkyPoint) -> float:
        return float(point.separation_deg(clump.centre.ra_deg, clump.centre.dec_deg))
