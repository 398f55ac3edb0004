"""The one loop that finds the clumps among some stars, whether those are a field or a tile of a region."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from mlmoc_core.detection.clump import CLIP_SIGMAS, Clump, ClumpTable, measure
from mlmoc_core.detection.neighbours import fitted_together
from mlmoc_core.detection.proposals import proposals
from mlmoc_core.detection.sample import KINEMATICS, SKY, Neighbourhood, SearchSample, lengths
from mlmoc_core.detection.settings import Detector
from mlmoc_core.detection.valleys import is_wing_of, summits
from mlmoc_core.detection.window import FEWEST_STARS, SURE_SIGMA, fitted_window, neighbourhood_of
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_implied_g_mag, stated_or_typical_errors

# The second pass goes this much fainter, provided that it then has this many times the stars.
DEEPER_MAG, _DEEPER_GAIN = 2.5, 1.1
_FEWEST_SEARCHED = 300
# If under this share of the bright stars are left over, the file is all clusters, and is searched no deeper.
_LEAST_FIELD_SHARE = 0.5
# If more than this share have neither G nor errors, all stars are searched, or a cluster could be cut in two.
_MOST_UNRANKED_SHARE = 0.1
# A sure cluster claims the stars that move as it does, out to this many of its radii. A weaker clump leaves its stars,
# as a later window may do better with them.
_CLAIMED_RADII = 1.2
# A wing lies within an ellipse around its cluster, of this many of their two radii by this many of their two spreads.
_WING_RADII, _WING_SPREADS = 6.0, 7.0

Seeds = Callable[[SearchSample], np.ndarray]


def searched_rows(stars: Stars, limit_mag: float) -> np.ndarray:
    """Choose the usable rows down to this G, or further if they are few. Errors stand in for a missing G."""
    rows = stars.usable_rows
    g_mag = np.nan_to_num(stated_or_implied_g_mag(stars, rows), nan=np.inf)
    if len(rows) <= _FEWEST_SEARCHED or np.isinf(g_mag).mean() > _MOST_UNRANKED_SHARE:
        return rows
    return rows[g_mag <= max(limit_mag, np.partition(g_mag, _FEWEST_SEARCHED)[_FEWEST_SEARCHED])]


def samples_of(stars: Stars, detector: Detector) -> dict[float, SearchSample]:
    """Make the sample of each pass, by its limit in G: the bright stars, and then the faint ones with them."""
    samples: dict[float, SearchSample] = {}
    for limit_mag in (detector.search_g_mag, detector.search_g_mag + DEEPER_MAG):
        rows = searched_rows(stars, limit_mag)
        if len(rows) >= max([2 * FEWEST_STARS, *(_DEEPER_GAIN * len(each) for each in samples.values())]):
            samples[limit_mag] = SearchSample(stars, rows, detector, limit_mag)
    return samples


def detect(stars: Stars, detector: Detector, seeds: Seeds | None = None, known: Sequence[Clump] = ()) -> list[Clump]:
    """Find the distinct clumps among some stars, each with its significance in its own neighbourhood.

    Parameters
    ----------
    seeds
        Marks the stars of a sample that may propose a window. By default all may.
    known
        Clusters that were found before. They come first in the list, and none of them is found a second time.
    """
    samples, clumps = samples_of(stars, detector), list[Clump]()
    for sample in samples.values():
        for clump in (*known, *clumps):
            _claim(sample, clump)
        clumps += candidates(sample, seeds)
        if sample.unclaimed.mean() < _LEAST_FIELD_SHARE:
            break
    clumps = distinct(clumps, lambda clump, _: samples[clump.faintest_mag], known)
    return [*known, *fitted_together(clumps[len(known) :], known, samples)]


def candidates(sample: SearchSample, seeds: Seeds | None) -> Iterator[Clump]:
    """Fit a window at each proposal in turn, and yield its clumps. A sure cluster takes its stars out of the sample."""
    untried = sample.unclaimed & (seeds(sample) if seeds else True)
    for start in proposals(sample, np.flatnonzero(untried)) if untried.any() else ():
        if 2 * np.count_nonzero(is_new := untried[start] & sample.unclaimed[start]) > len(start):
            untried[start] = False
            for clump in list(_clumps_from(sample, *neighbourhood_of(sample, start[is_new]), np.inf)):
                _claim(sample, clump)
                yield clump


def _clumps_from(sample: SearchSample, around: Neighbourhood, middle: np.ndarray, widest_deg: float) -> Iterator[Clump]:
    """Fit a window from this middle, and yield its clump or, if that has several peaks, the clumps of each."""
    if len(around.places) < FEWEST_STARS:
        return
    window = fitted_window(sample, around, middle, widest_deg)
    if not window.evidence.sigma or (clump := measure(sample, around, window)) is None:
        return
    parts: list[Clump] = []
    if clump.evidence.sigma >= SURE_SIGMA:
        points = sample.points(clump.centre, around.places)
        is_near = lengths(points[SKY]) <= _CLAIMED_RADII * clump.radius_deg
        is_alike = clump.sigmas(points[KINEMATICS].T) <= CLIP_SIGMAS
        own, controls = np.flatnonzero(is_near & is_alike), points[SKY, is_near & ~is_alike]
        peaks, nearest = summits(points[:, own], controls, clump, sample.detector.valley_depth)
        for number in range(peaks.shape[1]) if peaks.shape[1] > 1 else ():
            kept = np.delete(np.arange(len(around.places)), own[nearest != number])
            alone = replace(around, places=around.places[kept], points=around.points[:, kept])
            start = peaks[:, number] + window.middle - np.r_[0, 0, clump.mean]
            # Its circle stops short of the next peak, unless the two differ in motion and not in place.
            apart_deg = np.sort(lengths(peaks[SKY] - peaks[SKY, number, None]))[1]
            widest_deg = np.clip(0.7 * apart_deg, 0.7 * clump.half_radius_deg, clump.radius_deg)
            parts += _clumps_from(sample, alone, start, widest_deg)
    yield from parts or [clump]


def _claim(sample: SearchSample, clump: Clump) -> None:
    """Take the stars of a sure cluster out of the sample: those near it that, for their errors, move as it does."""
    if clump.evidence.sigma >= SURE_SIGMA:
        near = sample.within(clump.centre, _CLAIMED_RADII * clump.radius_deg)
        gaps = sample.points(clump.centre, near)[KINEMATICS] - clump.mean[:, None]
        errors = stated_or_typical_errors(sample.stars, sample.rows[near]).T
        sample.unclaimed[near[lengths(gaps / np.maximum(clump.spread[:, None], errors)) <= CLIP_SIGMAS]] = False


def distinct(
    clumps: Iterable[Clump], sample_for: Callable[[Clump, Clump], SearchSample], known: Sequence[Clump] = ()
) -> list[Clump]:
    """Keep the ``known`` clumps, and each other one that is no wing of a stronger one, whatever their order.

    Of two sure ones, that among brighter stars counts as the stronger, as errors may blur two clusters into one.
    ``sample_for`` gives the stars on which to test a clump against a stronger one.
    """

    def weakness(clump: Clump) -> tuple[float, ...]:
        depth_mag = clump.faintest_mag if clump.evidence.sigma >= SURE_SIGMA else np.inf
        return depth_mag, -clump.evidence.sigma, clump.centre.ra_deg, clump.centre.dec_deg

    ranked = [*known, *sorted(clumps, key=weakness)]
    kept, table = dict.fromkeys(known), ClumpTable(ranked)
    for clump in ranked[len(known) :]:
        stronger = (other for other in possible_owners(clump, table) if other in kept)
        if not any(is_wing_of(clump, other, sample_for(clump, other)) for other in stronger):
            kept[clump] = None
    return list(kept)


def possible_owners(clump: Clump, table: ClumpTable) -> list[Clump]:
    """List the clumps that are close enough to one for it to be their wing."""
    radii, spreads = table.gaps_from(clump)
    return table.where(np.hypot(radii / _WING_RADII, spreads / _WING_SPREADS) <= 1)
