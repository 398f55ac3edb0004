"""Where a cluster is in the Galaxy."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.kinematics.distance import interval_pc
from mlmoc_core.sky.galaxy import galactocentric_position_pc
from mlmoc_core.sky.geometry import SkyPoint

# The Galactocentric radius can be least inside the distance's interval, so this many distances across it are tried.
_DISTANCES = 33


@dataclass(frozen=True)
class GalacticPosition:
    """A cluster's Galactocentric coordinates, each with the interval that follows from that of the distance.

    Attributes
    ----------
    x_pc, y_pc, z_pc
        The Sun is at negative X and moves towards positive Y. Z is the height above the plane.
    radius_pc
        The distance from the Galaxy's axis, in the plane.
    """

    x_pc: Estimate
    y_pc: Estimate
    z_pc: Estimate
    radius_pc: Estimate


def galactic_place(centre: SkyPoint, distance_pc: Estimate) -> GalacticPosition:
    """Place a cluster in the Galaxy. It is left out unless the distance is bounded on both sides."""
    distances_pc = np.r_[distance_pc.value, np.linspace(*interval_pc(distance_pc), _DISTANCES)]
    x, y, z = galactocentric_position_pc(centre, distances_pc).T
    return GalacticPosition(
        *(Estimate(float(pc[0]), float(pc.min()), float(pc.max())) for pc in (x, y, z, np.hypot(x, y)))
    )
