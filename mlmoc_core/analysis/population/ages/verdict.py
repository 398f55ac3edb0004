"""Whether an isochrone fit deserves to be believed. Some isochrone is always the best, even through field stars."""

from collections.abc import Iterable

import numpy as np

from mlmoc_core.analysis.population.ages.coverage import Window
from mlmoc_core.analysis.population.ages.origins import Origins
from mlmoc_core.analysis.population.ages.photometry import Photometry
from mlmoc_core.analysis.population.ages.posterior import Posterior
from mlmoc_core.analysis.population.ages.priors import IsochronePriors, usual_spread_mag
from mlmoc_core.analysis.population.ages.solution import Solution
from mlmoc_core.sky.geometry import distance_from_modulus_pc

# The limits below lie between the fits of real clusters and those of shuffled, joined and mislabelled lists.
# The isochrone explains at least this share of the members, and this share of the brightest, which set the age.
_LEAST_EXPLAINED_SHARE, _LEAST_BRIGHT_EXPLAINED_SHARE = 0.4, 0.5
_BRIGHT_SHARE, _FEWEST_BRIGHT = 0.1, 10
# On average it makes a star this much likelier, in the logarithm, than a blur of the members themselves does.
_LEAST_GAIN = 0.2
# At most this share of its own weight, and this many stars, lie where no member is within this in colour and G.
_MOST_UNMATCHED_SHARE, _MOST_UNMATCHED_STARS, _MATCH_MAG = 0.08, 8, (0.15, 0.7)
_REDDENING_PER_AV = 0.45
# Its distance is within this many errors of the parallax, or within this in the modulus.
_MOST_PARALLAX_SIGMAS, _MODULUS_LEEWAY_MAG = 5.0, 0.2
# Field stars pass for an old cluster behind patchy dust. From this log age on, the spread is below this or is at most
# this many times the usual one.
_CLEARED_LOG_AGE, _PLAIN_SPREAD_MAG, _MOST_UNUSUAL_SPREAD = 8.7, 0.15, 2.5
# The members reach this far below the brightest dwarf. Giants alone look alike at many ages.
_BELOW_LAST_DWARF_MAG = 0.2
_FEWEST_INDEPENDENT_DRAWS = 10
# Some members are brighter than this absolute G. Among cooler dwarfs, the models' errors pass for dust or for youth.
_COOL_DWARF_MAG = 6.0
# How a fault names each value of `Fixed`. The modulus is shown as the distance that the user gave.
_HELD_WORDS = {
    "log_age": "log age of {:.2f}",
    "modulus_mag": "distance of {:,.0f} pc",
    "extinction_av_mag": "extinction A(V) of {:.2f} mag",
    "metallicity": "metallicity [M/H] of {:.2f}",
    "differential_av_mag": "differential reddening of {:.2f} mag",
    "binary_fraction": "binary fraction of {:.2f}",
}


def fault_of(
    photometry: Photometry, priors: IsochronePriors, posterior: Posterior, solution: Solution, origins: Origins
) -> str:
    """Say in part of a sentence why the fit is poor, and at which fixed values; empty if it is not poor."""
    if photometry.top_mag - solution.modulus_mag > _COOL_DWARF_MAG:
        fault = "the members are all cool dwarfs, whose colours the models get wrong"
        held = _held_values(priors, ["modulus_mag"])  # no other value bears on how luminous they are
    else:
        fault, held = _misfit(photometry, priors, posterior, solution, origins), _held_values(priors, _HELD_WORDS)
    return f"at {held}, {fault}" if fault and held else fault


def _held_values(priors: IsochronePriors, names: Iterable[str]) -> str:
    """List those of these values that the user fixed, or of which the isochrones have only one."""
    grid, held = priors.isochrones, []
    has_no_other = {"log_age": len(grid.log_ages) == 1, "metallicity": len(grid.metallicities) == 1}
    for name in names:
        if (value := getattr(priors.fixed, name)) is not None:
            shown = distance_from_modulus_pc(value) if name == "modulus_mag" else value
            whose = "the isochrones' only" if has_no_other.get(name) else "the fixed"
            held.append(f"{whose} {_HELD_WORDS[name].format(shown)}")
    return " and ".join(held)


def _misfit(
    photometry: Photometry, priors: IsochronePriors, posterior: Posterior, solution: Solution, origins: Origins
) -> str:
    """Say how the best isochrone fails to describe the members; empty if it does not."""
    fitted = photometry.is_fitted
    weights, on_isochrone = photometry.weight_at(photometry.g_mag[fitted]), origins.on_isochrone[fitted]
    likely = photometry.probability[fitted] + 1e-9
    if (explained := np.average(on_isochrone, weights=weights * likely)) < _LEAST_EXPLAINED_SHARE:
        return f"the best isochrone explains only {explained:.0%} of the members"
    bright = slice(max(int(_BRIGHT_SHARE * len(weights)), _FEWEST_BRIGHT))
    if np.average(on_isochrone[bright], weights=likely[bright]) < _LEAST_BRIGHT_EXPLAINED_SHARE:
        return "the best isochrone misses most of the brightest members"
    blur = photometry.cells.stray_density[photometry.cells.of_star]
    gain = np.average(np.log(origins.density[fitted] / blur), weights=weights)
    if gain < _LEAST_GAIN or _is_too_broad(solution, priors):
        # A fit that is not free may miss a sequence that is there.
        if priors.fixed.is_any:
            return "the best isochrone follows no narrow sequence of the members"
        return "the members form no narrow sequence, as one population would"
    if (n_unmatched := _n_unmatched(photometry, posterior.window, solution)) > _MOST_UNMATCHED_STARS:
        return f"the best isochrone calls for some {n_unmatched:.0f} stars where there is no member"
    if priors.fixed.modulus_mag is None and _contradicts_parallax(solution, priors):
        return f"the best isochrone is at {solution.distance_pc:,.0f} pc, which the parallax rules out"
    if priors.fixed.log_age is None and solution.last_dwarf_mag > photometry.faintest_mag - _BELOW_LAST_DWARF_MAG:
        return "the members with good colours do not reach the turn-off"
    if posterior.n_independent < _FEWEST_INDEPENDENT_DRAWS:
        return "it did not settle on any range of values"
    return ""


def _is_too_broad(solution: Solution, priors: IsochronePriors) -> bool:
    most_mag = max(_PLAIN_SPREAD_MAG, _MOST_UNUSUAL_SPREAD * float(usual_spread_mag(solution.extinction_av_mag)))
    is_fitted = priors.fixed.differential_av_mag is None
    return is_fitted and solution.log_age > _CLEARED_LOG_AGE and solution.differential_av_mag > most_mag


def _n_unmatched(photometry: Photometry, window: Window, solution: Solution) -> float:
    """Count the stars that the isochrone puts far from every member, or give 0 if they carry little weight."""
    cells, (model_colour, model_mag) = photometry.cells, solution.systems
    shares = (solution.counts * photometry.weight_at(model_mag) * window.share(model_colour, model_mag)).sum(axis=0)
    shares /= max(shares.sum(), 1e-30)
    across = (model_colour[0, :, None] - cells.colour) / (
        _MATCH_MAG[0] + _REDDENING_PER_AV * solution.differential_av_mag
    )
    down = (model_mag[0, :, None] - cells.g_mag) / _MATCH_MAG[1]
    unmatched = shares * ((across**2 + down**2).min(axis=1) > 1)
    n_stars = cells.weight.sum() * (unmatched / photometry.weight_at(model_mag[0])).sum()
    return float(n_stars) if unmatched.sum() > _MOST_UNMATCHED_SHARE else 0.0


def _contradicts_parallax(solution: Solution, priors: IsochronePriors) -> bool:
    parallax_mas = 1000 / solution.distance_pc
    leeway_mas = parallax_mas * (10 ** (_MODULUS_LEEWAY_MAG / 5) - 1)
    return abs(parallax_mas - priors.parallax_mas) > max(_MOST_PARALLAX_SIGMAS * priors.parallax_error_mas, leeway_mas)
