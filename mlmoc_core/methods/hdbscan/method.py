"""HDBSCAN's stages in order, each kept for as long as the settings that it reads stay the same."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from mlmoc_core.methods.fit import FEWEST_SAMPLE_STARS, TOO_FEW, Fit, Group, Step
from mlmoc_core.methods.hdbscan.features import Points, clustered_points
from mlmoc_core.methods.hdbscan.groups import measured_groups
from mlmoc_core.methods.hdbscan.tree import Cut, build_tree
from mlmoc_core.methods.hdbscan.tuning import best_cut, best_strength, likely_members, usual_min_samples
from mlmoc_core.methods.limits import Limits
from mlmoc_core.search.clump import Clump
from mlmoc_core.search.locate import Location, Priors
from mlmoc_core.pipeline.settings import Hdbscan, Search, Settings
from mlmoc_core.gaia.stars import Stars

Run = Callable[..., Any]


class Clusterer:
    def __init__(self, stars: Stars, executor: Executor | None) -> None:
        run = partial(_run, executor)
        self._points = lru_cache(2)(partial(clustered_points, stars))
        tree = lru_cache(4)(lambda points, min_samples: run(build_tree, points.features, min_samples))
        likely = lru_cache(4)(lambda points, clump: clump and likely_members(stars, points.rows, clump))
        cut = lru_cache(4)(
            lambda points, clump, given: run(best_cut, tree(points, given.min_samples), likely(points, clump), given)
        )
        self._fit = lru_cache(4)(partial(_fit, stars, cut, likely))

    def fit(self, location: Location, settings: Settings) -> Fit:
        return self._fit(self.points(location, settings), location, settings.search, settings.hdbscan)

    def points(self, location: Location, settings: Settings) -> Points:
        return self._points(guide(location), Limits.given(settings.windows), settings.features)


def guide(location: Location) -> Clump | None:
    """The cluster that automatic values are fitted to. Pointing at a group of field stars does not change it."""
    return location.target or next(iter(location.clusters), None)


def _run(executor: Executor | None, function: Run, *arguments: object) -> Any:
    return function(*arguments) if executor is None else executor.submit(function, *arguments).result()


def _fit(
    stars: Stars, cut_of: Run, likely: Run, points: Points, location: Location, search: Search, settings: Hdbscan
) -> Fit:
    rows, clump = points.rows, guide(location)
    if len(rows) < FEWEST_SAMPLE_STARS:
        return Fit(steps=points.steps, failure=TOO_FEW)
    min_samples = settings.min_samples or usual_min_samples(clump)
    cut: Cut = cut_of(points, clump, replace(settings, min_samples=min_samples))
    groups = measured_groups(stars, rows, cut, location.clusters, search.min_significance_sigma)
    used: dict[str, float | str] = {
        "min_cluster_size": cut.min_cluster_size,
        "selection": cut.selection,
        "epsilon": cut.epsilon,
    }
    fit = Fit(
        rows,
        steps=(*points.steps, Step("In a group", int((cut.label >= 0).sum()))),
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
        steps=(*fit.steps, Step(f"In group {target.label}", len(target.rows))),
        chosen={**fit.chosen, "min_strength": strength},
        cluster=target.cluster,
        target_group=target,
    )


def _target(stars: Stars, groups: tuple[Group, ...], location: Location, search: Search) -> Group | None:
    """The group nearest to values that the user gave, or else the one at the located cluster."""
    if search.pointed:
        priors = Priors(stars, search)
        return min(groups, key=lambda group: priors.distance(group.median, group.centre), default=None)
    return next((group for group in groups if group.cluster is location.target is not None), None)
