"""Errors that a file does not give and that G cannot predict, which are fitted as a scale mixture.

A member's errors are the typical ones times one of a few factors. Nothing says which is a given star's, so its density
is the sum over all of them, each weighted by its fitted share of the members.
"""

from dataclasses import replace

import numpy as np

from mlmoc_core.detection.clump import Clump
from mlmoc_core.methods.error_aware.sample import Sample

# Around the errors at G = 17, these span those from G = 15 to Gaia's limit. The Student-t fills the gaps between them.
FACTORS = 2.5 ** np.arange(-1, 4)
# The usual share of the members at each factor, without G and with it. Each is fitted twice, as errors differ between
# the inside and the outside of a crowded core.
USUAL_SHARES = np.array([[[0.3, 0.3, 0.25, 0.12, 0.03], [0.05, 0.7, 0.15, 0.07, 0.03]]] * 2)
# The usual shares count as this many stars in the fit.
_PRIOR_STARS = 10.0
# A wide component could mould itself to the field. So the shares are fitted only within this many median radii of the
# cluster, and a star counts for less by this share of its chance of being a field star.
_FITTED_RADII, _FIELD_DOUBT = 2.0, 0.25
# Where a cluster's bright stars are denser than this, their images overlap, and G no longer predicts their errors.
_CROWDED_STARS_PER_ARCMIN2 = 10.0


def has_crowded_core(clump: Clump) -> bool:
    """Say whether the inner half of a clump is so dense that a star's errors depend on its neighbours as much as G."""
    return len(clump.rows) / 2 > _CROWDED_STARS_PER_ARCMIN2 * np.pi * (60 * clump.half_radius_deg) ** 2


class ErrorMixture:
    """Some stars, each with one component for every size of error that it may have.

    Parameters
    ----------
    sample
        The stars, with their stated or typical errors.
    is_unknown
        Which of them get a component for each of `FACTORS`. The others get one, with their errors as they are.
    has_g
        Which of them have a G.
    clump
        The cluster, as the search located it.

    Attributes
    ----------
    sample
        The components, with their errors multiplied.
    star
        The star that each component belongs to.
    """

    def __init__(self, sample: Sample, is_unknown: np.ndarray, has_g: np.ndarray, clump: Clump) -> None:
        self.sample = sample
        self.star = np.repeat(np.arange(len(is_unknown)), np.where(is_unknown, len(FACTORS), 1))
        self._is_mixed = is_unknown[self.star]
        owner, step = self.star[self._is_mixed], np.tile(np.arange(len(FACTORS)), is_unknown.sum())
        apart_radii = np.degrees(sample.apart_rad[owner]) / max(clump.half_radius_deg, 1e-9)
        in_crowd = has_crowded_core(clump) & (apart_radii < 1)
        self._cell = np.ravel_multi_index((in_crowd.astype(int), has_g[owner].astype(int), step), USUAL_SHARES.shape)
        self._is_fitted = apart_radii < _FITTED_RADII
        if len(owner):
            factor, repeated = np.ones(len(self.star)), sample.take(self.star)
            factor[self._is_mixed] = FACTORS[step]
            self.sample = replace(repeated, covariance=repeated.covariance * factor**2)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum a value over each star's components."""
        return np.bincount(self.star, values) if len(self._cell) else values

    def weights(self, shares: np.ndarray) -> np.ndarray:
        """Give each component its prior probability, from the members' shares at each factor."""
        weights = np.ones(len(self.star))
        weights[self._is_mixed] = shares.ravel()[self._cell]
        return weights

    def split(self, density: np.ndarray) -> np.ndarray:
        """Give each component its share of its star's density, which is its posterior probability."""
        return density / self.total(density)[self.star] if len(self._cell) else np.ones(len(density))

    def fitted_shares(self, probability: np.ndarray) -> np.ndarray:
        """Estimate the members' shares at each factor, from the probability that each component is a member."""
        if not len(self._cell):
            return USUAL_SHARES
        trusted = probability * (1 - _FIELD_DOUBT * (1 - self.total(probability)[self.star]))
        seen = np.bincount(self._cell, trusted[self._is_mixed] * self._is_fitted, USUAL_SHARES.size)
        seen = seen.reshape(USUAL_SHARES.shape) + _PRIOR_STARS * USUAL_SHARES
        return seen / seen.sum(axis=-1, keepdims=True)
