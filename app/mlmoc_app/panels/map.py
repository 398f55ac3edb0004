"""The page of the map: the clusters of a search or a batch, in two plots and a table that are all linked."""

from functools import partial

import panel as pn
import param

from mlmoc_app.panels.activity import TaskBar
from mlmoc_app.panels.cluster_table import ClusterTable
from mlmoc_app.state.browsing import MOST_AREA_DEG2, Browsing
from mlmoc_app.state.lanes import REPORT, SEARCH
from mlmoc_app.state.map_state import MapState
from mlmoc_app.state.state import MAP_PAGE, STARS_PAGE
from mlmoc_app.views.map.columns import ColumnPlot
from mlmoc_app.views.map.dots import COLOURINGS, ClusterDots
from mlmoc_app.views.map.sky import SkyMap
from mlmoc_app.widgets.document import many_changes
from mlmoc_app.widgets.markup import tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, row, show, widget
from mlmoc_core.runs.search.areas import HOW_TO_TYPE

_NO_MAP = (
    f"Search up to {MOST_AREA_DEG2:g} square degrees of the sky for clusters. {HOW_TO_TYPE} The word demo searches a"
    " simulated region, and needs no network."
)


class MapPage(Part):
    """The map's page. Its parts are made when it is first shown and then kept, so a return finds them unchanged.

    Attributes
    ----------
    table_layout
        The table's own layout. In one root with the plots, Tabulator can wait for ever to be redrawn.
    """

    map_state: param.Parameter[MapState] = param.Parameter()

    def __init__(self, map_state: MapState, browsing: Browsing) -> None:
        super().__init__(map_state.state, map_state=map_state)
        self._browsing = browsing
        self._tiles: list[pn.Column] = []
        self.layout, self.table_layout = (pn.Column(sizing_mode="stretch_both", visible=False) for _ in range(2))
        self._show()

    @param.depends("state.page", "map_state.run", watch=True)
    def _show(self) -> None:
        is_shown, has_map = self.state.page == MAP_PAGE, self.map_state.run is not None
        show(self.layout, visible=is_shown)
        show(self.table_layout, visible=is_shown and has_map)
        if is_shown and not self._tiles:
            with many_changes():
                self._make()
        for tile in self._tiles:
            show(tile, visible=has_map)

    def _make(self) -> None:
        self.dots = ClusterDots(self.map_state)
        self.sky, self.plot = SkyMap(self.dots, self._browsing.open), ColumnPlot(self.dots, self._browsing.open)
        self.table, self.top = ClusterTable(self.dots, self._browsing), TopRow(self.dots, self._browsing)
        contents = (Text(tag("h2", "Sky"), "title"), self.sky), (self.plot.choices, self.plot, self.plot.caption)
        self._tiles = [pn.Column(*parts, css_classes=["tile"], sizing_mode="stretch_both") for parts in contents]
        self.layout.append(frame(self.top, *self._tiles, name="map", look="map", sizing_mode="stretch_both"))
        self.table_layout.append(self.table)


class TopRow(Part):
    """The top of the map: what it is of, its downloads, and the box that searches another region."""

    map_state: param.Parameter[MapState] = param.Parameter()

    def __init__(self, dots: ClusterDots, browsing: Browsing) -> None:
        super().__init__(dots.state, map_state=dots.map_state)
        state, self._dots = self.state, dots
        self._text = Text("", "about-map", styles={"flex": "1 1 100%"})
        self.region = widget(pn.widgets.TextInput, "region", placeholder="l=116:118 b=-2:0, or demo", width=225)

        def search() -> None:
            browsing.search(self.region.value_input or self.region.value or "")

        self.region.param.watch(lambda _: state.act(search), "enter_pressed")
        self.colouring = widget(pn.widgets.RadioButtonGroup, "colouring", look="button", options=list(COLOURINGS))
        self.on_input(self.colouring, partial(setattr, dots, "colouring"))
        self._download = self.button("Download catalogue", "download-catalogue", browsing.download)
        self.report = self.button("Download report", "download-map-report", browsing.download_report)
        self.search = self.button("Search the sky", "search-sky", search)
        close = self.button("Close the map", "close-map", partial(setattr, state, "page", STARS_PAGE))
        close.styles = {"margin-left": "auto"}
        tasks = (TaskBar(state, lane) for lane in (SEARCH, REPORT))
        bars = pn.Column(*tasks, sizing_mode="stretch_width", styles={"flex": "1 1 100%"})
        buttons = self.search, self.colouring, self._download, self.report, close
        self.layout = row(self.region, *buttons, self._text, bars, name="top")
        self._show()

    @param.depends("map_state.run", "map_state.marks_note", watch=True)
    def _show(self) -> None:
        run, note = self.map_state.run, self.map_state.marks_note
        fault = note and tag("span", note, kind="warn")
        about = (tag("b", run.headline), fault, tag("span", *run.notes, kind="help")) if run else (_NO_MAP,)
        self._text.write(tag("p", *about))
        for button in (self._download, self.report):
            show(button, visible=run is not None)
        show(self.colouring, visible=bool(self._dots.colourings))
        if self._dots.colourings:
            show(self.colouring, options=self._dots.colourings, value=self._dots.colouring)
