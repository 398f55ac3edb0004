"""The star table: the members or, after a pick in a view, the picked stars."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import panel as pn
import param

from mlmoc_app.state.state import NO_ROWS, State
from mlmoc_app.widgets.keys import Keys
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import is_being_shown, number_format, show, showing
from mlmoc_assets import style
from mlmoc_core import Result, Tier
from mlmoc_core.pipeline.groups import Edits

# The table waits for a slider to rest, so that it never slows one.
_QUIET_S = 0.25
# As table.css has them.
_ROW_PX, _HEAD_AND_FOOT_PX = 22, 56
_FIRST_PAGE_SIZE = 14
_SIGNS = {Tier.HIGH: "●", Tier.MODERATE: "▲", Tier.ADDED: "■", Tier.REMOVED: "▼", Tier.FIELD: "○", Tier.EXCLUDED: "○"}
_SIGNS_MEAN = "● member, ▲ moderate member, ■ added by hand, ▼ removed by hand, ○ not a member"
# Each column of numbers: its title, its decimals, and its width in tenths of the table's.
_NUMBERS = {
    "score": ("", 3, 0.94),
    "phot_g_mean_mag": ("G", 2, 0.94),
    "bp_rp": ("Colour", 2, 1.0),
    "parallax": ("Plx", 3, 1.06),
    "pmra": ("pmra", 2, 1.1),
    "pmdec": ("pmdec", 2, 1.13),
}
_WIDTHS = {"member": 0.4, "source_id": 3.43, **{name: width for name, (*_, width) in _NUMBERS.items()}}
_TITLES = {"member": "", **{name: title for name, (title, *_) in _NUMBERS.items()}}
_UNITS = {
    "phot_g_mean_mag": "mag",
    "bp_rp": "BP − RP, mag",
    "parallax": "Parallax, mas",
    "pmra": "mas/yr",
    "pmdec": "mas/yr",
}


class StarTable(Part):
    """The browser is sent one page of it at a time. The frame's index is each star's row in the field."""

    # True from when it is sent to a browser until that has laid it out. A change of its pages then fails in Tabulator.
    is_on_its_way = False

    def __init__(self, state: State) -> None:
        super().__init__(state)
        numbers = {name: number_format(n) for name, (_, n, _) in _NUMBERS.items()}
        self.table = pn.widgets.Tabulator(
            pd.DataFrame({name: pd.Series(dtype=float if name in _NUMBERS else object) for name in _WIDTHS}),
            pagination="remote",
            page_size=_FIRST_PAGE_SIZE,
            show_index=False,
            disabled=True,
            selectable=True,
            layout="fit_columns",
            titles=_TITLES,
            formatters=numbers | dict.fromkeys(("member", "source_id"), "plaintext"),
            text_align=dict.fromkeys(_NUMBERS, "right"),
            header_align=dict.fromkeys(_NUMBERS, "right"),
            header_tooltips=_UNITS | {"member": _SIGNS_MEAN},
            configuration={
                "columns": [{"field": name, "widthGrow": share} for name, share in _WIDTHS.items()],
                "columnDefaults": {"resizable": False, "minWidth": 1},
                "paginationButtonCount": 3,
                "renderVertical": "basic",
            },
            container_popup=False,
            sizing_mode="stretch_both",
            margin=0,
            stylesheets=[style("table")],
        )
        self.table.param.watch(self._chosen, "selection")
        self._actions: dict[str, Callable[[], None]] = {
            "ArrowDown": partial(self._step, 1),
            "ArrowUp": partial(self._step, -1),
            "PageDown": lambda: self._step(self._page_size),
            "PageUp": lambda: self._step(-self._page_size),
            "Home": lambda: self._step(-len(self.table.value)),
            "End": lambda: self._step(len(self.table.value)),
            "WheelDown": partial(self._turn, 1),
            "WheelUp": partial(self._turn, -1),
            "a": partial(state.move_selected, True),
            "r": partial(state.move_selected, False),
            "l": partial(state.move_selected, None),
            "u": state.undo,
            "Escape": partial(state.pick, NO_ROWS),
        }
        self.layout = Keys(
            content=self.table,
            keys=list(self._actions),
            description="Stars. The arrow keys select one. A adds it, R removes it, and U undoes.",
            css_classes=["table"],
            sizing_mode="stretch_both",
        )
        self.layout.on_msg(lambda event: self.press(event.data))
        self.layout.param.watch(lambda event: state.later(partial(self._fit_page, event.new)), "inner_height_px")
        self._fill(state.result, state.picked, True, star_frame(state.result, state.listed_rows))

    def press(self, key: str) -> None:
        if action := self._actions.get(key):
            self.state.act(action)

    @param.depends("state.measured", "state.picked", watch=True)
    def _list(self) -> None:
        result, picked, (last, last_picked) = self.state.result, self.state.picked, self._listed
        is_new_field = not result.stars.is_same_field(last.stars)
        is_new_list = is_new_field or picked is not last_picked
        is_edit = last.settings.group(Edits) != result.settings.group(Edits)
        if is_new_field:
            self._fill(result, picked, True, self.table.value[:0])  # its rows would name other stars
        work = partial(star_frame, result, self.state.listed_rows)
        quiet_s = 0 if is_new_list or is_edit else _QUIET_S
        self.state.submit("table", work, partial(self._fill, result, picked, is_new_list), quiet_s=quiet_s)

    def _fill(self, result: Result, picked: np.ndarray, is_new_list: bool, stars: pd.DataFrame) -> None:
        if self.is_on_its_way or not result.stars.is_same_field(self.state.result.stars):
            return
        self._listed = result, picked
        page = 1 if is_new_list else min(self.table.page, 1 + max(len(stars) - 1, 0) // self._page_size)
        show(self.table, titles=_TITLES | {"score": result.method_class.score_symbol})
        with showing(self.table):
            self.table.param.update(value=stars, page=page, selection=[])
        self._show_selection(turn=is_new_list)

    @param.depends("state.selected", watch=True)
    def _show_selection(self, turn: bool = True) -> None:
        """Where the whole list is selected, no row stands out."""
        selected, rows = self.state.selected, self.table.value.index
        places = [] if len(selected) >= max(len(rows), 2) else np.flatnonzero(rows.isin(selected)).tolist()
        if turn and len(places) == 1 and not self.is_on_its_way:
            show(self.table, page=1 + self._order().get_loc(rows[places[0]]) // self._page_size)
        show(self.table, selection=places)

    def _chosen(self, event: param.parameterized.Event) -> None:
        if not is_being_shown(self.table):
            rows = np.sort(self.table.value.index[event.new].to_numpy(int))
            self.state.act(partial(setattr, self.state, "selected", rows))

    @property
    def _page_size(self) -> int:
        return self.table.page_size or _FIRST_PAGE_SIZE

    def _fit_page(self, height_px: int) -> None:
        """Tabulator can do this itself, but not for a table that starts empty."""
        if self.is_on_its_way:
            self.is_on_its_way = False
            self._list()
        first, size = (self.table.page - 1) * self._page_size, max((height_px - _HEAD_AND_FOOT_PX) // _ROW_PX, 1)
        if size != self._page_size:
            show(self.table, page_size=size, page=1)
            # The browser goes to the first page when the size changes, so the place is restored after that.
            self.state.submit("page", lambda: first // size, self._turn, quiet_s=_QUIET_S)

    def _order(self) -> pd.Index:
        """The rows as the user has sorted them."""
        return self.table.current_view.index

    def _step(self, by: int) -> None:
        order, selected = self._order(), self.state.selected
        if len(selected) == 1 and selected[0] in order:
            place = order.get_loc(selected[0]) + by
        else:
            place = (self.table.page - 1) * self._page_size
        if len(order):
            self.state.selected = order[[np.clip(place, 0, len(order) - 1)]].to_numpy(int)

    def _turn(self, by: int) -> None:
        if 0 <= (self.table.page + by - 1) * self._page_size < len(self.table.value):
            show(self.table, page=self.table.page + by)


def star_frame(result: Result, rows: np.ndarray) -> pd.DataFrame:
    """The likeliest first. An edit changes no score, so it moves no row."""
    stars = result.stars
    rows = rows[np.argsort(-result.score[rows], kind="stable")]
    # JavaScript would round a 19-digit number.
    ids = "" if stars.source_id is None else stars.source_id.iloc[rows].astype("str").fillna("").to_numpy(object)
    signs = np.array([_SIGNS[tier] for tier in sorted(Tier)], object)[result.tier[rows] - min(Tier)]
    numbers = {name: (result.score if name == "score" else stars[name])[rows] for name in _NUMBERS}
    return pd.DataFrame({"member": signs, "source_id": ids, **numbers}, index=rows)
