"""Radial velocities and metallicities as evidence. Members share one value of each, and field stars spread widely."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.io.spectra import with_errors
from mlmoc_core.methods.error_aware.evidence.interface import Weighing
from mlmoc_core.methods.error_aware.student import student_density
from mlmoc_core.sky.geometry import median_position
from mlmoc_core.support.robust import SIGMA_PER_MAD, clipped_mean

# Every distribution here is a Student-t with this many degrees of freedom, as stated errors are often too small.
_DOF = 4.0
# The cluster's value is known if this many likely members agree with it, and they are most of those that have one.
_FEWEST_AGREEING = 3
# The members' spread is the likeliest of these multiples of its usual value.
_TRIED_SPREADS = np.geomspace(0.4, 5, 12)
# Until the field is measured, it is taken to centre on the cluster's value. That counts as this many stars.
_PSEUDO_FIELD_STARS = 5.0


@dataclass(frozen=True)
class SharedValue:
    """How a quantity that members share is distributed. Widths are in its own unit.

    Attributes
    ----------
    spread
        The usual spread of the members' true values.
    odd_share, odd_width
        This share of members scatters more widely, by this much, as binaries do in velocity.
    wild_share
        This share has a value that means nothing. So no one value multiplies a star's odds by less than this.
    field_width
        The usual spread of field stars.
    """

    spread: float
    odd_share: float
    odd_width: float
    wild_share: float
    field_width: float

    def member_densities(self, gaps: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the density of a member's value at these gaps from the expected one: as a usual and an odd star."""
        usual, odd = (student_density(gaps, _DOF, variance + added) for added in (0, self.odd_width**2))
        return (1 - self.odd_share - self.wild_share) * usual, self.odd_share * odd

    def factor(self, values: np.ndarray, errors: np.ndarray, member: np.ndarray, field: np.ndarray) -> np.ndarray:
        """Divide each value's density among members by that among field stars, given the stars' weights as each."""
        factor, known = np.full(len(values), np.nan), np.isfinite(values)
        values, errors, member, field = (each[known] for each in (values, errors, member, field))
        if (likely := member >= 0.5).sum() < _FEWEST_AGREEING:
            return factor
        mean, error, agrees = clipped_mean(values[likely], errors[likely], self.spread)
        if agrees.sum() < _FEWEST_AGREEING or agrees.mean() <= 0.5:
            return factor
        gaps, variance, tried = values - mean, errors**2 + error**2, (self.spread * _TRIED_SPREADS[:, None]) ** 2
        in_field = self._field_density(gaps, errors, field)
        ratios = np.add(*self.member_densities(gaps[likely], variance[likely] + tried)) / in_field[likely]
        best = tried[np.argmax(np.log(ratios + self.wild_share) @ member[likely])]
        factor[known] = np.add(*self.member_densities(gaps, variance + best)) / in_field + self.wild_share
        return factor

    def _field_density(self, gaps: np.ndarray, errors: np.ndarray, field: np.ndarray) -> np.ndarray:
        """Fit the field by its median and its spread, which members that were missed hardly move."""
        weights, trust = field + 1e-12, field.sum() / (field.sum() + _PSEUDO_FIELD_STARS)
        middle = trust * np.quantile(gaps, 0.5, weights=weights, method="inverted_cdf")
        width = SIGMA_PER_MAD * np.quantile(np.abs(gaps - middle), 0.5, weights=weights, method="inverted_cdf")
        width = max(trust * width + (1 - trust) * self.field_width, self.field_width / 2)
        return student_density(gaps - middle, _DOF, width**2 + errors**2)


VELOCITY_KM_S = SharedValue(spread=0.8, odd_share=0.12, odd_width=8.0, wild_share=0.01, field_width=25.0)
# Surveys measure [Fe/H] poorly in cool stars and in fast rotators, which are the odd ones here.
FE_H_DEX = SharedValue(spread=0.04, odd_share=0.1, odd_width=0.15, wild_share=0.01, field_width=0.22)


def velocity_factor(weighing: Weighing) -> np.ndarray:
    """Weigh each star's radial velocity, as it would be at the cluster's centre."""
    stars, rows = weighing.stars, weighing.rows
    values_km_s, errors_km_s = with_errors(stars, "radial_velocity", rows)
    if len(likely := rows[weighing.member >= 0.5]) >= _FEWEST_AGREEING:
        motion = stars.space_motion(likely, median_position(*stars.positions_deg(likely)))
        known = np.isfinite(values_km_s)
        values_km_s[known] = motion.radial_at_centre_km_s(stars.positions_deg(rows[known]), values_km_s[known])
    return VELOCITY_KM_S.factor(values_km_s, errors_km_s, weighing.member, weighing.field)


def metallicity_factor(weighing: Weighing) -> np.ndarray:
    """Weigh each star's [Fe/H]."""
    return FE_H_DEX.factor(*with_errors(weighing.stars, "fe_h", weighing.rows), weighing.member, weighing.field)
