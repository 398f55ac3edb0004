"""The members that a file itself lists, so that a published list can be measured."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from mlmoc_core.methods.method import Levels, Method
from mlmoc_core.methods.settings import ProbabilityThresholds
from mlmoc_core.support.declarations import HasGroups

if TYPE_CHECKING:
    from mlmoc_core.gaia.stars import Stars
    from mlmoc_core.methods.fit import Fit
    from mlmoc_core.methods.task import Task


class Listed(Method):
    """The method that takes every row as a member, or follows the file's own column of verdicts or probabilities."""

    name, label = "listed", "Listed"
    score_description = "Membership probability as listed in the input; 1 where it gives none"
    searches = False

    def fit(self, task: Task) -> Fit:
        from mlmoc_core.methods.listed.reading import fit_as_listed

        return fit_as_listed(task, self.default_levels.member)

    @classmethod
    def levels(cls, fit: Fit, settings: HasGroups) -> Levels:
        """Give the thresholds. A file's verdicts hold its author's, so none is added unless the user sets one."""
        levels = super().levels(fit, settings)
        has_verdicts = fit.listing is not None and fit.listing.verdict_column
        if has_verdicts and settings.group(ProbabilityThresholds).member_probability is None:
            return replace(levels, member=0.0)
        return levels

    @classmethod
    def methods_text(cls, stars: Stars, fit: Fit, settings: HasGroups) -> str:
        columns = [fit.listing.verdict_column, fit.listing.probability_column] if fit.listing else []
        return f"{' and '.join(f'its column {name}' for name in columns if name) or 'every row'}."
