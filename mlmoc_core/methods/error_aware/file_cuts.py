"""What the cuts in proper motion and parallax, which were made before a file was saved, do to a cluster's members."""

from dataclasses import dataclass

import numpy as np
from scipy.special import beta, stdtr

from mlmoc_core.gaia.selection import DIRECTIONS, SelectionFunction, reach_mas_yr

# A cut farther than this many standard deviations from a star's predicted values takes none of its chance.
_REACH_SIGMAS = 8.0
# No star's density is raised by more than the inverse of this.
_LEAST_KEPT = 0.02
# Of the 16 walls, those this many places from a direction are less than 90 degrees off it.
_FACING_TURNS = range(-3, 4)


@dataclass(frozen=True, eq=False)
class Survival:
    """What the cuts do to a member with each star's errors.

    Attributes
    ----------
    chance
        That it is in the file.
    variance_kept
        3 x n: the share of its scatter in pmra, pmdec and parallax that the survivors show.
    """

    chance: np.ndarray
    variance_kept: np.ndarray


@dataclass(frozen=True, eq=False)
class FileCuts:
    """Where a file's stars end. In a file that was not cut, that is too far from the cluster to matter.

    Attributes
    ----------
    reach_mas_yr
        How far the motions extend in each of `DIRECTIONS`, which outlines a box and a circle alike.
    least_parallax_over_error
        None unless the file was cut in it.
    """

    reach_mas_yr: np.ndarray
    least_parallax_mas: float
    most_parallax_mas: float
    least_parallax_over_error: float | None

    @classmethod
    def of(cls, selection: SelectionFunction, motions_mas_yr: np.ndarray) -> "FileCuts":
        """Take them from a selection function, given its stars' pmra and pmdec as carried to the cluster's centre."""
        span = selection.parallax_mas
        return cls(reach_mas_yr(motions_mas_yr), span.least, span.most, selection.least_parallax_over_error)

    def room_mas_yr(self, motions: np.ndarray) -> np.ndarray:
        """From 2 x n motions to the end of the file in each of `DIRECTIONS`; negative beyond it."""
        return self.reach_mas_yr[:, None] - DIRECTIONS @ motions

    def lowest_parallax_mas(self, error_mas: np.ndarray) -> np.ndarray:
        """The least that a star with this error could have and be in the file."""
        if self.least_parallax_over_error is None:
            return np.full(np.shape(error_mas), self.least_parallax_mas)
        return np.maximum(self.least_parallax_mas, self.least_parallax_over_error * error_mas)

    def survival(self, predicted: np.ndarray, sigma: np.ndarray, error_mas: np.ndarray, tail: float) -> Survival:
        """For a Student-t with 3 x n means and scales, and stars with these stated errors of parallax."""
        chance, kept = np.ones(len(error_mas)), np.ones_like(sigma)

        room = np.maximum(self.room_mas_yr(predicted[:2]), 1e-6) / np.sqrt(sigma[0] * sigma[1])
        cut = room.min(axis=0) < _REACH_SIGMAS
        # A ray from the predicted motion ends at the first wall that it meets, of the seven that face it.
        walls = [np.roll(room[:, cut], turn, axis=0) / (DIRECTIONS[turn] @ DIRECTIONS[0]) for turn in _FACING_TURNS]
        ends = np.min(walls, axis=0) ** 2 / tail
        beyond = (1 + ends) ** (-tail / 2)
        chance[cut] = np.maximum(1 - beyond.mean(axis=0), 1e-9)
        kept[:2, cut] = 1 - (tail / 2 * beyond * ends / (1 + ends)).mean(axis=0) / chance[cut]

        low = (self.lowest_parallax_mas(error_mas) - predicted[2]) / sigma[2]
        high = (self.most_parallax_mas - predicted[2]) / sigma[2]
        cut = np.minimum(-low, high) < _REACH_SIGMAS
        low, high = low[cut], high[cut]
        inside = np.maximum(stdtr(tail, high) - stdtr(tail, low), 1e-9)
        chance[cut] *= inside
        kept[2, cut] = 1 - (high * _student_density(high, tail) - low * _student_density(low, tail)) / inside
        return Survival(np.maximum(chance, _LEAST_KEPT), np.clip(kept, 0, 2))


def _student_density(sigmas: np.ndarray, tail: float) -> np.ndarray:
    """scipy.stats has this too, but takes half a second to load."""
    return (1 + sigmas**2 / tail) ** (-(tail + 1) / 2) / (np.sqrt(tail) * beta(0.5, tail / 2))
