"""One browser tab: a state, and the parts that show it, each in its place in the page's shell."""

import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

import panel as pn
import param
from bokeh.document import Document

from mlmoc_app.panels.activity import ErrorBar
from mlmoc_app.panels.cards.card import Tools
from mlmoc_app.panels.header import HeaderBar
from mlmoc_app.panels.map import MapPage
from mlmoc_app.panels.pages import NOTES_PAGE, Pages
from mlmoc_app.panels.review import Review
from mlmoc_app.panels.selection import StarPanel
from mlmoc_app.panels.sidebar import Sidebar
from mlmoc_app.panels.status import Status
from mlmoc_app.server.sign_in import stop_at_sign_out
from mlmoc_app.server.tab import Tab
from mlmoc_app.state.site import Site
from mlmoc_app.state.state import MAP_PAGE, STARS_PAGE, State
from mlmoc_app.views.linked import LinkedViews
from mlmoc_app.views.points import Points
from mlmoc_app.widgets.document import OnDocument, many_changes
from mlmoc_assets import FOLDER

# The next page is not made while the last is likely to be loading.
_LOADING_S = 3.0
# A tab hears of a mark that was made elsewhere within this time.
_TICK_MS = 500


class Dashboard(param.Parameterized):
    """Each part is a root of its own, so that a change in one never lays out the plots of another."""

    state: param.Parameter[State] = param.Parameter()

    def __init__(self, state: State) -> None:
        super().__init__(state=state)
        self.tab, points = Tab(state), Points(state)
        self.pages = Pages(Tools(state, self.tab.opener, self.tab.references, points))
        self.views, self.stars = LinkedViews(points, can_join=True), StarPanel(state)
        self.header, self.sidebar = HeaderBar(state, self.tab.opener, self.tab.seeker), Sidebar(state)
        self.status, self.error = Status(state, self.pages.titles, NOTES_PAGE), ErrorBar(state)
        self.map = MapPage(self.tab.map_state, self.tab.browsing)
        self.review = Review(self.tab.map_state, self.tab.browsing)
        self._places = {name: pn.Column(sizing_mode="stretch_both") for name in ("sidebar", "stars")}

    @param.depends("state.page", watch=True)
    def _show_page(self) -> None:
        self.views.layout.visible = self.stars.layout.visible = self.state.page in (STARS_PAGE, MAP_PAGE)

    def template(self) -> pn.Template:
        roots = {
            name: getattr(self, name)
            for name in ("tab", "views", "status", "header", "pages", "map", "review", "error")
        }
        shell = (FOLDER / "templates" / "page.html").read_text(encoding="utf-8")
        template = _Template(shell, items=roots | self._places | {"cluster_table": self.map.table_layout})
        template.add_variable("app_favicon", "assets/logo.svg")
        return template

    def fill_in(self) -> None:
        """The widgets follow the plots, each set in a step of its own, so that other tabs get a turn in between."""

        def add(name: str) -> None:
            with many_changes():
                self._places[name].append(getattr(self, name))

        for name in self._places:
            self.state.later(partial(add, name))


class _Template(pn.Template):
    def server_doc(self, *arguments: Any, **options: Any) -> Document:
        with many_changes():
            return super().server_doc(*arguments, **options)


class PageMaker:
    """Gives each new tab its page. The next is made beforehand in a thread, so that no other tab waits for that.

    Parameters
    ----------
    closed
        Called when a tab has closed.
    """

    def __init__(self, site: Site, closed: Callable[[], None]) -> None:
        self._site, self._closed = site, closed
        self._spares: SimpleQueue[tuple[OnDocument, Dashboard, pn.Template]] = SimpleQueue()
        self._next: threading.Timer | None = None

    def make_spare(self) -> None:
        if self._spares.empty():
            dashboard = Dashboard(State(self._site, on_document := OnDocument()))
            self._spares.put((on_document, dashboard, dashboard.template()))

    def page_for(self, document: Document) -> pn.Template:
        self.make_spare()
        on_document, dashboard, template = self._spares.get()
        on_document.attach(document)
        dashboard.tab.layout.user = str(pn.state.user) if self._site.asks_for_login else ""
        if self._site.asks_for_login:
            stop_at_sign_out(document, dashboard.tab.transfers.close)

        def close(_: object) -> None:
            dashboard.tab.close()
            self._closed()

        document.on_session_destroyed(close)
        document.add_periodic_callback(dashboard.tab.tick, _TICK_MS)
        # A page that loses its connection reloads, so once it has loaded nothing need wait for it to come back.
        pn.state.onload(lambda: document.session_context.session.request_expiration())
        pn.state.onload(dashboard.fill_in)
        if self._next:
            self._next.cancel()
        self._next = threading.Timer(_LOADING_S, self.make_spare)
        self._next.daemon = True
        self._next.start()
        return template
