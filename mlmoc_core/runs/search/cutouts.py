"""The field that is cut out of a region around each cluster, and what is measured in it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mlmoc_core.analysis.population.likeness import population_sigma
from mlmoc_core.analysis.study import Study
from mlmoc_core.detection.clump import Clump, ClumpTable, clumps_json
from mlmoc_core.detection.neighbours import rivals_of
from mlmoc_core.detection.settings import DEFAULT_SIGNIFICANCE_SIGMA, Detector
from mlmoc_core.export.summary import plain_values, summarise
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.error_aware.fitting import fit_reach_deg
from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.pipeline.stages import find_members
from mlmoc_core.runs.catalogue import members_among
from mlmoc_core.runs.isochrones import IsochroneFile
from mlmoc_core.runs.store.stars import Patch, StarStore
from mlmoc_core.sky.geometry import angle_subtended_deg
from mlmoc_core.support.threads import one_thread

# A clump with a lower significance in its own neighbourhood is not even a near-miss.
LEAST_SIGMA = 2.0
# The usual least size of a cluster. Fewer stars may be a multiple star, which is no chance clump but no cluster either.
FEWEST_MEMBERS = 10
# The first field reaches this many of the clump's radii, parsecs or degrees, whichever is the most.
_CLUMP_RADII, _REACH_PC, _LEAST_RADIUS_DEG = 3.0, 16.0, 0.4
# The field is doubled while over this share of the members, and over this many, lie beyond this share of its radius.
_EDGE_MEMBER_SHARE, _EDGE_MEMBERS, _EDGE = 0.02, 3, 0.75
# A region of fewer stars than this is fitted as a file of them would be. From a larger field around a near cluster,
# the stars below this share of its parallax are left out.
_MANY_STARS, _PARALLAX_SHARE = 200_000, 0.45
_MOST_STARS = 1_000_000


@dataclass(frozen=True)
class Cutout:
    """A cone around a cluster, which is the first of the ``clumps``. The others are in the cone, or are its rivals."""

    clumps: tuple[Clump, ...]
    radius_deg: float
    least_parallax_mas: float
    detector: Detector

    def patch(self, store: StarStore) -> Patch:
        """Say which rows of the store hold the cone's stars, without reading them."""
        return store.patch(self.clumps[0].centre, self.radius_deg, self.least_parallax_mas, with_faint=True)

    def stars(self, patch: Patch, name: str) -> Stars:
        """Read the cone's stars from its `patch`, with notes on how they were chosen."""
        notes = [f"These are the stars within {self.radius_deg:g}° of a cluster that a search found."]
        if np.isfinite(self.least_parallax_mas):
            notes.append(f"Those with a parallax below {self.least_parallax_mas:g} mas are left out.")
        return replace(patch.read(name), notes=tuple(notes), sighted=clumps_json(self.clumps))

    @property
    def settings(self) -> Settings:
        """The search's own settings, pointed at the cone's cluster."""
        own = self.clumps[0]
        place = np.round([*own.mean, own.centre.ra_deg % 360, own.centre.dec_deg], 4).tolist()
        settings = Settings(**vars(self.detector)).pointed_at(*place)
        is_weak = min(each.evidence.sigma for each in self.clumps) < DEFAULT_SIGNIFICANCE_SIGMA
        return settings.updated({"min_significance_sigma": LEAST_SIGMA}) if is_weak else settings


def first_radius_deg(clump: Clump) -> float:
    """Give the radius of the narrowest field in which a cluster is fitted."""
    return max(_CLUMP_RADII * clump.radius_deg, float(angle_subtended_deg(_REACH_PC, clump.mean[2])), _LEAST_RADIUS_DEG)


def cutouts_around(own: Clump, clusters: ClumpTable, store: StarStore, detector: Detector) -> list[Cutout]:
    """List ever wider cones around a cluster, up to the whole reach of a fit or to as many stars as a worker holds."""
    parallax_mas = own.mean[2]
    reach_deg = float(fit_reach_deg(parallax_mas))
    radii_deg = np.minimum(first_radius_deg(own) * 2.0 ** np.arange(4), reach_deg)
    radii_deg = radii_deg if store.n_stars > _MANY_STARS else np.array([reach_deg])
    rivals = [
        other
        for other in rivals_of(own, clusters)
        if own.centre.apart_deg(other.centre) < reach_deg + fit_reach_deg(other.mean[2])
    ]
    clumps = tuple(dict.fromkeys([own, *rivals, *clusters.within(own.centre, radii_deg[0])]))
    cutouts: list[Cutout] = []
    for radius_deg in np.unique(np.round(radii_deg, 2)).tolist():
        cutout = Cutout(clumps, radius_deg, -np.inf, detector)
        if cutout.patch(store).n_rows > _MANY_STARS and parallax_mas > 1:
            cutout = replace(cutout, least_parallax_mas=round(_PARALLAX_SHARE * parallax_mas, 2))
        if cutouts and cutout.patch(store).n_rows > _MOST_STARS:
            break
        cutouts.append(cutout)
    return cutouts


def _reach_the_edge(result: Result, cutout: Cutout) -> bool:
    """Say whether a cluster's members go on to the edge of a cone, so that a wider one would list more."""
    apart_deg = cutout.clumps[0].centre.separation_deg(*result.stars.positions_deg(result.member_rows))
    n_outer = (apart_deg > _EDGE * cutout.radius_deg).sum()
    return bool(n_outer > max(_EDGE_MEMBER_SHARE * len(apart_deg), _EDGE_MEMBERS))


def measure_cluster(
    fields: Sequence[tuple[Cutout, Patch]], with_ages: bool, isochrones: IsochroneFile | None
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Fit a cluster in the first of these fields that holds it, and give the values for its row, and its members."""
    with one_thread():
        for cutout, patch in fields:
            stars = cutout.stars(patch, "cutout")
            result = find_members(stars, cutout.settings.updated({"fit_isochrone": with_ages}))
            if not (is_cut_off := _reach_the_edge(result, cutout)):
                break
        study, rows = Study(result, isochrones.read() if isochrones else None), result.member_rows
        values = plain_values(summary := summarise(study))
        values["population_sigma"] = population_sigma(result)
    notes = [note for note in study.notes if note not in (*stars.notes, *result.search_notes)]
    notes += [f"The members go on beyond the {cutout.radius_deg:g}° that were fitted."] * is_cut_off
    # The summary's radius may be only a limit, but naming the cluster needs a number.
    values["half_radius_deg"] = study.radii.half_number_arcmin / 60 if study.radii else None
    values |= {"notes": " ".join(notes), "isochrone": json.dumps(summary["isochrone"]), "cutout": cutout.radius_deg}
    return values, members_among(stars, rows, result.probability[rows])
