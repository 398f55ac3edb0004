"""How much more the members look like one sequence in the colour-magnitude diagram than a chance clump would."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.pipeline.result import Result
from mlmoc_core.sky.geometry import SkyPoint

# Fainter colours are too poor to tell by. More members than this add only time.
_FAINTEST_MAG, _MEMBER_RANGE = 19.0, (8, 120)
# Each member is matched with this many field stars of its own, among this many that are most like it.
_N_MATCHES, _N_NEAREST = 3, 40
# Stars are alike within this much of G; within half their error, or this share, in parallax; and within this many of
# the cluster's median radii on the sky, over which the dust changes. No parallax counts as more than four such units.
_LIKE_MAG, _LIKE_PARALLAX_SHARE, _LIKE_RADII = 0.5, 0.04, 3.0
_FARTHEST = 4.0
_MOST_FIELD_PROBABILITY = 0.1
# Stars count as near each other in the diagram within this much of G, and of colour.
_KERNEL_MAG = np.array([0.4, 0.06])
# Each star is taken to have this many neighbours more, so that a lone one, such as a blue straggler, costs little.
_PSEUDO_NEIGHBOURS = 0.2
_N_MOCKS = 400


def population_sigma(result: Result) -> float | None:
    """Measure by how many standard deviations the members keep closer to one sequence than mock clusters do.

    This is a matched permutation test. Each member forms a set with field stars of like magnitude, parallax and place,
    and a mock cluster takes one star of each set at random. So a chance clump scores 0 ± 1. It gives None where too few
    stars have colours.
    """
    stars, fit, rng = result.stars, result.reference, np.random.default_rng(0)
    if fit.probability is None or result.means is None:
        return None
    has_colour = np.isfinite(stars["bp_rp"][fit.rows]) & (stars["phot_g_mean_mag"][fit.rows] < _FAINTEST_MAG)
    is_member = result.member[fit.rows]
    members = rng.permutation(fit.rows[has_colour & is_member])[: _MEMBER_RANGE[1]]
    field = fit.rows[has_colour & ~is_member & (fit.probability < _MOST_FIELD_PROBABILITY)]
    if min(len(members), len(field) // _N_MATCHES) < _MEMBER_RANGE[0]:
        return None
    if len(sets := _matched(stars, result.means.centre, members, field)) < _MEMBER_RANGE[0]:
        return None
    places = np.column_stack([stars[name][sets.ravel()] for name in ("phot_g_mean_mag", "bp_rp")]) / _KERNEL_MAG
    owner = np.repeat(np.arange(len(sets)), sets.shape[1])
    nearness = np.exp(-0.5 * np.minimum(cdist(places, places, "sqeuclidean"), 50).astype("f4"))
    nearness *= owner != owner[:, None]
    # The first choice is of the members themselves.
    choices = np.vstack([np.zeros(len(sets), int), rng.integers(sets.shape[1], size=(_N_MOCKS, len(sets)))])
    is_chosen = choices[..., None] == np.arange(sets.shape[1])
    crowding = np.log(is_chosen.reshape(len(choices), -1).astype("f4") @ nearness + _PSEUDO_NEIGHBOURS)
    own, *mocks = (crowding.reshape(is_chosen.shape) * (is_chosen - 1 / sets.shape[1])).sum(axis=(1, 2))
    return float((own - np.mean(mocks)) / spread) if (spread := np.std(mocks)) else None


def _matched(stars: Stars, centre: SkyPoint, members: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Give rows of a member and the field stars most like it. None serves twice, so a member may get no row."""
    error_mas = float(np.median(stated_or_typical_errors(stars, members)[:, 2]))
    parallax_mas = float(np.median(stars["parallax"][members]))
    parallax_unit_mas = max(error_mas / 2, _LIKE_PARALLAX_SHARE * parallax_mas)
    sky_unit_deg = _LIKE_RADII * max(float(np.median(centre.separation_deg(*stars.positions_deg(members)))), 1e-6)

    def features(rows: np.ndarray) -> np.ndarray:
        # Where no field star is as near as the cluster, any is as good as another, and G decides.
        in_parallax = _FARTHEST * np.tanh((stars["parallax"][rows] - parallax_mas) / parallax_unit_mas / _FARTHEST)
        on_sky = centre.offsets_deg(*stars.positions_deg(rows)) / sky_unit_deg
        return np.column_stack([stars["phot_g_mean_mag"][rows] / _LIKE_MAG, in_parallax, on_sky])

    taken, sets = set[int](), []
    _, nearest = KDTree(features(field), balanced_tree=False).query(features(members), min(_N_NEAREST, len(field)))
    for member, rows in zip(members.tolist(), field[nearest].tolist(), strict=True):
        if len(free := [row for row in rows if row not in taken][:_N_MATCHES]) == _N_MATCHES:
            taken.update(free)
            sets.append([member, *free])
    return np.array(sets)
