"""Each member's mass and its error, from its place on the fitted isochrone."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.population.ages.fit import IsochroneFit
from mlmoc_core.analysis.population.ages.solution import Solution
from mlmoc_core.analysis.population.binaries import Binaries
from mlmoc_core.models.population import IS_COUNTED_RATIO, MASS_RATIOS, mass_ratio_shares
from mlmoc_core.models.stages import N_DWARF_POINTS

# Families of models differ by about this much in the mass of a star of one luminosity: 3.5%.
_MODEL_ERROR_DEX = 0.015
# What the errors of age, dust and distance do to a mass is measured on this many draws from the posterior.
_N_SOLUTIONS = 12


@dataclass(frozen=True, eq=False)
class MemberMasses:
    """The initial mass of the star in each of these rows of the star table or, in a likely pair, of its primary.

    ``error_msun`` is one standard deviation. It includes a hidden companion, and the errors of the fit and the models.
    """

    rows: np.ndarray
    mass_msun: np.ndarray
    error_msun: np.ndarray

    def among(self, is_kept: np.ndarray) -> "MemberMasses":
        """Keep the stars that a mask of the whole star table marks."""
        return MemberMasses(*(values[is_kept[self.rows]] for values in vars(self).values()))

    def joined(self, other: "MemberMasses") -> "MemberMasses":
        """Add the masses of some other stars."""
        return MemberMasses(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


def star_masses(fit: IsochroneFit, rows: np.ndarray, g_mag: np.ndarray, binaries: Binaries | None) -> MemberMasses:
    """Find the masses of these sorted rows from their G at the cluster's mean distance, dropping any with none.

    Below the turn-off a mass is from G alone, as faint colours are poor. Above it, one G can mean several stages of
    evolution, so the mass is the mean over the parts of the isochrone that could have put the star where it is. A star
    there that the isochrone does not explain gets none.
    """
    solution, origins, others = fit.solution, fit.origins, fit.some_solutions(_N_SOLUTIONS, with_model_errors=True)
    by_ratio = np.log10([solution.dwarf_mass_msun(g_mag, ratio) for ratio in range(len(MASS_RATIOS))])
    shares = np.tile(mass_ratio_shares(solution.binary_fraction)[:, None], len(rows))
    log_mass = np.where(g_mag > solution.turn_off[1], by_ratio[0], np.nan)
    if binaries:
        _, assessed, own = np.intersect1d(rows, binaries.rows, return_indices=True)
        log_mass[assessed] = np.log10(binaries.primary_mass_msun[own])
        as_pair = np.where(IS_COUNTED_RATIO[:, None], binaries.probability[own], 1 - binaries.probability[own])
        shares[:, assessed] *= as_pair
    error_dex = np.sqrt(np.nansum(shares * (by_ratio - log_mass) ** 2, axis=0) / (shares.sum(axis=0) + 1e-300))
    by_fit = np.array([other.along_dwarfs(g_mag, other.isochrone.log_mass) for other in others])

    is_bright = (origins.on_isochrone > 0.5) & (fit.photometry.g_mag <= solution.turn_off[1])
    _, bright, own = np.intersect1d(rows, fit.photometry.rows[is_bright], return_indices=True)
    log_mass[bright], error_dex[bright] = origins.log_mass[is_bright][own], origins.log_mass_error[is_bright][own]
    is_evolved = log_mass > _log_heaviest_dwarf(solution)
    by_fit[:, is_evolved] = np.array([_log_heaviest_dwarf(other) for other in others])[:, None]

    error_dex = np.sqrt(error_dex**2 + by_fit.var(axis=0) + _MODEL_ERROR_DEX**2)
    known = np.isfinite(log_mass)
    mass_msun = 10 ** log_mass[known]
    return MemberMasses(rows[known], mass_msun, mass_msun * np.log(10) * error_dex[known])


def _log_heaviest_dwarf(solution: Solution) -> float:
    """Give the log of the mass that is just leaving the main sequence, which every giant's mass follows."""
    return float(solution.isochrone.log_mass[N_DWARF_POINTS - 1])
