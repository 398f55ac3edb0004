"""Tell a cluster from the outskirts of a stronger one, and from the tails of that one's errors.

Both would surround the stronger cluster. So the clump is turned around it, on the sky and in proper motion at once,
and the stars are counted at each place on that ring.
"""

import numpy as np

from mlmoc_core.gaia.sighting import Sighting
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.search.evidence import binomial_excess

# A clump that is farther off than this many of the two radii, or of the two spreads, is a cluster of its own.
MOST_RADII, _MOST_SPREADS = 3.0, 6.0
# Stars are counted at this many places, within this many of the clump's spreads and of its half-number radii.
_N_PLACES, _KERNEL_SPREADS, _KERNEL_HALF_RADII = 12, 2.5, 1.5
# A cluster of its own is this many times as dense as the ring, with this log-likelihood ratio to spare.
_RING_CONTRAST, _RING_EVIDENCE = 2.0, 4.0
# A tail, or the end of a long cluster, has its like on the opposite side. It takes this ratio to rule that out.
_OPPOSITE_EVIDENCE = 2.5


def ring_reach_deg(clump: Sighting, stronger: Sighting) -> float | None:
    """Give the radius around the stronger clump whose stars `is_outskirts` needs, or None if the two are far apart."""
    gaps = (clump.mean_at(stronger.centre) - stronger.mean) / np.add(clump.spread, stronger.spread)
    if np.linalg.norm(gaps) > _MOST_SPREADS:
        return None
    apart_deg = clump.centre.apart_deg(stronger.centre)
    is_near = apart_deg <= MOST_RADII * (clump.radius_deg + stronger.radius_deg)
    return apart_deg + _KERNEL_HALF_RADII * clump.half_radius_deg if is_near else None


def is_outskirts(stars: Stars, rows: np.ndarray, clump: Sighting, stronger: Sighting) -> bool:
    """Say whether a clump is only the outskirts of a stronger one, judging by these rows."""
    # Offsets to the east and north are complex numbers here, so that a product rotates them.
    places_deg = stronger.centre.offsets_deg(*stars.positions_deg(rows)) @ [1, 1j]
    own_place_deg = stronger.centre.offsets_deg(clump.ra_deg, clump.dec_deg) @ [1, 1j]
    gaps = stars.kinematics(rows, at=stronger.centre) - stronger.mean
    own_gap = clump.mean_at(stronger.centre) - stronger.mean
    counts = []
    for turn in np.exp(2j * np.pi * np.arange(_N_PLACES) / _N_PLACES):
        near = gaps[np.abs(places_deg - turn * own_place_deg) <= _KERNEL_HALF_RADII * clump.half_radius_deg]
        motion = turn * complex(*own_gap[:2])
        spreads = (near - [motion.real, motion.imag, turn.real * own_gap[2]]) / clump.spread
        counts.append(np.sum(np.linalg.norm(spreads, axis=1) <= _KERNEL_SPREADS))
    own, opposite = counts[0], counts[_N_PLACES // 2]
    above_ring = binomial_excess(own, sum(counts), _RING_CONTRAST / (_RING_CONTRAST + _N_PLACES - 1))
    is_lopsided = own >= _RING_CONTRAST * opposite and binomial_excess(own, own + opposite, 0.5) >= _OPPOSITE_EVIDENCE
    return not (above_ring >= _RING_EVIDENCE and is_lopsided)
