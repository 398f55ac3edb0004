"""HDBSCAN's stages in order, each kept for as long as the settings that it reads stay the same."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from mlmoc_core.detection.clump import Clump
from mlmoc_core.detection.locate import ClusterPrior, Location
from mlmoc_core.detection.settings import Search
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.fit import FEWEST_SAMPLE_STARS, TOO_FEW, Fit, StarGroup, Step
from mlmoc_core.methods.hdbscan.features import FeatureVectors, clustered_points
from mlmoc_core.methods.hdbscan.groups import measured_groups
from mlmoc_core.methods.hdbscan.settings import Clustering, Features
from mlmoc_core.methods.hdbscan.tree import Cut, build_tree
from mlmoc_core.methods.hdbscan.tuning import best_cut, best_strength, likely_members, usual_min_samples
from mlmoc_core.methods.task import Task
from mlmoc_core.support.processes import Runner


class Clusterer:
    """The cached stages of HDBSCAN on one field. ``run`` calls the slow ones, perhaps in another process."""

    def __init__(self, stars: Stars, run: Runner) -> None:
        self._stars, self._run = stars, run
        self._points = lru_cache(2)(partial(clustered_points, stars))
        self._likely = lru_cache(4)(self._likely_members)
        self._tree = lru_cache(4)(self._build_tree)
        self._cut = lru_cache(4)(self._cut_tree)

    def points(self, task: Task) -> FeatureVectors:
        """Give the stars to cluster in this task, and their scaled features."""
        return self._points(task.selection, guide(task.location), task.limits, task.group(Features))

    def fit(self, task: Task) -> Fit:
        """Find the groups, and each star's strength in the chosen one."""
        return _fit(self._stars, self._cut, self._likely, self.points(task), task)

    def _likely_members(self, points: FeatureVectors, clump: Clump | None) -> np.ndarray | None:
        return None if clump is None else likely_members(self._stars, points.rows, clump)

    def _build_tree(self, points: FeatureVectors, min_samples: int) -> np.ndarray:
        return self._run(build_tree, points.features, min_samples)

    def _cut_tree(self, points: FeatureVectors, clump: Clump | None, settings: Clustering) -> Cut:
        return self._run(best_cut, self._tree(points, settings.min_samples), self._likely(points, clump), settings)


def guide(location: Location) -> Clump | None:
    """Choose the cluster that automatic values are tuned on. Pointing at field stars does not change it."""
    return location.target or next(iter(location.clusters), None)


def _fit(
    stars: Stars, cut_of: Callable[..., Cut], likely: Callable[..., Any], points: FeatureVectors, task: Task
) -> Fit:
    location, search, settings = task.location, task.group(Search), task.group(Clustering)
    rows, clump = points.rows, guide(location)
    if len(rows) < FEWEST_SAMPLE_STARS:
        return Fit(steps=points.steps, failure=TOO_FEW)
    min_samples = settings.min_samples or usual_min_samples(clump)
    cut = cut_of(points, clump, replace(settings, min_samples=min_samples))
    groups = measured_groups(stars, rows, cut, location.clusters, search)
    used: dict[str, float | str] = {
        "min_cluster_size": cut.min_cluster_size,
        "selection": cut.selection,
        "epsilon": cut.epsilon,
    }
    fit = Fit(
        rows,
        steps=(*points.steps, Step("In a group", int((cut.label >= 0).sum()), is_cut=False)),
        centre=clump.centre if clump else stars.centre,
        chosen={**points.limits.chosen, **used, "min_samples": min_samples},
        groups=groups,
        notes=points.notes,
    )
    if (target := _target(stars, groups, location, search)) is None:
        failure = "HDBSCAN makes no group of it. Try a smaller group size or a brighter limit"
        return replace(fit, failure=failure) if location.target else fit

    strength = 0.0
    if target.cluster is not None:
        strength, _ = best_strength(cut, target.label, likely(points, target.cluster))
    return replace(
        fit,
        probability=np.where(cut.label == target.label, cut.strength, 0),
        steps=(*fit.steps, Step(f"In group {target.label}", len(target.rows), is_cut=False)),
        chosen={**fit.chosen, "min_strength": strength},
        cluster=target.cluster,
        target_group=target,
    )


def _target(stars: Stars, groups: tuple[StarGroup, ...], location: Location, search: Search) -> StarGroup | None:
    """Choose the group nearest to values that the user gave, or else the one at the located cluster."""
    if search.pointed:
        priors = ClusterPrior(stars, search)
        return min(groups, key=lambda group: priors.distance(group.median, group.centre), default=None)
    return next((group for group in groups if location.target and group.cluster is location.target), None)
