"""From probabilities to members (ML-MOC's stage 3)."""

from enum import IntEnum

import numpy as np

from mlmoc_core.methods.method import Levels


class Tier(IntEnum):
    """Why a star is or is not a member. Exports give the name in lower case.

    ``HIGH`` is at or above the member threshold, and ``MODERATE`` is below it but in the secure range of parallax.
    ``FIELD`` was judged and is no member; ``EXCLUDED`` was cut, or lacks astrometry. ``ADDED`` and ``REMOVED`` are
    hand edits. The members are those from ``MODERATE`` up.
    """

    REMOVED = -1
    EXCLUDED = 0
    FIELD = 1
    MODERATE = 2
    HIGH = 3
    ADDED = 4


def assign_tiers(probability: np.ndarray, parallax_mas: np.ndarray, levels: Levels) -> np.ndarray:
    """Give each star its `Tier`, from its probability and from whether it is in the secure stars' range of parallax."""
    tiers = np.full(len(probability), Tier.FIELD, np.int8)
    secure_mas = parallax_mas[probability >= (levels.secure or np.inf)]
    if len(secure_mas) and levels.moderate is not None:
        in_range = (parallax_mas >= secure_mas.min()) & (parallax_mas <= secure_mas.max())
        tiers[in_range & (probability >= levels.moderate)] = Tier.MODERATE
    tiers[(probability >= levels.member) & (probability > 0)] = Tier.HIGH
    return tiers
