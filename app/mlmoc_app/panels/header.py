"""The bar at the top of the page."""

from functools import partial

import panel as pn
import param

from mlmoc_app.panels.activity import Busy, TaskBar
from mlmoc_app.panels.cards.downloads import download_table
from mlmoc_app.panels.columns import ColumnDialog
from mlmoc_app.panels.search import SearchBox
from mlmoc_app.state.lanes import OPEN
from mlmoc_app.state.opener import Opener
from mlmoc_app.state.seeking import Seeker
from mlmoc_app.state.state import MAP_PAGE, State
from mlmoc_app.widgets.markup import tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, file_button, row, show

_SQUEEZED = {"min-width": "0", "align-items": "center"}


class HeaderBar(Part):
    def __init__(self, state: State, opener: Opener, seeker: Seeker) -> None:
        super().__init__(state)
        self.search, self.columns = SearchBox(state, opener, seeker), ColumnDialog(state, opener)
        download = self.button("Download members", "download", partial(download_table, state), "primary")
        self._of_the_field = [pn.Row(self.columns.reopen), download]
        parts = [
            self.search,
            file_button("Open a file…", OPEN),
            self._of_the_field[0],
            self.columns,
            pn.Row(
                TaskBar(state, OPEN, opener.cancel), Busy(state, OPEN), sizing_mode="stretch_width", styles=_SQUEEZED
            ),
            download,
            self.button("◐", "theme", lambda: setattr(state, "dark", not state.dark), "glyph"),
        ]
        if state.site.asks_for_login:
            parts.append(Text(tag("a", "Sign out", href="logout", kind="one-line"), sizing_mode=None))
        self.layout = row(*parts, name="header", styles={"gap": "8px", "align-items": "center"})
        self._show()

    @param.depends("state.page", watch=True)
    def _show(self) -> None:
        for control in self._of_the_field:
            show(control, visible=self.state.page != MAP_PAGE)
