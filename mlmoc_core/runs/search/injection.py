"""Plant a simulated cluster among a region's own stars, and search there again, to learn what a search would miss."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mlmoc_core.detection.clump import Clump, clumps_json
from mlmoc_core.detection.detector import detect
from mlmoc_core.detection.sample import SearchSample, neighbourhood_radius_deg
from mlmoc_core.detection.settings import Detector
from mlmoc_core.gaia.stars import KINEMATICS, Stars
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.models.simulate import SimulatedCluster, true_cluster_stars
from mlmoc_core.models.synthetic import SimulatedPopulation, expected_stars
from mlmoc_core.pipeline.stages import find_members
from mlmoc_core.runs.search.cutouts import FEWEST_MEMBERS, Cutout, first_radius_deg
from mlmoc_core.runs.store.stars import Patch, StarStore
from mlmoc_core.runs.store.tiles import SEARCHED_COLUMNS
from mlmoc_core.sky.galaxy import galactic_l_b_deg
from mlmoc_core.sky.geometry import SkyPoint, angle_subtended_deg, distance_modulus_mag
from mlmoc_core.support.threads import one_thread

# Mass, age and distance are each drawn evenly in the logarithm, between these ends.
MASS_RANGE_MSUN, LOG_AGE_RANGE, DISTANCE_RANGE_PC = (30.0, 3000.0), (7.0, 9.5), (250.0, 8000.0)
# Near the Sun a cluster's tidal radius is about 1.4 pc times the cube root of its mass. Its core is a sixth of that.
_TIDAL_PC_PER_ROOT_MSUN, _CORE_SHARE = 1.4, 1 / 6
_DISPERSION_KM_S, _SLOPE = 0.5, 2.3
# The dust is a layer of this scale height, with this extinction to a kiloparsec in its plane.
_DUST_HEIGHT_PC, _AV_MAG_PER_KPC = 125.0, 0.9
# A cluster takes the median velocity of this many stars at its distance, as clusters are colder than the field.
_MOVING_WITH = 3
# The stars below this share of a near cluster's parallax, less this much, take no part in its search.
_PARALLAX_SHARE, _PARALLAX_MARGIN_MAS = 0.6, 1.0


@dataclass(frozen=True)
class Injection:
    """One cluster to be planted. All else about it follows from its ``number`` and from the stars around its place."""

    number: int
    centre: SkyPoint
    mass_msun: float
    log_age: float
    distance_pc: float

    @classmethod
    def drawn(cls, number: int, store: StarStore) -> "Injection":
        """Draw the cluster with this number, at a place that is random over the region's area."""
        rng = np.random.default_rng([0, number])
        mass_msun, distance_pc = (
            float(np.exp(rng.uniform(*np.log(ends)))) for ends in (MASS_RANGE_MSUN, DISTANCE_RANGE_PC)
        )
        log_age = rng.uniform(*LOG_AGE_RANGE)
        return cls(number, store.random_place(rng), mass_msun, log_age, distance_pc)

    @property
    def parallax_mas(self) -> float:
        """The cluster's true parallax."""
        return 1000 / self.distance_pc

    @property
    def extinction_av_mag(self) -> float:
        """The dust in front of the cluster, in an exponential layer."""
        heights = max(
            self.distance_pc * abs(np.sin(np.radians(galactic_l_b_deg(self.centre)[1]))) / _DUST_HEIGHT_PC, 1e-6
        )
        return float(_AV_MAG_PER_KPC * self.distance_pc / 1000 * -np.expm1(-heights) / heights)

    def patch(self, store: StarStore, detector: Detector) -> Patch:
        """Say which stars are searched again: the whole neighbourhood of the cluster."""
        least_mas = _PARALLAX_SHARE * self.parallax_mas - _PARALLAX_MARGIN_MAS
        radius_deg = neighbourhood_radius_deg(detector, self.parallax_mas)
        return store.patch(self.centre, radius_deg, least_mas if least_mas > 0 else -np.inf, with_faint=True)


def inject(
    injection: Injection, patch: Patch, known: Sequence[Clump], detector: Detector, least_sigma: float
) -> dict[str, Any]:
    """Plant one cluster and search for it, on a worker, and give its row of injected.csv."""
    field = patch.read(columns=SEARCHED_COLUMNS)
    planted = planted_stars(injection, field)
    stars = _field_of(pd.concat([planted, pd.DataFrame(dict(field.values))[field.is_usable]], ignore_index=True), field)

    def seeds(sample: SearchSample) -> np.ndarray:
        return injection.centre.separation_deg(*stars.positions_deg(sample.rows)) < 0.6 * patch.radius_deg

    with one_thread():
        clumps = detect(stars, detector, seeds, known)[len(known) :]
        own = [clump for clump in clumps if 2 * (clump.rows < len(planted)).sum() >= len(clump.rows)]
        best = max(own, key=lambda clump: clump.evidence.sigma, default=None)
        is_listed = (
            best is not None and best.evidence.sigma >= least_sigma and _has_members(stars, best, known, detector)
        )
    drawn = {name: getattr(injection, name) for name in ("mass_msun", "log_age", "distance_pc", "extinction_av_mag")}
    place = {"ra": injection.centre.ra_deg, "dec": injection.centre.dec_deg}
    outcome = {"field_significance_sigma": best and best.evidence.sigma, "recovered": bool(is_listed)}
    return {"number": injection.number, **place, **drawn, "n_stars": len(planted), **outcome}


def _field_of(table: pd.DataFrame, like: Stars) -> Stars:
    """Make a field of distinct stars that need no checking, from the same source as another."""
    values = {name: table[name].to_numpy(float) for name in like.values}
    return replace(like, table=table, values=values, source_id=None, repeated=np.zeros(len(table), bool))


def _has_members(stars: Stars, clump: Clump, known: Sequence[Clump], detector: Detector) -> bool:
    """Say whether a clump's fit lists enough members for the catalogue."""
    cutout = Cutout((clump, *known), first_radius_deg(clump), -np.inf, detector)
    inside = stars.table[clump.centre.separation_deg(stars["ra"], stars["dec"]) <= cutout.radius_deg]
    field = replace(_field_of(inside, stars), sighted=clumps_json(cutout.clumps))
    return find_members(field, cutout.settings).n_members >= FEWEST_MEMBERS


def planted_stars(injection: Injection, field: Stars) -> pd.DataFrame:
    """Simulate a cluster's stars as they would be in a field: with its errors, and within its edges and its cuts."""
    rng, rows, selection = np.random.default_rng([1, injection.number]), field.usable_rows, field.selection
    donors = rows[np.isfinite(field["phot_g_mean_mag"][rows])]
    donors = donors[np.argsort(field["phot_g_mean_mag"][donors], kind="stable")]
    parallax_mas, limit_mag = injection.parallax_mas, selection.g_mag.most
    population = SimulatedPopulation(injection.log_age, 0, injection.extinction_av_mag, slope=_SLOPE)
    absolute_limit_mag = limit_mag - float(distance_modulus_mag(injection.distance_pc))
    if not len(donors) or not (
        count := rng.poisson(expected_stars(population, injection.mass_msun, absolute_limit_mag))
    ):
        return pd.DataFrame(dict(field.values))[:0]

    # Those with the nearest parallaxes are many in a dense field, so the choice among them is random.
    alike = rows[np.argsort(np.abs(field["parallax"][rows] - parallax_mas))[: 10 * _MOVING_WITH]]
    motion = np.median(field.kinematics(rng.choice(alike, _MOVING_WITH), at=injection.centre), axis=0)[:2]
    tidal_arcmin = 60 * float(
        angle_subtended_deg(_TIDAL_PC_PER_ROOT_MSUN * injection.mass_msun ** (1 / 3), parallax_mas)
    )
    sizes = _DISPERSION_KM_S, _CORE_SHARE * tidal_arcmin, tidal_arcmin
    cluster = SimulatedCluster(count, motion[0], motion[1], parallax_mas, 0, *sizes, population=population)
    seen = true_cluster_stars(rng, cluster, injection.centre, limit_mag)

    like_in_g = np.searchsorted(field["phot_g_mean_mag"][donors], seen["phot_g_mean_mag"]).clip(0, len(donors) - 1)
    errors = stated_or_typical_errors(field, donors[like_in_g])
    seen[list(KINEMATICS)] += rng.normal(0, errors)
    seen[[f"{name}_error" for name in KINEMATICS]] = errors
    lowest_mas, highest_mas = selection.allowed_parallax_mas(errors[:, 2])
    is_kept = selection.covers(seen["ra"].to_numpy(), seen["dec"].to_numpy())
    is_kept &= seen["parallax"].between(lowest_mas, highest_mas) & seen["phot_g_mean_mag"].between(
        *selection.g_mag.allowed
    )
    return seen[is_kept].reindex(columns=list(field.values))
