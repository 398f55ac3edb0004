"""The page of the map: the clusters of a search or a batch, in two plots and a table that are all linked."""

from functools import partial

import numpy as np
import pandas as pd
import panel as pn
import param
from bokeh.models import HTMLTemplateFormatter

from mlmoc_app.panels.activity import TaskBar
from mlmoc_app.state.browsing import MOST_AREA_DEG2, Browsing
from mlmoc_app.state.lanes import SEARCH
from mlmoc_app.state.state import MAP_PAGE, STARS_PAGE, State
from mlmoc_app.views.atlas import COLOURINGS, ClusterDots, GalaxyMap, SkyMap
from mlmoc_app.widgets.document import many_changes
from mlmoc_app.widgets.markup import tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, number_format, row, show, widget
from mlmoc_app.widgets.table import PagedTable
from mlmoc_core.runs.catalogue import RunCatalogue
from mlmoc_core.runs.search.areas import HOW_TO_TYPE
from mlmoc_core.runs.search.wording import bound_words

_TEXTS = {
    "cluster": "Cluster",
    "name": "Name",
    "status": "Status",
    "bound": "Bound",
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
_WIDTHS |= {"bound": 0.52, "mark": 0.65, "remark": 1.1}
# The table sorts and filters by the marks as they were when the user last asked for that, so marking moves no row.
# It shows these hidden columns in their place.
_AS_NOW = {"mark": "mark_now", "remark": "remark_now"}
_FIRST_PAGE_SIZE = 8
_NO_MAP = (
    f"Search up to {MOST_AREA_DEG2:g} square degrees of the sky for clusters. {HOW_TO_TYPE} The word demo searches a"
    " simulated region, and needs no network."
)


class MapPage(Part):
    """Its parts are made when it is first shown, and then last, so that a return finds them as they were left.

    Attributes
    ----------
    table_layout
        Holds the table, apart from the plots. In one root with them, Tabulator can wait for ever to be redrawn.
    """

    def __init__(self, state: State, browsing: Browsing) -> None:
        super().__init__(state)
        self._browsing = browsing
        self._tiles: list[pn.Column] = []
        self.layout, self.table_layout = (pn.Column(sizing_mode="stretch_both", visible=False) for _ in range(2))
        self._show()

    @param.depends("state.page", "state.atlas", watch=True)
    def _show(self) -> None:
        is_shown, has_map = self.state.page == MAP_PAGE, self.state.atlas is not None
        show(self.layout, visible=is_shown)
        show(self.table_layout, visible=is_shown and has_map)
        if is_shown and not self._tiles:
            with many_changes():
                self._make()
        for tile in self._tiles:
            show(tile, visible=has_map)

    def _make(self) -> None:
        self.dots = ClusterDots(self.state)
        self.sky, self.galaxy = (kind(self.dots, self._browsing.open) for kind in (SkyMap, GalaxyMap))
        self.table, self.top = ClusterTable(self.dots, self._browsing), TopRow(self.dots, self._browsing)
        titled = {"Sky": self.sky, "The Galaxy from above": self.galaxy}
        self._tiles = [
            pn.Column(Text(tag("h2", title), "title"), view, css_classes=["tile"], sizing_mode="stretch_both")
            for title, view in titled.items()
        ]
        self.layout.append(frame(self.top, *self._tiles, name="map", look="map", sizing_mode="stretch_both"))
        self.table_layout.append(self.table)


class TopRow(Part):
    """What the map is of, and the box that searches another region."""

    def __init__(self, dots: ClusterDots, browsing: Browsing) -> None:
        super().__init__(dots.state)
        state, self._dots = self.state, dots
        self._text = Text("", "about-map", styles={"flex": "1 1 100%"})
        self.region = widget(pn.widgets.TextInput, "region", placeholder="l=116:118 b=-2:0, or demo", width=225)

        def search() -> None:
            browsing.search(self.region.value_input or self.region.value or "")

        self.region.param.watch(lambda _: state.act(search), "enter_pressed")
        self.colouring = widget(pn.widgets.RadioButtonGroup, "colouring", look="button", options=list(COLOURINGS))
        self.on_input(self.colouring, partial(setattr, dots, "colouring"))
        self._download = self.button("Download catalogue", "download-catalogue", browsing.download)
        self.search = self.button("Search the sky", "search-sky", search)
        close = self.button("Close the map", "close-map", partial(setattr, state, "page", STARS_PAGE))
        close.styles = {"margin-left": "auto"}
        task = pn.Row(TaskBar(state, SEARCH), sizing_mode="stretch_width", styles={"flex": "1 1 100%"})
        self.layout = row(self.region, self.search, self.colouring, self._download, close, self._text, task, name="top")
        self._show()

    @param.depends("state.atlas", "state.marks_note", watch=True)
    def _show(self) -> None:
        atlas, fault = self.state.atlas, self.state.marks_note and tag("span", self.state.marks_note, kind="warn")
        self._text.write(
            tag("p", tag("b", atlas.headline), fault, tag("span", *atlas.notes, kind="help"))
            if atlas
            else tag("p", _NO_MAP)
        )
        show(self._download, visible=atlas is not None)
        show(self.colouring, visible=bool(self._dots.colourings))
        if self._dots.colourings:
            show(self.colouring, options=self._dots.colourings, value=self._dots.colouring)


class ClusterTable(PagedTable):
    """A row's label is its cluster's row in the atlas."""

    head_and_foot_px = 78

    def __init__(self, dots: ClusterDots, browsing: Browsing) -> None:
        formats = dict.fromkeys(_TEXTS, "plaintext") | {name: number_format(n) for name, (_, n, _) in _NUMBERS.items()}
        formats |= {name: HTMLTemplateFormatter(template=f"<%- {now} %>") for name, now in _AS_NOW.items()}  # escaped
        super().__init__(
            dots.state,
            _frame(dots.state.atlas, dots.state.marks, dots.state.marks),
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
        self._dots, self._arranged_by = dots, dots.state.marks
        dots.param.watch(lambda _: self.list_again(), "boxed")

    @property
    def chosen(self) -> int | None:
        rows = self.table.value.index[self.table.value["cluster"] == self.state.cluster]
        return int(rows[0]) if len(rows) else None

    def _cluster_at(self, place: int) -> str:
        return self.table.value["cluster"].iloc[place]

    @param.depends("state.atlas", watch=True)
    def list_again(self) -> None:
        """Sort and filter by the marks as they are now, and let the plots and the steps follow."""
        if self.is_on_its_way:
            return
        self._arranged_by = self.state.marks
        self._fill(keep_page=False)
        listed = self.table.current_view
        self._dots.show_only(listed.index.to_numpy(int))
        self.state.cluster_order = tuple(listed["cluster"])
        show(self.show_all, visible=self._dots.boxed is not None)
        self.turn_to_chosen()

    @param.depends("state.marks", watch=True)
    def _fill(self, keep_page: bool = True) -> None:
        table, boxed = _frame(self.state.atlas, self._arranged_by, self.state.marks), self._dots.boxed
        self.fill(table if boxed is None else table[table.index.isin(boxed)], keep_page)
        self._show_chosen(turn=False)

    @param.depends("state.cluster", watch=True)
    def _show_chosen(self, turn: bool = True) -> None:
        show(self.table, selection=np.flatnonzero(self.table.value["cluster"] == self.state.cluster).tolist())
        if turn:
            self.turn_to_chosen()


def _frame(atlas: RunCatalogue | None, arranged_by: pd.DataFrame, marks: pd.DataFrame) -> pd.DataFrame:
    """Make the table's rows, with the marks that it is arranged by and those that it shows."""
    table = atlas.table[["cluster", "name", "status"]] if atlas else pd.DataFrame(columns=["cluster", "name", "status"])
    table = table.assign(bound=bound_words(atlas.table) if atlas else "")
    table = table.join(arranged_by, on="cluster").join(marks.rename(columns=_AS_NOW), on="cluster")
    numbers = {name: atlas.numbers(name) if atlas else np.empty(0) for name in _NUMBERS}
    return table.astype("str").fillna("").astype(object).assign(**numbers)[[*_WIDTHS, *_AS_NOW.values()]]
