"""One stretch of a tail: a Student-t in position and velocity, which starts as the spray has it and follows the stars.

Fitting it through each star's own errors is extreme deconvolution (Bovy, Hogg & Roweis 2011).
"""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.methods.error_aware.evidence.spectra import VELOCITY_KM_S
from mlmoc_core.methods.error_aware.student import log_student
from mlmoc_core.methods.error_aware.tails.space import PLACE, SpaceSample

# The degrees of freedom of a stretch. The fewer, the longer the wings.
_DOF = 12.0
# Gaia measures five of a star's six coordinates.
_MEASURED = 5
# In the fit, the spray counts as this many stars.
_PRIOR_STARS = 10.0
# No stretch is narrower than this, in pc and km/s. It also allows for the errors of the Galaxy's potential.
_LEAST_SIGMAS = np.repeat([3.0, 0.2], 3)
# A stretch can hold the stars within this chi-squared of it in position, when a usual error of distance is allowed for.
_MOST_CHI2, _USUAL_ERROR_PC = 25.0, 6.0


@dataclass(frozen=True, eq=False)
class AsMembers:
    """What some stars would be if they belonged to one stretch.

    Attributes
    ----------
    density
        The density of one member at each star's measured place and motion, per pc³ (km/s)².
    weight
        How much it counts in a fit. A Student-t is a mixture of normals, in which an outlier counts for less.
    states
        n x 6: its likeliest true position and velocity.
    covariance
        n x 4 x 4: that of its true pmra, pmdec, parallax and radial velocity.
    radial_gap_km_s
        Its measured radial velocity less the one that it should then have, or NaN.
    """

    density: np.ndarray
    weight: np.ndarray
    states: np.ndarray
    covariance: np.ndarray
    radial_gap_km_s: np.ndarray

    def _radial_densities(self, sample: SpaceSample) -> tuple[np.ndarray, np.ndarray]:
        """Give the density of a member's radial velocity at the measured one: as a single star, and as a binary."""
        variance = self.covariance[:, 3, 3] + sample.radial_error_km_s**2
        return VELOCITY_KM_S.member_densities(self.radial_gap_km_s, variance)

    def velocity_factor(self, sample: SpaceSample, in_field: np.ndarray) -> np.ndarray:
        """Give the factor by which each star's radial velocity multiplies its odds, from the field's density at it."""
        return np.nan_to_num(np.add(*self._radial_densities(sample)) / in_field + VELOCITY_KM_S.wild_share, nan=1)

    def states_with_spectra(self, sample: SpaceSample) -> np.ndarray:
        """Move the `states` towards the measured radial velocities, as far as each is likely a single star's."""
        single, binary = self._radial_densities(sample)
        pull = (
            single / (single + binary) * self.radial_gap_km_s / (self.covariance[:, 3, 3] + sample.radial_error_km_s**2)
        )
        return self.states + np.einsum("nij,nj,n->ni", sample.jacobian, self.covariance[:, :, 3], np.nan_to_num(pull))


@dataclass(frozen=True, eq=False)
class Stretch:
    """The ``mean`` and ``covariance`` of position in pc and velocity in km/s, relative to the cluster."""

    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, states: np.ndarray, weights: np.ndarray) -> "Stretch":
        """Describe some particles of a spray by their weighted mean and covariance."""
        covariance = np.cov(states.T, aweights=weights, bias=True) + np.diag(_LEAST_SIGMAS**2)
        return cls(np.average(states, axis=0, weights=weights), covariance)

    @classmethod
    def round(cls, radius_pc: float, dispersion_km_s: float) -> "Stretch":
        """Describe a round cloud about the cluster, with these standard deviations."""
        return cls(np.zeros(6), np.diag(np.repeat([radius_pc, dispersion_km_s], 3) ** 2))

    def within_reach(self, offsets_pc: np.ndarray) -> np.ndarray:
        """Find the indices of the positions that are near enough to be worth weighing."""
        gaps = offsets_pc - self.mean[PLACE]
        precision = np.linalg.inv(self.covariance[PLACE, PLACE] + _USUAL_ERROR_PC**2 * np.eye(3))
        return np.flatnonzero(np.einsum("ni,ni->n", gaps @ precision, gaps) < _MOST_CHI2)

    def as_members(self, sample: SpaceSample) -> AsMembers:
        """Weigh these stars as members, allowing for their errors and for any radial velocity."""
        precision, gaps = np.linalg.inv(self.covariance), sample.states - self.mean
        pulls = sample.jacobian.swapaxes(1, 2) @ precision
        normal, pull = pulls @ sample.jacobian + sample.precision, np.einsum("nij,nj->ni", pulls, gaps)
        covariance = np.linalg.inv(normal)
        corrections = -np.einsum("nij,nj->ni", covariance, pull)
        chi2 = np.maximum(np.einsum("ni,ni->n", gaps @ precision, gaps) + np.einsum("ni,ni->n", pull, corrections), 0)
        log_volume = sample.log_volume + (np.linalg.slogdet(self.covariance)[1] + np.linalg.slogdet(normal)[1]) / 2
        density = np.exp(log_student(chi2, _DOF, _MEASURED) - log_volume)
        states = sample.states + np.einsum("nij,nj->ni", sample.jacobian, corrections)
        weight = (_DOF + _MEASURED) / (_DOF + chi2)
        return AsMembers(density, weight, states, covariance, sample.radial_gap_km_s - corrections[:, 3])

    def refitted(self, sample: SpaceSample, found: AsMembers, probability: np.ndarray) -> "Stretch":
        """Combine this stretch, as the prior, with stars that belong to it with these probabilities."""
        weight = probability * found.weight
        mean = (weight @ found.states + _PRIOR_STARS * self.mean) / (weight.sum() + _PRIOR_STARS)
        gaps, shift = found.states - mean, self.mean - mean
        spread = sample.jacobian @ found.covariance * probability[:, None, None]
        unknown = np.tensordot(spread, sample.jacobian, ((0, 2), (0, 2)))
        scatter = (gaps.T * weight) @ gaps + unknown + _PRIOR_STARS * (self.covariance + np.outer(shift, shift))
        return Stretch(mean, scatter / (probability.sum() + _PRIOR_STARS))
