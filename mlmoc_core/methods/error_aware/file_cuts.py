"""What the cuts in proper motion and parallax, which were made before a file was saved, do to a cluster's members."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from mlmoc_core.gaia.selection import DIRECTIONS, SelectionFunction, reach_mas_yr
from mlmoc_core.methods.error_aware.student import student_density

# A cut farther than this many standard deviations from a star's predicted values takes none of its chance.
_REACH_SIGMAS = 8.0
# Shares of a Student-t are interpolated between these values, to better than 0.001.
_TABLED_SIGMAS = np.sinh(np.linspace(-5, 5, 101))
# No star's density is raised by more than the inverse of this.
_LEAST_KEPT = 0.02
# The cuts in motion are 16 straight walls. Those this many places from a direction are less than 90 degrees off it.
_FACING_TURNS = np.arange(-3, 4)
_FACING_WALLS = (np.arange(len(DIRECTIONS)) - _FACING_TURNS[:, None]) % len(DIRECTIONS)
_FACING_COSINES = (DIRECTIONS[_FACING_TURNS] @ DIRECTIONS[0])[:, None, None]


@dataclass(frozen=True, eq=False)
class Survival:
    """The effect of a file's cuts on a member with each star's errors.

    Attributes
    ----------
    chance
        The probability that such a member is in the file.
    variance_kept
        3 x n: the share of its scatter in pmra, pmdec and parallax that the survivors show.
    """

    chance: np.ndarray
    variance_kept: np.ndarray


@dataclass(frozen=True, eq=False)
class FileCuts:
    """The limits of a file in motion and parallax. In an uncut file they are too far from the cluster to matter.

    Attributes
    ----------
    reach_mas_yr
        How far the motions extend in each of `DIRECTIONS`, which outlines a box and a circle alike.
    least_parallax_over_error
        The cut in the parallax's signal-to-noise, or None if the file has none.
    """

    reach_mas_yr: np.ndarray
    least_parallax_mas: float
    most_parallax_mas: float
    least_parallax_over_error: float | None

    @classmethod
    def of(cls, selection: SelectionFunction, motions_mas_yr: np.ndarray) -> "FileCuts":
        """Read the limits from a selection function, given its stars' pmra and pmdec at the cluster's centre."""
        span = selection.parallax_mas
        return cls(reach_mas_yr(motions_mas_yr), span.least, span.most, selection.least_parallax_over_error)

    def room_mas_yr(self, motions: np.ndarray) -> np.ndarray:
        """Measure from 2 x n motions to the file's limit in each of `DIRECTIONS`. It is negative beyond the limit."""
        return self.reach_mas_yr[:, None] - DIRECTIONS @ motions

    def lowest_parallax_mas(self, error_mas: np.ndarray) -> np.ndarray:
        """Give the least parallax that a star with each of these errors could have and be in the file."""
        if self.least_parallax_over_error is None:
            return np.full(np.shape(error_mas), self.least_parallax_mas)
        return np.maximum(self.least_parallax_mas, self.least_parallax_over_error * error_mas)

    def survival(self, predicted: np.ndarray, sigma: np.ndarray, error_mas: np.ndarray, dof: float) -> Survival:
        """Compute what the cuts leave of a Student-t with 3 x n means and scales, given stated parallax errors."""
        chance, kept = np.ones(len(error_mas)), np.ones_like(sigma)

        room = np.maximum(self.room_mas_yr(predicted[:2]), 1e-6) / np.sqrt(sigma[0] * sigma[1])
        cut = room.min(axis=0) < _REACH_SIGMAS
        # A ray from the predicted motion ends at the first wall that it meets, of the seven that face it.
        ends = (room[:, cut][_FACING_WALLS] / _FACING_COSINES).min(axis=0) ** 2 / dof
        beyond = (1 + ends) ** (-dof / 2)
        chance[cut] = np.maximum(1 - beyond.mean(axis=0), 1e-9)
        kept[:2, cut] = 1 - (dof / 2 * beyond * ends / (1 + ends)).mean(axis=0) / chance[cut]

        low = (self.lowest_parallax_mas(error_mas) - predicted[2]) / sigma[2]
        high = (self.most_parallax_mas - predicted[2]) / sigma[2]
        cut = np.minimum(-low, high) < _REACH_SIGMAS
        low, high = low[cut], high[cut]
        beyond = _student_tail(high, dof) + _student_tail(-low, dof)
        inside = np.maximum(1 - beyond, 1e-9)
        chance[cut] *= inside
        kept[2, cut] = 1 - (high * student_density(high, dof) - low * student_density(low, dof)) / inside
        return Survival(np.maximum(chance, _LEAST_KEPT), np.clip(kept, 0, 2))


def _student_tail(sigmas: np.ndarray, dof: float) -> np.ndarray:
    """Give the share of a Student-t distribution above each value. A table is far quicker than SciPy at every star."""
    return np.interp(sigmas, _TABLED_SIGMAS, stdtr(dof, -_TABLED_SIGMAS))
