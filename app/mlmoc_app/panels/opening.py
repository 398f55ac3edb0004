"""Opening other stars: the search box, files, and the catalogue of a batch."""

from functools import cached_property

import numpy as np

from mlmoc_app.panels.base import Part
from mlmoc_app.state.link import origin_request
from mlmoc_app.state.opener import Opener, Upload
from mlmoc_app.state.session import Session
from mlmoc_core import MlmocError, Request, Stars
from mlmoc_core.gaia.releases import RELEASES
from mlmoc_core.gaia.stars import REQUIRED
from mlmoc_core.io.archive import downloads
from mlmoc_core.io.remote.cache import Entry
from mlmoc_core.io.remote.names import BUILT_IN
from mlmoc_core.io.request import QueryCuts
from mlmoc_core.sky.geometry import all_sky_map

_MOST_LISTED = 30
_OFFERED = (*REQUIRED, "source_id", "phot_g_mean_mag", "bp_rp", "parallax_error", "pmra_error", "pmdec_error")


class OpeningPart(Part):
    """Shown even before there is a result."""

    def __init__(self, session: Session, opener: Opener) -> None:
        super().__init__(session)
        self.opener = opener


class Search(OpeningPart):
    name = "search_box"

    def __init__(self, session: Session, opener: Opener) -> None:
        super().__init__(session, opener)
        self._kept: list[tuple[Request, Entry]] = []
        self._listed_for: Stars | None = None

    def update(self) -> None:
        session = self.session
        if session.field.pipeline.stars is not self._listed_for and not session.site.shared:
            self._listed_for = session.field.pipeline.stars
            session.submit(self.name, lambda: downloads(session.site.tap_url), self._list)

    def _list(self, kept: list[tuple[Request, Entry]]) -> None:
        self._kept = kept[:_MOST_LISTED]

    def html(self) -> str:
        return self.render(places=BUILT_IN, releases=RELEASES, cuts=QueryCuts.declarations(), kept=self._kept)

    def on_find(self, **fields: str) -> None:
        self.opener.fetch(origin_request(fields))

    def on_reopen(self, name: str) -> None:
        self.opener.fetch(self._kept[int(name)][0])


class Files(OpeningPart):
    name = "files"

    def html(self) -> str:
        upload, error = self.opener.unmapped or (None, None)
        return self.render(upload=upload, error=error, quantities=_OFFERED, required=REQUIRED)

    def received(self, upload: Upload) -> None:
        self.opener.upload(upload)

    def on_map_columns(self, **columns: str) -> None:
        if self.opener.unmapped:
            self.opener.upload(self.opener.unmapped[0], {name: column for name, column in columns.items() if column})

    def on_discard(self) -> None:
        self.opener.unmapped, self.session.error = None, ""

    def on_refuse(self, reason: str) -> None:
        """The browser could not send a file."""
        self.opener.fail(MlmocError(reason))


class Batch(OpeningPart):
    name = "batch"

    def html(self) -> str:
        return self._html

    @cached_property
    def _html(self) -> str:
        if not (records := self.session.site.batch):
            return ""
        found = [(record.job, record.summary) for record in records if record.summary and record.summary["detected"]]
        x, y = all_sky_map(*(np.array([summary[name] for _, summary in found]) for name in ("ra", "dec")))
        return self.render(records=records, dots=list(zip(found, x.round(3), y.round(3), strict=True)))

    def on_open(self, name: str) -> None:
        self.opener.entry(name)
