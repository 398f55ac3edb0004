"""What the pipeline hands to a membership method."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.detection.locate import Location
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.cuts import Selection
from mlmoc_core.methods.fit import Step
from mlmoc_core.methods.limits import Limits
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.declarations import AnyGroup, SettingGroup


@dataclass(frozen=True)
class Task:
    """The inputs of one fit. Equal tasks give equal fits, so the pipeline caches the last few.

    Attributes
    ----------
    stars : Stars
    location : Location
        What the search found. Its ``target`` is the cluster to fit, or None.
    selection : Selection
        The rows that pass the cuts. No other may be listed.
    limits : Limits
        The radius and the magnitude limit, which `rows_around` applies.
    groups : tuple of SettingGroup
        The settings of the search, and the method's own.
    """

    stars: Stars
    location: Location
    selection: Selection
    limits: Limits
    groups: tuple[SettingGroup, ...]

    def group(self, kind: type[AnyGroup]) -> AnyGroup:
        """Give the values of one of the method's groups of settings."""
        return next(group for group in self.groups if isinstance(group, kind))

    def rows_around(self, centre: SkyPoint) -> tuple[np.ndarray, tuple[Step, ...]]:
        """Select the rows that pass the cuts and the limits around this centre, and count those left after each."""
        rows, steps = self.limits.apply(self.stars, self.selection.rows, centre)
        return rows, (*self.selection.steps, *steps)
