"""Share the stars between neighbouring clusters, so that no star's probabilities can add up to more than 1.

A star's shares follow from the clumps and from the star itself, and from nothing else. So they are the same whichever
cluster is being fitted, in whatever order, and in whichever field that was cut out of a region.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from mlmoc_core.detection.clump import CLIP_SIGMAS, Clump, ClumpTable, clipped
from mlmoc_core.detection.sample import KINEMATICS, SKY, SearchSample, middle_of
from mlmoc_core.detection.settings import DEFAULT_SIGNIFICANCE_SIGMA
from mlmoc_core.detection.window import FEWEST_STARS
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.sky.geometry import phase_space

# Faint stars scatter by many of the bright ones' standard deviations, so clusters this close in motion compete for
# them. So do any two whose circles, at this many times their size, overlap.
_RIVAL_SPREADS, _RIVAL_RADII = 8.0, 2.0
# A cluster's motions follow a Student-t distribution with this many degrees of freedom.
_DOF = 6.0
# Neighbours are refitted this many times, each from the stars within this many of its standard deviations.
_JOINT_ROUNDS, _POOLED_SIGMAS = 4, 5.0


def rivals_of(clump: Clump, clusters: ClumpTable) -> list[Clump]:
    """List the other clusters that could claim some of a clump's stars. It is then among their rivals too."""
    radii, spreads = clusters.gaps_from(clump)
    close = clusters.where((radii <= _RIVAL_RADII) | (spreads <= _RIVAL_SPREADS))
    return [other for other in close if other is not clump]


def fitted_together(
    clumps: Sequence[Clump], known: Sequence[Clump], samples: Mapping[float, SearchSample]
) -> list[Clump]:
    """Measure the clusters that overlap again, each from the stars that are likelier its own than any other's.

    The first to be found has claimed some of its neighbours' stars. Here all are refitted at once from the last round's
    values, so the order no longer matters. The ``known`` clusters compete for stars, but stay as they are.
    """
    clumps = list(clumps)
    for _ in range(_JOINT_ROUNDS):
        table = ClumpTable([each for each in (*known, *clumps) if each.evidence.sigma >= DEFAULT_SIGNIFICANCE_SIGMA])
        refitted = [_refitted(each, table, samples[each.faintest_mag]) for each in clumps]
        if refitted == clumps:
            break
        clumps = refitted
    return clumps


def _refitted(clump: Clump, clusters: ClumpTable, sample: SearchSample) -> Clump:
    radii, spreads = clusters.gaps_from(clump)
    others = [each for each in clusters.where((radii <= _RIVAL_RADII) & (spreads <= CLIP_SIGMAS)) if each is not clump]
    if not others or clump.evidence.sigma < DEFAULT_SIGNIFICANCE_SIGMA:
        return clump
    places = sample.within(clump.centre, clump.radius_deg)
    points = sample.points(clump.centre, places)
    sigmas = clump.sigmas(points[KINEMATICS].T)
    is_own = sigmas <= _POOLED_SIGMAS
    is_own[is_own] = own_shares(sample.stars, sample.rows[places[is_own]], clump, others)[0] > 0.5
    if (held := is_own & (sigmas <= CLIP_SIGMAS)).sum() < FEWEST_STARS:
        return clump
    centre = clump.centre.unprojected(middle_of(points[SKY, held]))
    return clipped(sample, places[is_own], held[is_own], centre, clump.radius_deg, clump.evidence)


def with_neighbours(clumps: Sequence[Clump]) -> tuple[Clump, ...]:
    """Give each clump its ``neighbours``, among those that are clusters by the usual standard."""
    clusters = [each for each in clumps if each.evidence.sigma >= DEFAULT_SIGNIFICANCE_SIGMA]
    means = np.reshape([each.mean for each in clusters], (-1, 3))
    alike = (compress(clusters, (each.sigmas(means) <= CLIP_SIGMAS).tolist()) for each in clumps)
    return tuple(
        replace(each, neighbours=tuple(other.centre for other in others if other is not each))
        for each, others in zip(clumps, alike, strict=True)
    )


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
