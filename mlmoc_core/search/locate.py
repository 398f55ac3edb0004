"""Of the clusters in a field, choose the one that the user means."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.errors import MlmocError
from mlmoc_core.search.ball import FEWEST_STARS
from mlmoc_core.search.clump import Clump
from mlmoc_core.search.survey import Hint, Survey, survey
from mlmoc_core.settings import Search
from mlmoc_core.sky import SkyPoint
from mlmoc_core.stars import Stars


@dataclass(frozen=True)
class Location:
    """The significant clusters, the chosen one if any, and the best evidence among the clumps that fell short."""

    clusters: tuple[Clump, ...] = ()
    target: Clump | None = None
    runner_up_sigma: float = 0.0
    notes: tuple[str, ...] = ()


def locate(stars: Stars, found: Survey, settings: Search) -> Location:
    """The cluster at the given or published values; else one at the middle, as people centre on their target."""
    priors, min_sigma = Priors(stars, settings), settings.min_significance_sigma
    clusters = sorted(found.clusters, key=lambda clump: _prominence(clump, stars, min_sigma))
    choices, misses = clusters, found.misses
    if priors.any and not (choices := [clump for clump in clusters if priors.allows(clump)]):
        closer = survey(stars, settings.search_g_mag, min_sigma, Hint(priors.seeds, priors.allows, priors.gives_motion))
        choices, misses = list(closer.clusters), closer.misses
        clusters = [*clusters, *choices]
    target = min(choices, key=lambda clump: priors.distance(clump.mean, clump.centre), default=None)

    notes = [
        f"{'Another' if target else 'A different'} cluster ({other.evidence.sigma:.0f}σ) is at {other.describe()}."
        for other in clusters
        if other is not target
    ]
    notes += [
        f"Some {len(miss.rows)} stars move together at {miss.describe()}, but they do not gather on the sky, so they"
        " are not called a cluster. Point at them to list them."
        for miss in misses
        if miss.evidence.cold_sigma >= min_sigma + 2 and not clusters
    ]
    if len(stars.usable_rows) < 2 * FEWEST_STARS:
        notes.append(f"A search needs at least {2 * FEWEST_STARS} stars with astrometry.")
    return Location(tuple(clusters), target, max((miss.evidence.sigma for miss in misses), default=0.0), tuple(notes))


def _prominence(clump: Clump, stars: Stars, min_sigma: float) -> tuple[float, ...]:
    off_centre = clump.centre.apart_deg(stars.centre) > max(0.5 * clump.radius_deg, 0.3 * stars.radius_deg)
    return (off_centre, clump.evidence.gathered_sigma < min_sigma, -clump.evidence.sigma)


class Priors:
    """Values that the user gave for the cluster or, for one fetched by name, the published ones."""

    def __init__(self, stars: Stars, settings: Search) -> None:
        ra_deg, dec_deg = settings.prior_ra_deg, settings.prior_dec_deg
        if (ra_deg is None) != (dec_deg is None):
            raise MlmocError("Give both prior_ra_deg and prior_dec_deg, or neither.")
        given = (settings.prior_pmra_mas_yr, settings.prior_pmdec_mas_yr, settings.prior_parallax_mas)
        self._stars = stars
        self._mean = np.array(given if settings.pointed or stars.expected is None else stars.expected, float)
        self._place = None if ra_deg is None or dec_deg is None else SkyPoint(ra_deg, dec_deg)
        self.gives_motion = bool(np.isfinite(self._mean).any())
        self.any = self.gives_motion or self._place is not None
        # A cone fetched by name is centred on its cluster, which tells the halves of a double one apart.
        self._likely_place = self._place or (stars.centre if self.any and not settings.pointed else None)
        # As near as a click or a remembered value gets.
        pm_mas_yr = 0.5 + 0.06 * np.hypot(*np.nan_to_num(self._mean[:2]))
        self._tolerance = np.array([pm_mas_yr, pm_mas_yr, 0.15 + 0.1 * abs(np.nan_to_num(self._mean[2]))])

    def seeds(self, rows: np.ndarray) -> np.ndarray:
        allowed = ~(np.abs(self._stars.kinematics(rows) - self._mean) > 1.5 * self._tolerance).any(axis=1)
        if self._place is not None:
            apart_deg = self._place.separation_deg(*self._stars.positions_deg(rows))
            allowed &= apart_deg <= np.quantile(apart_deg, 0.1)
        return allowed

    def allows(self, clump: Clump) -> bool:
        if self._place is not None and clump.centre.apart_deg(self._place) > max(2 * clump.radius_deg, 0.1):
            return False
        return not (np.abs(clump.mean - self._mean) > self._tolerance + 2 * clump.spread).any()

    def distance(self, mean: np.ndarray, centre: SkyPoint) -> float:
        """0 at the values, and about 1 as far off as they may be."""
        across = 0 if self._likely_place is None else centre.apart_deg(self._likely_place) / self._stars.radius_deg
        return float(np.nansum(((mean - self._mean) / self._tolerance) ** 2) + (3 * across) ** 2)
