"""How many of the members are field stars."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.king import King
from mlmoc_core.analysis.profile import Rings

# On simulated clusters among real field stars, the probabilities misjudge the number of field stars by this share.
_SYSTEMATIC_SHARE = 0.3
_LEAST_ANNULUS_COVERED = 0.3


@dataclass(frozen=True)
class Share:
    """A fraction of the members, with its one-sigma error."""

    value: float
    error: float


def by_probabilities(probability: np.ndarray) -> Share:
    """From each member's probability. The error adds the model's own to the chance of which stars are field stars."""
    share = 1 - float(probability.mean())
    by_chance = np.sqrt(probability @ (1 - probability)) / len(probability)
    return Share(share, float(np.hypot(by_chance, _SYSTEMATIC_SHARE * share * (1 - share))))


def by_annulus(rings: Rings, king: King) -> Share | None:
    """Section 4.3 of the ML-MOC paper: stars in an equal area just beyond the tidal radius, over those inside it.

    None where the tidal radius is not fixed, or the field holds too little of that area.
    """
    if king.tidal_radius_arcmin is None:
        return None
    tidal_arcmin2 = king.tidal_radius_arcmin.value**2
    (inside, to_outer), (inner_area, outer_area) = (
        np.interp([tidal_arcmin2, 2 * tidal_arcmin2], rings.edges_arcmin**2, np.r_[0, np.cumsum(values)])
        for values in (rings.counts, rings.areas_arcmin2)
    )
    if outer_area - inner_area < _LEAST_ANNULUS_COVERED * np.pi * tidal_arcmin2:
        return None
    scale = inner_area / (outer_area - inner_area) / max(inside, 1)
    return Share(float(min(scale * (to_outer - inside), 1)), float(scale * np.sqrt(max(to_outer - inside, 1))))
