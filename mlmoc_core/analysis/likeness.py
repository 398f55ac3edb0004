"""How much the members' colour-magnitude diagram looks like one population, rather than like the field."""

import numpy as np

from mlmoc_core.methods.error_aware.photometry import density_ratio
from mlmoc_core.pipeline.result import Result

# Fainter colours are too poor to tell by, and further stars would add only time.
_FAINTEST_G_MAG, _MOST_MEMBERS, _MOST_FIELD_STARS = 19.5, 150, 1500
_FEWEST_MEMBERS, _FIELD_STARS_PER_MEMBER = 8, 4
# Field stars are those with a lower probability, within this many of their errors of the cluster's parallax.
_MOST_FIELD_PROBABILITY, _PARALLAX_SIGMAS = 0.1, 2.0
_N_MOCK_CLUSTERS = 16
# A member's stand-in is one of this many field stars on either side of it in G.
_STAND_IN_RANKS = 12
# As in `with_photometry`, a star that is far from the others costs no more than this ratio does.
_LEAST_RATIO = 0.1
_SEED = 0


def population_sigma(result: Result) -> float | None:
    """By how many standard deviations the members' colours agree better than those of mock clusters do.

    A mock cluster is made of field stars with the members' magnitudes and parallax. A chance clump scores about 0.
    None where too few members or field stars have colours.
    """
    fit, stars = result.reference, result.stars
    if fit.probability is None or fit.reasons is None:
        return None
    g_mag, colour = stars["phot_g_mean_mag"][fit.rows], stars["bp_rp"][fit.rows]
    is_known, is_member = np.isfinite(colour) & (g_mag < _FAINTEST_G_MAG), result.member[fit.rows]
    is_field = (fit.probability < _MOST_FIELD_PROBABILITY) & (np.abs(fit.reasons.sigmas[:, 2]) < _PARALLAX_SIGMAS)
    members, field = (np.flatnonzero(is_known & each) for each in (is_member, is_field & ~is_member))
    members, field = (each[np.argsort(g_mag[each], kind="stable")] for each in (members, field))
    members = members[: min(_MOST_MEMBERS, len(field) // _FIELD_STARS_PER_MEMBER)]
    field = field[:_MOST_FIELD_STARS]
    if len(members) < _FEWEST_MEMBERS:
        return None

    def agreement(chosen: np.ndarray) -> float:
        rows = np.r_[chosen, np.setdiff1d(field, chosen)]
        is_chosen = (np.arange(len(rows)) < len(chosen)).astype(float)
        ratio = density_ratio(g_mag[rows], colour[rows], is_chosen, 1 - is_chosen)
        return float(np.log(ratio[: len(chosen)] + _LEAST_RATIO).mean())

    rng, ranks = np.random.default_rng(_SEED), np.searchsorted(g_mag[field], g_mag[members])
    steps = rng.integers(-_STAND_IN_RANKS, _STAND_IN_RANKS + 1, (_N_MOCK_CLUSTERS, len(members)))
    mocks = [agreement(field[_made_distinct(ranks + each, len(field))]) for each in steps]
    return float((agreement(members) - np.mean(mocks)) / max(np.std(mocks, ddof=1), 1e-3))


def _made_distinct(ranks: np.ndarray, count: int) -> np.ndarray:
    """Each moved as little as it takes, within ``count``. Two copies of a star would agree perfectly."""
    order = np.arange(len(ranks))
    return np.clip(np.maximum.accumulate(np.sort(ranks) - order), 0, count - len(ranks)) + order
