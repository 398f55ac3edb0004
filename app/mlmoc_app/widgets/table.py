"""A long table, of which the browser is sent as many rows as fit."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd
import panel as pn

from mlmoc_app.state.state import State
from mlmoc_app.widgets.document import make_prompt
from mlmoc_app.widgets.keys import Keys
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import show, showing
from mlmoc_assets import style

# As table.css has it.
_ROW_PX = 22
# The browser needs a moment to take a new size of page.
_RESIZING_S = 0.25


class PagedTable(Part):
    """A table that the wheel turns. A subclass lists its rows, and says in `chosen` which to turn to.

    Parameters
    ----------
    frame
        The rows to start with. A row is known by its label in the index.
    widths
        Each column's share of the width. They should be about 1, as Tabulator rounds the width of one share to pixels.
    description
        For a screen reader.
    **options
        For Panel's Tabulator.

    Attributes
    ----------
    head_and_foot_px
        The height that is not for rows.
    is_on_its_way
        True until the browser has laid it out. Tabulator fails if its rows or its pages change before then.
    """

    head_and_foot_px = 56
    is_on_its_way = True

    def __init__(
        self, state: State, frame: pd.DataFrame, widths: Mapping[str, float], description: str, **options: Any
    ) -> None:
        super().__init__(state)
        self.table = pn.widgets.Tabulator(
            frame,
            pagination="remote",
            show_index=False,
            disabled=True,
            editors=dict.fromkeys(widths),  # else Tab would stop at every cell
            layout="fit_columns",
            configuration={
                "columns": [{"field": name, "widthGrow": share} for name, share in widths.items()],
                "columnDefaults": {"resizable": False, "minWidth": 1, "tooltip": False},
                "paginationButtonCount": 3,
                "renderVertical": "basic",
            },
            container_popup=False,
            sizing_mode="stretch_both",
            margin=0,
            stylesheets=[style("table")],
            **options,
        )
        make_prompt(self.table, "filters", "sorters")
        self._actions = self.key_actions()
        self.keys = Keys(
            content=self.table,
            keys=list(self._actions),
            description=description,
            css_classes=["table"],
            sizing_mode="stretch_both",
        )
        self.keys.on_msg(lambda event: self.press(event.data))
        self.keys.param.watch(lambda event: state.later(partial(self.fit, *event.new)), "size_px")
        self.layout = self.keys

    def key_actions(self) -> dict[str, Callable[[], None]]:
        """Say what each key does while the table has the focus."""
        return {"WheelDown": partial(self._turn, 1), "WheelUp": partial(self._turn, -1)}

    @property
    def chosen(self) -> int | None:
        """The label of the row that the user is at, if there is one."""
        raise NotImplementedError

    def list_again(self) -> None:
        """`fill` it with the rows that the state has now."""
        raise NotImplementedError

    def press(self, key: str) -> None:
        if action := self._actions.get(key):
            self.state.act(action)

    @property
    def page_size(self) -> int:
        return self.table.page_size or 1

    @property
    def order(self) -> pd.Index:
        """The labels of the rows, as the user has sorted and filtered them."""
        return self.table.current_view.index

    def fill(self, frame: pd.DataFrame, keep_page: bool) -> None:
        """List these rows, from the first page or from the one in sight."""
        if self.is_on_its_way:
            return
        last_page = 1 + max(len(frame) - 1, 0) // self.page_size
        with showing(self.table):
            # The browser draws its pager when rows arrive, and only knows the pages of the rows that it has. So the
            # page goes back before they are sent, and forward only in a later step.
            self.table.page = min(self.table.page, last_page) if keep_page else 1
            self.table.param.update(value=frame, selection=[])

    def turn_to_chosen(self) -> None:
        """Bring the `chosen` row into sight, in a step of its own."""

        def turn() -> None:
            if not self.is_on_its_way and (label := self.chosen) is not None and label in (order := self.order):
                show(self.table, page=1 + order.get_loc(label) // self.page_size)

        if self.chosen is not None:
            self.state.later(turn)

    def fit(self, width_px: int, height_px: int) -> None:
        """Give a page as many rows as fit. Tabulator can do this itself, but not for a table that starts empty."""
        if self.is_on_its_way:
            self.is_on_its_way = False
            self.list_again()
        first, size = (self.table.page - 1) * self.page_size, max((height_px - self.head_and_foot_px) // _ROW_PX, 1)
        if size != self.page_size:
            show(self.table, page_size=size, page=1)
            # The browser goes to the first page when the size changes, so the place is restored after that.
            self.state.submit(f"page of {self.name}", lambda: first // size, self._return_to, quiet_s=_RESIZING_S)

    def _return_to(self, n_pages: int) -> None:
        self._turn(n_pages)
        self.turn_to_chosen()

    def _turn(self, by: int) -> None:
        if 0 <= (self.table.page + by - 1) * self.page_size < len(self.order):
            show(self.table, page=self.table.page + by)
