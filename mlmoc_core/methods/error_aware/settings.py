"""The error-aware method's own settings."""

from dataclasses import dataclass

from mlmoc_core.methods.settings import ProbabilityThresholds
from mlmoc_core.support.declarations import SettingGroup, setting


@dataclass(frozen=True)
class PositionThresholds(ProbabilityThresholds):
    """The thresholds, and which of the two probabilities they apply to."""

    ignore_position: bool = setting(
        False, "Ignore position", "Judge by motion and parallax alone, for tidal tails and escapers."
    )


@dataclass(frozen=True)
class PhotometrySetting(SettingGroup):
    """The setting that says whether the colour-magnitude diagram counts as evidence."""

    use_photometry: bool = setting(
        False, "Use photometry", "Count the colour-magnitude diagram as evidence. It is then no independent check."
    )
