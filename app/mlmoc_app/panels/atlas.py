"""The page of the map: the clusters of a search or a batch, in two plots and a table that are all linked."""

from functools import partial

import numpy as np
import pandas as pd
import panel as pn
import param

from mlmoc_app.panels.activity import TaskBar
from mlmoc_app.state.browsing import MOST_AREA_DEG2, SEARCH, Browsing
from mlmoc_app.state.state import MAP_PAGE, STARS_PAGE, State
from mlmoc_app.views.atlas import COLOURINGS, ClusterDots, GalaxyMap, SkyMap
from mlmoc_app.widgets.document import many_changes
from mlmoc_app.widgets.markup import hint, joined, tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, number_format, row, show, showing, widget
from mlmoc_assets import style
from mlmoc_core.regions.areas import HOW_TO_TYPE
from mlmoc_core.regions.atlas import Atlas
from mlmoc_core.regions.wording import bound_words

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
_FILTERS = {name: {"type": "input", "func": "like", "placeholder": "filter"} for name in _TEXTS} | {
    name: {"type": "number", "func": sign, "placeholder": "at least" if sign == ">=" else "at most"}
    for name, (*_, sign) in _NUMBERS.items()
}
_ROWS_ON_A_PAGE = 8
_NO_MAP = (
    f"Search up to {MOST_AREA_DEG2:g} square degrees of the sky for clusters. {HOW_TO_TYPE} The word demo searches a"
    " simulated region, and needs no network."
)


class MapPage(Part):
    """Its parts are made when it is first shown, and then last, so that a return finds them as they were left."""

    def __init__(self, state: State, browsing: Browsing) -> None:
        super().__init__(state)
        self._browsing, self.layout = browsing, pn.Column(sizing_mode="stretch_both", visible=False)
        self._show()

    @param.depends("state.page", watch=True)
    def _show(self) -> None:
        show(self.layout, visible=self.state.page == MAP_PAGE)
        if self.layout.visible and not self.layout.objects:
            with many_changes():
                self._make()

    def _make(self) -> None:
        self.dots = ClusterDots(self.state)
        self.sky, self.galaxy = (kind(self.dots, self._browsing.open) for kind in (SkyMap, GalaxyMap))
        self.table, self.top = ClusterTable(self.dots, self._browsing), TopRow(self.dots, self._browsing)
        titled = {"Sky": self.sky, "The Galaxy from above": self.galaxy}
        self._tiles = [
            pn.Column(Text(tag("h2", title), "title"), view, css_classes=["tile"], sizing_mode="stretch_both")
            for title, view in titled.items()
        ]
        self.layout.append(
            frame(self.top, *self._tiles, self.table, name="map", look="map", sizing_mode="stretch_both")
        )
        self._show_parts()

    @param.depends("state.atlas", watch=True)
    def _show_parts(self) -> None:
        for part in (*self._tiles, self.table.layout) if self.layout.objects else ():
            show(part, visible=self.state.atlas is not None)


class TopRow(Part):
    """What the map is of, and the box that searches another region."""

    def __init__(self, dots: ClusterDots, browsing: Browsing) -> None:
        super().__init__(dots.state)
        state, self._text = self.state, Text("", "about-map", styles={"flex": "1 1 300px"})
        self.region = widget(pn.widgets.TextInput, "region", placeholder="l=116:118 b=-2:0, or demo", width=225)

        def search() -> None:
            browsing.search(self.region.value_input or self.region.value or "")

        self.region.param.watch(lambda _: state.act(search), "enter_pressed")
        self.colouring = widget(pn.widgets.RadioButtonGroup, "colouring", look="button", options=list(COLOURINGS))
        self.on_input(self.colouring, partial(setattr, dots, "colouring"))
        self._download = self.button("Download catalogue", "download-catalogue", browsing.download)
        self.search = self.button("Search the sky", "search-sky", search)
        close = self.button("Close the map", "close-map", partial(setattr, state, "page", STARS_PAGE))
        task = pn.Row(TaskBar(state, SEARCH), sizing_mode="stretch_width", styles={"flex": "1 1 100%"})
        self.layout = row(self._text, self.colouring, self._download, self.region, self.search, close, task, name="top")
        self._show()

    @param.depends("state.atlas", watch=True)
    def _show(self) -> None:
        atlas = self.state.atlas
        self._text.write(joined([tag("h2", atlas.headline), hint(*atlas.notes)]) if atlas else tag("p", _NO_MAP))
        for control in (self.colouring, self._download):
            show(control, visible=atlas is not None)


class ClusterTable(Part):
    """The browser is sent one page of it at a time. The frame's index is each cluster's row in the atlas."""

    def __init__(self, dots: ClusterDots, browsing: Browsing) -> None:
        super().__init__(dots.state)
        self.table = pn.widgets.Tabulator(
            _frame(None, self.state.marks),
            pagination="remote",
            page_size=_ROWS_ON_A_PAGE,
            show_index=False,
            disabled=True,
            selectable=True,
            layout="fit_columns",
            titles=_TEXTS | {name: title for name, (title, *_) in _NUMBERS.items()},
            formatters=dict.fromkeys(_TEXTS, "plaintext")
            | {name: number_format(n) for name, (_, n, _) in _NUMBERS.items()},
            text_align=dict.fromkeys(_NUMBERS, "right"),
            header_align=dict.fromkeys(_NUMBERS, "right"),
            header_filters=_FILTERS,
            configuration={"columnDefaults": {"tooltip": False}, "paginationButtonCount": 5},
            sizing_mode="stretch_both",
            margin=0,
            css_classes=["roomy"],
            stylesheets=[style("table")],
        )
        self.table.on_click(lambda event: self.state.act(partial(browsing.open, self._cluster_at(event.row))))
        self.table.param.watch(lambda *_: self.state.later(self._show_order), ["filters", "sorters"])
        self._all = self.button("Show all", "show-all", partial(setattr, dots, "boxed", None), "small", visible=False)
        self.layout = pn.Column(self.table, self._all, css_classes=["tile", "clusters"], sizing_mode="stretch_both")
        self._dots = dots
        dots.param.watch(lambda _: self._fill(), "boxed")
        self._fill()

    def _cluster_at(self, place: int) -> str:
        return self.table.value["cluster"].iloc[place]

    @param.depends("state.atlas", "state.marks", watch=True)
    def _fill(self) -> None:
        table, boxed = _frame(self.state.atlas, self.state.marks), self._dots.boxed
        table = table if boxed is None else table[table.index.isin(boxed)]
        page = self.table.page if table["cluster"].equals(self.table.value["cluster"]) else 1
        with showing(self.table):
            self.table.param.update(value=table, page=page, selection=[])
        show(self._all, visible=boxed is not None)
        self._show_order()

    def _show_order(self) -> None:
        listed = self.table.current_view
        self._dots.show_only(listed.index.to_numpy(int))
        self.state.cluster_order = tuple(listed["cluster"])
        self._show_chosen(turn=False)

    @param.depends("state.cluster", watch=True)
    def _show_chosen(self, turn: bool = True) -> None:
        cluster, order = self.state.cluster, self.state.cluster_order
        if turn and cluster in order:
            show(self.table, page=1 + order.index(cluster) // _ROWS_ON_A_PAGE)
        show(self.table, selection=np.flatnonzero(self.table.value["cluster"] == cluster).tolist())


def _frame(atlas: Atlas | None, marks: pd.DataFrame) -> pd.DataFrame:
    table = atlas.table[["cluster", "name", "status"]] if atlas else pd.DataFrame(columns=["cluster", "name", "status"])
    table = table.assign(bound=bound_words(atlas.table) if atlas else "")
    texts = table.join(marks, on="cluster").astype("str").fillna("").astype(object)
    numbers = {name: atlas.numbers(name) if atlas else np.empty(0) for name in _NUMBERS}
    return texts.assign(**numbers)[["cluster", "name", "status", *_NUMBERS, "bound", "mark", "remark"]]
