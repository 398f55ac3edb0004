"""One browser tab: a session, the parts and views that show it, and the loop that keeps them in step."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn
from bokeh.document import Document
from bokeh.io import curdoc
from panel.io.state import set_curdoc

from mlmoc_app.panels import all_parts
from mlmoc_app.panels.base import Part
from mlmoc_app.panels.card import Card
from mlmoc_app.server.bridge import Bridge
from mlmoc_app.server.transfers import MAX_UPLOAD_BYTES, Transfers
from mlmoc_app.state.opener import Opener, Upload
from mlmoc_app.state.session import Session
from mlmoc_app.state.site import Site
from mlmoc_app.views.linked import LinkedViews
from mlmoc_assets import FOLDER
from mlmoc_core.support.errors import as_sentence


class _Template(pn.Template):
    def server_doc(self, doc: Document | None = None, *arguments: Any, **options: Any) -> Document:
        """Unfrozen, Bokeh walks every model again for each root that is added, while all other tabs wait."""
        with (doc or curdoc()).models.freeze():
            return super().server_doc(doc, *arguments, **options)


class Page:
    """Every event, from the browser or from a finished job, goes through `_step`: act, then send what changed."""

    def __init__(self, document: Document, site: Site, closed: Callable[[], None]) -> None:
        self._document: Document | None = document
        self._closed = closed
        self._session = Session(site, self._later)
        self._opener = Opener(self._session)
        self._parts = {part.name: part for part in all_parts(self._session, self._opener)}
        self._views = LinkedViews(self._session)
        self._transfers = Transfers(
            lambda part, upload: self._later(partial(self._received, part, upload)), site.memory
        )
        self._sent: dict[str, str] = {}
        self._link: str | None = None
        self._bridge = Bridge(margin=0)
        self._bridge.on_msg(lambda event: self._later(partial(self._heard, event.data)))
        document.on_session_destroyed(lambda _: self._close())

    def template(self) -> pn.Template:
        cards = [part for part in self._parts.values() if isinstance(part, Card)]
        plots = {f"plot_{card.name}": card.plot for card in cards if card.plot is not None}
        template = _Template((FOLDER / "templates" / "page.html").read_text(encoding="utf-8"))
        template.add_variable("cards", [(c.tab, c.name, c.title, c.starts_open, c.plot is not None) for c in cards])
        template.add_variable("upload_url", self._transfers.url)
        template.add_variable("max_upload_bytes", MAX_UPLOAD_BYTES)
        template.add_variable("app_favicon", "assets/logo.svg")
        for name, root in (self._views.roots | plots | {"bridge": self._bridge}).items():
            template.add_panel(name, root)
        return template

    def _later(self, act: Callable[[], None]) -> None:
        """Safe to call from any thread, also once the tab has closed."""
        if (document := self._document) is not None:
            document.add_next_tick_callback(partial(self._step, document, act))

    def _step(self, document: Document, act: Callable[[], None]) -> None:
        if self._document is None:
            return
        with set_curdoc(document):
            pages: dict[str, str] = {}
            stages: list[Callable[[], None]] = [partial(self._draw, part, pages) for part in self._parts.values()]
            for stage in [act, self._views.update, *stages]:
                try:
                    stage()
                except Exception as error:
                    self._session.fail(as_sentence(error))
            self._send(pages)

    def _draw(self, part: Part, pages: dict[str, str]) -> None:
        part.update()
        if (html := part.html()) is not None and html != self._sent.get(part.name):
            pages[part.name] = self._sent[part.name] = html

    def _send(self, pages: dict[str, str]) -> None:
        session, opener = self._session, self._opener
        link = opener.link if session.study else None
        message: dict[str, object] = {
            "parts": pages,
            "downloads": [{"name": name, "url": self._transfers.offer(data)} for name, data in session.downloads],
            "link": link if link != self._link else None,
            "wanted": opener.wanted_upload,
        }
        session.downloads.clear()
        self._link, opener.wanted_upload = link, ""
        if any(message.values()):
            self._bridge.tell(message)

    def _heard(self, message: dict[str, Any]) -> None:
        if "part" in message:
            getattr(self._parts[message["part"]], f"on_{message['action']}")(**message["values"])
            return
        self._session.dark = bool(message["dark"])
        for name, part in self._parts.items():
            part.shown = name in message["shown"]
        if "link" in message:
            self._connected(message["link"])

    def _connected(self, link: str) -> None:
        # A page that loses its connection reloads, so from here on nothing need wait for it.
        curdoc().session_context.session.request_expiration()
        self._sent.clear()  # the page was not listening until now
        self._opener.follow(link)

    def _received(self, part: str, upload: Upload) -> None:
        self._parts[part].received(upload)

    def _close(self) -> None:
        self._document = None
        self._session.cancel_all()
        self._session.jobs.drop_all()
        self._transfers.close()
        self._closed()
