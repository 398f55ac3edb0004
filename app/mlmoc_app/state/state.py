"""The one state of a page. Views and panels watch it and call it, and never each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import param

from mlmoc_app.state.field import Field
from mlmoc_app.state.lanes import OPEN, OUTLAST_A_FIELD, Job, Jobs
from mlmoc_app.state.site import Site
from mlmoc_app.state.wording import in_the_pages_words
from mlmoc_core import MlmocError, Pipeline, Result, Settings, Study, Watch, stored_in
from mlmoc_core.analysis.comparison import Comparison
from mlmoc_core.exploring.columns import select
from mlmoc_core.exploring.finding import NamedStar, find_star
from mlmoc_core.exploring.plots import own_views
from mlmoc_core.export.parameters import parameter_rows
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.models.isochrones import Isochrones
from mlmoc_core.pipeline.groups import DRAWING_SETTINGS, Edits, KnownMotion, Population, Views
from mlmoc_core.support.errors import as_sentence
from mlmoc_core.support.watch import Progress

Action = Callable[[], object]

NO_ROWS = np.array([], int)
STARS_PAGE, MAP_PAGE = "stars", "map"
# The page's address holds every edit, and each rerun looks them all up.
MOST_EDITS = 10_000
# The isochrone fit takes a core for half a second, so it waits this long for a slider to rest.
_FIT_QUIET_S = 0.3
# A thread that started at once would hold up the plots' messages.
_SENDING_S = 0.01
_FIT_SETTINGS = {*Population.declarations(), *KnownMotion.declarations(), *Views.declarations(), *DRAWING_SETTINGS}
# These marks are on hundreds of members, and would smother the sequence.
_HIDDEN_AT_FIRST = frozenset({"unreliable_colour", "binaries"})
_FINDING = "Finding members"
# What is done on one field, as it is when that has just been opened.
_NO_WORK = {"selected": NO_ROWS, "picked": NO_ROWS, "earlier_edits": (), "reference": None, "trials": {}}


@dataclass(frozen=True)
class OngoingWork:
    """Long work that the user can follow and cancel."""

    watch: Watch
    progress: Progress


class State(param.Parameterized):
    """A value is replaced, never changed in place, so that its watchers hear of it.

    Parameters
    ----------
    site
        Its field is open from the start.
    on_page
        Calls a function on the page's thread. Only there may the state change.
    """

    field: param.Parameter[Field] = param.Parameter(
        doc="The stars that are open. Every array of rows below is of these."
    )
    settings: param.Parameter[Settings] = param.Parameter(
        doc="As last asked for. The study may not have caught up with them."
    )
    study: param.Parameter[Study] = param.Parameter(doc="The last good one. The plots watch this.")
    measured: param.Parameter[Study] = param.Parameter(
        doc="The study a moment later, with its notes and quality worked out. Text watches this, so plots go first."
    )
    fitted: param.Parameter[Study | None] = param.Parameter(
        doc="The last study of this field whose isochrone fit is done. It may be a few changes behind."
    )
    is_refitting = param.Boolean(True, doc="Whether `fitted` is behind the settings, or has yet to come.")
    cards_behind: param.Parameter[frozenset[str]] = param.Parameter(
        frozenset(), doc="The keys of the cards that were behind the settings when last in sight."
    )
    selected: param.Parameter[np.ndarray] = param.Parameter(
        NO_ROWS, doc="The rows that are lit up, explained and edited."
    )
    picked: param.Parameter[np.ndarray] = param.Parameter(
        NO_ROWS, doc="The rows that the table lists in place of the members."
    )
    earlier_edits: param.Parameter[tuple[Edits, ...]] = param.Parameter((), doc="For undoing.")
    reference = param.Parameter(doc="The ReferenceList that the members are compared with.")
    catalogue: param.Parameter[Catalogue | None] = param.Parameter()
    isochrones: param.Parameter[Isochrones | None] = param.Parameter()
    trials: param.Parameter[Mapping[str, Any]] = param.Parameter(
        {}, doc="The TrialRun of each trial that has finished, by name."
    )
    unmapped = param.Parameter(doc="The Unmapped table whose columns the user is asked about.")
    tasks: param.Parameter[Mapping[str, OngoingWork]] = param.Parameter({}, doc="By lane.")
    busy = param.String(doc="What short work is going on.")
    error = param.String(doc="Why the last action failed.")
    download: param.Parameter[tuple[str, bytes] | None] = param.Parameter(
        doc="A file's name and bytes, for a moment once it is made."
    )
    table_format = param.String("csv", doc="Of the next table to be downloaded.")
    page = param.String(STARS_PAGE, doc="The one in sight.")
    pointing = param.Boolean(False, doc="Whether the next click says where to look for the cluster.")
    shows_tools = param.Boolean(False, doc="Whether the tools for other columns are above the views.")
    sought = param.Event(doc="The views should bring the selected star into sight.")
    dismissed = param.Event(doc="The user wants whatever floats over the page closed.")
    dark = param.Boolean(False)
    hidden_marks: param.Parameter[frozenset[str]] = param.Parameter(
        _HIDDEN_AT_FIRST, doc="The kinds of mark that are switched off in the legend."
    )

    def __init__(self, site: Site, on_page: Callable[[Callable[[], None]], object]) -> None:
        field, stored = Field(site.pipeline, site.origin), stored_in(site.pipeline.stars)
        # A saved analysis brings its own, unless the site names others.
        isochrones = site.isochrones or (stored and stored.isochrones)
        catalogue = site.catalogue or (stored and stored.catalogue)
        super().__init__(field=field, settings=site.settings, isochrones=isochrones, catalogue=catalogue)
        self.page = MAP_PAGE if site.run else STARS_PAGE
        self.reference = stored and stored.comparison
        self.site, self._on_page, self.jobs = site, on_page, Jobs(self.later)
        self.study = self.measured = measured(
            drawable_study(site.pipeline, site.settings, self.isochrones, self.catalogue)
        )
        self._fitting = Watch(deadline_s=float("inf"))
        self._fit()
        self._offer_tools()

    # How anything gets done

    def act(self, action: Action) -> None:
        """Do what the user asked for. It ends the last error, and if it fails gives a sentence of its own."""

        def afresh() -> None:
            self.error = ""
            action()

        self.later(afresh)

    def later(self, action: Action) -> None:
        """As `act`, for what the user did not ask for. It may be called from any thread."""
        self._on_page(partial(self._step, action))

    def _step(self, action: Action) -> None:
        try:
            action()
        except Exception as error:
            self.fail(as_sentence(error))
        self.busy = next(reversed(self.jobs.busy), "")

    def fail(self, error: MlmocError) -> None:
        self.error = in_the_pages_words(str(error))

    def dismiss(self) -> None:
        """Close whatever floats over the page, and put down the tool that says where to look."""
        self.param.update(unmapped=None, pointing=False, dismissed=True)

    def submit(
        self, lane: str, work: Callable[[], Any], done: Callable[[Any], object], label: str = "", quiet_s: float = 0.0
    ) -> None:
        """Run a `Job`."""
        self.jobs.submit(lane, Job(work, done, self.fail, label, quiet_s))

    def begin(self, lane: str, label: str, may_download: bool = False) -> Watch:
        """Show a `OngoingWork` in place of any other in its lane. One that may download has a deadline."""

        def advanced(progress: Progress) -> None:
            if self.is_running(lane, watch):
                self.tasks = {**self.tasks, lane: OngoingWork(watch, progress)}

        deadline_s = self.site.deadline_s if may_download else float("inf")
        watch = Watch(lambda progress: self.later(partial(advanced, progress)), deadline_s)
        self._stop(lane)
        self.tasks = {**self.tasks, lane: OngoingWork(watch, Progress(label))}
        return watch

    def is_running(self, lane: str, watch: Watch) -> bool:
        return lane in self.tasks and self.tasks[lane].watch is watch

    def start(
        self,
        lane: str,
        label: str,
        work: Callable[[Watch], Any],
        done: Callable[[Any], object],
        failed: Callable[[MlmocError], object] | None = None,
        may_download: bool = False,
    ) -> None:
        """`begin` a task, and run its work as a job."""

        def ending(then: Callable[[Any], object], outcome: object) -> None:
            self.cancel(lane)
            then(outcome)

        watch = self.begin(lane, label, may_download)
        self.jobs.submit(lane, Job(partial(work, watch), partial(ending, done), partial(ending, failed or self.fail)))

    def cancel(self, lane: str) -> None:
        self._stop(lane)
        self.tasks = {other: task for other, task in self.tasks.items() if other != lane}

    def _stop(self, lane: str) -> None:
        if task := self.tasks.get(lane):
            task.watch.cancel()
        self.jobs.drop(lane)

    def close(self) -> None:
        """Stop all work."""
        for lane in self.tasks:
            self._stop(lane)
        self._stop_fit()
        self.jobs.drop_all()

    # The field

    @property
    def work(self) -> dict[str, Any]:
        """All that `switch_to` needs to come back to this field as it is now."""
        return {
            name: getattr(self, name) for name in ("field", "settings", "study", "catalogue", "isochrones", *_NO_WORK)
        }

    def switch_to(self, work: Mapping[str, Any]) -> None:
        """Show another field, all at once. ``work`` has at least its field, its settings and a study of it."""
        shown = {"page": STARS_PAGE if self.page == MAP_PAGE else self.page, "pointing": False}
        if work["field"] is self.field:  # so its work goes on
            self.cancel(OPEN)
            self.param.update(shown, field=self.field)
            return
        lasting = {lane: task for lane, task in self.tasks.items() if lane in OUTLAST_A_FIELD}
        for lane in (*(self.tasks.keys() - lasting.keys()), "run", "measure", "pick"):
            self._stop(lane)
        self._stop_fit()
        self.param.update(_NO_WORK | dict(work) | shown, measured=work["study"], fitted=None, tasks=lasting)
        self._fit()
        if not self.is_current(self.study):
            self._rerun()

    @param.depends("field", watch=True)
    def _offer_tools(self) -> None:
        if self.field.stars.joins or self.settings.group(Views) != Views():
            self.shows_tools = True

    # The settings, and the study that follows from them

    @property
    def result(self) -> Result:
        return self.study.result

    def is_current(self, study: Study | None) -> bool:
        """Tell whether a study is of the open field, with the settings, isochrones and catalogue as they stand."""
        return (
            study is not None
            and study.result.stars.is_same_field(self.field.stars)
            and study.result.settings == self.settings
            and study.isochrones is self.isochrones
            and study.catalogue is self.catalogue
        )

    @param.depends("settings", "isochrones", "catalogue", "fitted", watch=True)
    def _check_fit(self) -> None:
        self.is_refitting = not (self.fitted and self._restyled(self.fitted))

    def _restyled(self, study: Study) -> Study | None:
        """Give a study with the views that are asked for now, if it is current but for those."""
        return restyled if self.is_current(restyled := study.with_views(self.settings.group(Views))) else None

    @property
    def comparison(self) -> Comparison | None:
        return Comparison(self.study, self.reference) if self.reference else None

    @property
    def notes(self) -> list[str]:
        """Those of the summary, once the isochrone has arrived."""
        fit_notes = self.fitted.fit_notes if self.fitted and not self.is_refitting else ()
        return [in_the_pages_words(note) for note in (*self.measured.quick_notes, *fit_notes)]

    def change(self, changes: Mapping[str, object]) -> None:
        self.use(self.settings.updated(changes))

    def use(self, settings: Settings) -> None:
        """Hand edits that this replaces can be had back with `undo`."""
        settings.check()
        if settings == self.settings:
            return
        edits, earlier = self.settings.group(Edits), self.earlier_edits
        self._ask_for(settings, earlier if settings.group(Edits) == edits else (*earlier, edits))

    def _ask_for(self, settings: Settings, earlier_edits: tuple[Edits, ...]) -> None:
        with param.parameterized.batch_call_watchers(self):  # the work starts before the controls are redrawn
            self.settings = settings
            if earlier_edits is not self.earlier_edits:
                self.earlier_edits = earlier_edits
            self._rerun()

    def point_at(self, **place: float) -> None:
        """Look for the cluster at a place, as `Settings.pointed_at` takes it. With none, look everywhere."""
        self.pointing = False
        self.use(self.settings.pointed_at(**place))

    def set_references(self, isochrones: Isochrones | None, catalogue: Catalogue | None) -> None:
        self.param.update(isochrones=isochrones, catalogue=catalogue)
        self._rerun()

    def study_to_come(self) -> Callable[[], Study]:
        """For a thread: works out the study of the settings as they stand now."""
        if restyled := self._restyled(self.study):
            return partial(drawable, restyled)
        return partial(drawable_study, self.field.pipeline, self.settings, self.isochrones, self.catalogue)

    def _rerun(self) -> None:
        if not self._is_steering_fit:
            self._stop_fit()
        label = "" if self.settings != self.result.settings and self._restyled(self.study) else _FINDING
        self.jobs.submit("run", Job(self.study_to_come(), self._show, partial(self._refuse, self.settings), label))

    def _refuse(self, settings: Settings, error: MlmocError) -> None:
        """Go back to the settings of the study in sight, so that the controls, the link and the exports match it."""
        if settings is self.settings:  # else the user has moved on
            self.settings = self.result.settings
            self._show(self.study)
            self.fail(error)

    def _show(self, study: Study) -> None:
        self.study = study
        self.submit("measure", partial(measured, study), partial(setattr, self, "measured"), _FINDING, _SENDING_S)
        self._fit()

    @property
    def _is_steering_fit(self) -> bool:
        """Whether only the fit's own settings have changed since the last fit. It then follows them without a pause."""
        if self.fitted is None:
            return False
        before, now = self.fitted.result.settings.as_dict(), self.settings.as_dict()
        return all(now[name] == before[name] for name in now if name not in _FIT_SETTINGS)

    def _fit(self) -> None:
        work, quiet_s = partial(fitted, self.study, self._fitting), 0 if self._is_steering_fit else _FIT_QUIET_S
        self.submit("fit", work, partial(setattr, self, "fitted"), quiet_s=quiet_s)

    def _stop_fit(self) -> None:
        self._fitting.cancel()
        self._fitting = Watch(deadline_s=float("inf"))
        self.jobs.drop("fit")

    # Selecting stars, and moving them by hand

    def pick(self, rows: np.ndarray) -> None:
        """Select these rows from outside the table, which lists them unless it has the one already."""
        rows = np.unique(rows)
        in_table = len(rows) == 1 and rows[0] in self.listed_rows
        self.jobs.drop("pick")
        self.param.update(selected=rows, picked=self.picked if in_table else rows)

    def go_to(self, row: int) -> None:
        """Select one star, and show it."""
        self.page = STARS_PAGE
        self.pick(np.array([row]))
        self.sought = True

    def pick_typed(self, text: str) -> None:
        """Go to the star with this id or position, or else select those that meet this condition."""
        stars, study_to_come = self.field.stars, self.study_to_come()

        def rows() -> np.ndarray:
            if not len(found := select(study_to_come(), text)):
                raise MlmocError(f"No star has {text}.")
            return found

        if NamedStar.if_typed(text):
            self.submit("pick", partial(find_star, stars, text), self.go_to, "Selecting")
        else:
            self.submit("pick", rows, self.pick, "Selecting")

    @property
    def listed_rows(self) -> np.ndarray:
        """Those of the table. A member that is removed by hand keeps its row."""
        return self.picked if len(self.picked) else np.union1d(self.result.member_rows, self.result.edited_rows[1])

    def move_selected(self, member: bool | None) -> None:
        """Add or remove the selected stars or, with None, leave them to the method."""
        result = self.result
        n_moved = 0 if member is None else (result.member[self.selected] != member).sum()
        if n_moved and n_moved + len(self.settings.added if member else self.settings.removed) > MOST_EDITS:
            raise MlmocError(f"At most {MOST_EDITS:,} stars can be added by hand, and as many removed. Select fewer.")
        self.use(result.moving(self.selected, member, self.settings))

    def undo(self) -> None:
        if self.earlier_edits:
            self._ask_for(self.settings.updated(vars(self.earlier_edits[-1])), self.earlier_edits[:-1])

    # Files

    def make_download(self, suffix: str, make: Callable[[Study], bytes]) -> None:
        """A file made from the settings as they stand, even if the views have not caught up with them."""
        study_to_come = self.study_to_come()

        def named_file() -> tuple[str, bytes]:
            study = study_to_come()
            return f"{study.file_stem}_{suffix}", make(study)

        self.submit(f"download {suffix}", named_file, self.hand_over, f"Writing {suffix}")

    def hand_over(self, file: tuple[str, bytes]) -> None:
        """Give the user a file of this name and these bytes."""
        self.download = file
        self.download = None


def drawable_study(
    pipeline: Pipeline, settings: Settings, isochrones: Isochrones | None, catalogue: Catalogue | None
) -> Study:
    return drawable(Study(pipeline.run(settings), isochrones, catalogue))


def drawable(study: Study) -> Study:
    """With all that the plots show worked out, so that the page's thread need not."""
    _ = study.photometric_flags, own_views(study)
    return study


def measured(study: Study) -> Study:
    """Likewise with all that the text beside them shows."""
    _ = study.quick_notes, study.quality, study.contamination, study.match
    return study


def fitted(study: Study, watch: Watch) -> Study:
    """And with its isochrone."""
    study.fit_isochrones(watch)
    _ = study.overlay, study.fit_notes, parameter_rows(study, headline=True)
    return study
