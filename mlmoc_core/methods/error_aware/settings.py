"""The error-aware method's own settings."""

from dataclasses import dataclass

from mlmoc_core.methods.settings import ProbabilityThresholds
from mlmoc_core.support.declarations import SettingGroup, setting


@dataclass(frozen=True)
class PositionThresholds(ProbabilityThresholds):
    """The thresholds, and which of the two probabilities they apply to."""

    ignore_position: bool = setting(
        False, "Ignore position", "Judge by motion and parallax alone, so that a star's place plays no part."
    )


@dataclass(frozen=True)
class TailSettings(SettingGroup):
    """The settings that say whether to look for the members beyond the cluster's own radius."""

    tails: bool = setting(
        False,
        "Tidal tails",
        "Also find the stars that have left. It needs a field 100 pc wide or more.",
    )
    tails_age_myr: float | None = setting(
        None,
        "Age for the tails",
        "How long stars have been leaving. By default any age is allowed for.",
        "Myr",
        (10, 10_000),
        10,
    )
