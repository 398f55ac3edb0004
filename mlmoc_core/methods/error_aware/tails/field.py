"""The field's density in space and velocity, at the stars that could be in a cluster's tails.

It is measured close around each star, so a moving group, or a young group that crosses the tails, counts as field.
"""

import numpy as np
from scipy.spatial import KDTree

# The density in space is that of this many neighbours, which are so few that the edge of a file hardly matters.
_NEAREST_STARS = 14
# The velocities are those of this many, under a kernel of this width. A moving group of the disc is wider.
NEAR_STARS, _KERNEL_KM_S = 400, 2.0
# Stars are judged in patches of about this many, which share their near stars.
_PATCH_STARS = 60
# Each density starts from this many pseudo-stars, so that none is zero.
_PSEUDO_STARS = 1.0
# The usual spread is measured around this many stars, on as many neighbours.
_PROBES = 50
# A point is outside the file if it needs this many times the radius to hold this many stars as the last of those does.
_OUTSIDE_RADII, _OUTSIDE_STARS = 1.3, 24


class FieldStars:
    """The stars around a cluster that move about as it does, with their offsets and their drifts from it."""

    def __init__(self, offsets_pc: np.ndarray, drifts_km_s: np.ndarray) -> None:
        self.tree = KDTree(offsets_pc, balanced_tree=False, compact_nodes=False)
        self.drifts_km_s = drifts_km_s.astype("f4")

    def usual_spread_km_s(self) -> float:
        """Measure how widely the drifts of neighbouring stars spread, along their narrower axis on the sky."""
        near = self.tree.query(self.tree.data[:: 1 + self.tree.n // _PROBES], _PROBES)[1]
        variances = [np.linalg.eigvalsh(np.cov(self.drifts_km_s[each].T))[1] for each in near]
        return float(np.sqrt(np.median(variances)))

    def covers(self, offsets_pc: np.ndarray) -> np.ndarray:
        """Say which points lie among the stars, and so in the volume that the file holds."""
        radius_pc, last = self.tree.query(offsets_pc, [_OUTSIDE_STARS])
        return (radius_pc < _OUTSIDE_RADII * self.tree.query(self.tree.data[last[:, 0]], [_OUTSIDE_STARS + 1])[0])[:, 0]


class LocalField:
    """The field around each of some stars, which is their density in space times that of the nearby stars' drifts.

    Parameters
    ----------
    offsets_pc, drifts_km_s
        Those of the stars at which the density is wanted.
    own
        The index of each among the ``field``'s stars, or -1. No star counts towards its own density.
    """

    def __init__(self, field: FieldStars, offsets_pc: np.ndarray, drifts_km_s: np.ndarray, own: np.ndarray) -> None:
        self._own, self._n_field = own, field.tree.n
        distances_pc, nearest = field.tree.query(offsets_pc, _NEAREST_STARS + 2)
        self._nearest, self._volume_pc3 = nearest[:, 1:-1], 4 / 3 * np.pi * distances_pc[:, -1] ** 3
        middles_pc = offsets_pc[::_PATCH_STARS]
        patch = KDTree(middles_pc).query(offsets_pc)[1]
        by_patch = np.split(np.argsort(patch), np.cumsum(np.bincount(patch, minlength=len(middles_pc)))[:-1])
        self._patches = []
        for places, near in zip(by_patch, field.tree.query(middles_pc, NEAR_STARS)[1], strict=True):
            here, there = drifts_km_s[places].astype("f4"), field.drifts_km_s[near]
            squares = (here**2).sum(axis=1)[:, None] + (there**2).sum(axis=1) - 2 * here @ there.T
            self._patches.append((places, near, np.exp(-squares / (2 * _KERNEL_KM_S**2)) * (own[places, None] != near)))

    def density(self, probability: np.ndarray) -> np.ndarray:
        """Estimate the field stars per pc³ (km/s)² at each star, given each one's chance of being a member."""
        weight = np.ones(self._n_field, "f4")
        weight[self._own[self._own >= 0]] -= probability[self._own >= 0]
        in_space = (weight[self._nearest].sum(axis=1) + _PSEUDO_STARS) / self._volume_pc3
        in_kernel = np.empty(len(in_space))
        for places, near, kernel in self._patches:
            in_kernel[places] = (kernel @ weight[near] + _PSEUDO_STARS) / (weight[near].sum() + _PSEUDO_STARS)
        return in_space * in_kernel / (2 * np.pi * _KERNEL_KM_S**2)
