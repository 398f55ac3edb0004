"""Turn a ball's evidence into a significance, allowing for all the places tried (the look-elsewhere effect)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri_exp

from mlmoc_core.search.ball import BULK_SHARE, Ball
from mlmoc_core.search.evidence import beyond_field
from mlmoc_core.sky.geometry import angle_subtended_deg

# In empty fields the best clump's evidence has an exponential tail, with this start and scale (see docs/verdict.md).
_TAIL_START_PER_LOG_STAR = 0.55
_TAIL_SCALE = 1.8
_GIVEN_CLUMP_TAIL_START = 2.0

# The sky cannot show a cluster in a field that is narrower than this.
_CLUSTER_RADIUS_PC = 3.0


@dataclass(frozen=True)
class Evidence:
    """A clump's significances in Gaussian sigmas, each allowing for the search of the whole field.

    Attributes
    ----------
    sigma
        The significance that the clump is a cluster.
    spatial_sigma
        The significance that its stars are concentrated on the sky.
    cold_sigma
        The significance that they move together, or lie at one distance, more closely than field stars can.
    """

    sigma: float
    spatial_sigma: float
    cold_sigma: float


def weigh(ball: Ball, n_searched: int, pointed_at: bool) -> Evidence:
    """Combine a ball's tests into its significances.

    Coldness alone describes a moving group too, so it decides only where the sky test has no power, or where the
    user has pointed at the group.
    """
    tail_start = _TAIL_START_PER_LOG_STAR * np.log(n_searched)
    spatial = _sigma(max(ball.scan_statistic * float(beyond_field(ball.contrast)), ball.overdensity), tail_start)
    cold = _sigma(max(ball.coldness, ball.parallax_peak), tail_start)
    # A cold clump is one place to look, not thousands, so less is asked of the sky.
    spatial = max(spatial, min(cold, _sigma(ball.scan_statistic, _GIVEN_CLUMP_TAIL_START)))
    cold_decides = pointed_at or is_too_narrow(ball.field_radius_deg, ball.mean[2]) or ball.share >= BULK_SHARE
    return Evidence(max(spatial, cold) if cold_decides else spatial, spatial, cold)


def is_too_narrow(field_radius_deg: float, parallax_mas: float) -> bool:
    """Say whether a cluster at this parallax would fill a field of this radius."""
    return bool(field_radius_deg < angle_subtended_deg(_CLUSTER_RADIUS_PC, parallax_mas))


def _sigma(evidence: float, tail_start: float) -> float:
    return max(0.0, -float(ndtri_exp(min((tail_start - evidence) / _TAIL_SCALE, np.log(0.5)))))
