"""Whether a list that no search has judged could be one cluster, or is plainly something else, such as a field."""

import numpy as np

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.sky.geometry import median_position

# With fewer, one velocity can be fitted to almost any stars.
_FEWEST_STARS = 5
# Published lists reach 0.85 or more. A field that is half cluster reaches about 0.6, and an empty one under 0.1.
_LEAST_SHARE = 0.75
# A member may be off by its errors and by these, in quadrature. They are generous, to allow for tidal tails.
_DISPERSION_KM_S, _PM_FLOOR_MAS_YR = 2.0, 0.05
_DEPTH_PC, _DEPTH_SHARE, _PARALLAX_FLOOR_MAS = 10.0, 0.1, 0.05
# In three dimensions, 99.7% of a normal distribution lies within this many standard deviations.
_MOST_SIGMAS = 3.76
# Fainter stars have errors so large that a field agrees with itself. They count only to make up this share of the list.
_PRECISE_G_MAG, _LEAST_SHARE_JUDGED = 18.0, 0.25
# This many stars measure a share to 1%.
_MOST_JUDGED = 2500


def objection_to(stars: Stars, rows: np.ndarray) -> str:
    """Why these rows cannot be measured as one cluster, as a verdict; empty if they can."""
    if len(rows) < _FEWEST_STARS:
        return (
            f"Too few listed stars pass the cuts, limits and thresholds: {len(rows)}, and {_FEWEST_STARS} are needed to"
            " measure a cluster."
        )
    if (share := coherent_share(stars, rows)) < _LEAST_SHARE:
        return (
            f"Not one cluster: only {int(100 * share)}% of the listed stars share a motion and a parallax, so they are"
            " not taken as members. For a field, use another method."
        )
    return ""


def coherent_share(stars: Stars, rows: np.ndarray) -> float:
    """The share of these rows that agree with one space velocity and one distance."""
    g_mag = np.nan_to_num(stars["phot_g_mean_mag"][rows], nan=_PRECISE_G_MAG)
    n_least = max(_FEWEST_STARS, int(_LEAST_SHARE_JUDGED * len(rows)))
    rows = rows[g_mag <= max(_PRECISE_G_MAG, np.sort(g_mag)[:n_least][-1])]
    rows = rows[:: 1 + len(rows) // _MOST_JUDGED]

    positions_deg = stars.positions_deg(rows)
    motion = stars.space_motion(rows, median_position(*positions_deg))
    parallax_mas = max(motion.parallax_mas, 0)
    depth_share = max(_DEPTH_SHARE, _DEPTH_PC * parallax_mas / 1000)
    pm_spread_mas_yr = np.hypot(_DISPERSION_KM_S * motion.mas_yr_per_km_s, _PM_FLOOR_MAS_YR)
    spreads = [pm_spread_mas_yr, pm_spread_mas_yr, np.hypot(depth_share * parallax_mas, _PARALLAX_FLOOR_MAS)]
    sigmas = motion.residuals(positions_deg, stars.kinematics(rows))
    sigmas /= np.hypot(stated_or_typical_errors(stars, rows), spreads)
    return float(np.mean(np.linalg.norm(sigmas, axis=1) <= _MOST_SIGMAS))
