"""What a membership method hands to the pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mlmoc_core.methods.locate import Clump
from mlmoc_core.sky import SkyPoint


@dataclass(frozen=True)
class Step:
    """The stars left after one step. ``skipped`` gives the reason if the step did not run."""

    label: str
    n_stars: int
    skipped: str = ""


@dataclass(frozen=True, eq=False)
class Box:
    """The windows: the lowest and highest pmra and pmdec in mas/yr, and parallax in mas."""

    low: np.ndarray
    high: np.ndarray

    @property
    def widths(self) -> np.ndarray:
        return self.high - self.low

    def holds(self, kinematics: np.ndarray) -> np.ndarray:
        return np.all((kinematics >= self.low) & (kinematics <= self.high), axis=1)


@dataclass(frozen=True, eq=False)
class Fit:
    """Probabilities for the stars that a method judged, before any threshold.

    Attributes
    ----------
    rows, probability
        The judged rows of the star table, and the probability of each.
    chosen
        The value in use for each automatic setting. A limit that was not needed is absent.
    centre
        The point that the radius is measured from.
    cluster
        The significant cluster that the probabilities describe. A paper's recipe may give some that describe none.
    failure
        Why there are no probabilities, where the method tried and failed.
    """

    rows: np.ndarray = field(default_factory=lambda: np.array([], int))
    probability: np.ndarray | None = None
    steps: tuple[Step, ...] = ()
    box: Box | None = None
    centre: SkyPoint | None = None
    chosen: Mapping[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    cluster: Clump | None = None
    failure: str = ""
