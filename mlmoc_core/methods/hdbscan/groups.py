"""Measure HDBSCAN's groups, and pass each through the verdict."""

import numpy as np

from mlmoc_core.detection.clump import Clump, measure
from mlmoc_core.detection.sample import SearchSample
from mlmoc_core.detection.settings import DEFAULT_SEARCH_G_MAG, Search
from mlmoc_core.detection.window import FEWEST_STARS, fitted_window, neighbourhood_of
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.fit import StarGroup
from mlmoc_core.methods.hdbscan.tree import Cut
from mlmoc_core.sky.geometry import median_position
from mlmoc_core.support.robust import median_and_dispersion

_MOST_TESTED = 30
# Stars this many standard deviations from a known cluster, on every axis, are taken to be its own.
_KNOWN_SIGMAS = 5
# A group that is a cluster holds this share of its core, and its strong members are at most this much wider.
_CORE_SHARE = 0.4
_WIDEST = 2.5
# Their median is within this many of the cluster's standard deviations.
_FARTHEST = 1.5


def measured_groups(
    stars: Stars, rows: np.ndarray, cut: Cut, clusters: tuple[Clump, ...], settings: Search
) -> tuple[StarGroup, ...]:
    """Measure the groups, and list the significant ones first and the rest by size. Only the largest are tested."""
    order = np.argsort(cut.label, kind="stable")
    places = np.split(order, np.searchsorted(cut.label[order], np.arange(cut.label.max() + 1)))[1:]
    search = SearchSample(stars, rows, settings.detector, DEFAULT_SEARCH_G_MAG)
    kinematics = stars.kinematics(search.rows, at=stars.centre)
    # A known cluster must not lend its significance to a group of field stars around it.
    for known in clusters:
        search.unclaimed &= (np.abs(kinematics - known.mean) > _KNOWN_SIGMAS * known.spread).any(axis=1)
    cores = [np.isin(rows, clump.rows) for clump in clusters]
    groups = []
    for rank, label in enumerate(sorted(range(len(places)), key=lambda label: -len(places[label]))):
        held = places[label]
        centre = median_position(*stars.positions_deg(rows[held]))
        median, dispersion = median_and_dispersion(stars.kinematics(rows[held], at=centre))
        strong = stars.kinematics(rows[held[cut.strength[held] >= np.median(cut.strength[held])]], at=centre)
        matches = (
            clump
            for clump, core in zip(clusters, cores, strict=True)
            if core[held].sum() > _CORE_SHARE * core.sum() and _is_like(strong, clump)
        )
        cluster = min(matches, key=lambda clump: clump.centre.apart_deg(centre), default=None)
        sigma = cluster.evidence.sigma if cluster else None
        if cluster is None and rank < _MOST_TESTED and search.unclaimed.sum() >= 2 * FEWEST_STARS:
            around, middle = neighbourhood_of(search, np.flatnonzero(np.isin(search.rows, rows[held])))
            clump = measure(search, around, fitted_window(search, around, middle))
            sigma = clump.evidence.sigma if clump else 0.0
            cluster = clump if clump and sigma >= settings.min_significance_sigma and _is_like(strong, clump) else None
        groups.append(StarGroup(label, rows[held], centre, median, dispersion, sigma, cluster))
    return tuple(sorted(groups, key=lambda group: -group.cluster.evidence.sigma if group.cluster else 0))


def _is_like(kinematics: np.ndarray, clump: Clump) -> bool:
    median, dispersion = median_and_dispersion(kinematics)
    return bool(
        (np.abs(median - clump.mean) < _FARTHEST * clump.spread).all()
        and np.prod(dispersion / clump.spread) < _WIDEST**3
    )
