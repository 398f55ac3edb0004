"""What the map's two plots have in common: the dots, their tooltips, clicks on them, and the box tool."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import param
from bokeh.events import SelectionGeometry, Tap
from bokeh.models import BoxSelectTool, HoverTool, PanTool

from mlmoc_app.state.map_state import MapState
from mlmoc_app.views.map.dots import ClusterDots
from mlmoc_app.views.theme import palette, restyle
from mlmoc_app.views.viewport import Viewport, new_figure, pane_of
from mlmoc_app.widgets.part import Part
from mlmoc_core.runs.catalogue import RunCatalogue

# A plot starts with this share of its length to spare at each end.
MARGIN = 0.05
# A click takes the nearest cluster within this many pixels.
_REACH_PX = 10
# Dots shrink from the first size to the second as their number grows from the first to the second.
_DOT_SIZES_PX, _DOT_COUNTS = (11, 4), (100, 5000)


class ClusterPlot(Part):
    """A plot of the clusters, in which ``x`` and ``y`` name two columns of the `ClusterDots`."""

    map_state: param.Parameter[MapState] = param.Parameter()
    name_of_plot: str
    x: str
    y: str

    def __init__(self, dots: ClusterDots, open_cluster: Callable[[str], None]) -> None:
        super().__init__(dots.state, map_state=dots.map_state)
        self._dots, self._open = dots, open_cluster
        box = BoxSelectTool()
        self.figure = plot = new_figure(self.name_of_plot, [box], framed="all the clusters")
        plot.update(output_backend="webgl")
        plot.toolbar.active_drag = plot.select_one(PanTool)
        self._viewport = Viewport(plot, lambda: self.state.later(self.moved))
        self.add_background()
        colour = {"field": "value", "transform": dots.colours}
        self._marks = plot.scatter(
            self.x, self.y, fill_color=colour, line_width=0.5, source=dots.source, view=dots.view
        )
        self._ring = plot.scatter(self.x, self.y, size=20, fill_color=None, line_width=2, source=dots.chosen)
        box.renderers = [self._marks]
        self._hover = HoverTool(renderers=[self._marks], tooltips="@label", visible=False, limit=3)
        plot.add_tools(self._hover)
        plot.on_event(Tap, lambda event: self.state.act(partial(self._clicked, event.x, event.y)))
        plot.on_event(SelectionGeometry, lambda event: self.state.act(partial(self._boxed, event.geometry)))
        self.layout = pane_of(plot)
        self._restyle()

    def add_background(self) -> None:
        """Add to the figure whatever lies under the dots."""
        raise NotImplementedError

    def show_run(self, run: RunCatalogue) -> None:
        """Bring all the clusters of a new run into sight."""
        raise NotImplementedError

    def moved(self) -> None:
        """Follow a zoom, a pan or a change of size."""

    @param.depends("map_state.run", watch=True)
    def take_run(self) -> None:
        """Show the map's run, if it has one. A subclass calls this once it has made all its parts."""
        if run := self.map_state.run:
            self._marks.glyph.size = float(np.interp(len(run.table), _DOT_COUNTS, _DOT_SIZES_PX))
            self.show_run(run)

    @param.depends("state.dark", watch=True)
    def _restyle(self) -> None:
        colours = palette(self.state.dark)
        restyle(self.figure, self.state.dark)
        self._marks.glyph.line_color, self._ring.glyph.line_color = colours.text, colours.selected

    def _clicked(self, x: float, y: float) -> None:
        if not self._viewport.is_laid_out:
            return
        data, rows, in_px = self._dots.source.data, self._dots.listed_rows, self._viewport.in_px
        across_px = in_px("x", data[self.x][rows]) - in_px("x", x)
        up_px = in_px("y", data[self.y][rows]) - in_px("y", y)
        if ((distances_px := np.hypot(across_px, up_px)) < _REACH_PX).any():
            self._open(data["cluster"][rows[np.nanargmin(distances_px)]])

    def _boxed(self, box: dict[str, Any]) -> None:
        data = self._dots.source.data
        ranges = {self.x: sorted((box["x0"], box["x1"])), self.y: sorted((box["y0"], box["y1"]))}
        inside = np.logical_and(*((low <= data[name]) & (data[name] <= high) for name, (low, high) in ranges.items()))
        self._dots.boxed = np.flatnonzero(inside) if inside.any() else None
