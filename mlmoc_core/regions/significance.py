"""What a clump's significance is worth in a whole region, where chance has had many more tries."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from mlmoc_core.regions.detection import LEAST_SIGMA
from mlmoc_core.regions.store import StarStore
from mlmoc_core.regions.tiles import layers_of

# One search in twenty then lists a false cluster.
DEFAULT_FALSE_CLUSTERS = 0.05


@dataclass(frozen=True)
class TrialsFactor:
    """A clump's own sigma is that of a field as large as its neighbourhood. The region is ``n_fields`` of those."""

    n_fields: float

    @classmethod
    def in_region(cls, store: StarStore) -> "TrialsFactor":
        """Every layer adds its own."""
        return cls(
            sum(max(store.area_deg2 / (np.pi * layer.neighbourhood_deg**2), 1) for layer in layers_of(store)) or 1
        )

    def expected_false(self, field_sigma: float) -> float:
        """How many clumps in a region without clusters would be at least this significant."""
        return float(self.n_fields * ndtr(-field_sigma))

    def least_field_sigma(self, false_clusters: float) -> float:
        """The inverse of `expected_false`, but never below what a tile reports."""
        return max(-float(ndtri(min(false_clusters / self.n_fields, 0.5))), LEAST_SIGMA)

    def region_sigma(self, field_sigma: float) -> float:
        """The chance that there would be even one such clump, in Gaussian sigmas."""
        log_expected = np.log(self.n_fields) + log_ndtr(-field_sigma)
        # The two are equal where they are small, and only logarithms hold the smallest.
        log_chance = log_expected if log_expected < np.log(1e-8) else np.log(-np.expm1(-np.exp(log_expected)))
        return max(-float(ndtri_exp(log_chance)), 0.0)
