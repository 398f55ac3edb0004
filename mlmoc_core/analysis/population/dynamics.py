"""What a cluster's mass implies: how far its pull reaches, and how soon its stars share their energy."""

from collections.abc import Callable

import numpy as np

from mlmoc_core.analysis.estimate import Estimate, joined_reasons
from mlmoc_core.analysis.kinematics.relative import Relative
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.population.census import TotalMass
from mlmoc_core.sky.galaxy import GRAVITY_PC_KM2_S2_MSUN, jacobi_radius_pc

# The time that it takes to go 1 pc at 1 km/s.
_MYR_PER_PC_KM_S = 0.97779
# Half of a sphere's mass lies within about this many times the radius that holds half of it on the sky.
_DEPROJECTION = 4 / 3
# Spitzer's factor, and the one in the Coulomb logarithm that Giersz & Heggie (1994) found.
_SPITZER_FACTOR, _COULOMB_FACTOR = 0.138, 0.11
# With fewer systems that logarithm, and so the theory, fails.
_FEWEST_SYSTEMS = 30


def jacobi_radius(total: TotalMass, galactocentric_radius_pc: Estimate) -> Estimate:
    """Give the Jacobi radius in parsecs, for a circular orbit at the cluster's present Galactocentric radius."""
    return _carried(
        lambda mass, radius: float(jacobi_radius_pc(mass, radius)), total.mass_msun, galactocentric_radius_pc
    )


def inside_jacobi_radius(relative: Relative, radius_pc: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Give rows, and whether each is inside the Jacobi radius on the sky. Stars beyond a lower limit are left out."""
    is_inside = np.hypot(*relative.offsets_pc.T) <= radius_pc.value
    known = is_inside | (not radius_pc.is_lower_limit)
    return relative.rows[known], is_inside[known]


def relaxation_time(total: TotalMass, half_mass_radius_pc: Estimate) -> Estimate:
    """Give the half-mass relaxation time in Myr, for this projected half-mass radius."""
    if total.n_systems < _FEWEST_SYSTEMS:
        raise LeftOut(f"the theory fails for fewer than {_FEWEST_SYSTEMS} stars")

    def time_myr(mass_msun: float, radius_pc: float) -> float:
        n_systems = total.n_systems * mass_msun / total.likely_msun
        crossing_myr = _MYR_PER_PC_KM_S * np.sqrt(
            (_DEPROJECTION * radius_pc) ** 3 / (GRAVITY_PC_KM2_S2_MSUN * mass_msun)
        )
        return float(_SPITZER_FACTOR * n_systems / np.log(_COULOMB_FACTOR * n_systems) * crossing_myr)

    return _carried(time_myr, total.mass_msun, half_mass_radius_pc)


def _carried(rising: Callable[[float, float], float], one: Estimate, other: Estimate) -> Estimate:
    """Propagate two estimates through a function that rises with both, adding their errors in the logarithm."""
    value = rising(one.value, other.value)
    if one.is_lower_limit or other.is_lower_limit:
        least = rising(one.low or one.value, other.low or other.value)
        return Estimate(least, is_lower_limit=True, reason=joined_reasons(one, other))
    steps = [
        np.hypot(
            np.log(rising(first or one.value, other.value) / value),
            np.log(rising(one.value, second or other.value) / value),
        )
        for first, second in ((one.low, other.low), (one.high, other.high))
    ]
    return Estimate(value, value / float(np.exp(steps[0])), value * float(np.exp(steps[1])))
