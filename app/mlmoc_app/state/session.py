"""What one browser tab is working on. Parts and views read it and call it, and never each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mlmoc_app.state.jobs import Job, Jobs
from mlmoc_app.state.site import Site
from mlmoc_core import MlmocError, Pipeline, Result, Settings, Study, Watch, stored_in, with_edit
from mlmoc_core.analysis.comparison import Comparison, ReferenceList
from mlmoc_core.analysis.isochrone import Overlay
from mlmoc_core.io.catalogue import Catalogue
from mlmoc_core.io.tables import with_lookalikes
from mlmoc_core.models.isochrones import Isochrones
from mlmoc_core.pipeline.groups import Edits
from mlmoc_core.support.watch import Progress
from mlmoc_core.trials.embedding import Embedding
from mlmoc_core.trials.scan import Scan

_OVERLAY_QUIET_S = 0.05


@dataclass
class Task:
    """Long work that the user can follow and cancel."""

    watch: Watch
    progress: Progress


@dataclass
class FieldState:
    """What belongs to the stars now open, and goes when others are opened."""

    pipeline: Pipeline
    origin: Mapping[str, str]
    selected_rows: np.ndarray
    earlier_edits: list[Edits]
    comparison_with: ReferenceList | None = None
    embedding: Embedding | None = None
    scan: Scan | None = None


class Session:
    """``study`` is the last good one: an error changes nothing but ``error``."""

    def __init__(self, site: Site, on_page: Callable[[Callable[[], None]], None]) -> None:
        self.site, self.on_page, self.jobs = site, on_page, Jobs(on_page)
        self.field = FieldState(site.pipeline, site.origin, np.array([], int), [])
        self.settings = site.settings
        self.isochrones, self.catalogue = site.isochrones, site.catalogue
        self.study: Study | None = None
        self.overlay: Overlay | None = None
        self.tasks: dict[str, Task] = {}
        self.downloads: list[tuple[str, bytes]] = []
        self.error = ""
        self.dark = False

    @property
    def result(self) -> Result | None:
        return None if self.study is None else self.study.result

    @property
    def comparison(self) -> Comparison | None:
        result, other = self.result, self.field.comparison_with
        return Comparison(result, other) if result and other and other.stars.is_same_field(result.stars) else None

    def fail(self, error: MlmocError) -> None:
        self.error = str(error)

    def submit(
        self, lane: str, work: Callable[[], Any], done: Callable[[Any], None], label: str = "", quiet_s: float = 0.0
    ) -> None:
        self.jobs.submit(lane, Job(work, done, self.fail, label, quiet_s))

    def start(
        self,
        lane: str,
        label: str,
        work: Callable[[Watch], Any],
        done: Callable[[Any], None],
        failed: Callable[[MlmocError], None] | None = None,
        may_download: bool = False,
    ) -> None:
        """As `submit`, for a `Task`. It replaces any other in its lane. One that may download has a deadline."""

        def ending(then: Callable[[Any], None], outcome: object) -> None:
            del self.tasks[lane]
            then(outcome)

        self.cancel(lane)
        self.error = ""
        deadline_s = self.site.deadline_s if may_download else float("inf")
        task = Task(
            Watch(lambda step: self.on_page(partial(setattr, task, "progress", step)), deadline_s), Progress(label)
        )
        self.tasks[lane] = task
        self.jobs.submit(
            lane, Job(partial(work, task.watch), partial(ending, done), partial(ending, failed or self.fail))
        )

    def cancel(self, lane: str) -> None:
        if task := self.tasks.pop(lane, None):
            task.watch.cancel()
        self.jobs.drop(lane)

    def cancel_all(self) -> None:
        for lane in list(self.tasks):
            self.cancel(lane)

    def switch_to(self, pipeline: Pipeline, origin: Mapping[str, str], settings: Settings) -> None:
        self.cancel_all()
        self.jobs.drop("run")
        self.jobs.drop("overlay")
        self.field, self.settings = FieldState(pipeline, origin, np.array([], int), []), settings
        if stored := stored_in(pipeline.stars):
            self.field.comparison_with = stored.comparison
            if pipeline is not self.site.pipeline:  # for which the command line has chosen already
                self.isochrones = stored.isochrones or self.isochrones
                self.catalogue = stored.catalogue or self.catalogue
        self.use(settings)

    def use_lookalikes(self) -> None:
        """Read the field again, with the columns that looked like missing ones."""
        stars = self.field.pipeline.stars
        origin = {**self.field.origin, **{f"column_{name}": column for name, column in stars.lookalikes.items()}}
        self.start(
            "open",
            f"Reading {stars.name}",
            lambda _: Pipeline(with_lookalikes(stars), use_processes=True),
            lambda pipeline: self.switch_to(pipeline, origin, self.settings),
        )

    def change(self, changes: Mapping[str, object]) -> None:
        self.use(self.settings.updated(changes))

    def use(self, settings: Settings) -> None:
        """Hand edits that this replaces can be had back with `undo`."""
        settings.check()
        if settings.group(Edits) != self.settings.group(Edits):
            self.field.earlier_edits.append(self.settings.group(Edits))
        self.settings, self.error = settings, ""
        self.submit("run", self._study_now(), self._show, "Finding members")

    def _study_now(self) -> Callable[[], Study]:
        pipeline, settings, isochrones, catalogue = self.field.pipeline, self.settings, self.isochrones, self.catalogue

        def study() -> Study:
            measured = Study(pipeline.run(settings), isochrones, catalogue)
            _ = measured.quick_notes, measured.quality, measured.photometric_flags  # here, not on the page's thread
            _ = measured.match
            return measured

        return study

    def _show(self, study: Study) -> None:
        if self.result is None or study.result.stars is not self.result.stars or study.isochrones is None:
            self.overlay = None
        self.study = study
        if study.isochrones is None:
            self.jobs.drop("overlay")
        else:
            self.submit("overlay", lambda: study.overlay, partial(setattr, self, "overlay"), "", _OVERLAY_QUIET_S)

    def set_references(self, isochrones: Isochrones | None, catalogue: Catalogue | None) -> None:
        self.isochrones, self.catalogue = isochrones, catalogue
        self.use(self.settings)

    def edit_selected(self, member: bool | None) -> None:
        self.use(with_edit(self.settings, self.field.pipeline.stars, self.field.selected_rows, member))

    def undo(self) -> None:
        if self.field.earlier_edits:
            self.settings = self.settings.updated(vars(self.field.earlier_edits.pop()))
            self.use(self.settings)

    def download(self, suffix: str, make: Callable[[Study], bytes]) -> None:
        """A file made from the settings as they stand, even if the views have not caught up with them."""
        study_now = self._study_now()

        def named_file() -> tuple[str, bytes]:
            study = study_now()
            return f"{study.file_stem}_{suffix}", make(study)

        self.submit(f"download {suffix}", named_file, self.downloads.append, f"Writing {suffix}")
