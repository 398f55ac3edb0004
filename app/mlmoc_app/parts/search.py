"""The search box: a name or coordinates, the query's options, and the fields already downloaded."""

from mlmoc_app.parts.base import Part
from mlmoc_app.session import Session
from mlmoc_app.typed import query_cut, radius_deg
from mlmoc_core import Request, Stars
from mlmoc_core.releases import DEFAULT_RELEASE, RELEASES
from mlmoc_core.sources.archive import downloads
from mlmoc_core.sources.remote.cache import Entry
from mlmoc_core.sources.remote.cone import QueryCuts
from mlmoc_core.sources.remote.names import BUILT_IN

_MOST_LISTED = 30


class Search(Part):
    name = "search_box"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._kept: list[tuple[Request, Entry]] = []
        self._listed_for: Stars | None = None

    def update(self) -> None:
        session = self.session
        if session.pipeline.stars is not self._listed_for and not session.site.shared:
            self._listed_for = session.pipeline.stars
            session.submit(self.name, lambda: downloads(session.site.tap_url), self._list)

    def _list(self, kept: list[tuple[Request, Entry]]) -> None:
        self._kept = kept[:_MOST_LISTED]

    def html(self) -> str:
        return self.render(places=BUILT_IN, releases=RELEASES, cuts=QueryCuts.declarations(), kept=self._kept)

    def on_find(self, target: str, radius: str, release: str, **cuts: str) -> None:
        given = {name: query_cut(text) for name, text in cuts.items() if text.strip()}
        self.session.fetch(Request(target, radius_deg(radius), release.strip() or DEFAULT_RELEASE, given))

    def on_reopen(self, name: str) -> None:
        self.session.fetch(self._kept[int(name)][0])
