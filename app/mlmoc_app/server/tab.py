"""Keep a browser tab's address, store and transfers in step with its state."""

import secrets
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode

import param

from mlmoc_app.server.browser import Browser
from mlmoc_app.server.transfers import MAX_UPLOAD_BYTES, Transfers
from mlmoc_app.state import saved_work
from mlmoc_app.state.browsing import Browsing
from mlmoc_app.state.lanes import CATALOGUE, COMPARE, ISOCHRONE, JOIN, OPEN
from mlmoc_app.state.link import entry_key, write_link
from mlmoc_app.state.map_state import MapState
from mlmoc_app.state.opener import Opener
from mlmoc_app.state.references import References
from mlmoc_app.state.seeking import Seeker
from mlmoc_app.state.state import MAP_PAGE, STARS_PAGE, State
from mlmoc_app.state.upload import Upload, plain_name
from mlmoc_app.widgets.part import Part
from mlmoc_core import MlmocError, Progress, Watch

# A parameter's changes may reach the browser as one, so a list keeps this many of its last entries.
_RECENT = 8
_DISMISS_KEY = "Escape"


class _Coming(NamedTuple):
    """An upload that is on its way: what it is for, its file's name, and the lane and the watch of its task."""

    purpose: str
    name: str
    lane: str
    watch: Watch


class Tab(Part):
    """The server's side of one browser tab, which answers its messages and tells it what the state wants."""

    map_state: param.Parameter[MapState] = param.Parameter()

    def __init__(self, state: State) -> None:
        super().__init__(state, map_state=MapState(state))
        self.opener, self.references = Opener(self.map_state, self._ask_for), References(state)
        self.browsing = Browsing(self.map_state, self.opener)
        self.seeker = Seeker(self.map_state, self.opener)
        self.transfers = Transfers(state.site.memory)
        self.layout = Browser(upload_url=self.transfers.url, max_upload_bytes=MAX_UPLOAD_BYTES, margin=0)
        self.layout.on_msg(lambda event: self.heard(**event.data))
        self._receivers: dict[str, Callable[[Upload], None]] = {
            OPEN: self.opener.upload,
            JOIN: self.opener.join,
            COMPARE: self.references.compare_with_file,
            CATALOGUE: self.references.load_catalogue,
            ISOCHRONE: self.references.load_isochrones,
        }
        self._n_arrivals = 0
        self._uploads: dict[str, _Coming] = {}  # by ticket
        self._has_saved_work: set[str] = set()
        # Each showing of a map has an entry of its own in the history, so that Back returns to it. This is by region.
        self._map_visit: dict[str, str] = {}
        self._show_map()

    def heard(self, kind: str, **message: Any) -> None:
        """Take a message from the browser."""
        if kind == "progress":
            self.state.later(partial(self._progressed, **message))
            return
        actions: dict[str, Callable[..., None]] = {
            "arrived": self._arrived,
            "lacking": self.opener.lacking,
            "uploading": self._uploading,
            "uploaded": self._uploaded,
            "refused": self._refused,
            "key": self._pressed,
        }
        self.state.act(partial(actions[kind], **message))

    def _pressed(self, key: str) -> None:
        self.state.dismiss() if key == _DISMISS_KEY else self.browsing.press(key)

    def tick(self) -> None:
        """Look for what others have changed. The server calls this every so often."""
        if self.map_state.run:
            self.state.later(self.browsing.hear_marks)

    def close(self) -> None:
        self.state.close()
        self.transfers.close()

    # The address

    def _arrived(
        self, link: str, visit: str, kept: str | None, dark: bool, number: int, tunings: dict[str, str] | None = None
    ) -> None:
        """Follow the page, which has loaded or gone back or forward.

        ``kept`` is the ticket of that visit's saved work, and ``tunings`` are the map's from before a reload.
        """
        self._n_arrivals, self.state.dark = number, dark
        self.map_state.tunings |= tunings or {}
        self.browsing.hear_marks()
        searched = dict(parse_qsl(link, keep_blank_values=True)).get(MAP_PAGE)
        if searched is not None or (not link and self.state.site.run):
            self._map_visit = dict.fromkeys((self.map_state.searched, searched or ""), visit)
            try:
                self.opener.show_map(searched or "")
            finally:
                self._show_address()
            return
        if self.state.page == MAP_PAGE:
            self.opener.is_following, self.state.page = True, STARS_PAGE
        if kept:
            self._has_saved_work.add(visit)
        self.opener.follow(link, visit, self.transfers.take(kept) if kept else None)

    @param.depends("state.field", "state.measured", "state.page", "map_state.searched", watch=True)
    def _show_address(self) -> None:
        state, field = self.state, self.state.field
        if self.opener.is_following:
            return
        self.layout.is_ready = True
        if state.page == MAP_PAGE:
            link = urlencode({MAP_PAGE: self.map_state.searched})
            visit = self._map_visit.setdefault(self.map_state.searched, secrets.token_hex())
            self.layout.address = {"link": link, "visit": visit, "after": self._n_arrivals}
            return
        self._map_visit = {}
        if field.is_stand_in and state.settings is state.site.settings:
            return  # the address keeps a link that has not opened, so that a reload can try it again
        self.layout.address = {
            "link": write_link(field.origin, state.settings),
            "visit": field.visit,
            "after": self._n_arrivals,
            "uploads": dict(field.uploads),
            "entry": entry_key(field.origin),
            "tuning": self.map_state.tunings.get(entry_key(field.origin), ""),
        }

    @param.depends("state.page", "state.field", "map_state.run", watch=True)
    def _show_map(self) -> None:
        self.layout.param.update(is_on_map=self.state.page == MAP_PAGE, keys=[_DISMISS_KEY, *self.browsing.keys])

    def _ask_for(self, key: str) -> None:
        self.layout.wanted = {"key": key, "after": self._n_arrivals, "request": secrets.token_hex()}

    @param.depends(*(f"state.{name}" for name in saved_work.KEPT), watch=True)
    def _keep(self) -> None:
        work, site, visit = self.state.work, self.state.site, self.state.field.visit
        if visit in self._has_saved_work or saved_work.is_needed(work, site):
            self._has_saved_work.add(visit)
            store = partial(self._offer, "work_to_save", {"visit": visit})
            self.state.submit(f"keep {visit}", partial(saved_work.pack, work, site), store)

    @param.depends("state.cards_behind", watch=True)
    def _show_cards_behind(self) -> None:
        self.layout.cards_behind = sorted(self.state.cards_behind)

    @param.depends("state.dark", watch=True)
    def _show_theme(self) -> None:
        self.layout.dark = self.state.dark

    # Files

    @param.depends("state.download", watch=True)
    def _download(self) -> None:
        if self.state.download:
            name, data = self.state.download
            self._offer("downloads", {"name": name}, data)

    def _offer(self, parameter: str, about: dict[str, str], data: bytes) -> None:
        self._add_to(parameter, about | {"url": self.transfers.offer(data)})

    def _add_to(self, parameter: str, entry: object) -> None:
        setattr(self.layout, parameter, [*getattr(self.layout, parameter), entry][-_RECENT:])

    def _uploading(self, lane: str, ticket: str, name: str) -> None:
        """An upload is a task from its start, so that whatever is asked for later in its lane replaces it."""
        if lane in self._receivers:
            purpose, name, lane = lane, plain_name(name), OPEN if lane == JOIN else lane
            self._uploads[ticket] = _Coming(purpose, name, lane, self.state.begin(lane, f"Uploading {name}"))

    def _progressed(self, ticket: str, share: float) -> None:
        if ticket in self._uploads:
            _, name, _, watch = self._uploads[ticket]
            watch.report(Progress(f"Uploading {name}", float(share)))

    @param.depends("state.tasks", watch=True)
    def _abandon_uploads(self) -> None:
        for ticket, (_, _, lane, watch) in list(self._uploads.items()):
            if not self.state.is_running(lane, watch):
                del self._uploads[ticket]
                self.transfers.take(ticket)
                self._add_to("abandoned", ticket)

    def _uploaded(self, ticket: str) -> None:
        data = self.transfers.take(ticket)
        if ticket in self._uploads and data is not None:
            purpose, name, lane, watch = self._uploads.pop(ticket)
            try:
                self._receivers[purpose](Upload(name, data, ticket))
            finally:
                if self.state.is_running(lane, watch):
                    self.state.cancel(lane)

    def _refused(self, ticket: str, reason: str) -> None:
        if ticket in self._uploads:
            lane = self._uploads.pop(ticket).lane
            self.opener.cancel() if lane == OPEN else self.state.cancel(lane)
            raise MlmocError(reason)
