"""How much the members' colour-magnitude diagram looks like one population, rather than like the field."""

from itertools import pairwise

import numpy as np

from mlmoc_core.methods.error_aware.photometry import density_ratio
from mlmoc_core.pipeline.result import Result

# Stars are taken in bands of G with these edges. Fainter colours are too poor to tell by.
_BAND_EDGES_MAG = np.r_[3, 11, 13, np.arange(14, 20.1)]
# A band gives at most this many members and field stars, as more add only time; and has this many of those for each.
_MOST_MEMBERS, _MOST_FIELD_STARS, _FIELD_STARS_PER_MEMBER = 25, 250, 3
_FEWEST_MEMBERS = 8
# Field stars have a lower probability, and the cluster's parallax to within this many of their errors or this share.
_MOST_FIELD_PROBABILITY, _PARALLAX_SIGMAS, _PARALLAX_SHARE = 0.1, 2.0, 0.05
_N_MOCK_CLUSTERS = 20
# As in `with_photometry`, a star that is far from the others costs no more than this ratio does.
_LEAST_RATIO = 0.1
_SEED = 0


def population_sigma(result: Result) -> float | None:
    """Measure by how many standard deviations the members' colours agree better than those of mock clusters do.

    A mock cluster is made of field stars with the members' magnitudes and parallax, so a chance clump scores about 0.
    It gives None where too few members or field stars have colours.
    """
    fit, stars, rng = result.reference, result.stars, np.random.default_rng(_SEED)
    if fit.probability is None or fit.reasons is None or result.means is None:
        return None
    g_mag, colour, parallax_mas = (stars[name][fit.rows] for name in ("phot_g_mean_mag", "bp_rp", "parallax"))
    is_as_far = np.abs(parallax_mas - result.means.parallax_mas) < _PARALLAX_SHARE * result.means.parallax_mas
    is_as_far |= np.abs(fit.reasons.sigmas[:, 2]) < _PARALLAX_SIGMAS
    is_member = result.member[fit.rows]
    is_field = is_as_far & (fit.probability < _MOST_FIELD_PROBABILITY) & ~is_member

    # In each band, the members come first and then the field stars.
    rows, is_chosen = [], []
    for brightest_mag, faintest_mag in pairwise(_BAND_EDGES_MAG):
        in_band = np.isfinite(colour) & (g_mag >= brightest_mag) & (g_mag < faintest_mag)
        members, field = (rng.permutation(np.flatnonzero(in_band & each)) for each in (is_member, is_field))
        members = members[: min(_MOST_MEMBERS, len(field) // _FIELD_STARS_PER_MEMBER)]
        rows.append(np.r_[members, field[:_MOST_FIELD_STARS]])
        is_chosen.append(np.arange(len(rows[-1])) < len(members))
    if sum(each.sum() for each in is_chosen) < _FEWEST_MEMBERS:
        return None
    used, is_own = np.concatenate(rows), np.concatenate(is_chosen)

    def agreement(places: np.ndarray, chosen: np.ndarray) -> float:
        ratio = density_ratio(g_mag[places], colour[places], 1.0 * chosen, 1.0 - chosen)
        return float(np.log(ratio[chosen] + _LEAST_RATIO).mean())

    def mock() -> np.ndarray:
        """Choose at random, as a mask, as many of each band's field stars as it has members."""
        return np.concatenate([rng.permutation((~each).sum()) < each.sum() for each in is_chosen])

    mocks = [agreement(used[~is_own], mock()) for _ in range(_N_MOCK_CLUSTERS)]
    return float((agreement(used, is_own) - np.mean(mocks)) / spread) if (spread := np.std(mocks, ddof=1)) else None
