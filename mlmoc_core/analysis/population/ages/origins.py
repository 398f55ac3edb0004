"""Which part of a fitted isochrone each star comes from, if any."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.population.ages.hess import MAGNITUDE_ERROR_MAG, TAIL_SHARE, TAIL_WIDTH, model_colour_error_mag
from mlmoc_core.analysis.population.ages.photometry import Photometry
from mlmoc_core.analysis.population.ages.solution import Solution
from mlmoc_core.models.extinction import dereddened
from mlmoc_core.models.stages import N_DWARF_POINTS

# Stars are compared with the model this many at a time, and only with the part within this of their G.
_STARS_AT_ONCE, _REACH_MAG, _REACH_SPREADS = 200, 0.6, 4


@dataclass(frozen=True, eq=False)
class Origins:
    """The density of each kind of star at each star of a `Photometry`, as a share of the fit's weight per mag².

    Attributes
    ----------
    dwarfs, evolved
        The densities that the isochrone gives, with its binaries and the spread of the dust.
    odd, field
        The densities of stars that are off it: the ones that their probabilities allow for, and further field stars.
    stray_share
        The chance that the star is one of those two kinds, before its colour is seen.
    log_mass, log_mass_error
        The mean and the standard deviation of the log of its initial mass, or its primary's, if it is on the isochrone.
    """

    dwarfs: np.ndarray
    evolved: np.ndarray
    odd: np.ndarray
    field: np.ndarray
    stray_share: np.ndarray
    log_mass: np.ndarray
    log_mass_error: np.ndarray

    @property
    def density(self) -> np.ndarray:
        """The density of all the kinds of star together."""
        return (1 - self.stray_share) * (self.dwarfs + self.evolved) + self.odd + self.field

    @property
    def in_further_field(self) -> np.ndarray:
        """The probability that each star is a field star which its astrometry did not give away."""
        return self.field / np.maximum(self.density, 1e-30)

    @property
    def on_isochrone(self) -> np.ndarray:
        """The probability that the isochrone explains each star."""
        return (1 - self.stray_share) * (self.dwarfs + self.evolved) / np.maximum(self.density, 1e-30)


def origins_of(photometry: Photometry, solution: Solution) -> Origins:
    """Work out which part of a solution each star comes from. Stars outside the fit's range of G get no density."""
    model_colour, model_mag = solution.systems
    counts = solution.counts / max(
        (solution.counts * photometry.weight_in_window(model_colour, model_mag)).sum(), 1e-30
    )
    is_dwarf, log_mass = np.arange(counts.shape[1]) < N_DWARF_POINTS, solution.isochrone.log_mass
    summands = counts[..., None] * np.column_stack([is_dwarf, ~is_dwarf, log_mass, log_mass**2])
    fitted, sums = np.flatnonzero(photometry.is_fitted), np.zeros((len(photometry.rows), summands.shape[-1]))
    reach_mag = _REACH_MAG + _REACH_SPREADS * solution.differential_av_mag
    for start in range(0, len(fitted), _STARS_AT_ONCE):
        stars = fitted[start : start + _STARS_AT_ONCE]
        brightest_mag, faintest_mag = photometry.g_mag[stars[[0, -1]]]
        near = (model_mag > brightest_mag - reach_mag) & (model_mag < faintest_mag + reach_mag)
        kernel = _scatter(photometry, stars, solution, model_colour[near], model_mag[near])
        sums[stars] = kernel @ summands[near]
    dwarfs, evolved = sums.T[:2] * photometry.weight_at(photometry.g_mag)
    mean, mean_square = sums.T[2:] / np.maximum(sums[:, :2].sum(axis=1), 1e-300)
    error = np.sqrt(np.maximum(mean_square - mean**2, 0))

    cells, field_share = photometry.cells, solution.field_share
    odd, field = np.zeros((2, len(photometry.rows)))
    odd[fitted], field[fitted] = cells.stray_density[cells.of_star], cells.field_density[cells.of_star]
    odd_share = (1 - field_share) * photometry.stray_share
    return Origins(dwarfs, evolved, odd_share * odd, field_share * field, odd_share + field_share, mean, error)


def _scatter(
    photometry: Photometry, stars: np.ndarray, solution: Solution, model_colour: np.ndarray, model_mag: np.ndarray
) -> np.ndarray:
    """Give in a row for each star the density of each model point's scatter: the Hess diagram's blur, and dust."""
    colour, g_mag = photometry.colour[stars, None], photometry.g_mag[stars, None]
    own_colour = dereddened(colour, g_mag, solution.extinction_av_mag)[0]
    reddening, dimming = (solution.differential_av_mag * each for each in solution.reddening_vector(own_colour))
    down_variance = MAGNITUDE_ERROR_MAG**2 + dimming**2
    down = g_mag - model_mag
    # Dust that has dimmed a star has reddened it too.
    across = colour - model_colour - down * (reddening * dimming / down_variance)
    shared_variance = photometry.colour_error_mag[stars, None] ** 2 + reddening**2 * (1 - dimming**2 / down_variance)
    density = np.zeros(down.shape)
    for share, width in ((1 - TAIL_SHARE, 1), (TAIL_SHARE, TAIL_WIDTH)):
        variance = shared_variance + (width * model_colour_error_mag(own_colour)) ** 2
        squares = across**2 / variance + down**2 / down_variance
        density += share / (2 * np.pi * np.sqrt(variance * down_variance)) * np.exp(-0.5 * np.minimum(squares, 200))
    return density
