"""Open whatever a user names on the command line: the demo, a file, or a field in the archive."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mlmoc_core.io.request import Request
from mlmoc_core.runs.joins import JoinFile, opened_with_joins
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch

if TYPE_CHECKING:
    from mlmoc_core.gaia.stars import Stars
    from mlmoc_core.pipeline.settings import Settings

DEMO, DEMO_WITH_TAILS = DEMOS = ("demo", "demo-tails")


@dataclass(frozen=True)
class Target:
    """A description of how to get a field, which is small enough to send to another process."""

    request: Request
    columns: Mapping[str, str] = field(default_factory=dict)
    tap_url: str | None = None
    joins: tuple[JoinFile, ...] = ()

    @property
    def path(self) -> Path | None:
        """The file, if the text names one or looks as if it should: a mistyped path is not sent to SIMBAD."""
        text = self.request.target
        if text not in DEMOS and (re.search(r"[/\\]|\.[A-Za-z]\w{1,7}$", text) or os.path.isfile(text)):  # noqa: PTH113
            return Path(text)
        return None

    @property
    def is_remote(self) -> bool:
        """Whether the field has to be fetched from the archive."""
        return self.path is None and self.request.target not in DEMOS

    def for_settings(self, settings: "Settings", watch: Watch | None = None) -> "Target":
        """Give the target that some settings need. For tails, a cluster in the archive needs the volume around it."""
        if not (settings.tails and self.is_remote and self.request.volume is None):
            return self
        from mlmoc_core.pipeline.stages import find_members
        from mlmoc_core.runs.volumes import volume_request

        result = find_members(self.open(watch), settings.defaults_of(settings.method))
        return replace(self, request=volume_request(result, self.request))

    def open(self, watch: Watch | None = None, may_be_folder: bool = False) -> "Stars":
        """Read, fetch or simulate the stars, and join any tables to them."""
        read = partial(self._read, watch, may_be_folder)
        return opened_with_joins(read, self.joins, self.columns) if self.joins else read(self.columns)

    def _read(self, watch: Watch | None, may_be_folder: bool, columns: Mapping[str, str]) -> "Stars":
        """Each source loads only the libraries that it needs."""
        if self.joins and self.path is None and (unused := [name for name in columns.values() if name]):
            raise MlmocError(f"No joined table has a column {unused[0]!r} that can be used so.")
        if self.is_remote:
            from mlmoc_core.io.archive.fetch import fetch_stars

            return fetch_stars(self.request, self.tap_url, watch)
        if self.request != Request(self.request.target):
            raise MlmocError(
                "A radius, a release and query cuts apply to downloads. For a file, use the settings radius_arcmin"
                " and max_g_mag."
            )
        if self.path is None:
            return simulated(self.request.target)
        if os.path.isdir(self.path):  # noqa: PTH112
            if not may_be_folder:
                raise MlmocError(f"{self.path} is a folder. Name one file in it, or give the folder to mlmoc search.")
            from mlmoc_core.runs.volumes import stars_in_folder

            return stars_in_folder(self.path, columns, watch or Watch())
        from mlmoc_core.io.files import read_stars

        return read_stars(self.path, columns)


def simulated(demo: str) -> "Stars":
    """Simulate one of the `DEMOS`."""
    from mlmoc_core.models.simulate import simulate_field
    from mlmoc_core.models.volume import simulate_volume

    return simulate_volume() if demo == DEMO_WITH_TAILS else simulate_field()
