"""The prior on the sky: members thin outward, in no set shape."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import isotonic_regression

_RINGS = 22
_FEWEST_IN_CORE = 6
_TAPER_FROM = 2.0
_TAPER_POWER = 3.0
_DOUBT = 0.3
_SMOOTHING_RINGS = 1.0


class RadialPrior:
    """Rings are measured in field stars rather than in area, so any footprint will do.

    Parameters
    ----------
    apart_rad
        Of every star, from the centre.
    core_rad
        Of the stars that located the cluster.
    """

    def __init__(self, apart_rad: np.ndarray, core_rad: np.ndarray) -> None:
        inner = max(np.sort(core_rad)[:_FEWEST_IN_CORE][-1], 0.3 * np.median(core_rad), 1e-7)
        self._edges = np.r_[0, np.geomspace(inner, max(apart_rad.max(), 2 * inner) * 1.0001, _RINGS)]
        self._middles = np.sqrt((self._edges[1:] ** 2 + self._edges[:-1] ** 2) / 2)
        # Far out, a cluster must keep thinning. A level excess there is a cold population of the field.
        self._taper = np.hypot(1, self._middles / (_TAPER_FROM * np.median(core_rad) + 1e-9)) ** -_TAPER_POWER
        self._stars = self._count(apart_rad, None)
        # A file of members alone has no field stars to measure with.
        self._geometry = 20 * np.diff(self._edges**2) / self._edges[-1] ** 2

    def _count(self, apart_rad: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        return np.bincount(np.searchsorted(self._edges[1:-1], apart_rad), weight, _RINGS)

    def contrast(self, apart_rad: np.ndarray, probability: np.ndarray) -> np.ndarray:
        """How much likelier a member is than a field star to lie where each of these stars does."""
        members = self._count(apart_rad, probability)
        area = np.maximum(self._stars - members, 0) + self._geometry
        area /= area.sum()
        # Left alone, the outer rings would soak up every chance excess of field stars.
        doubt = _DOUBT * np.sqrt(self._count(apart_rad, probability * (1 - probability)))
        seen = (np.maximum(members - doubt, 0) + 0.02) / area
        density = self._taper * isotonic_regression(seen / self._taper, weights=area * self._taper, increasing=False).x
        density = np.exp(gaussian_filter1d(np.log(density), _SMOOTHING_RINGS, mode="nearest"))
        return np.exp(np.interp(apart_rad, self._middles, np.log(density / (density @ area))))
