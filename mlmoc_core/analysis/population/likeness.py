"""How much narrower the members' colour-magnitude sequence is than a chance clump's would be."""

import numpy as np
from scipy.spatial import KDTree

from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.pipeline.result import Result

# Fainter colours are too poor to tell by. More members than this add only time.
_FAINTEST_MAG, _MEMBER_RANGE = 19.0, (8, 150)
# Each member is matched with this many field stars of its own, among this many that are most like it.
_N_MATCHES, _N_NEAREST = 4, 40
# Stars are alike within this much of G; within their error, or this share, in parallax; and within this many of the
# cluster's median radii on the sky, over which the dust changes.
_LIKE_MAG, _LIKE_PARALLAX_SHARE, _LIKE_RADII = 0.5, 0.04, 3.0
_MOST_FIELD_PROBABILITY = 0.1
# No sequence is narrower than Gaia's colours and the stars' spots allow.
_LEAST_SCATTER_MAG = 0.01
_N_MOCKS = 400


def population_sigma(result: Result) -> float | None:
    """Measure by how many standard deviations the members' sequence is narrower than those of mock clusters.

    This is a matched permutation test. A mock cluster has, in place of each member, a field star of like magnitude,
    parallax and place. So a chance clump scores 0 ± 1. It gives None where too few stars have colours.
    """
    stars, fit, rng = result.stars, result.reference, np.random.default_rng(0)
    if fit.probability is None or result.means is None:
        return None
    has_colour = np.isfinite(stars["bp_rp"][fit.rows]) & (stars["phot_g_mean_mag"][fit.rows] < _FAINTEST_MAG)
    is_member = result.member[fit.rows]
    members = rng.permutation(fit.rows[has_colour & is_member])[: _MEMBER_RANGE[1]]
    field = fit.rows[has_colour & ~is_member & (fit.probability < _MOST_FIELD_PROBABILITY)]
    if len(members) < _MEMBER_RANGE[0] or len(field) < _N_NEAREST:
        return None
    members, matches = _matched(result, members, field)
    if len(members) < _MEMBER_RANGE[0]:
        return None
    mocks = matches[np.arange(len(members)), rng.integers(_N_MATCHES, size=(_N_MOCKS, len(members)))]
    own, *others = _log_scatter(*(stars[name][np.vstack([members, mocks])] for name in ("phot_g_mean_mag", "bp_rp")))
    # The mocks share their stars, so they differ less from each other than from an independent sample.
    spread = np.std(others) * np.sqrt((_N_MATCHES + 1) / (_N_MATCHES - 1))
    return float((np.mean(others) - own) / spread) if spread else None


def _matched(result: Result, members: np.ndarray, field: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the members that have field stars like them, and a row of those for each. None serves two members."""
    stars, centre = result.stars, result.centre
    error_mas = float(np.median(stated_or_typical_errors(stars, members)[:, 2]))
    parallax_unit_mas = max(error_mas, _LIKE_PARALLAX_SHARE * float(np.median(stars["parallax"][members])))
    sky_unit_deg = _LIKE_RADII * max(float(np.median(centre.separation_deg(*stars.positions_deg(members)))), 1e-6)

    def features(rows: np.ndarray) -> np.ndarray:
        alike = stars["phot_g_mean_mag"][rows] / _LIKE_MAG, stars["parallax"][rows] / parallax_unit_mas
        return np.column_stack([*alike, centre.offsets_deg(*stars.positions_deg(rows)) / sky_unit_deg])

    taken, matched = set[int](), {}
    _, nearest = KDTree(features(field), balanced_tree=False).query(features(members), _N_NEAREST)
    for member, places in zip(members.tolist(), nearest.tolist(), strict=True):
        if len(free := [place for place in places if place not in taken][:_N_MATCHES]) == _N_MATCHES:
            taken.update(free)
            matched[member] = field[free]
    return np.array(list(matched), int), np.array(list(matched.values()))


def _log_scatter(g_mag: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Measure for each row of stars how far, in the mean logarithm, a colour is off the line between its neighbours."""
    order = np.argsort(g_mag, axis=1)
    g_mag, colour = np.take_along_axis(g_mag, order, 1), np.take_along_axis(colour, order, 1)
    onward = (g_mag[:, 1:-1] - g_mag[:, :-2]) / np.maximum(g_mag[:, 2:] - g_mag[:, :-2], 1e-9)
    misses_mag = colour[:, 1:-1] - colour[:, :-2] - onward * (colour[:, 2:] - colour[:, :-2])
    return np.log(np.abs(misses_mag) + _LEAST_SCATTER_MAG).mean(axis=1)
