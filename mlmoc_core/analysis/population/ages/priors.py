"""What is known of a cluster before its colour-magnitude diagram is seen, and what the user has fixed."""

from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit, ndtr

from mlmoc_core.analysis.population.ages.hess import Models
from mlmoc_core.analysis.population.ages.likelihood import AV_STEP_MAG, DustGrid
from mlmoc_core.analysis.population.ages.photometry import Cells
from mlmoc_core.models.isochrones import Isochrones
from mlmoc_core.models.population import KROUPA_SLOPE
from mlmoc_core.sky.geometry import distance_from_modulus_pc, distance_modulus_mag

# A younger cluster is still inside its cloud, and an older one would be older than the universe.
LOG_AGE_RANGE = (6.4, 10.15)
# The disc's [M/H] at these distances from the Galaxy's centre, and the clusters' scatter around it.
_GRADIENT_RADII_PC, _GRADIENT_DEX, DISC_SCATTER_DEX = (5000, 8200, 12_500, 18_000), (0.2, 0.0, -0.28, -0.42), 0.12
# This share of the clusters of these log ages has any metallicity, as globular clusters do.
_HALO_LOG_AGES, _HALO_SHARES = (9.85, 10.0), (0.0, 0.4)
# The parallax is trusted as a Student-t with this many degrees of freedom, as its zero point is sometimes far off.
_PARALLAX_DEGREES = 6
# From 10 pc to 30 kpc.
_MODULUS_RANGE_MAG = (0.0, 17.4)
# The median binary fraction, and the scatter of its logarithm.
_BINARY_FRACTION, _BINARY_LOG_SIGMA, _MOST_BINARIES = 0.2, 0.4, 0.9
# Evaporation, and stars that a list misses, tilt the mass function by about this much.
_SLOPE_SIGMA = 0.4
# The median share of the weight that is in field stars which passed for members, and the scatter of its log odds.
_FIELD_SHARE, _FIELD_LOG_SIGMA = 0.05, 1.3

_MOST_AV_MAG = 10.0
# The spreads of A(V) that are tried, each this many times the last.
SPREAD_STEP = 1.6
_SPREADS_MAG = 0.035 * SPREAD_STEP ** np.arange(8)
# The usual spread is a floor and a share of the A(V), and its logarithm scatters by this much.
_SPREAD_FLOOR_MAG, _SPREAD_SHARE, _SPREAD_LOG_SIGMA = 0.04, 0.1, 0.7
# This quantile of the members' colours has, without dust, a colour in this range. Dust reddens by at least and at most
# this much for a magnitude of A(V).
_BLUE_QUANTILE, _BLUE_COLOURS_MAG, _REDDENING_PER_AV = 0.1, (-0.5, 1.7), (0.38, 0.5)
_TABLE_POINTS = 400
N_SAMPLED = len(fields(Models))


@dataclass(frozen=True)
class Fixed:
    """Values that the user has set, in the units of the settings. None leaves one to the fit."""

    log_age: float | None = None
    metallicity: float | None = None
    modulus_mag: float | None = None
    extinction_av_mag: float | None = None
    differential_av_mag: float | None = None
    binary_fraction: float | None = None

    @property
    def is_any(self) -> bool:
        """Whether anything is fixed."""
        return self != Fixed()


def usual_spread_mag(av_mag: ArrayLike) -> np.ndarray:
    """Give the usual spread of A(V) between the members of a cluster with this much dust."""
    return _SPREAD_FLOOR_MAG + _SPREAD_SHARE * np.asarray(av_mag)


def disc_metallicity(galactocentric_radius_pc: float) -> float:
    """Give the usual [M/H] of open clusters at this distance from the Galaxy's centre."""
    return float(np.interp(galactocentric_radius_pc, _GRADIENT_RADII_PC, _GRADIENT_DEX))


@dataclass(frozen=True)
class IsochronePriors:
    """The priors of an isochrone fit, with its grid of isochrones and the values that are fixed.

    Attributes
    ----------
    parallax_mas, parallax_error_mas
        The cluster's parallax less the zero point, and its error with the systematic floor.
    metallicity, metallicity_error
        The disc's [M/H] there and its scatter or, if ``metallicity_is_known``, a measurement and its error.
    """

    isochrones: Isochrones
    parallax_mas: float
    parallax_error_mas: float
    metallicity: float
    metallicity_error: float = DISC_SCATTER_DEX
    metallicity_is_known: bool = False
    fixed: Fixed = field(default_factory=Fixed)

    @property
    def log_age_range(self) -> tuple[float, float]:
        """The youngest and the oldest log age that are tried."""
        youngest, oldest = np.clip(LOG_AGE_RANGE, *self.isochrones.log_ages[[0, -1]]).tolist()
        return youngest, oldest

    def models(self, normals: np.ndarray) -> Models:
        """Turn rows of `N_SAMPLED` draws from a standard normal distribution into draws from the priors."""
        shares = ndtr(normals.T)
        log_age = self._or_fixed("log_age", np.interp(shares[0], (0, 1), self.log_age_range))
        binary_fraction = np.minimum(_BINARY_FRACTION * np.exp(_BINARY_LOG_SIGMA * normals[:, 3]), _MOST_BINARIES)
        return Models(
            log_age,
            self._or_fixed("metallicity", self._metallicities(shares[1], log_age)),
            self._or_fixed("modulus_mag", np.interp(shares[2], *self._modulus_table)),
            self._or_fixed("binary_fraction", binary_fraction),
            KROUPA_SLOPE + _SLOPE_SIGMA * normals[:, 4],
            expit(logit(_FIELD_SHARE) + _FIELD_LOG_SIGMA * normals[:, 5]),
        )

    def dust(self, cells: Cells) -> DustGrid:
        """Make the grid of A(V) and its spread, with a flat prior on every A(V) that the members' colours allow."""
        blue = np.quantile(cells.colour, _BLUE_QUANTILE, weights=cells.weight, method="inverted_cdf")
        most_mag, least_mag = np.clip((blue - np.array(_BLUE_COLOURS_MAG)) / _REDDENING_PER_AV, 0, _MOST_AV_MAG)
        tried_mag = AV_STEP_MAG * np.arange(least_mag // AV_STEP_MAG, most_mag // AV_STEP_MAG + 1)
        pairs = np.meshgrid(
            np.unique(self._or_fixed("extinction_av_mag", tried_mag)),
            np.unique(self._or_fixed("differential_av_mag", _SPREADS_MAG)),
        )
        av_mag, spread_mag = (each.ravel() for each in pairs)
        if self.fixed.differential_av_mag is not None:
            return DustGrid(av_mag, spread_mag, np.zeros(len(av_mag)))
        unusual = np.log(spread_mag / usual_spread_mag(av_mag)) / _SPREAD_LOG_SIGMA
        return DustGrid(av_mag, spread_mag, -0.5 * unusual**2)

    def _or_fixed(self, name: str, values: np.ndarray) -> np.ndarray:
        fixed = getattr(self.fixed, name)
        return values if fixed is None else np.full(len(values), float(fixed))

    def _metallicities(self, shares: np.ndarray, log_ages: np.ndarray) -> np.ndarray:
        table = np.linspace(self.isochrones.metallicities[0], self.isochrones.metallicities[-1], _TABLE_POINTS)
        usual = _shares_below(-0.5 * ((table - self.metallicity) / self.metallicity_error) ** 2)
        halo_shares = np.interp(log_ages, _HALO_LOG_AGES, _HALO_SHARES) * (not self.metallicity_is_known)
        anywhere = np.linspace(0, 1, _TABLE_POINTS)
        return np.array(
            [
                np.interp(share, (1 - halo) * usual + halo * anywhere, table)
                for share, halo in zip(shares, halo_shares, strict=True)
            ]
        )

    @cached_property
    def _modulus_table(self) -> tuple[np.ndarray, np.ndarray]:
        """The share of the prior below each of some moduli. They are closest together around the parallax."""
        near_mas = self.parallax_mas + self.parallax_error_mas * np.linspace(-10, 10, _TABLE_POINTS)
        moduli_mag = np.r_[
            distance_modulus_mag(1000 / near_mas[near_mas > 0]), np.linspace(*_MODULUS_RANGE_MAG, _TABLE_POINTS)
        ]
        moduli_mag = np.unique(np.clip(moduli_mag, *_MODULUS_RANGE_MAG))
        sigmas = (1000 / distance_from_modulus_pc(moduli_mag) - self.parallax_mas) / self.parallax_error_mas
        log_density = -(_PARALLAX_DEGREES + 1) / 2 * np.log1p(sigmas**2 / _PARALLAX_DEGREES)
        return _shares_below(log_density, np.diff(moduli_mag)), moduli_mag


def _shares_below(log_density: np.ndarray, steps: np.ndarray | float = 1.0) -> np.ndarray:
    density = np.exp(log_density - log_density.max())
    below = np.r_[0, np.cumsum(steps * (density[1:] + density[:-1]))]
    return below / below[-1]
