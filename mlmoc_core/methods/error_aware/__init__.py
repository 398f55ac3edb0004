"""A mixture that knows each star's errors. docs/error-aware.md has the equations."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, TypeVar

from mlmoc_core.methods.error_aware.evidence.interface import Evidence
from mlmoc_core.methods.error_aware.evidence.kinds import Colours, Metallicities, RadialVelocities
from mlmoc_core.methods.error_aware.settings import PositionThresholds, TailSettings
from mlmoc_core.methods.method import Column, Levels, Method
from mlmoc_core.methods.settings import Windows
from mlmoc_core.support.declarations import HasGroups, SettingGroup
from mlmoc_core.support.processes import Runner

if TYPE_CHECKING:
    import numpy as np

    from mlmoc_core.detection.clump import Clump
    from mlmoc_core.gaia.stars import Stars
    from mlmoc_core.methods.fit import Fit
    from mlmoc_core.methods.tail_fit import TailFit
    from mlmoc_core.methods.task import Task

AnyEvidence = TypeVar("AnyEvidence", bound=type[Evidence])


def _probability_no_position(stars: Stars, fit: Fit) -> np.ndarray | None:
    return None if fit.probability_no_position is None else fit.for_every_row(stars, "probability_no_position")


class ErrorAware(Method):
    """The default method: a mixture model that allows for each star's errors, and gives calibrated probabilities."""

    name, label = "error-aware", "Error-aware"
    settings: ClassVar[tuple[type[SettingGroup], ...]] = (
        Colours,
        RadialVelocities,
        Metallicities,
        TailSettings,
        Windows,
    )
    thresholds = PositionThresholds
    main_settings: ClassVar[tuple[str, ...]] = (
        "member_probability",
        "ignore_position",
        "use_photometry",
        "use_velocities",
        "tails",
        *Windows.declarations(),
    )
    columns = (
        Column("probability_no_position", "ProbK", "Probability with position ignored", _probability_no_position),
    )

    def __init__(self, stars: Stars, run: Runner) -> None:
        from mlmoc_core.methods.error_aware.fitting import Fitter

        super().__init__(stars, run)
        self._fitter = Fitter(stars)

    def fit(self, task: Task) -> Fit:
        return self._fitter.fit(task)

    def unbounded_fit(self, clump: Clump, task: Task) -> Fit:
        """Fit every star around a clump with no cut or window, so that another method's list can be judged."""
        return self._fitter.unbounded(clump, task)

    @classmethod
    def levels(cls, fit: Fit, settings: HasGroups) -> Levels:
        ignores_position = settings.group(PositionThresholds).ignore_position
        return replace(super().levels(fit, settings), ignores_position=ignores_position)

    @classmethod
    def idle_settings(cls, settings: HasGroups) -> dict[str, str]:
        wants_tails = settings.group(TailSettings).tails
        idle = {"ignore_position": "without tails"} if wants_tails else {"tails_age_myr": "with tails"}
        return super().idle_settings(settings) | idle

    @classmethod
    def methods_text(cls, stars: Stars, fit: Fit, settings: HasGroups) -> str:
        ignored = settings.group(PositionThresholds).ignore_position
        position = "position on the sky was ignored" if ignored else "the prior falls with radius"
        text = (
            "a mixture in proper motion and parallax. The cluster is a Student-t distribution about one space velocity"
            f" and distance, widened by {_errors_used(stars)}; the field is a kernel density in bands of G; and"
            f" {position}."
        )
        for kind in cls.settings:
            if issubclass(kind, Evidence) and fit.reasons and kind.label in fit.reasons.factors:
                text += f" {kind.methods_text}"
        if fit.tails and not fit.tails.obstacle:
            text += _on_tails(fit.tails, settings.group(TailSettings).tails_age_myr)
        return f"{text} Candidates lie in {fit.box.describe()}." if fit.box else text


def register_evidence(kind: AnyEvidence) -> AnyEvidence:
    """Give the error-aware method another kind of evidence, with its switch on the page and on the command line.

    Parameters
    ----------
    kind : type
        A subclass of `Evidence`.

    Returns
    -------
    type
        The same class, so that this can be a decorator.
    """
    others = (each for each in ErrorAware.settings if getattr(each, "label", None) != kind.label)
    ErrorAware.settings = (*others, kind)
    ErrorAware.main_settings = tuple(dict.fromkeys([*ErrorAware.main_settings, kind.switch()]))
    return kind


def _on_tails(tails: TailFit, age_myr: float | None) -> str:
    age = f"an age of about {age_myr:g} Myr" if age_myr else "any age"
    text = (
        f" To look for tidal tails, test particles were shed along the cluster's orbit, for {age}, and stars were"
        " compared with them in space and velocity, against the local field."
    )
    if tails.is_found:
        text += (
            " Beyond the Jacobi radius, that spray replaced the prior on the sky, as a few Student-t distributions"
            " whose counts and shapes were refitted through the stars' errors."
        )
    if tails.sigma_without:
        checks = " and ".join(f"{sigma:.1f}σ without {kind}" for kind, sigma in tails.sigma_without.items())
        text += (
            f" In that, {' and '.join(tails.sigma_without)} counted as evidence, and so are no independent check: the"
            f" tails reach {tails.sigma:.1f}σ with them, and {checks}."
        )
    return text


def _errors_used(stars: Stars) -> str:
    estimated = stars.errors_lacking
    if not estimated:
        return "each star's errors"
    if len(estimated) < len(("pmra", "pmdec", "parallax")):
        return f"the errors that the file gave, with those of {' and '.join(estimated)} estimated"
    guess = "typical of its G" if stars.has("phot_g_mean_mag") else "a mixture of sizes, in fitted shares"
    return f"errors that the file did not give, and that we took to be {guess}"
