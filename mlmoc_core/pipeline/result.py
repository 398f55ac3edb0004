"""What a run gives, whatever the method."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mlmoc_core.analysis.distance import Distance, cluster_distance
from mlmoc_core.pipeline.means import Means, cluster_means, densest_point
from mlmoc_core.analysis.profile import Rings, count_in_rings
from mlmoc_core.analysis.radii import Radii, cluster_radii
from mlmoc_core.analysis.sequence import PhotometricFlags, photometric_flags
from mlmoc_core.pipeline.edits import rows_of
from mlmoc_core.methods.fit import Fit, Step
from mlmoc_core.methods.limits import Limits
from mlmoc_core.pipeline.tiers import Levels, Tier, assign_tiers
from mlmoc_core.gaia.releases import DEFAULT_RELEASE, IDEAL, RELEASES, Release
from mlmoc_core.search.locate import Location
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.gaia.stars import Stars

_SURE_PROBABILITY = 0.6


@dataclass(frozen=True, eq=False)
class Result:
    """The verdict on a field, and on each of its stars. Arrays follow the rows of the input."""

    stars: Stars
    settings: Settings = field(repr=False)
    location: Location = field(repr=False)
    fit: Fit = field(repr=False)
    _fit_reference: Callable[[], Fit] = field(repr=False)

    @cached_property
    def reference(self) -> Fit:
        """The error-aware fit of the same cluster with no window or limit, which says how good the list is."""
        return self._fit_reference()

    @property
    def method(self) -> str:
        return self.settings.choice.method

    @cached_property
    def probability(self) -> np.ndarray:
        """Of membership: 0 outside the windows, and NaN for a star that was not judged. HDBSCAN's is a strength."""
        return self.fit.for_every_row(self.stars, "probability")

    @cached_property
    def probability_no_position(self) -> np.ndarray | None:
        """The error-aware method's probability with the place on the sky ignored."""
        if self.fit.probability_no_position is None:
            return None
        return self.fit.for_every_row(self.stars, "probability_no_position")

    @property
    def score(self) -> np.ndarray:
        """Whichever of the two probabilities the thresholds apply to."""
        unplaced = self.probability_no_position if self.settings.thresholds.ignore_position else None
        return self.probability if unplaced is None else unplaced

    @property
    def score_name(self) -> str:
        if self.method == "hdbscan":
            return "Strength"
        return "Probability" if self.score is self.probability else "Probability, ignoring position"

    @cached_property
    def group(self) -> np.ndarray:
        """HDBSCAN's label for each star: -1 for noise, and for stars that were not clustered."""
        group = np.full(len(self.stars), -1, np.int32)
        for each in self.fit.groups:
            group[each.rows] = each.label
        return group

    @property
    def levels(self) -> Levels:
        return Levels.of(self.settings, self.fit)

    @property
    def chosen(self) -> dict[str, float | str]:
        """The value in use for each automatic setting. One that is not in use is absent."""
        levels = self.levels
        thresholds = {"member_probability": levels.member, "moderate_probability": levels.moderate}
        thresholds = {"min_strength": levels.member} if self.method == "hdbscan" else thresholds
        return {**self.fit.chosen, **{name: value for name, value in thresholds.items() if value is not None}}

    @cached_property
    def _candidate_rows(self) -> np.ndarray:
        return self.fit.rows[self.fit.candidates]

    @cached_property
    def _judged_tiers(self) -> np.ndarray:
        rows = self._candidate_rows
        return assign_tiers(self.score[rows], self.stars["parallax"][rows], self.levels)

    @cached_property
    def edited_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The stars added by hand, and those removed."""
        return rows_of(self.stars, self.settings.edits.added), rows_of(self.stars, self.settings.edits.removed)

    @cached_property
    def tier(self) -> np.ndarray:
        """Each star's `Tier`."""
        tier = (~np.isnan(self.probability)).astype(np.int8)
        tier[self._candidate_rows] = self._judged_tiers
        added, removed = self.edited_rows
        tier[added], tier[removed] = Tier.ADDED, Tier.REMOVED
        tier.flags.writeable = False
        return tier

    @cached_property
    def member(self) -> np.ndarray:
        member = self.tier >= Tier.MODERATE
        member.flags.writeable = False
        return member

    @cached_property
    def member_rows(self) -> np.ndarray:
        """Rows of the members, in an order that does not depend on the input's."""
        rows = self._candidate_rows
        tiers = self.tier[rows]
        return np.r_[rows[(tiers == Tier.MODERATE) | (tiers == Tier.HIGH)], self.edited_rows[0]]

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

    @property
    def release_name(self) -> str:
        """As set, or as the input tells, or else assumed."""
        told = self.stars.release if self.stars.release in RELEASES else DEFAULT_RELEASE
        return self.settings.diagram.gaia_release or told

    @property
    def release(self) -> Release:
        return IDEAL if self.stars.simulated else RELEASES[self.release_name]

    @cached_property
    def centre(self) -> SkyPoint | None:
        return densest_point(self.stars, self.member_rows) if self.n_members else None

    @cached_property
    def member_probability(self) -> np.ndarray | None:
        """For each of `member_rows`, the chance that it is a member by the `reference` fit. None without a cluster."""
        if not self.detected or self.reference.probability is None:
            return None
        return np.nan_to_num(self.reference.for_every_row(self.stars, "probability")[self.member_rows])

    @cached_property
    def rings(self) -> Rings | None:
        """Of the members. The error-aware method's favour the centre, so as many are chosen without regard to it."""
        fit, rows = self.fit, self.member_rows
        if self.centre is None:
            return None
        if fit.probability_no_position is not None and fit.cluster is not None:
            likely = fit.candidates
            unplaced = fit.rows[likely[np.argsort(-fit.probability_no_position[likely], kind="stable")]]
            unplaced = fit.cluster.own_side(self.stars, unplaced)[: int((self._judged_tiers >= Tier.MODERATE).sum())]
            rows = np.setdiff1d(np.union1d(unplaced, self.edited_rows[0]), self.edited_rows[1])
        circle = fit.centre or self.centre, Limits.used_by(fit).radius_deg
        return count_in_rings(self.stars, rows, self.centre, circle, fit.cluster)

    @cached_property
    def radii(self) -> Radii | None:
        if self.centre is None or self.rings is None:
            return None
        rows, probability = self.member_rows, self.member_probability
        return cluster_radii(
            60 * self.centre.separation_deg(*self.stars.positions_deg(rows)),
            self.stars["phot_g_mean_mag"][rows],
            np.ones(len(rows)) if probability is None else probability,
            self.rings,
        )

    @cached_property
    def means(self) -> Means | None:
        rows = self.member_rows
        if self.centre is None:
            return None
        sure = (self.tier[rows] >= Tier.HIGH) & (self.method == "hdbscan" or self.score[rows] > _SURE_PROBABILITY)
        return cluster_means(self.stars, rows, sure, self.centre)

    @cached_property
    def distance(self) -> Distance | None:
        return cluster_distance(self.stars, self.means, self.release) if self.means else None

    @cached_property
    def photometric_flags(self) -> PhotometricFlags | None:
        return photometric_flags(self.stars, self.member_rows, self.distance.modulus_mag if self.distance else None)

    @property
    def steps(self) -> tuple[Step, ...]:
        """The stars left after each step."""
        stars, levels = self.stars, self.levels
        steps = [Step("Rows", len(stars))]
        if stars.repeated.any():
            steps.append(Step("Distinct stars", int((~stars.repeated).sum())))
        steps += [Step("With astrometry", len(stars.usable_rows)), *self.fit.steps]
        if self.fit.probability is not None:
            label = f"{'Strength' if self.method == 'hdbscan' else 'P'} ≥ {levels.member:g}"
            steps.append(Step(label, int((self._judged_tiers == Tier.HIGH).sum())))
            if levels.moderate is not None:
                steps.append(Step("With moderate members", int((self._judged_tiers >= Tier.MODERATE).sum())))
        if any(map(len, self.edited_rows)):
            steps.append(Step("After hand edits", self.n_members))
        return tuple(steps)

    @property
    def verdict(self) -> str:
        """The outcome in a sentence or two."""
        target, sigma, search = self.location.target, f"{self.significance_sigma:.1f}σ", self.settings.search
        if self.detected:
            return f"Cluster found ({sigma})."
        if self.n_members:
            reason = f"the cluster is at {target.describe()}" if target else "no significant cluster matches them"
            return f"Unconfirmed: these may be field stars, as {reason}."
        if target or self.fit.failure:
            reason = self.fit.failure or "no star reaches the thresholds"
            return f"A cluster is there ({sigma}), but {reason}." if target else f"No members: {reason}."
        if self.location.obstacle:
            return f"No verdict: {self.location.obstacle}."
        where = " at the given values" if search.pointed else " at the published values" * bool(self.stars.expected)
        return (
            f"No significant cluster{where}: the best clump reaches {sigma}, and"
            f" {search.min_significance_sigma:g}σ is needed."
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """What else the user should know."""
        simulated = ["These stars are simulated."] * self.stars.simulated
        skipped = [f'The cut "{step.label}" is skipped: {step.skipped}.' for step in self.fit.steps if step.skipped]
        edits = self.settings.edits
        strays = len(edits.added) + len(edits.removed) - sum(map(len, self.edited_rows))
        edited = [f"Hand edits that name no star with astrometry in this field: {strays:,}."] * (strays > 0)
        return (
            *simulated,
            *self.stars.notes,
            *self.location.notes,
            *skipped,
            *self.fit.notes,
            *edited,
            *(self.radii.notes if self.radii else ()),
        )
