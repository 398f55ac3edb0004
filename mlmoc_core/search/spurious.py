"""Recognise spurious clumps, which are only badly measured stars, such as those in a cluster's crowded core."""

import numpy as np

from mlmoc_core.search.clump import Clump
from mlmoc_core.search.evidence import binomial_excess
from mlmoc_core.search.sample import SearchSample

# Gaia's zero point and its variation take a distant cluster's parallax no lower than this.
_LEAST_PARALLAX_MAS = -0.1
_STANDARD_ERRORS = 2.0

# A clump lies in a cluster's core within this many of its half-number radii, if outnumbered there by this factor.
_CORE_RADII = 1.5
_OUTNUMBERED = 2.0
# Stars are counted within this many of the clump's standard deviations, at these shares of the way to the cluster.
_KERNEL_SIGMAS = 2.0
_STEPS_TO_CLUSTER = (0.3, 0.5, 0.7)
# The clump must be this many times denser than the emptiest step, with this log-likelihood ratio to spare.
_VALLEY_DEPTH = 1.5
_VALLEY_EVIDENCE = 3.0


def has_impossible_parallax(clump: Clump) -> bool:
    """Say whether a clump's parallax is significantly lower than Gaia's zero point could make it."""
    return bool(clump.mean[2] + _STANDARD_ERRORS * clump.spread[2] / np.sqrt(len(clump.rows)) < _LEAST_PARALLAX_MAS)


def is_error_tail_of(clump: Clump, cluster: Clump, sample: SearchSample) -> bool:
    """Say whether a clump in the core of a richer cluster is only the tail of that cluster's errors.

    Such stars are concentrated on the sky, as crowding spoils the astrometry most at the centre. But they are no peak
    in motion and parallax: their density only rises towards the cluster's own values.
    """
    if clump.centre.apart_deg(cluster.centre) > _CORE_RADII * cluster.half_radius_deg:
        return False
    rows = sample.rows[sample.apart_deg(clump.centre) <= clump.radius_deg]
    if np.isin(cluster.rows, rows).sum() < _OUTNUMBERED * len(clump.rows):
        return False
    kinematics, way = sample.stars.kinematics(rows, at=clump.centre), cluster.mean - clump.mean
    on_peak, *on_the_way = (
        (clump.sigmas(kinematics - step * way) <= _KERNEL_SIGMAS).sum() for step in (0, *_STEPS_TO_CLUSTER)
    )
    chance = _VALLEY_DEPTH / (1 + _VALLEY_DEPTH)
    return bool(binomial_excess(on_peak, on_peak + min(on_the_way), chance) < _VALLEY_EVIDENCE)
