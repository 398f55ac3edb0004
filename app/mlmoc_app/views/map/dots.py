"""The clusters as the map's plots draw them: one source of data, and one scale of colours."""

import numpy as np
import param
from bokeh.models import CDSView, ColorBar, ColumnDataSource, IndexFilter, LogColorMapper, PrintfTickFormatter

from mlmoc_app.state.map_state import MapState
from mlmoc_app.state.state import State
from mlmoc_app.views.theme import palette

# What the clusters can be coloured by: the key in the table, and its unit.
COLOURINGS = {"Distance": ("distance_pc", "pc"), "Age": ("age_myr", "Myr"), "Significance": ("significance_sigma", "σ")}
# The columns of the source that place a cluster: on the sky, and in the plot of two columns.
_PLACES = ("l", "b", "x", "y")


class ClusterDots(param.Parameterized):
    """The data that both plots draw, so that they show the same clusters in the same colours."""

    state: param.Parameter[State] = param.Parameter()
    map_state: param.Parameter[MapState] = param.Parameter()
    colouring: param.Parameter[str] = param.Selector(objects=list(COLOURINGS))
    boxed = param.Parameter(doc="The rows of the catalogue inside a box that the user drew, or None without a box.")

    def __init__(self, map_state: MapState) -> None:
        super().__init__(state=map_state.state, map_state=map_state)
        self.source, self.chosen = ColumnDataSource(name="clusters"), ColumnDataSource(name="chosen cluster")
        self.view, self.colours = CDSView(filter=IndexFilter([])), LogColorMapper(palette=["black"], low=1, high=10)
        self.bar = ColorBar(color_mapper=self.colours, width=10, formatter=PrintfTickFormatter(format="%g"))
        self.bar.update(background_fill_alpha=0, title_text_font_style="normal", padding=6)
        self._fill()

    @param.depends("map_state.run", watch=True)
    def _fill(self) -> None:
        run, self.boxed = self.map_state.run, None
        l_deg, b_deg = run.sky.galactic_deg if run else np.empty((2, 0))
        texts = {"cluster": list(run.table["cluster"]) if run else [], "label": run.labels if run else []}
        unplaced = {name: np.full(len(l_deg), np.nan) for name in "xy"}  # until `place` is called
        self.view.filter.indices = []  # the old rows may be more than the new
        self.source.data = {"l": l_deg, "b": b_deg, "value": self._values()} | unplaced | texts
        self.show_only(np.arange(len(l_deg)))
        if self.colouring not in self.colourings:
            self.colouring = next(iter(self.colourings), self.colouring)
        self._colour()
        self._show_chosen()

    def place(self, x: np.ndarray, y: np.ndarray) -> None:
        """Give each cluster its place in the plot of two columns. One with a NaN is not drawn there."""
        self.source.data.update(x=x, y=y)
        self._show_chosen()

    @property
    def colourings(self) -> list[str]:
        """The names of the `COLOURINGS` for which some cluster has a value."""
        run = self.map_state.run
        return [name for name, (key, _) in COLOURINGS.items() if run and (run.numbers(key) > 0).any()]

    def _values(self) -> np.ndarray:
        run = self.map_state.run
        return run.numbers(COLOURINGS[self.colouring][0]).astype("f4") if run else np.empty(0)

    @param.depends("colouring", "state.dark", watch=True)
    def _colour(self) -> None:
        values, colours = self._values(), palette(self.state.dark)
        known, title = values[values > 0].tolist(), f"{self.colouring} ({COLOURINGS[self.colouring][1]})"
        self.source.data["value"] = values
        self.colours.update(palette=colours.probability, nan_color=colours.candidate)
        if known:
            self.colours.update(low=min(known) / 1.01, high=1.01 * max(known))
        self.bar.update(visible=bool(known), title=title if len(known) == len(values) else f"{title}; grey: none")
        self.bar.update(title_text_color=colours.text, major_label_text_color=colours.text)

    @param.depends("map_state.cluster", "map_state.order", "state.page", watch=True)
    def _show_chosen(self) -> None:
        rows = np.flatnonzero(np.array(self.source.data["cluster"], object) == self.map_state.cluster_in_sight)
        self.chosen.data = {name: self.source.data[name][rows] for name in _PLACES}

    @property
    def listed_rows(self) -> np.ndarray:
        """The rows of the catalogue that the table lists, which are the only ones that the plots draw."""
        return np.asarray(self.view.filter.indices, int)

    def show_only(self, rows: np.ndarray) -> None:
        """Draw only these rows of the catalogue."""
        if (indices := np.sort(rows).tolist()) != self.view.filter.indices:
            self.view.filter.indices = indices
        self.source.selected.indices = []
