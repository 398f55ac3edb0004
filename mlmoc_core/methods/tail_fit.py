"""What a method found of a cluster's tidal tails."""

from dataclasses import dataclass, field

import numpy as np

from mlmoc_core.models.tails import Progenitor

# Tails are announced from this significance.
LEAST_TAIL_SIGMA = 4.0
# Nearer than this many Jacobi radii, a star may be in the cluster's own outskirts. The tails begin beyond.
TAILS_FROM_RADII = 2.5
# The kinds of evidence that count besides the astrometry.
COLOURS, VELOCITIES = "colours", "radial velocities"


@dataclass(frozen=True, eq=False)
class TailFit:
    """The verdict on a cluster's tails, and where its likely members are in space.

    Attributes
    ----------
    obstacle : str
        Why the file cannot tell whether there are tails, as part of a sentence. If there is one, the rest is empty.
    progenitor : Progenitor
        The cluster's place and velocity in the Galaxy.
    sigma : float
        The significance of the tails, in Gaussian sigmas.
    sigma_without : dict
        For each kind of evidence that was used, ``"colours"`` or ``"radial velocities"``, the significance without it.
    most_stars : float
        The file holds no more stars of the tails than this, at 95%.
    reach_pc : tuple of float
        How far behind the cluster, and how far ahead, the file holds most of where the tails should be.
    rows : numpy.ndarray
        The rows of the star table that were judged in space, in rising order.
    states : numpy.ndarray
        For each of those, its likeliest position in pc and velocity in km/s as a member, less the cluster's.
    odds : numpy.ndarray
        For each, the odds that it is in the tails or the corona, from its astrometry; 0 if it is likelier to be bound.
    factors : dict
        For each kind of further evidence, by its label, what it multiplies each star's odds by; or NaN.
    """

    obstacle: str = ""
    progenitor: Progenitor | None = None
    sigma: float = 0.0
    sigma_without: dict[str, float] = field(default_factory=dict)
    most_stars: float = 0.0
    reach_pc: tuple[float, float] = (0.0, 0.0)
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    states: np.ndarray = field(default_factory=lambda: np.empty((0, 6)))
    odds: np.ndarray = field(default_factory=lambda: np.empty(0))
    factors: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def is_found(self) -> bool:
        """Whether the tails are significant. If not, the members are those that a run without tails gives."""
        return self.sigma >= LEAST_TAIL_SIGMA

    @property
    def outcome(self) -> str:
        """The first words of the `verdict`, without its reason."""
        if self.obstacle:
            return "No verdict on tails"
        return f"{'Tails' if self.is_found else 'No tails'} found ({self.sigma:.1f}σ)"

    @property
    def verdict(self) -> str:
        """The outcome and its reason, in a sentence."""
        if self.obstacle:
            return f"{self.outcome}: {self.obstacle}."
        if self.is_found:
            return f"{self.outcome}."
        behind_pc, ahead_pc = self.reach_pc
        return (
            f"{self.outcome}: from {behind_pc:.0f} pc behind the cluster to {ahead_pc:.0f} pc ahead, they could hide up"
            f" to {self.most_stars:,.0f} of the file's stars."
        )

    def states_of(self, rows: np.ndarray) -> np.ndarray:
        """Give the `states` of any rows of the star table, with NaN for a star that was not judged in space."""
        states, is_judged = np.full((len(rows), 6), np.nan), np.isin(rows, self.rows)
        states[is_judged] = self.states[np.searchsorted(self.rows, rows[is_judged])]
        return states
