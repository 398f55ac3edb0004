"""What every membership method declares, and what it does.

This module and each method's ``__init__`` load no scientific library, so that ``mlmoc run --help`` answers at once.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from mlmoc_core.methods.settings import Cuts, ProbabilityThresholds
from mlmoc_core.support.citations import Citation
from mlmoc_core.support.declarations import HasGroups, SettingGroup, Value
from mlmoc_core.support.processes import Runner

if TYPE_CHECKING:
    import numpy as np

    from mlmoc_core.gaia.stars import Stars
    from mlmoc_core.methods.fit import Fit
    from mlmoc_core.methods.task import Task


@dataclass(frozen=True)
class Levels:
    """The thresholds that turn a method's scores into members.

    Attributes
    ----------
    member : float
        Stars with this score or more are members. It is 0 where a list's own verdicts decide.
    moderate, secure : float or None
        From ``moderate`` up, a star joins if its parallax is in the range of the stars above ``secure``. None where
        there is no such tier.
    ignores_position : bool
        Whether they apply to the fit's ``probability_no_position``.
    """

    member: float
    moderate: float | None = None
    secure: float | None = None
    ignores_position: bool = False


@dataclass(frozen=True)
class Column:
    """A column that a method adds to the member table.

    Attributes
    ----------
    name : str
        The column's name in the member table.
    cds_label, description : str
        Its label and its description in the table for CDS.
    values : callable
        Takes the `Stars` and the `Fit`, and gives a value for each row of the input, or None to leave the column out.
    """

    name: str
    cds_label: str
    description: str
    values: Callable[[Stars, Fit], np.ndarray | None]


class Method(ABC):
    """A way to decide membership. Subclass it, and pass the class to `register_method`.

    A `Pipeline` makes one instance for its field, so an instance may keep work from one fit to the next.

    Parameters
    ----------
    stars : Stars
        The field.
    run : callable
        ``run(function, *arguments)`` calls a slow function, in another process where the pipeline serves a dashboard.

    Attributes
    ----------
    name, label : str
        The method's name as it is typed after ``--method``, and as it is shown.
    settings : tuple of type
        The `SettingGroup` classes that `fit` reads. A change in one of them refits.
    thresholds : type
        The `SettingGroup` that `levels` reads. No change there refits.
    main_settings : tuple of str
        The settings that the dashboard keeps in sight. The rest are folded away.
    default_cuts : Cuts
        The cuts in use where the user sets none.
    paper_settings : mapping
        The settings of the preset ``paper``; empty if the method has no paper to follow.
    default_levels : Levels
        The thresholds in use where the user sets none.
    score_name, score_symbol, score_description : str
        What the column ``probability`` holds.
    gives_probabilities : bool
        Whether that score is a probability.
    makes_groups : bool
        Whether the fit has groups of its own, which are then listed in place of the search's clusters.
    uses_position : bool
        Whether a star's place on the sky counts towards its score.
    searches : bool
        Whether the search runs first, and gives the verdict. If not, the method has an empty ``task.location``, the
        search's settings are idle, and its members need only share a motion and a parallax.
    columns : tuple of Column
        What else goes into the member table.
    citations : tuple of Citation
        What to cite for the method.
    """

    name: ClassVar[str]
    label: ClassVar[str]
    settings: ClassVar[tuple[type[SettingGroup], ...]] = ()
    thresholds: ClassVar[type[SettingGroup]] = ProbabilityThresholds
    main_settings: ClassVar[tuple[str, ...]] = ("member_probability",)
    default_cuts: ClassVar[Cuts] = Cuts()
    paper_settings: ClassVar[Mapping[str, Value]] = {}
    # Above a half, a star is likelier a member than not.
    default_levels: ClassVar[Levels] = Levels(0.5)
    score_name: ClassVar[str] = "Probability"
    score_symbol: ClassVar[str] = "P"
    score_description: ClassVar[str] = "Membership probability"
    gives_probabilities: ClassVar[bool] = True
    makes_groups: ClassVar[bool] = False
    uses_position: ClassVar[bool] = True
    searches: ClassVar[bool] = True
    columns: ClassVar[tuple[Column, ...]] = ()
    citations: ClassVar[tuple[Citation, ...]] = ()

    def __init__(self, stars: Stars, run: Runner) -> None:
        self.stars, self.run = stars, run

    @abstractmethod
    def fit(self, task: Task) -> Fit:
        """Give each star of a task its score of membership.

        Parameters
        ----------
        task : Task
            The located cluster, the stars that pass the cuts, and this method's settings.

        Returns
        -------
        Fit
        """

    @classmethod
    @abstractmethod
    def methods_text(cls, stars: Stars, fit: Fit, settings: HasGroups) -> str:
        """Finish the sentence "Membership was decided with mlmoc, using ..." so that it is true of this run.

        Parameters
        ----------
        stars : Stars
        fit : Fit
            A fit that has scores.
        settings : Settings

        Returns
        -------
        str
        """

    @classmethod
    def levels(cls, fit: Fit, settings: HasGroups) -> Levels:
        """Give the thresholds for a fit: those that the user set, and the `default_levels` for the rest."""
        given, usual = settings.group(ProbabilityThresholds), cls.default_levels
        moderate = given.moderate_probability or usual.moderate
        return Levels(given.member_probability or usual.member, moderate, given.secure_probability)

    @classmethod
    def chosen_thresholds(cls, levels: Levels) -> dict[str, float | None]:
        """Give the value in use for each automatic threshold, by the name of its setting."""
        return {"member_probability": levels.member, "moderate_probability": levels.moderate}

    @classmethod
    def idle_settings(cls, settings: HasGroups) -> dict[str, str]:
        """Name the method's settings that others leave with no effect, and say when each would have one."""
        has_moderate_tier = cls.default_levels.moderate or settings.group(ProbabilityThresholds).moderate_probability
        return {} if has_moderate_tier else {"secure_probability": "with a moderate_probability"}
