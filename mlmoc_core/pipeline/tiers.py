"""From probabilities to members (ML-MOC's stage 3)."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from mlmoc_core.methods.fit import Fit
from mlmoc_core.pipeline.settings import Settings


class Tier(IntEnum):
    """Why a star is or is not a member. Exports give the name in lower case."""

    REMOVED = -1
    EXCLUDED = 0
    FIELD = 1
    MODERATE = 2
    HIGH = 3
    ADDED = 4


@dataclass(frozen=True)
class Levels:
    """The thresholds in use. With no ``moderate`` there is no such tier."""

    member: float
    moderate: float | None
    secure: float

    @classmethod
    def of(cls, settings: Settings, fit: Fit) -> "Levels":
        given, method = settings.thresholds, settings.choice.method
        if method == "hdbscan":
            strength = float(fit.chosen.get("min_strength", 0)) if given.min_strength is None else given.min_strength
            return cls(strength, None, given.secure_probability)
        # A true probability needs no second tier: above a half, a star is likelier a member than not.
        member, moderate = (0.6, 0.2) if method == "mlmoc" else (0.5, None)
        return cls(given.member_probability or member, given.moderate_probability or moderate, given.secure_probability)


def assign_tiers(probability: np.ndarray, parallax_mas: np.ndarray, levels: Levels) -> np.ndarray:
    """High above the member threshold; moderate below it, inside the parallax range of the secure stars."""
    tiers = np.full(len(probability), Tier.FIELD, np.int8)
    secure_mas = parallax_mas[probability >= levels.secure]
    if len(secure_mas) and levels.moderate is not None:
        in_range = (parallax_mas >= secure_mas.min()) & (parallax_mas <= secure_mas.max())
        tiers[in_range & (probability >= levels.moderate)] = Tier.MODERATE
    tiers[(probability >= levels.member) & (probability > 0)] = Tier.HIGH
    return tiers
