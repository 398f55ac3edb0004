"""What a run gives, whatever the method."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mlmoc_core.analysis.means import Means, cluster_means
from mlmoc_core.methods.fit import Fit, Step
from mlmoc_core.methods.locate import Location
from mlmoc_core.methods.tiers import Tier, assign_tiers
from mlmoc_core.settings import Settings
from mlmoc_core.stars import Stars


@dataclass(frozen=True, eq=False)
class Result:
    """The verdict on a field, and on each of its stars. Arrays follow the rows of the input."""

    stars: Stars
    settings: Settings = field(repr=False)
    location: Location = field(repr=False)
    fit: Fit = field(repr=False)

    @cached_property
    def probability(self) -> np.ndarray:
        """Of membership: 0 outside the windows, and NaN for a star that was not judged."""
        fit, usable = self.fit, self.stars.usable_rows
        probability = np.full(len(self.stars), np.nan)
        if fit.box is not None:
            usable = usable[~fit.box.holds(self.stars.kinematics(usable))]
        if not fit.failure:
            probability[usable] = 0
        if fit.probability is not None:
            probability[fit.rows] = fit.probability
        probability.flags.writeable = False
        return probability

    @cached_property
    def tier(self) -> np.ndarray:
        """Each star's `Tier`."""
        tier = np.where(np.isnan(self.probability), Tier.EXCLUDED, Tier.FIELD).astype(np.int8)
        if self.fit.probability is not None:
            parallax_mas = self.stars["parallax"][self.fit.rows]
            tier[self.fit.rows] = assign_tiers(self.fit.probability, parallax_mas, self.settings.thresholds)
        tier.flags.writeable = False
        return tier

    @property
    def member(self) -> np.ndarray:
        return self.tier >= Tier.MODERATE

    @cached_property
    def member_rows(self) -> np.ndarray:
        """Rows of the members, in an order that does not depend on the input's."""
        return self.fit.rows[self.tier[self.fit.rows] >= Tier.MODERATE]

    @property
    def n_members(self) -> int:
        return len(self.member_rows)

    @property
    def detected(self) -> bool:
        """Whether the members are those of a significant cluster."""
        return self.fit.cluster is not None and self.n_members > 0

    @property
    def significance_sigma(self) -> float:
        """Of the cluster or, where there is none, of the best clump."""
        clump = self.fit.cluster or self.location.target
        return clump.evidence.sigma if clump else self.location.runner_up_sigma

    @cached_property
    def means(self) -> Means | None:
        high = self.member_rows[self.tier[self.member_rows] == Tier.HIGH]
        return cluster_means(self.stars, high if len(high) else self.member_rows) if self.n_members else None

    @property
    def steps(self) -> tuple[Step, ...]:
        """The stars left after each step."""
        stars = self.stars
        steps = [Step("Rows", len(stars))]
        if stars.repeated.any():
            steps.append(Step("Distinct stars", int((~stars.repeated).sum())))
        steps += [Step("With astrometry", len(stars.usable_rows)), *self.fit.steps]
        if self.fit.probability is not None:
            high = int((self.tier[self.member_rows] == Tier.HIGH).sum())
            steps.append(Step(f"P ≥ {self.settings.thresholds.member_probability:g}", high))
            steps.append(Step("With moderate members", self.n_members))
        return tuple(steps)

    @property
    def verdict(self) -> str:
        """The outcome in a sentence or two."""
        target, sigma = self.location.target, f"{self.significance_sigma:.1f}σ"
        if self.detected:
            return f"Cluster found ({sigma})."
        if self.n_members:
            reason = f"the cluster is at {target.describe()}" if target else "the field has no significant cluster"
            return f"Unconfirmed: the paper's recipe lists these stars, but they may be field stars, as {reason}."
        if target or self.fit.failure:
            reason = self.fit.failure or "no star reaches the thresholds"
            return f"A cluster is there ({sigma}), but {reason}." if target else f"No members: {reason}."
        search = self.settings.search
        return (
            f"No significant cluster{' at the given values' * search.pointed}: the best clump reaches {sigma}, and"
            f" {search.min_significance_sigma:g}σ is needed."
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """What else the user should know."""
        simulated = ["These stars are simulated."] * self.stars.simulated
        skipped = [f'The cut "{step.label}" is skipped: {step.skipped}.' for step in self.fit.steps if step.skipped]
        return (*simulated, *self.stars.notes, *skipped, *self.location.notes, *self.fit.notes)
