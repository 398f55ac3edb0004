"""From probabilities to members (ML-MOC's stage 3)."""

from enum import IntEnum

import numpy as np

from mlmoc_core.settings import Thresholds


class Tier(IntEnum):
    """Why a star is or is not a member. Exports give the name in lower case."""

    EXCLUDED = 0
    FIELD = 1
    MODERATE = 2
    HIGH = 3


def assign_tiers(probability: np.ndarray, parallax_mas: np.ndarray, settings: Thresholds) -> np.ndarray:
    """High above the member threshold; moderate below it, inside the parallax range of the secure stars."""
    tiers = np.full(len(probability), Tier.FIELD, np.int8)
    secure_mas = parallax_mas[probability >= settings.secure_probability]
    if len(secure_mas):
        in_range = (parallax_mas >= secure_mas.min()) & (parallax_mas <= secure_mas.max())
        tiers[in_range & (probability >= settings.moderate_probability)] = Tier.MODERATE
    tiers[probability >= settings.member_probability] = Tier.HIGH
    return tiers
