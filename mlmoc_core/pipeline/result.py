"""What a run gives, whatever the method."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from mlmoc_core.detection.locate import Location, notes_on_width
from mlmoc_core.detection.settings import Search
from mlmoc_core.gaia.releases import DEFAULT_RELEASE, IDEAL, RELEASES, Release
from mlmoc_core.gaia.selection import SelectionFunction
from mlmoc_core.gaia.selection_text import describe_selection
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.fit import Fit, Step
from mlmoc_core.methods.method import Levels, Method
from mlmoc_core.pipeline.coherence import objection_to
from mlmoc_core.pipeline.edits import rows_of, with_edit
from mlmoc_core.pipeline.losses import ResultParts, step_that_drops, why_few_listed, why_none_chosen
from mlmoc_core.pipeline.means import Means, cluster_means, densest_point
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.pipeline.tiers import Tier, assign_tiers
from mlmoc_core.sky.geometry import SkyPoint

# Members above this probability count towards the means (section 4.5 of the ML-MOC paper).
_SURE_PROBABILITY = 0.6


@dataclass(frozen=True, eq=False)
class Result:
    """The verdict on a field, and on each of its stars. Arrays have one value for each row of the input.

    `find_members` and `Pipeline.run` make it, and a `Study` measures the cluster from it.

    Attributes
    ----------
    stars : Stars
    settings : Settings
    location : Location
        What the search found. Empty with a method that needs none.
    fit : Fit
        What the method gave, before any threshold or hand edit.
    """

    stars: Stars
    settings: Settings = field(repr=False)
    location: Location = field(repr=False)
    fit: Fit = field(repr=False)
    _fit_reference: Callable[[], Fit] = field(repr=False)

    @property
    def method(self) -> str:
        """The name of the method that gave this result."""
        return self.settings.method

    @property
    def method_class(self) -> type[Method]:
        """The `Method` class that gave this result."""
        return self.settings.method_class

    @cached_property
    def reference(self) -> Fit:
        """The error-aware fit of the same cluster with no cut, window or limit, which says how good the list is."""
        return self._fit_reference()

    @cached_property
    def without_tails(self) -> "Result":
        """The result as it is without the stars of the tails. The cluster's own parameters are measured on it."""
        if (fit := self.fit.without_tails) is None:
            return self
        return Result(self.stars, self.settings, self.location, fit, lambda: fit.unbounded or Fit())

    @cached_property
    def probability(self) -> np.ndarray:
        """Each star's probability (HDBSCAN's is a strength): 0 outside the windows, and NaN if it was not judged."""
        return self.fit.for_every_row(self.stars, "probability")

    @cached_property
    def probability_no_position(self) -> np.ndarray | None:
        """The probability with the place on the sky ignored; None if the method gives none."""
        if self.fit.probability_no_position is None:
            return None
        return self.fit.for_every_row(self.stars, "probability_no_position")

    @property
    def score(self) -> np.ndarray:
        """The score that the thresholds apply to: each star's probability, with or without its position."""
        unplaced = self.probability_no_position if self.levels.ignores_position else None
        return self.probability if unplaced is None else unplaced

    @property
    def score_name(self) -> str:
        """The name of the `score`, for a label."""
        name = self.method_class.score_name
        return name if self.score is self.probability else f"{name}, ignoring position"

    @cached_property
    def group(self) -> np.ndarray:
        """Each star's group, as HDBSCAN labels it: -1 for noise, and for stars that were not clustered."""
        return self.fit.group_labels(self.stars)

    @cached_property
    def levels(self) -> Levels:
        """The thresholds that were applied to the scores."""
        return self.method_class.levels(self.fit, self.settings)

    @property
    def has_threshold(self) -> bool:
        """Whether the `levels` decide who is a member. They do not where a file's verdicts, or its rows alone, do."""
        listing = self.fit.listing
        return listing is None or bool(listing.probability_column and self.levels.member)

    @property
    def chosen(self) -> dict[str, float | str]:
        """The value in use for each automatic setting, by name. One that is not in use is absent."""
        method = self.method_class
        cuts = {name: cut for name, cut in vars(method.default_cuts).items() if getattr(self.settings, name) is None}
        chosen = {**cuts, **self.fit.chosen, **method.chosen_thresholds(self.levels)}
        return {name: value for name, value in chosen.items() if value is not None}

    @cached_property
    def _candidate_rows(self) -> np.ndarray:
        return self.fit.rows[self.fit.candidates]

    @cached_property
    def _tiers_by_score(self) -> np.ndarray:
        rows = self._candidate_rows
        if self.fit.listing and not self.levels.member:  # the candidates are those whom the file calls members
            return np.full(len(rows), Tier.HIGH, np.int8)
        return assign_tiers(self.score[rows], self.stars["parallax"][rows], self.levels)

    @cached_property
    def _objection(self) -> str:
        """Why a list that no search has judged is not one cluster. Empty if it may be, or if there was a search."""
        if self.method_class.searches:
            return ""
        rows = self._candidate_rows[self._tiers_by_score >= Tier.MODERATE]
        return objection_to(self.stars, rows, partial(why_few_listed, self._parts))

    @property
    def _parts(self) -> ResultParts:
        return ResultParts(self.stars, self.settings, self.location, self.fit, self.levels, self.score)

    def step_that_drops(self, row: int) -> str:
        """Name the first cut, limit or window that the star in this row does not pass, or give empty text."""
        return step_that_drops(self._parts, row)

    @cached_property
    def _judged_tiers(self) -> np.ndarray:
        """The candidates' tiers. A list that is not one cluster has no members, or it would be measured as one."""
        return np.full_like(self._tiers_by_score, Tier.FIELD) if self._objection else self._tiers_by_score

    @property
    def n_before_edits(self) -> int:
        """The number of members that the method gave."""
        return int((self._judged_tiers >= Tier.MODERATE).sum())

    @cached_property
    def member_before_edits(self) -> np.ndarray:
        """A mask of the members that the method gave, before any hand edit."""
        member = np.zeros(len(self.stars), bool)
        member[self._candidate_rows] = self._judged_tiers >= Tier.MODERATE
        return member

    def moving(self, rows: np.ndarray, member: bool | None, settings: Settings | None = None) -> Settings:
        """Give settings that move stars by hand. Unlike `with_edit`, it marks no star whose membership is unchanged.

        Parameters
        ----------
        rows : numpy.ndarray
            Row numbers in the input.
        member : bool or None
            True adds them, False removes them, and None leaves them to the method again.
        settings : Settings, optional
            The settings to make the edits in, if not this result's own.

        Returns
        -------
        Settings
        """
        settings, stars, rows = settings or self.settings, self.stars, np.asarray(rows, int)
        undone = {True: settings.removed, False: settings.added, None: settings.added + settings.removed}[member]
        settings = with_edit(settings, stars, np.intersect1d(rows, rows_of(stars, undone)), None)
        if member is None:
            return settings
        return with_edit(settings, stars, rows[self.member_before_edits[rows] != member], member)

    @cached_property
    def edited_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that were added by hand, and those that were removed."""
        added, removed = rows_of(self.stars, self.settings.added), rows_of(self.stars, self.settings.removed)
        return added[~np.isin(added, removed)], removed  # one may be in both, by its id and by its place

    @cached_property
    def tier(self) -> np.ndarray:
        """The `Tier` of each star, which says why it is or is not a member."""
        tier = np.where(np.isnan(self.probability), Tier.EXCLUDED, Tier.FIELD).astype(np.int8)
        tier[self._candidate_rows] = self._judged_tiers
        added, removed = self.edited_rows
        tier[added], tier[removed] = Tier.ADDED, Tier.REMOVED
        tier.flags.writeable = False
        return tier

    @cached_property
    def member(self) -> np.ndarray:
        """A mask of the members, after hand edits."""
        member = self.tier >= Tier.MODERATE
        member.flags.writeable = False
        return member

    @cached_property
    def member_rows(self) -> np.ndarray:
        """The rows of the members, in an order that does not depend on the input's."""
        rows = self._candidate_rows
        tiers = self.tier[rows]
        return np.r_[rows[(tiers == Tier.MODERATE) | (tiers == Tier.HIGH)], self.edited_rows[0]]

    @property
    def n_members(self) -> int:
        """The number of members, after hand edits."""
        return len(self.member_rows)

    @cached_property
    def selection(self) -> SelectionFunction:
        """The selection function of the stars that the cluster is measured from: those of the file, or of a list."""
        if self.method_class.searches or not self.n_members:
            return self.stars.selection
        return self.stars.selection_among(self.member_rows)

    @property
    def selection_notes(self) -> list[str]:
        """Sentences that describe the cuts which the `selection` shows."""
        is_list = self.detected and not self.method_class.searches
        return describe_selection(self.selection, "list" if is_list else "file")

    @cached_property
    def selection_after_cuts(self) -> SelectionFunction:
        """The `selection` of the stars that were judged, which also shows the cuts and windows of the settings."""
        was_judged = self.method_class.searches and len(self.fit.rows)
        return self.stars.selection_among(self.fit.rows) if was_judged else self.selection

    @property
    def detected(self) -> bool:
        """Whether the members are those of a significant cluster or, as listed, share a motion and a parallax."""
        is_cluster = self.fit.cluster is not None if self.method_class.searches else not self._objection
        return is_cluster and self.n_members > 0

    @property
    def caveat(self) -> str:
        """A few words of warning for a title, or nothing if the members are those of a significant cluster."""
        if self.method_class.searches:
            return "" if self.detected else "No confirmed cluster"
        return "Members as listed" if self.detected else "Not a list of one cluster"

    @property
    def significance_sigma(self) -> float | None:
        """The significance of the cluster, or else of the best clump, in Gaussian sigmas; None with no search."""
        if not self.method_class.searches:
            return None
        clump = self.fit.cluster or self.location.target
        return clump.evidence.sigma if clump else self.location.runner_up_sigma

    @property
    def release_name(self) -> str:
        """The Gaia release: as set, or as the input tells, or else assumed."""
        told = self.stars.release if self.stars.release in RELEASES else DEFAULT_RELEASE
        return self.settings.gaia_release or told

    @property
    def release(self) -> Release:
        """The zero point and the systematic floors of the Gaia release in use. Simulated stars have none."""
        return IDEAL if self.stars.simulated else RELEASES[self.release_name]

    @cached_property
    def centre(self) -> SkyPoint | None:
        """The point where the members are densest; None if there are none."""
        if self.without_tails is not self and self.without_tails.n_members:
            return self.without_tails.centre
        return densest_point(self.stars, self.member_rows) if self.n_members else None

    @cached_property
    def means(self) -> Means | None:
        """The members' mean proper motion and parallax; None if there are none."""
        if self.centre is None:
            return None
        if self.without_tails is not self and self.without_tails.n_members:
            return self.without_tails.means
        rows = self.member_rows
        sure = self.tier[rows] >= Tier.HIGH
        if self.method_class.gives_probabilities:
            sure &= self.score[rows] > _SURE_PROBABILITY
        return cluster_means(self.stars, rows, sure, self.centre, self.selection_after_cuts)

    @property
    def steps(self) -> tuple[Step, ...]:
        """The number of stars left after each step."""
        stars, levels = self.stars, self.levels
        steps = [Step("Rows", len(stars))]
        if stars.repeated.any():
            steps.append(Step("Distinct stars", int((~stars.repeated).sum())))
        steps += [Step("With astrometry", len(stars.usable_rows)), *self.fit.steps]
        if self.fit.probability is not None:
            label = f"{self.method_class.score_symbol} ≥ {levels.member:g}" if self.has_threshold else "Listed"
            steps.append(Step(label, int((self._tiers_by_score == Tier.HIGH).sum())))
            if levels.moderate is not None:
                steps.append(Step("With moderate members", int((self._tiers_by_score >= Tier.MODERATE).sum())))
        if self._objection:
            steps.append(Step("In one cluster", 0))
        if any(map(len, self.edited_rows)):
            steps.append(Step("After hand edits", self.n_members))
        return tuple(steps)

    @property
    def verdict(self) -> str:
        """The outcome of the run, in a sentence or two."""
        if not self.method_class.searches:
            if self.detected:
                return "Members as listed, not tested against a field."
            return self._objection or "No members: every listed star was removed by hand."
        target, sigma = self.location.target, f"{self.significance_sigma:.1f}σ"
        if self.detected:
            return f"Cluster found ({sigma}). {self.fit.tails.verdict if self.fit.tails else ''}".strip()
        if self.n_members and target and not self.n_before_edits:
            return f"Unconfirmed: these stars were added by hand. A cluster is there ({sigma}), but {self._why_none}."
        if self.n_members:
            reason = f"the cluster is at {target.describe()}" if target else "no significant cluster matches them"
            return f"Unconfirmed: these may be field stars, as {reason}."
        if target:
            return f"A cluster is there ({sigma}), but {self._why_none}."
        if self.n_before_edits or self.fit.failure:
            return f"No members: {self._why_none}."
        if self.location.obstacle:
            return f"No verdict: {self.location.obstacle}."
        search, where = self.settings.group(Search), ""
        if search.pointed:
            where = " at the given values"
        elif self.stars.expected:
            where = " at the published values"
        return (
            f"No significant cluster{where}: the best clump reaches {sigma}, and"
            f" {search.min_significance_sigma:g}σ is needed."
        )

    @cached_property
    def _why_none(self) -> str:
        """Why a search is left with no members of the method's own, as part of a sentence."""
        return "every member was removed by hand" if self.n_before_edits else why_none_chosen(self._parts)

    @property
    def search_notes(self) -> list[str]:
        """Sentences on the field's other clusters. A field for tails is meant to be wide, and gets no advice."""
        if not self.method_class.searches or self.fit.tails:
            return list(self.location.notes)
        return [*self.location.notes, *notes_on_width(self.stars, self.location.target, self.settings.group(Search))]

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what else the user should know. `Study.notes` adds those on the parameters."""
        notes = ["These stars are simulated."] if self.stars.simulated else []
        notes += [*self.stars.notes, *self.search_notes, *self.selection_notes]
        notes += [f'The cut "{step.label}" is skipped: {step.skipped}.' for step in self.fit.steps if step.skipped]
        notes += self.fit.notes
        n_strays = len(self.settings.added) + len(self.settings.removed) - sum(map(len, self.edited_rows))
        if n_strays > 0:
            notes.append(f"Hand edits that name no star with astrometry in this field: {n_strays:,}.")
        saved = self.stars.saved
        may_differ = saved and (saved.member_rows is None or any(saved.difference(self.member_rows)))
        if saved and may_differ and self.settings == Settings.saved_with(self.stars):
            notes.append(saved.describe(self.member_rows))
        return tuple(notes)
