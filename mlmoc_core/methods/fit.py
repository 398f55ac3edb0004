"""What a membership method hands to the pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mlmoc_core.methods.survey import Clump
from mlmoc_core.sky import SkyPoint
from mlmoc_core.stars import KINEMATICS, Stars

FEWEST_SAMPLE_STARS = 12
TOO_FEW = f"fewer than {FEWEST_SAMPLE_STARS} stars pass the cuts, windows and limits. Loosen them"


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
class Reasons:
    """Why each judged star has its probability.

    Attributes
    ----------
    sigmas
        n x 3: its offsets from the cluster in pmra, pmdec and parallax, in standard deviations.
    prior
        Its probability from its magnitude and place alone. 0 where it is too far off to be weighed.
    """

    sigmas: np.ndarray
    prior: np.ndarray


@dataclass(frozen=True, eq=False)
class Group:
    """Stars that HDBSCAN put together.

    Attributes
    ----------
    median, dispersion
        Of pmra and pmdec in mas/yr and parallax in mas. The dispersion is 1.4826 median absolute deviations.
    sigma
        The significance that the verdict gives it. None if it was not tested.
    cluster
        The significant cluster that it is. Without one it is not validated.
    """

    label: int
    rows: np.ndarray
    centre: SkyPoint
    median: np.ndarray
    dispersion: np.ndarray
    sigma: float | None
    cluster: Clump | None

    @property
    def distance_pc(self) -> float | None:
        """The inverse of the median parallax, uncorrected, as the HDBSCAN paper gives it."""
        return 1000 / float(self.median[2]) if self.median[2] > 0 else None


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
    probability_no_position, reasons, n_expected
        From the error-aware method. The last is the sum of probabilities, also outside the windows.
    groups, target_group
        From HDBSCAN, whose ``probability`` is the strength of membership in the target group.
    """

    rows: np.ndarray = field(default_factory=lambda: np.array([], int))
    probability: np.ndarray | None = None
    steps: tuple[Step, ...] = ()
    box: Box | None = None
    centre: SkyPoint | None = None
    chosen: Mapping[str, float | str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    cluster: Clump | None = None
    failure: str = ""
    probability_no_position: np.ndarray | None = None
    reasons: Reasons | None = None
    n_expected: float | None = None
    groups: tuple[Group, ...] = ()
    target_group: Group | None = None

    def for_every_row(self, stars: Stars, judged: np.ndarray | None) -> np.ndarray:
        """Probabilities of the judged stars, with 0 for stars outside the windows and NaN for those cut."""
        values = np.full(len(stars), np.nan)
        if self.box is not None and not self.failure:
            values[stars.usable_rows] = 0
            inside = [(stars[n] >= self.box.low[i]) & (stars[n] <= self.box.high[i]) for i, n in enumerate(KINEMATICS)]
            values[np.logical_and.reduce(inside)] = np.nan
        elif judged is None and not self.failure:  # no cluster
            values[stars.usable_rows] = 0
        if judged is not None:
            values[self.rows] = judged
        values.flags.writeable = False
        return values
