"""The prior on the sky: members thin outward, in no set shape."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import isotonic_regression

from mlmoc_core.detection.evidence import DENSEST_FIELD

# The constants were tuned on simulated clusters planted among real field stars.
_RINGS = 22
# The innermost ring holds this many of the stars that located the cluster, and this share of their median radius.
_FEWEST_IN_CORE, _INNER_SHARE = 6, 0.3
# Beyond this many of those median radii, the density must fall at least as this power of the radius.
_TAPER_FROM, _TAPER_POWER = 2.0, 3.0
# Each ring's count is lowered by this many of its standard errors, but not below a least count.
_DOUBT, _LEAST_MEMBERS = 0.3, 0.02
# The profile is smoothed over one ring. As a matrix, that is quick to apply.
_SMOOTHING = gaussian_filter1d(np.eye(_RINGS), 1.0, axis=0, mode="nearest")
# This many pseudo-counts are spread evenly over the sky. Real field stars count beyond this share of its radius.
_EVEN_FIELD_STARS, _OUTER_SHARE = 20, 0.35


class RingPlaces(NamedTuple):
    """Each star's ring; the last ring whose middle is inside the star; and its share of the way to the next middle."""

    ring: np.ndarray
    below: np.ndarray
    onward: np.ndarray


class RadialPrior:
    """A radial profile in rings, whose sizes are counted in field stars and not in area, so any footprint will do.

    Parameters
    ----------
    apart_rad
        The distance of every star from the centre.
    core_rad
        The distances of the stars that located the cluster.
    """

    def __init__(self, apart_rad: np.ndarray, core_rad: np.ndarray) -> None:
        inner = max(np.sort(core_rad)[:_FEWEST_IN_CORE][-1], _INNER_SHARE * np.median(core_rad), 1e-7)
        self._edges = np.r_[0, np.geomspace(inner, max(apart_rad.max(), 2 * inner) * 1.0001, _RINGS)]
        self._middles = np.sqrt((self._edges[1:] ** 2 + self._edges[:-1] ** 2) / 2)
        # Far out, a cluster must keep thinning. A level excess there is a cold population of the field.
        self._taper = np.hypot(1, self._middles / (_TAPER_FROM * np.median(core_rad) + 1e-9)) ** -_TAPER_POWER
        self._stars = np.bincount(np.searchsorted(self._edges[1:-1], apart_rad), minlength=_RINGS)
        # A file of members alone has no field stars to measure with.
        self._geometry = _EVEN_FIELD_STARS * np.diff(self._edges**2) / self._edges[-1] ** 2

    def places(self, apart_rad: np.ndarray) -> RingPlaces:
        """Find where stars at these distances from the centre lie among the rings."""
        between = np.interp(apart_rad, self._middles, np.arange(_RINGS))
        below = np.minimum(between.astype(int), _RINGS - 2)
        return RingPlaces(np.searchsorted(self._edges[1:-1], apart_rad), below, between - below)

    def _densest_field(self, field: np.ndarray) -> np.ndarray:
        """Give the most field stars that each ring can hold. Any more are members, mismeasured through crowding."""
        outer = self._edges[1:] > _OUTER_SHARE * self._edges[-1]
        return DENSEST_FIELD * (field / self._geometry)[outer].max() * self._geometry

    def excess_odds(self, apart_rad: np.ndarray) -> np.ndarray:
        """Give the least odds of membership at these radii: the stars too many for any field, over the rest."""
        excess = self._stars / self._densest_field(self._stars + self._geometry) - 1
        return np.maximum(excess, 0)[np.searchsorted(self._edges[1:-1], apart_rad)]

    def contrast(self, places: RingPlaces, probability: np.ndarray) -> np.ndarray:
        """Estimate how much likelier a member is than a field star to lie where each of these stars does."""
        members = np.bincount(places.ring, probability, _RINGS)
        field = np.maximum(self._stars - members, 0) + self._geometry
        area = np.where(members > field, np.minimum(field, self._densest_field(field)), field) / field.sum()
        # Left alone, the outer rings would soak up every chance excess of field stars.
        doubt = _DOUBT * np.sqrt(np.bincount(places.ring, probability * (1 - probability), _RINGS))
        seen = (np.maximum(members - doubt, 0) + _LEAST_MEMBERS) / area
        density = self._taper * isotonic_regression(seen / self._taper, weights=area * self._taper, increasing=False).x
        log_density = _SMOOTHING @ np.log(density)
        log_density -= np.log(np.exp(log_density) @ area)
        return np.exp(log_density[places.below] + places.onward * np.diff(log_density)[places.below])
