"""One browser tab: a state, and the parts that show it, each in its place in the page's shell."""

from collections.abc import Callable
from typing import Any

import panel as pn
import param
from bokeh.document import Document
from bokeh.io import curdoc

from mlmoc_app.panels.activity import ErrorBar
from mlmoc_app.panels.card import Tools
from mlmoc_app.panels.header import Header
from mlmoc_app.panels.pages import NOTES_PAGE, Pages
from mlmoc_app.panels.selection import StarPanel
from mlmoc_app.panels.sidebar import Sidebar
from mlmoc_app.panels.status import Status
from mlmoc_app.server.tab import Tab
from mlmoc_app.state.site import Site
from mlmoc_app.state.state import STARS_PAGE, State
from mlmoc_app.views.linked import LinkedViews
from mlmoc_app.views.points import Points
from mlmoc_app.widgets.document import OnDocument
from mlmoc_assets import FOLDER


class Dashboard(param.Parameterized):
    """Each part is a root of its own, so that a change in one never lays out the plots of another."""

    state: param.Parameter[State] = param.Parameter()

    def __init__(self, state: State, user: str = "") -> None:
        super().__init__(state=state)
        self.tab, points = Tab(state, user), Points(state)
        self.pages = Pages(Tools(state, self.tab.opener, self.tab.references, points))
        self.views, self.stars = LinkedViews(points), StarPanel(state)
        self.header, self.sidebar = Header(state, self.tab.opener, user), Sidebar(state)
        self.status, self.error = Status(state, self.pages.titles, NOTES_PAGE), ErrorBar(state)

    @param.depends("state.page", watch=True)
    def _show_page(self) -> None:
        self.views.layout.visible = self.stars.layout.visible = self.state.page == STARS_PAGE

    def template(self) -> pn.Template:
        roots = {
            name: getattr(self, name)
            for name in ("header", "sidebar", "status", "views", "stars", "pages", "error", "tab")
        }
        template = _Template((FOLDER / "templates" / "page.html").read_text(encoding="utf-8"), items=roots)
        template.add_variable("app_favicon", "assets/logo.svg")
        return template


class _Template(pn.Template):
    def server_doc(self, doc: Document | None = None, *arguments: Any, **options: Any) -> Document:
        """Unfrozen, Bokeh walks every model again for each root that is added, while all other tabs wait."""
        with (doc or curdoc()).models.freeze():
            return super().server_doc(doc, *arguments, **options)


def new_page(document: Document, site: Site, closed: Callable[[], None]) -> pn.Template:
    user = str(pn.state.user or "") if site.asks_for_login else ""
    dashboard = Dashboard(State(site, OnDocument(document)), user)

    def close(_: object) -> None:
        dashboard.tab.close()
        closed()

    document.on_session_destroyed(close)
    # A page that loses its connection reloads, so once it has loaded nothing need wait for it to come back.
    pn.state.onload(lambda: document.session_context.session.request_expiration())
    return dashboard.template()
