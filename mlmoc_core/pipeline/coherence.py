"""Check that a member list which no search has judged could be one cluster, and is not a field or two places."""

from collections.abc import Callable

import numpy as np

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.sky.geometry import SkyPoint, median_position, unit_vectors

# With fewer, one velocity can be fitted to almost any stars.
_FEWEST_STARS = 5
# This share of a list must agree. Published lists reach 0.85, a field that is half cluster 0.6, an empty one under 0.1.
_LEAST_SHARE = 0.75
# A member may be off by its errors and by these, in quadrature. They are generous, to allow for tidal tails.
_DISPERSION_KM_S, _PM_FLOOR_MAS_YR = 2.0, 0.05
_DEPTH_PC, _DEPTH_SHARE, _PARALLAX_FLOOR_MAS = 10.0, 0.1, 0.05
# In three dimensions, 99.7% of a normal distribution lies within this many standard deviations.
_MOST_SIGMAS = 3.76
# Fainter stars have errors so large that a field agrees with itself, and with any cluster in it.
PRECISE_G_MAG = 18.0
# Such faint stars are judged only as far as is needed to make up this share of the list.
_LEAST_SHARE_JUDGED = 0.25
# This many stars measure a share to 1%.
_MOST_JUDGED = 2500

# Two groups are two places if the empty sky between them is this many times the sum of their half-number radii.
# Published lists of one cluster stay under 0.9.
_LEAST_GAP_RADII = 1.5
# A group under this many stars, or this share of all, may be a knot in a tail, so needs a gap wider in proportion.
_FULL_GROUP_STARS, _FULL_GROUP_SHARE = 10, 0.1
# This many stars outline the groups. The time to link them grows as its square.
_MOST_LINKED = 1000


def objection_to(stars: Stars, rows: np.ndarray, why_few: Callable[[int], str]) -> str:
    """Say why these rows cannot be measured as one cluster, as a verdict; empty if they can.

    ``why_few`` takes their number, and says in part of a sentence why there are no more.
    """
    if len(rows) < _FEWEST_STARS:
        return f"Too few listed stars: {why_few(len(rows))}. A cluster needs {_FEWEST_STARS} to be measured."
    if apart_deg := distance_between_places_deg(stars, rows):
        return (
            f"Not one cluster: the listed stars lie in separate places on the sky, {apart_deg:.1f}° apart, so they are"
            " not taken as members. Measure each place as a list of its own."
        )
    if (share := coherent_share(stars, rows)) < _LEAST_SHARE:
        return (
            f"Not one cluster: only {int(100 * share)}% of the listed stars share a motion and a parallax, so they are"
            " not taken as members. For a field, use another method."
        )
    return ""


def distance_between_places_deg(stars: Stars, rows: np.ndarray) -> float:
    """Measure how far apart the centres of two separate groups of these rows are on the sky; 0 if they are one.

    Single linkage joins the stars into ever larger groups, across ever wider gaps. Tails, however long, join their
    cluster across gaps that are small beside their own size.
    """
    from scipy.cluster.hierarchy import linkage  # only a list needs it, so other runs do not wait for it to load

    rows = rows[:: 1 + len(rows) // _MOST_LINKED]
    n_full = max(_FULL_GROUP_STARS, _FULL_GROUP_SHARE * len(rows))
    groups, widest_deg = [[row] for row in rows], 0.0
    for first, second, chord, _ in linkage(unit_vectors(*stars.positions_deg(rows)), "single"):
        pair = groups[int(first)], groups[int(second)]
        groups.append(pair[0] + pair[1])
        if (n_smaller := min(map(len, pair))) < _FEWEST_STARS:
            continue
        (one, one_deg), (other, other_deg) = (_centre_and_half_radius_deg(stars, np.array(group)) for group in pair)
        if np.degrees(chord) > _LEAST_GAP_RADII * (one_deg + other_deg) * max(n_full / n_smaller, 1):
            widest_deg = max(widest_deg, one.apart_deg(other))
    return widest_deg


def _centre_and_half_radius_deg(stars: Stars, rows: np.ndarray) -> tuple[SkyPoint, float]:
    """Find the median position of these rows, and their median distance from it."""
    centre = median_position(*stars.positions_deg(rows))
    return centre, float(np.median(centre.separation_deg(*stars.positions_deg(rows))))


def coherent_share(stars: Stars, rows: np.ndarray) -> float:
    """Measure the share of these rows that agree with one space velocity and one distance."""
    g_mag = np.nan_to_num(stars["phot_g_mean_mag"][rows], nan=PRECISE_G_MAG)
    n_least = max(_FEWEST_STARS, int(_LEAST_SHARE_JUDGED * len(rows)))
    rows = rows[g_mag <= max(PRECISE_G_MAG, np.sort(g_mag)[:n_least][-1])]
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
