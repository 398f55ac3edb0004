"""Blue stragglers: members that are bluer than the turn-off, and too far from it for dust or errors to explain."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.population.ages.fit import IsochroneFit
from mlmoc_core.models.extinction import dereddened
from mlmoc_core.models.population import STRAGGLER_RANGE_MAG, stragglers_per_bright_star, zero_age_colour

# In a younger cluster the main sequence is upright, and a straggler is no bluer than the turn-off.
_YOUNGEST_LOG_AGE = 8.5
# The members must reach this far below the turn-off, or its colour is a guess.
_BELOW_TURN_OFF_MAG = 0.3
# A candidate is at least this much bluer than the turn-off.
_LEAST_GAP_MAG = 0.04
# Stars that are this much bluer than the youngest dwarfs, and this many spreads of the dust, are hot subdwarfs.
_BEYOND_ZERO_AGE_MAG, _DUST_SPREADS = 0.2, 2.0
# Stragglers are spread over about this many square magnitudes.
_AREA_MAG2 = 1.5
# Clusters this old and this poor in metals can have a blue horizontal branch, whose length no model predicts.
_HORIZONTAL_BRANCH_LOG_AGE, _HORIZONTAL_BRANCH_METALLICITY = 9.8, -0.5
# It lies above this line of absolute G against colour, both without dust.
_HORIZONTAL_BRANCH_COLOURS_MAG, _HORIZONTAL_BRANCH_MAG = (-0.3, -0.1, 0.15), (4.5, 2.4, 1.6)


@dataclass(frozen=True, eq=False)
class Stragglers:
    """The members that could be judged, and the blue straggler candidates among them, as rows of the star table.

    ``is_whole`` is false where a cut in G or in colour has taken a part of the diagram in which stragglers lie.
    """

    assessed: np.ndarray
    candidates: np.ndarray
    is_whole: bool


def find_stragglers(fit: IsochroneFit, unreliable_rows: np.ndarray) -> Stragglers:
    """Find blue stragglers, unless the cluster is young or its turn-off is unseen. Unreliable colours are skipped."""
    photometry, solution, origins = fit.photometry, fit.solution, fit.origins
    turn_off_colour, turn_off_mag = solution.turn_off
    if fit.age_is_hidden:
        raise LeftOut(fit.why_age_is_hidden)
    if solution.log_age < _YOUNGEST_LOG_AGE:
        raise LeftOut(
            f"on an isochrone younger than log age {_YOUNGEST_LOG_AGE:g}, they are no bluer than the turn-off"
        )
    if photometry.faintest_mag < turn_off_mag + _BELOW_TURN_OFF_MAG:
        raise LeftOut("the members with good colours do not reach below the turn-off")
    colour, g_mag = photometry.colour, photometry.g_mag
    own_colour, own_mag, _ = dereddened(colour, g_mag - solution.modulus_mag, solution.extinction_av_mag)
    leeway_mag = (
        _BEYOND_ZERO_AGE_MAG + _DUST_SPREADS * solution.differential_av_mag * solution.reddening_vector(own_colour)[0]
    )
    in_place = (colour < turn_off_colour - _LEAST_GAP_MAG) & (g_mag < turn_off_mag + STRAGGLER_RANGE_MAG[0])
    in_place &= own_colour > zero_age_colour(own_mag, solution.metallicity) - leeway_mag

    # A rich or a dusty turn-off scatters stars far to the blue, so a candidate must lie where those are the rarer.
    n_stragglers = stragglers_per_bright_star(solution.log_age) * (g_mag < turn_off_mag + 1).sum()
    density = n_stragglers / _AREA_MAG2 * photometry.weight_at(g_mag) / photometry.cells.weight.sum()
    is_candidate = in_place & (density > origins.dwarfs + origins.evolved)

    assessed = (photometry.is_fitted | ~in_place) & ~np.isin(photometry.rows, unreliable_rows)
    if solution.log_age > _HORIZONTAL_BRANCH_LOG_AGE and solution.metallicity < _HORIZONTAL_BRANCH_METALLICITY:
        assessed &= ~(
            in_place & (own_mag < np.interp(own_colour, _HORIZONTAL_BRANCH_COLOURS_MAG, _HORIZONTAL_BRANCH_MAG))
        )
    is_whole = fit.window.brightest_mag <= turn_off_mag + STRAGGLER_RANGE_MAG[1] and np.isinf(fit.window.bluest_mag)
    return Stragglers(photometry.rows[assessed], photometry.rows[assessed & is_candidate], bool(is_whole))
