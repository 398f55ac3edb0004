"""How many likely members a list's own threshold drops. If they are many, radii and counts are only limits."""

import numpy as np

from mlmoc_core.detection.clump import CLIP_SIGMAS
from mlmoc_core.gaia.typical_errors import CALIBRATION_FLOOR, stated_or_typical_errors
from mlmoc_core.pipeline.coherence import PRECISE_G_MAG
from mlmoc_core.pipeline.means import Means
from mlmoc_core.pipeline.result import Result

# If a list's threshold drops more than this share of the stars that look like members, what is counted is a limit.
_MOST_DROPPED_SHARE = 0.1


def dropping(share: float) -> str:
    """Say in part of a sentence that a list's threshold drops this share of likely members; empty if that is few."""
    is_notable = share > _MOST_DROPPED_SHARE
    return f"the list's threshold drops {share:.0%} of the stars that look like members" if is_notable else ""


def share_dropped_by_threshold(result: Result, means: Means) -> float:
    """Find the share of a list's stars that look like members but fall below its threshold. It is 0 for a search."""
    if result.method_class.searches:
        return 0.0
    stars, fit = result.stars, result.fit
    rows = np.setdiff1d(fit.rows[fit.candidates], result.edited_rows[1])
    g_mag = stars["phot_g_mean_mag"][rows]
    # Fainter stars look like members in any case.
    rows = rows[~(g_mag > max(PRECISE_G_MAG, np.median(stars["phot_g_mean_mag"][means.rows])))]
    if result.member[rows].all():
        return 0.0
    gaps = stars.without_perspective(rows, stars.space_motion(means.rows, means.centre)) - means.mean
    # A member that lies far out on the sky may lie as far in front, which changes its parallax and its motion alike.
    depth = np.radians(means.centre.separation_deg(*stars.positions_deg(rows)))[:, None] * means.mean
    variances = stated_or_typical_errors(stars, rows) ** 2 + depth**2 + means.dispersion**2 + CALIBRATION_FLOOR**2
    is_alike = (gaps**2 / variances).sum(axis=1) <= CLIP_SIGMAS**2
    return float(1 - result.member[rows[is_alike | result.member[rows]]].mean())
