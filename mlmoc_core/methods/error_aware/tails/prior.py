"""The prior in space: the part of a spray of lost stars that a file could hold, as a few stretches."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mlmoc_core.methods.error_aware.tails.field import FieldStars
from mlmoc_core.methods.error_aware.tails.space import PLACE
from mlmoc_core.methods.error_aware.tails.stretch import Stretch
from mlmoc_core.methods.tail_fit import TAILS_FROM_RADII
from mlmoc_core.models.tails import Progenitor, shed_stars

# Tails are followed this far from the cluster.
REACH_PC = 500.0
# The stretches are centred this far along the orbit. Each shares its particles with the next, so they overlap.
_MIDDLES_PC = np.array([-REACH_PC, -250, -90, 0, 90, 250, REACH_PC])
_N_PARTICLES, _FEWEST_IN_STRETCH = 3000, 10
# With no age, the spray is of this whole range. The stars of an older cluster have spread as they have by its end.
_AGE_RANGE_MYR = (20.0, 1000.0)
# A given age is taken to be good to this factor.
_AGE_FACTOR = 1.5
# A star may be in the tails if it is this near to a particle.
_NEAR_PARTICLE_PC = 35.0
# How far the file reaches is measured in steps of this length.
_STEP_PC = 20.0


@dataclass(frozen=True, eq=False)
class TailPrior:
    """Where a cluster's lost stars should be, within a file.

    Attributes
    ----------
    stretches, shares
        The stretches, and the share of the lost stars in each.
    particles_pc
        The places of the spray's particles that the file could hold.
    outer_share
        The share of those that are in the tails proper, beyond the cluster's outskirts.
    reach_pc
        How far behind the cluster, and how far ahead, the file holds most of the spray.
    """

    stretches: list[Stretch]
    shares: np.ndarray
    particles_pc: np.ndarray
    outer_share: float
    reach_pc: tuple[float, float]

    @classmethod
    def of(cls, progenitor: Progenitor, age_myr: float | None, field: FieldStars) -> "TailPrior":
        """Shed stars from a cluster of this age, or of any, and describe those that lie among a file's stars."""
        oldest_myr = min(age_myr * _AGE_FACTOR, _AGE_RANGE_MYR[1]) if age_myr else _AGE_RANGE_MYR[1]
        youngest_myr = oldest_myr / _AGE_FACTOR**2 if age_myr else _AGE_RANGE_MYR[0]
        spray = shed_stars(np.random.default_rng(0), progenitor, np.geomspace(youngest_myr, oldest_myr, _N_PARTICLES))
        along_pc, apart_pc = progenitor.along_orbit_pc(spray[:, PLACE]), np.linalg.norm(spray[:, PLACE], axis=1)
        is_held = field.covers(spray[:, PLACE]) & (apart_pc < REACH_PC)
        weights = [np.interp(along_pc, _MIDDLES_PC, peak) * is_held for peak in np.eye(len(_MIDDLES_PC))]
        weights = [each for each in weights if each.sum() >= _FEWEST_IN_STRETCH]
        n_held = max(is_held.sum(), 1)
        return cls(
            [Stretch.of(spray, each) for each in weights],
            np.array([each.sum() for each in weights]) / n_held,
            spray[is_held, PLACE],
            (is_held & (apart_pc > TAILS_FROM_RADII * progenitor.jacobi_radius_pc)).sum() / n_held,
            (_reach_pc(-along_pc, is_held), _reach_pc(along_pc, is_held)),
        )

    def is_near(self, offsets_pc: np.ndarray) -> np.ndarray:
        """Say which positions are near enough to the spray for a star there to be in the tails."""
        return np.isfinite(KDTree(self.particles_pc).query(offsets_pc, distance_upper_bound=_NEAR_PARTICLE_PC)[0])


def _reach_pc(along_pc: np.ndarray, is_held: np.ndarray) -> float:
    """Measure the length, on the positive side, over which the file holds the spray. A part counts by its share."""
    edges_pc = np.arange(0, REACH_PC + 1, _STEP_PC)
    n_held, n_all = (np.histogram(each, edges_pc)[0] for each in (along_pc[is_held], along_pc))
    return float(_STEP_PC * (n_held / np.maximum(n_all, 1)).sum())
