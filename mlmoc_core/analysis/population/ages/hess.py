"""Hess diagrams: images of how many stars a model puts at each colour and magnitude, before dust."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mlmoc_core.models.isochrones import Isochrones
from mlmoc_core.models.population import blue_stragglers, mass_ratio_shares, stars_at_points, system_magnitudes

# Models miss real sequences by about this much in colour at these colours. Cool stars are the hardest to get right.
_ERROR_AT_COLOURS_MAG, _COLOUR_ERRORS_MAG = (0.8, 1.6, 2.6), (0.03, 0.055, 0.12)
# They miss by about this much in G, which includes rotation and variability.
MAGNITUDE_ERROR_MAG = 0.14
# This share of the stars misses by this many times as much in colour.
TAIL_SHARE, TAIL_WIDTH = 0.2, 3.0
_COLOUR_RANGE_MAG = (-0.9, 4.0)
# Sharing a point between cells, and reading between cells, each add this variance in cells.
_SHARING_VARIANCE = 1 / 6


@dataclass(frozen=True, eq=False)
class Models:
    """The parameters of several models of a cluster, all but those of their dust.

    Attributes
    ----------
    slope
        The slope of the mass function.
    field_share
        Of the members' weight, the part in field stars beyond those that their probabilities allow for.
    """

    log_age: np.ndarray
    metallicity: np.ndarray
    modulus_mag: np.ndarray
    binary_fraction: np.ndarray
    slope: np.ndarray
    field_share: np.ndarray


def model_colour_error_mag(colour: np.ndarray) -> np.ndarray:
    """Give how far in colour real stars lie from the right isochrone, at this BP - RP without dust."""
    return np.interp(colour, _ERROR_AT_COLOURS_MAG, _COLOUR_ERRORS_MAG)


class HessGrid:
    """The cells of the Hess diagrams. Each is one model error wide and tall, so that one blur serves everywhere.

    Parameters
    ----------
    brightest_mag, faintest_mag
        The range of apparent G, without dust.
    """

    def __init__(self, brightest_mag: float, faintest_mag: float) -> None:
        colours = [_COLOUR_RANGE_MAG[0]]
        while colours[-1] < _COLOUR_RANGE_MAG[1]:
            colours.append(colours[-1] + float(model_colour_error_mag(np.array(colours[-1]))))
        self.colours = np.array(colours)
        self.g_mag = np.arange(brightest_mag, faintest_mag + MAGNITUDE_ERROR_MAG, MAGNITUDE_ERROR_MAG)
        self.n_cells = len(self.g_mag) * len(self.colours)
        self._blur_down = _blur(len(self.g_mag), 1)
        self._blur_across = (1 - TAIL_SHARE) * _blur(len(colours), 1) + TAIL_SHARE * _blur(len(colours), TAIL_WIDTH)

    def images(self, isochrones: Isochrones, models: Models) -> np.ndarray:
        """Make each model's Hess diagram, as a row with the number of stars in each cell."""
        points = isochrones.points_at(models.log_age, models.metallicity)
        counts = stars_at_points(points[:, 0], models.slope[:, None])
        g_mag, bp_mag, rp_mag = np.stack([system_magnitudes(each) for each in points], axis=1)
        systems = bp_mag - rp_mag, g_mag, mass_ratio_shares(models.binary_fraction)[..., None] * counts[:, None]
        stragglers = blue_stragglers(points, counts, models.log_age, models.metallicity)
        colour, g_mag, counts = (
            np.hstack([one.reshape(len(points), -1), other]) for one, other in zip(systems, stragglers, strict=True)
        )
        g_mag += models.modulus_mag[:, None]

        inside = self._holds(colour, g_mag)
        cells, shares = self._corners(colour[inside], g_mag[inside])
        cells += np.nonzero(inside)[0] * self.n_cells
        sums = np.bincount(cells.ravel(), (shares * counts[inside]).ravel(), len(points) * self.n_cells)
        images = sums.astype(np.float32).reshape(len(points), len(self.g_mag), len(self.colours))
        return (self._blur_down @ images @ self._blur_across).reshape(len(points), -1)

    def reader(self, colour: np.ndarray, g_mag: np.ndarray, factor: np.ndarray) -> csr_array:
        """Make a matrix that turns an image into sums of ``factor`` times the stars per mag² at these places.

        Each row of the arguments holds the places of one sum, and gives one row of the matrix.
        """
        cells, shares = self._corners(colour, g_mag)
        shares = shares * (factor * self._holds(colour, g_mag) / model_colour_error_mag(colour) / MAGNITUDE_ERROR_MAG)
        shares, cells = (np.moveaxis(each, 0, -1).reshape(len(colour), -1) for each in (shares, cells))
        starts = np.arange(len(colour) + 1) * shares.shape[1]
        matrix = csr_array((shares.ravel().astype(np.float32), cells.ravel(), starts), (len(colour), self.n_cells))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix

    def _holds(self, colour: np.ndarray, g_mag: np.ndarray) -> np.ndarray:
        across = (colour > self.colours[0]) & (colour < self.colours[-1])
        return across & (g_mag > self.g_mag[0]) & (g_mag < self.g_mag[-1])

    def _corners(self, colour: np.ndarray, g_mag: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the four cells around each place, on a first axis, and the share of each."""
        width = len(self.colours)
        across = np.interp(colour, self.colours, np.arange(width)).astype(np.float32)
        down = ((g_mag - self.g_mag[0]) / MAGNITUDE_ERROR_MAG).astype(np.float32)
        column, row = np.minimum(np.floor(across), width - 2), np.clip(np.floor(down), 0, len(self.g_mag) - 2)
        right, lower = across - column, down - row
        first = (row * width + column).astype(np.intp)
        shares = [(1 - lower) * (1 - right), (1 - lower) * right, lower * (1 - right), lower * right]
        return np.array([first, first + 1, first + width, first + width + 1]), np.array(shares)


def _blur(n_cells: int, sigma_cells: float) -> np.ndarray:
    gaps, variance = np.subtract.outer(np.arange(n_cells), np.arange(n_cells)), sigma_cells**2 - 2 * _SHARING_VARIANCE
    kernel = np.exp(-0.5 * gaps**2 / variance) / np.sqrt(2 * np.pi * variance)
    return np.where(kernel > 1e-8, kernel, 0).astype(np.float32)  # tiny floats are slow
