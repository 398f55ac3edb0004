"""A cluster's [Fe/H], from its members' spectra."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.kinematics.velocities import rows_with
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.spectra import with_errors
from mlmoc_core.support.robust import clipped_mean

# Surveys differ by about this much on one cluster, and one survey by as much between its dwarfs and its giants.
SCALE_ERROR_DEX = 0.05


@dataclass(frozen=True, eq=False)
class Metallicity:
    """The mean [Fe/H] in dex of the members at ``rows``, and whether each one ``agrees`` with it."""

    fe_h: Estimate
    rows: np.ndarray
    agrees: np.ndarray


def spectroscopic_metallicity(stars: Stars, rows: np.ndarray) -> Metallicity:
    """Average these members' [Fe/H] with weights, clipping outliers. It needs at least three."""
    rows = rows_with(stars, rows, "fe_h", "an [Fe/H]", "[Fe/H] from spectra")
    mean, error, agrees = clipped_mean(*with_errors(stars, "fe_h", rows), SCALE_ERROR_DEX)
    return Metallicity(Estimate(mean, error=error, systematic=SCALE_ERROR_DEX), rows, agrees)
