"""What a membership method hands to the pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mlmoc_core.detection.clump import Clump
from mlmoc_core.gaia.stars import KINEMATICS, Stars
from mlmoc_core.methods.tail_fit import TailFit
from mlmoc_core.sky.geometry import SkyPoint

# Half of the lowest threshold that can be set.
_NEGLIGIBLE = 0.005
# A cut that removes this share of the members gets a note.
NOTABLE_LOSS = 0.05
# Fewer stars cannot fix a mean and a spread in three dimensions.
FEWEST_SAMPLE_STARS = 12
TOO_FEW = f"fewer than {FEWEST_SAMPLE_STARS} stars pass the cuts, windows and limits. Loosen them"


@dataclass(frozen=True)
class Step:
    """The number of stars left after one step of a run. ``skipped`` gives the reason if the step did not run.

    ``is_cut`` is false for a step that is the method's own work, which a methods paragraph describes in other words.
    """

    label: str
    n_stars: int
    skipped: str = ""
    is_cut: bool = True


@dataclass(frozen=True, eq=False)
class Box:
    """The windows: the lowest and highest pmra and pmdec in mas/yr, and parallax in mas."""

    low: np.ndarray
    high: np.ndarray

    @property
    def widths(self) -> np.ndarray:
        """The full widths of the windows in pmra, pmdec and parallax."""
        return self.high - self.low

    def describe(self) -> str:
        """Describe the widths of the windows, as part of a sentence."""
        return f"windows of {self.widths[0]:.3g} mas/yr and {self.widths[2]:.3g} mas"

    def holds(self, kinematics: np.ndarray) -> np.ndarray:
        """Say which rows of pmra, pmdec and parallax are inside the windows."""
        return np.all((kinematics >= self.low) & (kinematics <= self.high), axis=1)

    def holds_rows(self, stars: Stars, motion_only: bool = False) -> np.ndarray:
        """Say, for every row of a star table, whether it is inside the windows, or inside that of motion only."""
        sides = list(zip(KINEMATICS, self.low, self.high, strict=True))[: 2 if motion_only else 3]
        return np.logical_and.reduce([(stars[name] >= low) & (stars[name] <= high) for name, low, high in sides])


@dataclass(frozen=True, eq=False)
class Reasons:
    """The parts of each judged star's probability, from which it can be explained.

    Attributes
    ----------
    sigmas
        n x 3: its offsets from the cluster in pmra, pmdec and parallax, in standard deviations.
    prior_odds
        Its odds of being a member from its magnitude and place alone. 0 where it is too far off to be weighed.
    odds
        Its odds of being in any cluster, from those and its astrometry.
    survival
        The chance that a member with its errors passes the cuts that the file has in proper motion and parallax.
    shares
        n x 2: the chance that it is of this cluster if it is of any, with its place on the sky and without.
    factors
        For each kind of further evidence that counted, by its label, what it multiplied those odds by; NaN for a star
        of which it says nothing.
    """

    sigmas: np.ndarray
    prior_odds: np.ndarray
    odds: np.ndarray
    survival: np.ndarray
    shares: np.ndarray
    factors: Mapping[str, np.ndarray] = field(default_factory=dict)

    def take(self, places: np.ndarray) -> "Reasons":
        """Select the reasons of the stars at these indices."""
        arrays = {name: each[places] for name, each in vars(self).items() if name != "factors"}
        return Reasons(**arrays, factors={label: each[places] for label, each in self.factors.items()})


@dataclass(frozen=True, eq=False)
class StarGroup:
    """Stars that HDBSCAN put together.

    Attributes
    ----------
    median, dispersion
        Of pmra and pmdec in mas/yr and parallax in mas. The dispersion is 1.4826 median absolute deviations.
    sigma
        The significance that the verdict gives it. None if it was not tested.
    cluster
        The significant cluster that the group matches. Without one the group is not validated.
    """

    label: int
    rows: np.ndarray
    centre: SkyPoint
    median: np.ndarray
    dispersion: np.ndarray
    sigma: float | None
    cluster: Clump | None


@dataclass(frozen=True, eq=False)
class Listing:
    """What a file says of its own stars.

    Attributes
    ----------
    probability_column, verdict_column
        The names of the columns that were followed; empty where it has none.
    called_member
        For each judged star, whether its verdict is yes. No other can be a member. None with no ``verdict_column``.
    """

    probability_column: str
    verdict_column: str
    called_member: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Fit:
    """What a method gives: a score for the stars that it judged, before any threshold.

    With no arguments it says that there is nothing to fit.

    Attributes
    ----------
    rows, probability : numpy.ndarray
        The judged rows of the star table, and the score of each, from 0 to 1.
    steps : tuple of Step
        The number of stars left after each cut and limit.
    box : Box, optional
        The windows in proper motion and parallax. Stars outside them get a score of 0.
    centre : SkyPoint, optional
        The point that the radius is measured from.
    chosen : mapping
        The value in use for each automatic setting. A limit that was not needed is absent.
    notes : tuple of str
        What the user should know.
    cluster : Clump, optional
        The significant cluster that the scores describe. Without one the list is called unconfirmed.
    failure : str
        Why there are no scores, where the method tried and failed.
    probability_no_position, reasons : optional
        Where the method has a prior on the sky, and can say why a star has its probability.
    groups, target_group : optional
        Where the method makes groups. ``probability`` is then the score of membership in the target group.
    unbounded : Fit, optional
        From the error-aware method: this fit before any cut, window or limit.
    listing : optional
        Where the scores are the input's own: the columns that gave them, and its verdicts.
    tails, without_tails : optional
        Where tails were looked for: what was found; and, if that changed the scores, the fit as it was before.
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
    groups: tuple[StarGroup, ...] = ()
    target_group: StarGroup | None = None
    unbounded: "Fit | None" = None
    listing: Listing | None = None
    tails: TailFit | None = None
    without_tails: "Fit | None" = None
    _every_row: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def candidates(self) -> np.ndarray:
        """The indices in ``rows`` of the stars that could be members, which in a large field are few."""
        if self.probability is None:
            return self.rows[:0]
        if self.listing and self.listing.called_member is not None:
            return np.flatnonzero(self.listing.called_member)
        unplaced = 0 if self.probability_no_position is None else self.probability_no_position
        return np.flatnonzero(self.probability + unplaced > _NEGLIGIBLE)

    @cached_property
    def n_lost_to_file_cuts(self) -> float:
        """How many members the file's own cuts in motion and parallax have taken; 0 if they are too few to matter."""
        if self.probability is None or self.reasons is None:
            return 0.0
        n_lost = float(self.probability @ (1 / self.reasons.survival - 1))
        return n_lost if n_lost > NOTABLE_LOSS * self.probability.sum() else 0.0

    def group_labels(self, stars: Stars) -> np.ndarray:
        """Give every row of a star table the label of its group, or -1 if it is in none."""
        labels = np.full(len(stars), -1, np.int32)
        for group in self.groups:
            labels[group.rows] = group.label
        return labels

    def for_every_row(self, stars: Stars, name: str) -> np.ndarray:
        """Give the named probability for every row of a star table: 0 outside the windows, NaN if a star was cut."""
        if name not in self._every_row:
            values, judged = np.full(len(stars), np.nan), getattr(self, name)
            if not self.failure and (self.box is not None or judged is None):
                values[stars.is_usable if self.box is None else stars.is_usable & ~self.box.holds_rows(stars)] = 0
            if judged is not None:
                values[self.rows] = judged
            values.flags.writeable = False
            self._every_row[name] = values
        return self._every_row[name]
