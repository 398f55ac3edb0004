"""Convert a clump's local significance to a global one for a whole region (the look-elsewhere effect)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from mlmoc_core.regions.detection import LEAST_SIGMA
from mlmoc_core.regions.store import StarStore
from mlmoc_core.regions.tiles import layers_of

# With this many false clusters expected, one search in twenty lists one.
DEFAULT_FALSE_CLUSTERS = 0.05


@dataclass(frozen=True)
class TrialsFactor:
    """The number of independent neighbourhoods in a region (``n_fields``), each a chance of a false cluster."""

    n_fields: float

    @classmethod
    def in_region(cls, store: StarStore) -> "TrialsFactor":
        """Count the neighbourhoods that fit in a region, summed over the distance layers that are searched."""
        counts = (max(store.area_deg2 / (np.pi * layer.neighbourhood_deg**2), 1) for layer in layers_of(store))
        return cls(sum(counts) or 1)

    def expected_false(self, field_sigma: float) -> float:
        """Estimate how many clumps in a region without clusters would reach this local significance."""
        return float(self.n_fields * ndtr(-field_sigma))

    def least_field_sigma(self, false_clusters: float) -> float:
        """Give the local significance at which this many false clusters are expected, but at least `LEAST_SIGMA`."""
        return max(-float(ndtri(min(false_clusters / self.n_fields, 0.5))), LEAST_SIGMA)

    def region_sigma(self, field_sigma: float) -> float:
        """Give the global significance: the chance of even one such clump in an empty region, in Gaussian sigmas."""
        log_expected = np.log(self.n_fields) + log_ndtr(-field_sigma)
        # A small chance equals the expected number, and is kept as a logarithm so that it does not underflow.
        log_chance = log_expected if log_expected < np.log(1e-8) else np.log(-np.expm1(-np.exp(log_expected)))
        return max(-float(ndtri_exp(log_chance)), 0.0)
