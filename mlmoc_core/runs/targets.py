"""Open whatever a user names on the command line: the demo, a file, or a field in the archive."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from mlmoc_core.io.request import Request
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch

if TYPE_CHECKING:
    from mlmoc_core.gaia.stars import Stars

DEMO = "demo"


@dataclass(frozen=True)
class Target:
    """A description of how to get a field, which is small enough to send to another process."""

    request: Request
    columns: Mapping[str, str] = field(default_factory=dict)
    tap_url: str | None = None

    @property
    def path(self) -> Path | None:
        """The file, if the text names one or looks as if it should: a mistyped path is not sent to SIMBAD."""
        text = self.request.target
        if text != DEMO and (re.search(r"[/\\]|\.[A-Za-z]\w{1,7}$", text) or os.path.isfile(text)):  # noqa: PTH113
            return Path(text)
        return None

    @property
    def is_remote(self) -> bool:
        """Whether the field has to be fetched from the archive."""
        return self.path is None and self.request.target != DEMO

    def open(self, watch: Watch | None = None) -> "Stars":
        """Read, fetch or simulate the stars. Each source loads only the libraries that it needs."""
        if self.is_remote:
            from mlmoc_core.io.archive.fetch import fetch_stars

            return fetch_stars(self.request, self.tap_url, watch)
        if self.request != Request(self.request.target):
            raise MlmocError(
                "A radius, a release and query cuts apply to downloads. For a file, use the settings radius_arcmin"
                " and max_g_mag."
            )
        if self.path is None:
            from mlmoc_core.models.simulate import simulate_field

            return simulate_field()
        if os.path.isdir(self.path):  # noqa: PTH112
            raise MlmocError(f"{self.path} is a folder. Name one file in it, or give the folder to mlmoc search.")
        from mlmoc_core.io.files import read_stars

        return read_stars(self.path, self.columns)
