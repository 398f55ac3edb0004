"""A cluster's radii in parsecs."""

import math
from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.estimate import Estimate, joined_reasons
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.structure.radii import CLUSTER_SHARE, Radii

_RAD_PER_ARCMIN = math.radians(1 / 60)
# With fewer members, the centre follows the stars so closely that their radii say little.
_FEWEST_STARS = 10


@dataclass(frozen=True)
class Sizes:
    """The radii that hold half and 95% of the members, as seen on the sky. Either may be a lower limit."""

    half_number_pc: Estimate
    cluster_pc: Estimate


def cluster_sizes(radii: Radii, apart_arcmin: np.ndarray, distance_pc: Estimate) -> Sizes:
    """Turn the radii into parsecs, with intervals from each member's distance from the centre, ``apart_arcmin``."""
    if len(apart_arcmin) < _FEWEST_STARS:
        raise LeftOut(f"a size needs {_FEWEST_STARS} members")
    half = _holding(0.5, radii.half_number_estimate, apart_arcmin)
    whole = _holding(CLUSTER_SHARE, radii.cluster_estimate, apart_arcmin)
    return Sizes(length_pc(half, distance_pc), length_pc(whole, distance_pc))


def length_pc(angle_arcmin: Estimate, distance_pc: Estimate) -> Estimate:
    """Turn an angle into a length, which is a lower limit if the angle is one or the distance has no upper bound."""
    value_pc = _RAD_PER_ARCMIN * angle_arcmin.value * distance_pc.value
    if angle_arcmin.is_lower_limit or distance_pc.high is None:
        least_arcmin, nearest_pc = angle_arcmin.low or angle_arcmin.value, distance_pc.low or distance_pc.value
        reason = joined_reasons(angle_arcmin, distance_pc)
        return Estimate(_RAD_PER_ARCMIN * least_arcmin * nearest_pc, is_lower_limit=True, reason=reason)
    (angle_down, angle_up), (nearer, farther) = angle_arcmin.relative_errors, distance_pc.relative_errors
    # Going down, errors are added in the logarithm, which keeps the length above zero.
    shrunk = math.exp(-math.hypot(math.log1p(-angle_down), math.log1p(-nearer))) if angle_down < 1 else 0.0
    return Estimate(value_pc, value_pc * shrunk, value_pc * (1 + math.hypot(angle_up, farther)))


def _holding(share: float, radius_arcmin: Estimate, apart_arcmin: np.ndarray) -> Estimate:
    """Give the radius that holds this share of the members an interval, as the count inside it is binomial."""
    if radius_arcmin.is_lower_limit:
        return radius_arcmin
    error = math.sqrt(share * (1 - share) / len(apart_arcmin))
    low, high = np.quantile(apart_arcmin, np.clip([share - error, share + error], 0, 1)).tolist()
    if share + error > 1:
        return Estimate(low, is_lower_limit=True, reason="with so few members, it may lie beyond the outermost one")
    return Estimate(radius_arcmin.value, min(low, radius_arcmin.value), max(high, radius_arcmin.value))
