"""The map's table of clusters, whose sorting and filters the plots and the steps follow."""

from functools import partial

import numpy as np
import pandas as pd
from bokeh.models import HTMLTemplateFormatter

from mlmoc_app.state.browsing import Browsing
from mlmoc_app.views.map.dots import ClusterDots
from mlmoc_app.widgets.stock import frame, number_format, show
from mlmoc_app.widgets.table import PagedTable
from mlmoc_core.runs.catalogue import RunCatalogue
from mlmoc_core.runs.search.wording import bound_words, nearest_words

_TEXTS = {
    "cluster": "Cluster",
    "name": "Name",
    "status": "Status",
    "bound": "Bound",
    "nearest": "Nearest known",
    "mark": "Mark",
    "remark": "Remark",
}
# Each column of numbers: its title, its decimals, and how its filter compares.
_NUMBERS = {
    "significance_sigma": ("Significance (σ)", 1, ">="),
    "population_sigma": ("Population (σ)", 1, ">="),
    "n_members": ("Members", 0, ">="),
    "distance_pc": ("Distance (pc)", 0, "<="),
    "age_myr": ("Age (Myr)", 0, "<="),
    "mass_msun": ("Mass (Msun)", 0, ">="),
}
_FILTERS = {name: {"type": "input", "func": "like", "placeholder": "find"} for name in _TEXTS} | {
    name: {"type": "number", "func": sign, "placeholder": "≥" if sign == ">=" else "≤"}
    for name, (*_, sign) in _NUMBERS.items()
}
_WIDTHS = {"cluster": 1.1, "name": 1.0, "status": 0.8, "significance_sigma": 1.05, "population_sigma": 0.95}
_WIDTHS |= {"n_members": 0.7, "distance_pc": 0.9, "age_myr": 0.72, "mass_msun": 0.85}
_WIDTHS |= {"bound": 0.52, "nearest": 1.1, "mark": 0.65, "remark": 1.1}
# The table sorts and filters by the marks as they were when the user last asked for that, so marking moves no row.
# It shows these hidden columns in their place.
_AS_NOW = {"mark": "mark_now", "remark": "remark_now"}
_FIRST_PAGE_SIZE = 8


class ClusterTable(PagedTable):
    """The table of the map's clusters. The label of each row is its number in the run's catalogue."""

    head_and_foot_px = 78

    def __init__(self, dots: ClusterDots, browsing: Browsing) -> None:
        map_state = dots.map_state
        formats = dict.fromkeys(_TEXTS, "plaintext") | {name: number_format(n) for name, (_, n, _) in _NUMBERS.items()}
        formats |= {name: HTMLTemplateFormatter(template=f"<%- {now} %>") for name, now in _AS_NOW.items()}  # escaped
        super().__init__(
            dots.state,
            _frame(map_state.run, map_state.marks, map_state.marks),
            _WIDTHS,
            "Clusters. The arrow keys step from one to the next, and Enter opens it.",
            page_size=_FIRST_PAGE_SIZE,
            selectable=1,
            titles=_TEXTS | {name: title for name, (title, *_) in _NUMBERS.items()},
            formatters=formats,
            hidden_columns=list(_AS_NOW.values()),
            text_align=dict.fromkeys(_NUMBERS, "right"),
            header_align=dict.fromkeys(_NUMBERS, "right"),
            header_filters=_FILTERS,
            css_classes=["roomy"],
        )
        self.table.on_click(lambda event: self.state.act(partial(browsing.open, self._cluster_at(event.row))))
        self.table.param.watch(lambda *_: self.state.later(self.list_again), ["filters", "sorters"])
        self.show_all = self.button(
            "Show all", "show-all", partial(setattr, dots, "boxed", None), "link", visible=False
        )
        self.layout = frame(self.keys, self.show_all, name="clusters", look="clusters", sizing_mode="stretch_both")
        self._dots, self._map, self._arranged_by = dots, map_state, map_state.marks
        dots.param.watch(lambda _: self.list_again(), "boxed")
        map_state.param.watch(lambda _: self.list_again(), "run")
        map_state.param.watch(lambda _: self._fill(), "marks")
        map_state.param.watch(lambda _: self._show_chosen(), "cluster")

    @property
    def chosen(self) -> int | None:
        rows = self.table.value.index[self.table.value["cluster"] == self._map.cluster]
        return int(rows[0]) if len(rows) else None

    def _cluster_at(self, place: int) -> str:
        return self.table.value["cluster"].iloc[place]

    def list_again(self) -> None:
        """Sort and filter by the marks as they are now, and let the plots and the steps follow."""
        if self.is_on_its_way:
            return
        self._arranged_by = self._map.marks
        self._fill(keep_page=False)
        listed = self.table.current_view
        self._dots.show_only(listed.index.to_numpy(int))
        self._map.order = tuple(listed["cluster"])
        show(self.show_all, visible=self._dots.boxed is not None)
        self.turn_to_chosen()

    def _fill(self, keep_page: bool = True) -> None:
        table, boxed = _frame(self._map.run, self._arranged_by, self._map.marks), self._dots.boxed
        self.fill(table if boxed is None else table[table.index.isin(boxed)], keep_page)
        self._show_chosen(turn=False)

    def _show_chosen(self, turn: bool = True) -> None:
        show(self.table, selection=np.flatnonzero(self.table.value["cluster"] == self._map.cluster).tolist())
        if turn:
            self.turn_to_chosen()


def _frame(run: RunCatalogue | None, arranged_by: pd.DataFrame, marks: pd.DataFrame) -> pd.DataFrame:
    """Make the table's rows, with the marks that it is arranged by and those that it shows."""
    table = run.table[["cluster", "name", "status"]] if run else pd.DataFrame(columns=["cluster", "name", "status"])
    table = table.assign(bound=bound_words(run.table) if run else "", nearest=nearest_words(run.table) if run else "")
    table = table.join(arranged_by, on="cluster").join(marks.rename(columns=_AS_NOW), on="cluster")
    numbers = {name: run.numbers(name) if run else np.empty(0) for name in _NUMBERS}
    return table.astype("str").fillna("").astype(object).assign(**numbers)[[*_WIDTHS, *_AS_NOW.values()]]
