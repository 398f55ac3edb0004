"""How sure it is that a clump is a cluster, allowing for all the places where one was looked for."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri_exp

from mlmoc_core.search.ball import BULK_SHARE, Ball
from mlmoc_core.search.evidence import beyond_field
from mlmoc_core.sky.geometry import angle_subtended_deg

# In empty fields the best clump's evidence has an exponential tail. These place it; see docs/verdict.md.
_TAIL_START_PER_LOG_STAR = 0.55
_TAIL_SCALE = 1.8
_GIVEN_CLUMP_TAIL_START = 2.0

# The sky cannot show a cluster in a field that is narrower than this.
_CLUSTER_RADIUS_PC = 3.0


@dataclass(frozen=True)
class Evidence:
    """Significances in Gaussian sigmas, for the field as a whole.

    Attributes
    ----------
    sigma
        That the clump is a cluster.
    gathered_sigma
        That its stars gather on the sky.
    cold_sigma
        That they move together, or lie at one distance, more closely than field stars can.
    """

    sigma: float
    gathered_sigma: float
    cold_sigma: float


def weigh(ball: Ball, n_searched: int, pointed_at: bool) -> Evidence:
    """Combine the tests.

    Coldness alone describes a moving group too, so it decides only where the sky test has no power, or where the
    user has pointed at the group.
    """
    tail_start = _TAIL_START_PER_LOG_STAR * np.log(n_searched)
    gathered = _sigma(max(ball.concentration * float(beyond_field(ball.contrast)), ball.crowding), tail_start)
    cold = _sigma(max(ball.coldness, ball.thinness), tail_start)
    # A cold clump is one place to look, not thousands, so less is asked of the sky.
    gathered = max(gathered, min(cold, _sigma(ball.concentration, _GIVEN_CLUMP_TAIL_START)))
    cold_decides = pointed_at or is_too_narrow(ball.field_radius_deg, ball.mean[2]) or ball.share >= BULK_SHARE
    return Evidence(max(gathered, cold) if cold_decides else gathered, gathered, cold)


def is_too_narrow(field_radius_deg: float, parallax_mas: float) -> bool:
    """Whether a cluster at this parallax would fill a field of this radius."""
    return bool(field_radius_deg < angle_subtended_deg(_CLUSTER_RADIUS_PC, parallax_mas))


def _sigma(evidence: float, tail_start: float) -> float:
    return max(0.0, -float(ndtri_exp(min((tail_start - evidence) / _TAIL_SCALE, np.log(0.5)))))
