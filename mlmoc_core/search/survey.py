"""Find every significant cluster in a field."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_implied_g_mag
from mlmoc_core.search.ball import FEWEST_STARS, Ball, ball_at
from mlmoc_core.search.clump import CLIP_SIGMAS, Clump, measure
from mlmoc_core.search.extent import extent_of, is_part_of, peaks_among
from mlmoc_core.search.peaks import Peak
from mlmoc_core.search.proposals import proposed_balls
from mlmoc_core.search.sample import SearchSample
from mlmoc_core.search.settings import DEFAULT_SEARCH_G_MAG
from mlmoc_core.search.spurious import has_impossible_parallax, is_error_tail_of

_FEWEST_SEARCHED = 300
# If more than this share have neither G nor errors, all stars are searched, or a cluster could be cut in two.
_MOST_UNRANKED_SHARE = 0.1
# If the bright stars show nothing, the search goes this much fainter, provided that it then has this many more stars.
_DEEPER_MAG, _DEEPER_GAIN = 1.5, 1.3
# The search ends when this many proposals in a row have given no cluster.
_MOST_MISSES = 5
# The circle of one peak among several holds at most this share of the stars on its slopes.
_BASIN_SHARE = 0.7
# A clump that loses this share of its stars to other peaks is measured again.
_NOTABLE_LOSS = 0.05


@dataclass(frozen=True, eq=False)
class Survey:
    """The significant clumps, and those that were tried and fell short."""

    clusters: tuple[Clump, ...] = ()
    misses: tuple[Clump, ...] = ()


@dataclass(frozen=True)
class Hint:
    """A restriction of the search to the stars that ``seeds`` picks, and to the clumps that it ``allows``.

    The ``known`` clusters are those of the survey without the hint. None of them is found a second time.
    """

    seeds: Callable[[np.ndarray], np.ndarray]
    allows: Callable[[Clump], bool]
    gives_motion: bool
    known: tuple[Clump, ...]


def survey(stars: Stars, search_g_mag: float, min_sigma: float, hint: Hint | None = None) -> Survey:
    """Search the bright stars, and then somewhat fainter ones if they show nothing."""
    if len(stars.usable_rows) < 2 * FEWEST_STARS:
        return Survey()
    if stars.sightings and hint is None and search_g_mag == DEFAULT_SEARCH_G_MAG:
        return _as_sighted(stars, min_sigma)
    bright = brightest(stars, search_g_mag)
    found = _Search(SearchSample(stars, bright), min_sigma, hint).run()
    if found.clusters or len(deeper := brightest(stars, search_g_mag + _DEEPER_MAG)) <= _DEEPER_GAIN * len(bright):
        return found
    second = _Search(SearchSample(stars, deeper), min_sigma, hint).run()
    return second if second.clusters else found


def _as_sighted(stars: Stars, min_sigma: float) -> Survey:
    """Take the clumps that the search of a region recorded, as it saw more of the field than a new search would."""
    clumps = [clump for each in stars.sightings if len((clump := Clump.sighted(stars, each)).rows) >= FEWEST_STARS / 2]
    clusters = [clump for clump in clumps if clump.evidence.sigma >= min_sigma]
    misses = tuple(clump for clump in clumps if clump.evidence.sigma < min_sigma)
    return Survey(tuple(_with_neighbours(each, clusters) for each in clusters), misses)


def brightest(stars: Stars, limit_mag: float) -> np.ndarray:
    """Choose the usable rows down to this G, or further if they are few. Errors stand in for a missing G."""
    rows = stars.usable_rows
    g_mag = np.nan_to_num(stated_or_implied_g_mag(stars, rows), nan=np.inf)
    if np.isinf(g_mag).mean() > _MOST_UNRANKED_SHARE:
        return rows
    return rows[g_mag <= max(limit_mag, np.sort(g_mag)[:_FEWEST_SEARCHED][-1])]


class _Search:
    """One pass over a sample. Each cluster claims its stars, and the search goes on among the rest."""

    def __init__(self, sample: SearchSample, min_sigma: float, hint: Hint | None) -> None:
        self._sample, self._min_sigma, self._hint = sample, min_sigma, hint
        self._clusters: list[Clump] = []
        self._misses: list[Clump] = []
        self._waiting: list[Peak] = []
        self._tried = np.zeros(len(sample), bool)

    def run(self) -> Survey:
        sample, hint = self._sample, self._hint
        seeds = np.flatnonzero(hint.seeds(sample.rows)) if hint else np.arange(len(sample))
        n_missed = 0
        for ball in proposed_balls(sample, seeds) if len(seeds) else ():
            n_known = len(self._clusters)
            self._try(ball)
            while self._waiting:
                self._try_peak(self._waiting.pop(0))
            n_missed = 0 if any(map(self._is_wanted, self._clusters[n_known:])) else n_missed + 1
            if n_missed >= _MOST_MISSES:
                break
        found, known = self._clusters, hint.known if hint else ()
        real = [each for each in found if not any(is_error_tail_of(each, other, sample) for other in (*found, *known))]
        clusters = [_owner(each, known) or _with_neighbours(each, real) for each in filter(self._is_wanted, real)]
        return Survey(tuple(dict.fromkeys(clusters)), tuple(filter(self._is_wanted, self._misses)))

    def _is_wanted(self, clump: Clump) -> bool:
        return self._hint is None or self._hint.allows(clump)

    def _is_cluster(self, clump: Clump) -> bool:
        return clump.evidence.sigma >= self._min_sigma and not has_impossible_parallax(clump)

    def _is_known(self, peak: Peak) -> bool:
        """Say whether most stars at a peak's summit belong to a cluster that has already been found."""
        stars, rows = self._sample.stars, self._sample.rows[peak.summit]
        if self._sample.unclaimed[peak.summit].mean() > 0.5:
            return False
        return any(cluster.holds(stars, rows).mean() > 0.5 for cluster in self._clusters)

    def _try(self, ball: Ball) -> None:
        sample = self._sample
        clump = measure(sample, ball, sample.unclaimed, pointed_at=bool(self._hint and self._hint.gives_motion))
        if clump is None or has_impossible_parallax(clump):
            return
        if self._is_cluster(clump):
            self._claim(ball, clump, np.flatnonzero(np.isin(sample.rows, clump.rows)))
            return
        self._misses.append(clump)
        if clump.evidence.cold_sigma >= self._min_sigma:  # a moving group, which would be proposed again and again
            sample.unclaimed &= ~extent_of(sample, ball, clump)

    def _try_peak(self, peak: Peak) -> None:
        """Test a peak in another clump's extent as a cluster. It may be only a slope, so it gets its own extent."""
        if self._is_known(peak) or self._tried[peak.summit].mean() > 0.5:
            return
        self._tried[peak.summit] = True
        ball, clump = self._measure_peak(peak)
        if clump and self._is_cluster(clump):
            self._claim(ball, clump, peak.summit)

    def _claim(self, ball: Ball, clump: Clump, places: np.ndarray) -> None:
        """Take the peak that these stars lie on as a cluster, unless they are the outskirts of a known one."""
        sample = self._sample
        peaks = peaks_among(sample, extent_of(sample, ball, clump), ball, clump)
        own = max(peaks, key=lambda peak: np.isin(places, peak.basin).sum())
        if not self._is_known(own):
            is_elsewhere = np.isin(sample.rows[own.summit], clump.rows).mean() < 0.5
            if len(peaks) > 1 and (
                is_elsewhere or np.isin(clump.rows, sample.rows[own.basin]).mean() < 1 - _NOTABLE_LOSS
            ):
                _, alone = self._measure_peak(own)
                clump = alone if alone and self._is_cluster(alone) else clump
            self._clusters.append(clump)
        sample.unclaimed[own.basin] = False
        self._waiting += [peak for peak in peaks if peak is not own]

    def _measure_peak(self, peak: Peak) -> tuple[Ball, Clump | None]:
        sample = self._sample
        _, centre = sample.middle_of(peak.summit)
        widest_deg = float(np.quantile(sample.apart_deg(centre)[peak.basin], _BASIN_SHARE))
        in_basin = np.bincount(peak.basin, minlength=len(sample)) > 0
        ball = ball_at(sample, peak.summit, sample.unclaimed | in_basin, widest_deg)
        return ball, measure(sample, ball, in_basin)


def _owner(clump: Clump, known: tuple[Clump, ...]) -> Clump | None:
    """Find the nearest of the known clusters that a clump is only a part of, if there is one."""
    owners = (cluster for cluster in known if is_part_of(clump, cluster))
    return min(owners, key=lambda cluster: cluster.centre.apart_deg(clump.centre), default=None)


def _with_neighbours(cluster: Clump, clusters: list[Clump]) -> Clump:
    alike = (other for other in clusters if other is not cluster and cluster.sigmas(other.mean) <= CLIP_SIGMAS)
    return replace(cluster, neighbours=tuple(other.centre for other in alike))
