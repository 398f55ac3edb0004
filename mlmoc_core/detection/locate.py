"""Of the clusters in a field, choose the one that the user means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlmoc_core.detection.clump import Clump, ClumpTable, clumps_from
from mlmoc_core.detection.detector import detect, possible_owners, samples_of
from mlmoc_core.detection.evidence import TrialsFactor
from mlmoc_core.detection.neighbours import with_neighbours
from mlmoc_core.detection.sample import SearchSample, neighbourhood_radius_deg, precise_share
from mlmoc_core.detection.settings import DEFAULT_SIGNIFICANCE_SIGMA, Detector, Search
from mlmoc_core.detection.valleys import is_wing_of
from mlmoc_core.detection.window import FEWEST_STARS, widest_ball
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_implied_g_mag
from mlmoc_core.sky.footprint import occupied_area_deg2
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.robust import median_and_dispersion
from mlmoc_core.support.threads import one_thread

# A cluster covers the middle of the field within this many of its half-number radii, or this share of the field's.
_COVERING_HALF_RADII = 1.5
_COVERING_FIELD_SHARE = 0.2
_MOST_NOTED_CLUSTERS = 5
# A wider field is a region, unless its cluster is so near as to need it.
_WIDE_FIELD_DEG = 3.0
# A field under this radius, with this many stars to a square arcminute, could be the inside of a distant cluster.
_NARROW_FIELD_ARCMIN, _DENSE_STARS_PER_ARCMIN2 = 3.0, 5.0
# A file has no field in it if one ball could hold this share of its stars.
_FIELDLESS_SHARE = 0.4
# Gaia's errors in mas/yr are at most this many times those in mas. A field's motions spread much more than that.
_MOST_PM_ERROR_PER_PARALLAX_ERROR = 2.2

# A click or a remembered value may be this far from the cluster's: a constant, plus a share of the value.
_PM_TOLERANCE_MAS_YR, _PM_TOLERANCE_SHARE = 0.5, 0.06
_PARALLAX_TOLERANCE_MAS, _PARALLAX_TOLERANCE_SHARE = 0.15, 0.1
_PLACE_TOLERANCE_DEG, _PLACE_TOLERANCE_RADII, _PLACE_TOLERANCE_FIELD_SHARE = 0.1, 2.0, 1 / 3
# Stars propose clumps from this many tolerances, and from this share of the field around a given place.
_SEED_TOLERANCES, _SEED_SKY_SHARE = 1.5, 0.1


@dataclass(frozen=True)
class Location:
    """The outcome of the search: the clusters in a field, and the one that was chosen.

    Attributes
    ----------
    clusters, target
        The significant clusters, the likeliest to be meant first; and the chosen one, if any.
    runner_up_sigma
        The highest significance among the clumps that fell short.
    outside
        In a field that was cut out of a region, the clusters beyond its edge, which may yet claim some of its stars.
    obstacle
        Where no cluster was found because the file leaves nothing to judge by: why, and what to do.
    """

    clusters: tuple[Clump, ...] = ()
    target: Clump | None = None
    runner_up_sigma: float = 0.0
    notes: tuple[str, ...] = ()
    obstacle: str = ""
    outside: tuple[Clump, ...] = ()


def find_clusters(
    stars: Stars,
    search_g_mag: float | None = None,
    min_significance_sigma: float = DEFAULT_SIGNIFICANCE_SIGMA,
    detector: Detector | None = None,
) -> list[Clump]:
    """Find every significant cluster in a field, without deciding on members.

    Parameters
    ----------
    stars : Stars
        The field.
    search_g_mag : float, optional
        Clusters are looked for among stars brighter than this G, and then 2.5 mag deeper. By default the detector's.
    min_significance_sigma : float
        The evidence that makes a cluster, in Gaussian sigmas.
    detector : Detector, optional
        Other parameters than the usual ones.

    Returns
    -------
    list of Clump
        The one that `find_members` would choose comes first.
    """
    given = {} if search_g_mag is None else {"search_g_mag": search_g_mag}
    settings = Search(**vars(detector or Detector()) | given, min_significance_sigma=min_significance_sigma)
    with one_thread():
        return list(locate(stars, survey(stars, settings.detector), settings).clusters)


def survey(stars: Stars, detector: Detector) -> tuple[Clump, ...]:
    """Find the clumps of a field, with their significances as the best of the whole field.

    A field that was cut out of a region keeps the clusters that the search saw there, as that saw more of the sky.
    Other parameters than the usual ones may show further clusters among the remaining stars.
    """
    known = [each.among(stars) for each in clumps_from(stars.sighted)]
    found = known if known and detector == Detector() else detect(stars, detector, known=known)
    return with_neighbours([*known, *_in_whole_field(stars, found[len(known) :], detector)])


def _in_whole_field(stars: Stars, clumps: Sequence[Clump], detector: Detector) -> Iterator[Clump]:
    """Allow for the neighbourhoods of each clump's size that the field holds, as the clump may have been in any."""
    area_deg2 = occupied_area_deg2(*stars.positions_deg(stars.usable_rows)) if clumps else 0
    for clump in clumps:
        trials = TrialsFactor.of_area(area_deg2, neighbourhood_radius_deg(detector, clump.mean[2]))
        yield replace(clump, evidence=replace(clump.evidence, sigma=trials.region_sigma(clump.evidence.sigma)))


def locate(stars: Stars, clumps: tuple[Clump, ...], settings: Search) -> Location:
    """Choose the cluster at the given or published values, or else one at the middle, where people put their target."""
    priors, min_sigma = ClusterPrior(stars, settings), settings.min_significance_sigma
    significant = [each for each in clumps if each.evidence.sigma >= min_sigma]
    clusters = [each for each in significant if 2 * len(each.rows) >= FEWEST_STARS]
    outside = tuple(each for each in significant if 2 * len(each.rows) < FEWEST_STARS)
    if len(clusters) > 1 and not stars.sighted:  # a cut-out field has its own cluster first
        clusters.sort(key=lambda clump: _prominence(clump, stars), reverse=True)
    choices = clusters
    if priors.any and not (choices := [clump for clump in clusters if priors.allows(clump)]):
        clumps = tuple(_at_the_given_values(stars, priors, clusters, settings.detector))
        choices = [each for each in clumps if each.evidence.sigma >= min_sigma]
        clusters = list(dict.fromkeys([*clusters, *choices]))
    target = min(choices, key=lambda clump: priors.distance(clump.mean, clump.centre), default=None)

    others = [other for other in clusters if other is not target]
    notes = [
        f"{'Another' if target else 'A different'} cluster ({other.evidence.sigma:.0f}σ) is at {other.describe()}."
        for other in others[:_MOST_NOTED_CLUSTERS]
    ]
    if target and not priors.allows(target):
        notes.append(f"The stars at the given values are the outskirts of the cluster at {target.describe()}.")
    if len(others) > _MOST_NOTED_CLUSTERS:
        notes.append(f"The list of clusters has {len(others) - _MOST_NOTED_CLUSTERS} more.")
    runner_up_sigma = max((each.evidence.sigma for each in clumps if each.evidence.sigma < min_sigma), default=0.0)
    obstacle = "" if clusters else _obstacle(stars)
    return Location(tuple(clusters), target, runner_up_sigma, tuple(notes), obstacle, outside)


def notes_on_width(stars: Stars, target: Clump | None, detector: Detector) -> list[str]:
    """Advise a search for a field that is wider than its cluster needs."""
    if stars.radius_deg <= max(_WIDE_FIELD_DEG, neighbourhood_radius_deg(detector, target.mean[2] if target else 0)):
        return []
    return [f"The field is {stars.radius_deg:.0f}° in radius. To measure all its clusters, use mlmoc search."]


def _at_the_given_values(
    stars: Stars, priors: "ClusterPrior", clusters: list[Clump], detector: Detector
) -> list[Clump]:
    """Search again from the stars near some values. A clump there that is the wing of a known cluster gives that one.

    Whoever gives a motion wants the stars that have it, so even a moving group is then listed.
    """
    detector = replace(detector, moving_group_stars_per_pc3=0) if priors.gives_motion else detector
    found = _in_whole_field(stars, detect(stars, detector, priors.seeds), detector)
    samples, table, owners = samples_of(stars, detector), ClumpTable(clusters), []
    for clump in found:
        near = possible_owners(clump, table)
        owner = next((each for each in near if is_wing_of(clump, each, samples[clump.faintest_mag])), clump)
        owners += [owner] if priors.allows(clump) or owner is not clump else []
    return list(dict.fromkeys(owners))


def _prominence(clump: Clump, stars: Stars) -> tuple[bool, bool, float]:
    """Rank a cluster by whether it covers the middle, and then by its significance, discounted if off centre.

    Of a part of a cone, the cone's own centre is the middle that was meant, and the part's is only the next best.
    """
    reach_deg = max(_COVERING_HALF_RADII * clump.half_radius_deg, _COVERING_FIELD_SHARE * stars.radius_deg)
    off_cone, off_part = (clump.centre.apart_deg(middle) / reach_deg for middle in (stars.cone_centre, stars.centre))
    return off_cone <= 1, min(off_cone, off_part) <= 1, clump.evidence.sigma / (1 + min(off_cone, off_part, 1) ** 2)


def _obstacle(stars: Stars) -> str:
    rows = stars.usable_rows
    if len(rows) < 2 * FEWEST_STARS:
        return f"a search needs at least {2 * FEWEST_STARS} stars with astrometry. Use a wider field, or looser cuts"
    kinematics, radius_arcmin = stars.kinematics(rows, at=stars.centre), 60 * stars.radius_deg
    gaps = kinematics - (median := np.median(kinematics, axis=0))
    alike_share = (
        (np.column_stack([np.hypot(*gaps.T[:2]), abs(gaps[:, 2])]) <= widest_ball(median[2])).all(axis=1).mean()
    )
    if alike_share >= _FIELDLESS_SHARE:
        return (
            "most stars in this file move alike, so it holds no field to judge them against. Use a wider area, with"
            " looser cuts in proper motion and parallax; or, if it is a list of members, the method listed"
        )
    *pm_spreads, parallax_spread = median_and_dispersion(kinematics)[1]
    could_be_errors = max(pm_spreads) < _MOST_PM_ERROR_PER_PARALLAX_ERROR * parallax_spread
    if could_be_errors and alike_share >= _FIELDLESS_SHARE * precise_share(stated_or_implied_g_mag(stars, rows)):
        return (
            "so many stars move alike that they could be one distant cluster, blurred by errors that the file does not"
            " give. Add G or the errors, or use a wider area"
        )
    if radius_arcmin < _NARROW_FIELD_ARCMIN and len(rows) > _DENSE_STARS_PER_ARCMIN2 * np.pi * radius_arcmin**2:
        return f"a distant cluster could fill this field, {radius_arcmin:.1f}′ in radius, unseen. Use a wider one"
    return ""


class ClusterPrior:
    """Where to expect the cluster: at values that the user gave or, if it was fetched by name, the published ones."""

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
        mean = np.nan_to_num(self._mean)
        pm_mas_yr = _PM_TOLERANCE_MAS_YR + _PM_TOLERANCE_SHARE * np.hypot(*mean[:2])
        parallax_mas = _PARALLAX_TOLERANCE_MAS + _PARALLAX_TOLERANCE_SHARE * abs(mean[2])
        self._tolerance = np.array([pm_mas_yr, pm_mas_yr, parallax_mas])

    def seeds(self, sample: SearchSample) -> np.ndarray:
        """Mark the stars that are near enough to the expected values to propose a clump."""
        rows = sample.rows
        allowed = ~(np.abs(self._stars.kinematics(rows) - self._mean) > _SEED_TOLERANCES * self._tolerance).any(axis=1)
        if self._place is not None:
            apart_deg = self._place.separation_deg(*self._stars.positions_deg(rows))
            allowed &= apart_deg <= np.quantile(apart_deg, _SEED_SKY_SHARE)
        return allowed

    def allows(self, clump: Clump) -> bool:
        """Say whether a clump is at the expected values, within their tolerances."""
        reach_deg = max(_PLACE_TOLERANCE_RADII * clump.radius_deg, _PLACE_TOLERANCE_DEG)
        if self._place is not None and clump.centre.apart_deg(self._place) > reach_deg:
            return False
        return not (np.abs(clump.mean - self._mean) > self._tolerance + 2 * clump.spread).any()

    def distance(self, mean: np.ndarray, centre: SkyPoint) -> float:
        """Give a squared distance from the expected values, which is about 1 at the edge of their tolerances."""
        across = 0 if self._likely_place is None else centre.apart_deg(self._likely_place) / self._stars.radius_deg
        return float(
            np.nansum(((mean - self._mean) / self._tolerance) ** 2) + (across / _PLACE_TOLERANCE_FIELD_SHARE) ** 2
        )
