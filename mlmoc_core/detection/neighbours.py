"""Share the stars between neighbouring clusters, so that no star's probabilities can add up to more than 1.

A star's shares follow from the clumps and from the star itself, and from nothing else. So they are the same whichever
cluster is being fitted, in whatever order, and in whichever field that was cut out of a region.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from mlmoc_core.detection.clump import CLIP_SIGMAS, Clump, ClumpTable
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.sky.geometry import phase_space

# Faint stars scatter by many of the bright ones' standard deviations, so clusters this close in motion compete for
# them. So do any two whose circles, at this many times their size, overlap.
_RIVAL_SPREADS, _RIVAL_RADII = 8.0, 2.0
# A cluster's motions follow a Student-t distribution with this many degrees of freedom.
_DOF = 6.0


def rivals_of(clump: Clump, clusters: ClumpTable) -> list[Clump]:
    """List the other clusters that could claim some of a clump's stars. It is then among their rivals too."""
    radii, spreads = clusters.gaps_from(clump)
    return [
        other for other in clusters.where((radii <= _RIVAL_RADII) | (spreads <= _RIVAL_SPREADS)) if other is not clump
    ]


def with_neighbours(clusters: Sequence[Clump]) -> list[Clump]:
    """Give each cluster its ``neighbours``."""
    means = np.reshape([each.mean for each in clusters], (-1, 3))
    alike = (compress(clusters, (each.sigmas(means) <= CLIP_SIGMAS).tolist()) for each in clusters)
    return [
        replace(each, neighbours=tuple(other.centre for other in others if other is not each))
        for each, others in zip(clusters, alike, strict=True)
    ]


def own_shares(stars: Stars, rows: np.ndarray, clump: Clump, rivals: Sequence[Clump]) -> np.ndarray:
    """Give the chance that each row is of this clump, if it is of any: with its place on the sky, and without.

    Each cluster is a Plummer profile on the sky, times a Student-t that the star's errors widen.
    """
    if not rivals:
        return np.ones((2, len(rows)))
    vectors = phase_space(*stars.positions_deg(rows), stars.kinematics(rows))
    error_variances = stated_or_typical_errors(stars, rows).T.astype("f4") ** 2

    def densities(cluster: Clump) -> np.ndarray:
        points = cluster.centre.projected(vectors)
        variances = error_variances + cluster.spread[:, None].astype("f4") ** 2
        chi2 = ((points[2:] - cluster.mean[:, None].astype("f4")) ** 2 / variances).sum(axis=0)
        moving = (
            cluster.n_stars * (1 + chi2.astype(float) / _DOF) ** (-(_DOF + 3) / 2) / np.sqrt(variances.prod(axis=0))
        )
        scale_deg2 = cluster.half_radius_deg**2 + 1e-12
        return np.array([moving * scale_deg2 / (scale_deg2 + points[0] ** 2 + points[1] ** 2) ** 2, moving])

    own = densities(clump)
    return np.maximum(own / sum(map(densities, rivals), own), 1e-12)
