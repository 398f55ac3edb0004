"""The field that is cut out of a region around each cluster, and what is measured in it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mlmoc_core.analysis.population.likeness import population_sigma
from mlmoc_core.analysis.study import Study
from mlmoc_core.export.summary import plain_values, summarise
from mlmoc_core.gaia.sighting import Sighting
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.pipeline.stages import find_members
from mlmoc_core.regions.detection import LEAST_SIGMA
from mlmoc_core.regions.store import Patch, StarStore
from mlmoc_core.runs.catalogue import members_among
from mlmoc_core.runs.isochrones import IsochroneFile
from mlmoc_core.search.settings import DEFAULT_SIGNIFICANCE_SIGMA
from mlmoc_core.sky.geometry import angle_subtended_deg
from mlmoc_core.support.threads import one_thread

# The field reaches this many of the clump's radii, this many parsecs and this many degrees, whichever is the most.
_CLUMP_RADII, _REACH_PC, _LEAST_RADIUS_DEG = 3.0, 16.0, 0.4
_MOST_RADIUS_DEG = 25.0
# Where that holds more stars, those below this share of the cluster's parallax are left out.
_MANY_STARS, _PARALLAX_SHARE = 200_000, 0.45
# Where it still holds more than this many, it shrinks, but to no fewer of the clump's radii than this.
_MOST_STARS, _FEWEST_CLUMP_RADII = 1_000_000, 1.5


@dataclass(frozen=True)
class Cutout:
    """A cone around a cluster, which is the first of the ``sightings``. The others reach into it as rivals."""

    sightings: tuple[Sighting, ...]
    radius_deg: float
    least_parallax_mas: float

    @classmethod
    def around(cls, own: Sighting, clusters: Sequence[Sighting], gap_deg: np.ndarray, store: StarStore) -> "Cutout":
        """Size the cone for one cluster. ``gap_deg`` is from its centre to the circle of each of the ``clusters``."""
        parallax_mas = own.mean[2]
        reaches_deg = (
            _CLUMP_RADII * own.radius_deg,
            float(angle_subtended_deg(_REACH_PC, parallax_mas)),
            _LEAST_RADIUS_DEG,
        )
        cutout = cls((own,), min(round(max(reaches_deg), 2), _MOST_RADIUS_DEG), -np.inf)
        if cutout.patch(store).n_rows > _MANY_STARS and parallax_mas > 1:
            cutout = replace(cutout, least_parallax_mas=round(_PARALLAX_SHARE * parallax_mas, 2))
        if (n_stars := cutout.patch(store).n_rows) > _MOST_STARS:
            radius_deg = max(cutout.radius_deg * (_MOST_STARS / n_stars) ** 0.5, _FEWEST_CLUMP_RADII * own.radius_deg)
            cutout = replace(cutout, radius_deg=round(radius_deg, 2))
        others = (clusters[number] for number in np.flatnonzero(gap_deg < cutout.radius_deg).tolist())
        return replace(cutout, sightings=(own, *(other for other in others if other != own)))

    def patch(self, store: StarStore) -> Patch:
        """Say which rows of the store hold the cone's stars, without reading them."""
        return store.patch(self.sightings[0].centre, self.radius_deg, self.least_parallax_mas, with_faint=True)

    def stars(self, patch: Patch, name: str) -> Stars:
        """Read the cone's stars from its `patch`, with notes on how they were chosen."""
        notes = [f"These are the stars within {self.radius_deg:g}° of a cluster that a search found."]
        if np.isfinite(self.least_parallax_mas):
            notes.append(f"Those with a parallax below {self.least_parallax_mas:g} mas are left out.")
        return replace(patch.read(name), notes=tuple(notes), sightings=self.sightings)

    @property
    def settings(self) -> Settings:
        """The default settings, pointed at the cone's own cluster."""
        own = self.sightings[0]
        settings = Settings().pointed_at(*np.round([*own.mean, own.ra_deg % 360, own.dec_deg], 4).tolist())
        is_weak = min(each.sigma for each in self.sightings) < DEFAULT_SIGNIFICANCE_SIGMA
        return settings.updated({"min_significance_sigma": LEAST_SIGMA}) if is_weak else settings


def measure_cluster(
    cutout: Cutout, patch: Patch, with_ages: bool, isochrones: IsochroneFile | None
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Fit one cluster, and give the plain values for its row of the catalogue, and its members."""
    stars = cutout.stars(patch, "cutout")
    with one_thread():
        result = find_members(stars, cutout.settings.updated({"fit_isochrone": with_ages}))
        study, rows = Study(result, isochrones.read() if isochrones else None), result.member_rows
        values = plain_values(summary := summarise(study))
        values["population_sigma"] = population_sigma(result)
    values["notes"] = " ".join(note for note in study.notes if note not in (*stars.notes, *result.location.notes))
    # The summary's radius may be only a limit, but naming the cluster needs a number.
    values["half_radius_deg"] = study.radii.half_number_arcmin / 60 if study.radii else None
    values["isochrone"] = json.dumps(summary["isochrone"])
    return values, members_among(stars, rows, result.probability[rows])
