"""What one browser tab is working on. Parts and views read it and call it, and never each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mlmoc_app.jobs import Job, Jobs
from mlmoc_app.site import Site
from mlmoc_core import (
    ColumnError,
    MlmocError,
    Pipeline,
    Request,
    Result,
    Settings,
    Stars,
    Watch,
    fetch_stars,
    simulate_field,
)
from mlmoc_core.sources.files import settings_from_bytes, stars_from_bytes
from mlmoc_core.sources.remote.watch import Progress
from mlmoc_core.sources.targets import DEMO


@dataclass(frozen=True)
class Unmapped:
    """An upload that waits for the user to say which column is which."""

    name: str
    data: bytes
    error: ColumnError


class Session:
    """``result`` is the last good one: an error changes nothing but ``error``."""

    def __init__(self, site: Site, on_page: Callable[[Callable[[], None]], None]) -> None:
        self.jobs = Jobs(on_page)
        self.on_page = on_page
        self.site = site
        self.pipeline = site.pipeline
        self.settings = site.settings
        self.progress: Progress | None = None
        self._watch = Watch()
        self.result: Result | None = None
        self.error = ""
        self.unmapped: Unmapped | None = None
        self.selected_rows = np.array([], int)
        self.dark = False
        self.downloads: list[tuple[str, bytes]] = []

    def submit(
        self, lane: str, work: Callable[[], Any], done: Callable[[Any], None], label: str = "", quiet_s: float = 0.0
    ) -> None:
        self.jobs.submit(lane, Job(work, done, self.fail, label, quiet_s))

    def fail(self, error: MlmocError) -> None:
        self.error = str(error)

    def change(self, changes: Mapping[str, object]) -> None:
        self.use(self.settings.updated(changes))

    def use(self, settings: Settings) -> None:
        self.settings, self.error = settings, ""
        pipeline = self.pipeline
        self.submit("run", lambda: pipeline.run(settings), self._show, "Finding members")

    def _show(self, result: Result) -> None:
        self.result = result

    def upload(self, name: str, data: bytes, columns: Mapping[str, str] | None = None) -> None:
        """A table of stars or a settings file."""
        if name.lower().endswith(".toml"):
            self.use(settings_from_bytes(data, name, Settings()))
            return

        def failed(error: MlmocError) -> None:
            self.fail(error)
            if isinstance(error, ColumnError) and error.available:
                self.unmapped = Unmapped(name, data, error)

        self._open(lambda: stars_from_bytes(data, name, columns), f"Reading {name}", failed)

    def fetch(self, request: Request) -> None:
        """The demo, or a field from the archive. Text from a browser is never taken for a path."""
        watch = Watch(lambda progress: self.on_page(partial(self._advance, watch, progress)))
        if request.target.strip().lower() == DEMO:
            self._open(simulate_field, "Simulating", self.fail)
        else:
            self._open(lambda: fetch_stars(request, self.site.tap_url, watch), "Looking it up", self.fail)
        self._watch = watch

    def _advance(self, watch: Watch, progress: Progress) -> None:
        if watch is self._watch:
            self.progress = progress

    def cancel_opening(self) -> None:
        self._watch.cancel()
        self._watch, self.progress = Watch(), None
        self.jobs.drop("open")

    def close(self) -> None:
        self.cancel_opening()
        self.jobs.drop_all()

    def _open(self, read: Callable[[], Stars], label: str, failed: Callable[[MlmocError], None]) -> None:
        def done(stars: Stars) -> None:
            self.jobs.drop("run")
            self.pipeline = Pipeline(stars)
            self.use(self.settings.for_another_field())

        self.error, self.unmapped = "", None
        self.cancel_opening()
        self.jobs.submit("open", Job(read, done, failed, label))

    def download(self, suffix: str, make: Callable[[Result], bytes]) -> None:
        """A file made from the settings as they stand, even if the views have not caught up with them."""
        pipeline, settings = self.pipeline, self.settings
        name = f"{pipeline.stars.file_stem}_{suffix}"
        self.submit(
            f"download {suffix}",
            lambda: (name, make(pipeline.run(settings))),
            self.downloads.append,
            f"Writing {name}",
        )
