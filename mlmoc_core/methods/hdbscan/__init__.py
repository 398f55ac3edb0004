"""HDBSCAN: groups of stars by their density in proper motion, parallax and position."""

from __future__ import annotations

from types import MappingProxyType
from typing import TYPE_CHECKING

from mlmoc_core.methods.hdbscan.settings import Clustering, Features, StrengthThreshold
from mlmoc_core.methods.method import Column, Levels, Method
from mlmoc_core.support.citations import Citation
from mlmoc_core.support.declarations import HasGroups
from mlmoc_core.support.processes import Runner

if TYPE_CHECKING:
    from mlmoc_core.gaia.stars import Stars
    from mlmoc_core.methods.fit import Fit
    from mlmoc_core.methods.hdbscan.features import FeatureVectors
    from mlmoc_core.methods.task import Task

_ALGORITHM = Citation("Campello et al. 2013", "Lecture Notes in Computer Science, 7819, 160 (HDBSCAN)")
_PACKAGE = Citation("McInnes et al. 2017", "JOSS, 2, 205 (the hdbscan package)")


class Hdbscan(Method):
    """Density-based clustering. Its score is a strength of membership in the chosen group, and no probability."""

    name, label = "hdbscan", "HDBSCAN"
    settings = (Clustering, Features)
    thresholds = StrengthThreshold
    main_settings = ("min_strength", *Clustering.declarations(), "sky_weight")
    paper_settings = MappingProxyType(
        {
            "min_parallax_over_error": 5,
            "max_ruwe": 1.4,
            "parallax_from_mas": 1,
            "parallax_to_mas": 4,
            "scaling": "standard",
            "sky_weight": 1,
            "min_cluster_size": 80,
            "min_samples": 20,
            "selection": "eom",
            "epsilon": 0,
            "min_strength": 0,
        }
    )
    score_name = score_symbol = "Strength"
    score_description = "Strength of membership; not a probability"
    gives_probabilities, makes_groups = False, True
    columns = (Column("group", "Group", "HDBSCAN group", lambda stars, fit: fit.group_labels(stars)),)
    citations = (_ALGORITHM, _PACKAGE)

    def __init__(self, stars: Stars, run: Runner) -> None:
        from mlmoc_core.methods.hdbscan.fitting import Clusterer

        super().__init__(stars, run)
        self._clusterer = Clusterer(stars, run)

    def fit(self, task: Task) -> Fit:
        return self._clusterer.fit(task)

    def points(self, task: Task) -> FeatureVectors:
        """Give the stars that HDBSCAN clusters in this task, and their scaled features."""
        return self._clusterer.points(task)

    @classmethod
    def levels(cls, fit: Fit, settings: HasGroups) -> Levels:
        given = settings.group(StrengthThreshold).min_strength
        return Levels(float(fit.chosen.get("min_strength", 0)) if given is None else given)

    @classmethod
    def chosen_thresholds(cls, levels: Levels) -> dict[str, float | None]:
        return {"min_strength": levels.member}

    @classmethod
    def idle_settings(cls, settings: HasGroups) -> dict[str, str]:
        return {}

    @classmethod
    def methods_text(cls, stars: Stars, fit: Fit, settings: HasGroups) -> str:
        features, used = settings.group(Features), fit.chosen
        inputs = "proper motion and parallax"
        if features.sky_weight:
            inputs = f"proper motion, parallax and, at a weight of {features.sky_weight:g}, position"
        return (
            f"HDBSCAN ({_ALGORITHM}; {_PACKAGE}) on {inputs}, with {features.scaling} scaling, min_cluster_size"
            f" {used['min_cluster_size']}, min_samples {used['min_samples']}, {used['selection']} selection and"
            f" epsilon {used['epsilon']:g}."
        )
