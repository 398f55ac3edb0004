"""The star table: the members or, after a pick in a view, the picked stars."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import param
from bokeh.models import NumberFormatter
from markupsafe import escape
from pandas.api.types import is_float_dtype, is_integer_dtype

from mlmoc_app.state.state import NO_ROWS, State
from mlmoc_app.widgets.stock import is_being_shown, number_format, show
from mlmoc_app.widgets.table import PagedTable
from mlmoc_core import Result, Study, Tier
from mlmoc_core.exploring.columns import Columns
from mlmoc_core.exploring.expressions import as_numbers
from mlmoc_core.exploring.plots import MOST_TABLE_COLUMNS, parts_of
from mlmoc_core.pipeline.groups import Edits, Views

# The table waits for a slider to rest, so that it never slows one.
_QUIET_S = 0.25
_LANE = "table"
_FIRST_PAGE_SIZE = 14
# A narrower table leaves out these columns, which a star's tooltip also has.
_WHOLE_TABLE_PX, _LESSER_COLUMNS = 380, ["bp_rp", "parallax", "pmra", "pmdec"]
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
# The user's own columns take the place of all those after the score.
_OWN = [f"own_{number}" for number in range(MOST_TABLE_COLUMNS)]
_LONGEST_TITLE = 8


class StarTable(PagedTable):
    """A row's label is its star's row in the field."""

    def __init__(self, state: State) -> None:
        numbers = {name: number_format(n) for name, (_, n, _) in _NUMBERS.items()}
        super().__init__(
            state,
            star_frame(state.study, state.listed_rows),
            _WIDTHS | dict.fromkeys(_OWN, 1.1),
            "Stars. The arrow keys select one. A adds it, R removes it, and U undoes.",
            page_size=_FIRST_PAGE_SIZE,
            selectable=True,
            formatters=numbers | dict.fromkeys(("member", "source_id", *_OWN), "plaintext"),
            text_align=dict.fromkeys([*_NUMBERS, *_OWN], "right"),
            header_align=dict.fromkeys([*_NUMBERS, *_OWN], "right"),
            **_headings(state.result),
        )
        self.table.param.watch(self._clicked, "selection")
        self._listed = state.result, state.picked
        self._any_number = NumberFormatter(format="0.[000]", nan_format="", null_format="")
        self._show_selection()

    def key_actions(self) -> dict[str, Callable[[], None]]:
        state = self.state
        return super().key_actions() | {
            "ArrowDown": partial(self._step, 1),
            "ArrowUp": partial(self._step, -1),
            "PageDown": lambda: self._step(self.page_size),
            "PageUp": lambda: self._step(-self.page_size),
            "Home": lambda: self._go_to(0),
            "End": lambda: self._go_to(len(state.listed_rows)),
            "a": partial(state.move_selected, True),
            "r": partial(state.move_selected, False),
            "l": partial(state.move_selected, None),
            "u": state.undo,
            "Escape": partial(state.pick, NO_ROWS),
        }

    @property
    def chosen(self) -> int | None:
        return int(self.state.selected[0]) if len(self.state.selected) == 1 else None

    @param.depends("state.measured", "state.picked", watch=True)
    def list_again(self) -> None:
        result, picked, (last, last_picked) = self.state.result, self.state.picked, self._listed
        is_new_field = not result.stars.is_same_field(last.stars)
        is_edit = any(last.settings.group(group) != result.settings.group(group) for group in (Edits, Views))
        if is_new_field:
            self.fill(self.table.value[:0], keep_page=False)  # its rows would name other stars
        work = partial(star_frame, self.state.study, self.state.listed_rows)
        quiet_s = 0 if is_new_field or is_edit or picked is not last_picked else _QUIET_S
        self.state.submit(_LANE, work, partial(self._fill, result, picked), quiet_s=quiet_s)

    def _fill(self, result: Result, picked: np.ndarray, stars: pd.DataFrame) -> None:
        is_current = result.stars.is_same_field(self.state.result.stars) and picked is self.state.picked
        if self.is_on_its_way or not is_current:
            return
        (last, last_picked), self._listed = self._listed, (result, picked)
        is_same_list = picked is last_picked and result.stars.is_same_field(last.stars)
        show(self.table, **_headings(result), formatters=self._formatters(stars))
        if list(stars) != list(self.table.value):
            show(self.table, sorters=[])
        self.fill(stars, keep_page=is_same_list)
        self._show_selection(turn=not is_same_list)

    def _formatters(self, stars: pd.DataFrame) -> dict[str, Any]:
        own = {name: self._any_number if is_float_dtype(stars[name]) else "plaintext" for name in _OWN if name in stars}
        return self.table.formatters | own

    @param.depends("state.selected", watch=True)
    def _show_selection(self, turn: bool = True) -> None:
        """Mark the selected rows. Where the whole list is selected, none stands out."""
        selected, rows = self.state.selected, self.table.value.index
        places = [] if len(selected) >= max(len(rows), 2) else np.flatnonzero(rows.isin(selected)).tolist()
        show(self.table, selection=places)
        if turn:
            self.turn_to_chosen()

    def _clicked(self, event: param.parameterized.Event) -> None:
        if not is_being_shown(self.table):
            rows = np.sort(self.table.value.index[event.new].to_numpy(int))
            self.state.act(partial(self._select, self._listed[0], rows))

    def _select(self, listed: Result, rows: np.ndarray) -> None:
        if listed.stars.is_same_field(self.state.field.stars):  # another may have opened since the click
            self.state.selected = rows

    def fit(self, width_px: int, height_px: int) -> None:
        show(self.table, hidden_columns=_LESSER_COLUMNS if width_px < _WHOLE_TABLE_PX else [])
        super().fit(width_px, height_px)

    def _catch_up(self) -> None:
        """List the state's stars now, so that a key never steps through a list that is about to be replaced."""
        result, picked = self.state.result, self.state.picked
        if self._listed[0] is not result or self._listed[1] is not picked:
            self.state.jobs.drop(_LANE)
            self._fill(result, picked, star_frame(self.state.study, self.state.listed_rows))

    def _step(self, by: int) -> None:
        """Select a neighbour of the selected star or, where there is none, the first star in sight."""
        self._catch_up()
        order, star = self.order, self.chosen
        is_listed = star is not None and star in order
        self._go_to(order.get_loc(star) + by if is_listed else (self.table.page - 1) * self.page_size)

    def _go_to(self, place: int) -> None:
        self._catch_up()
        if len(order := self.order):
            self.state.selected = order[[np.clip(place, 0, len(order) - 1)]].to_numpy(int)


def _headings(result: Result) -> dict[str, dict[str, str]]:
    """The columns' titles and tooltips, which the browser takes for HTML."""
    own = dict(zip(_OWN, parts_of(result.settings.table_columns), strict=False))
    titles = {key: str(escape(text[:_LONGEST_TITLE])) for key, text in own.items()}
    return {
        "titles": _TITLES | {"score": result.method_class.score_symbol} | titles,
        "header_tooltips": _UNITS | {"member": _SIGNS_MEAN} | {key: str(escape(text)) for key, text in own.items()},
    }


def star_frame(study: Study, rows: np.ndarray) -> pd.DataFrame:
    """The likeliest first. An edit changes no score, so it moves no row."""
    result, stars = study.result, study.result.stars
    rows = rows[np.argsort(-result.score[rows], kind="stable")]
    # JavaScript would round a 19-digit number.
    ids = "" if stars.source_id is None else stars.source_id.iloc[rows].astype("str").fillna("").to_numpy(object)
    signs = np.array([_SIGNS[tier] for tier in sorted(Tier)], object)[result.tier[rows] - min(Tier)]
    numbers = {name: (result.score if name == "score" else stars[name])[rows] for name in _NUMBERS}
    if texts := parts_of(result.settings.table_columns):
        own = (_cells(Columns.of(study).evaluate(text).iloc[rows]) for text in texts)
        numbers = {"score": numbers["score"], **dict(zip(_OWN, own, strict=False))}
    return pd.DataFrame({"member": signs, "source_id": ids, **numbers}, index=rows)


def _cells(values: pd.Series) -> np.ndarray:
    """Give numbers as numbers, so that they sort, and all else as text. JavaScript would round a long id."""
    is_number = is_float_dtype(values) or (is_integer_dtype(values) and not (values.abs() > 2**53).any())
    return as_numbers(values) if is_number else values.astype("str").fillna("").to_numpy(object)
