"""What one browser tab is working on. Parts and views read it and call it, and never each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlmoc_app.jobs import Job, Jobs
from mlmoc_core import ColumnError, MlmocError, Pipeline, Result, Settings, Stars
from mlmoc_core.sources.files import settings_from_bytes, stars_from_bytes


@dataclass(frozen=True)
class Unmapped:
    """An upload that waits for the user to say which column is which."""

    name: str
    data: bytes
    error: ColumnError


class Session:
    """``result`` is the last good one: an error changes nothing but ``error``."""

    def __init__(self, pipeline: Pipeline, settings: Settings, on_page: Callable[[Callable[[], None]], None]) -> None:
        self.jobs = Jobs(on_page)
        self.on_page = on_page
        self.pipeline = pipeline
        self.settings = settings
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

    def _open(self, read: Callable[[], Stars], label: str, failed: Callable[[MlmocError], None]) -> None:
        def done(stars: Stars) -> None:
            self.jobs.drop("run")
            self.pipeline = Pipeline(stars)
            self.use(self.settings.for_another_field())

        self.error, self.unmapped = "", None
        self.jobs.drop("open")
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
