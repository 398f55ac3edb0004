"""Open whatever a user names on the command line: the demo, a file, or a field in the archive."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mlmoc_core.support.errors import MlmocError
from mlmoc_core.models.simulate import simulate_field
from mlmoc_core.io.archive import Request, fetch_stars
from mlmoc_core.io.files import read_stars
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.support.watch import Watch

DEMO = "demo"


@dataclass(frozen=True)
class Target:
    """Says how to get a field, and is small enough to send to another process."""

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
        return self.path is None and self.request.target != DEMO

    def open(self, watch: Watch | None = None) -> Stars:
        if self.is_remote:
            return fetch_stars(self.request, self.tap_url, watch)
        if self.request != Request(self.request.target):
            raise MlmocError(
                "A radius, a release and query cuts apply to downloads. For a file, use the settings radius_arcmin"
                " and max_g_mag."
            )
        return read_stars(self.path, self.columns) if self.path else simulate_field()
