"""The histogram of parallaxes. Dragging over a range selects the stars in it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import param
from bokeh.events import Tap
from bokeh.models import BoxSelectTool, ColumnDataSource, Label, Node, Quad
from bokeh.plotting import figure

from mlmoc_app.state.state import NO_ROWS
from mlmoc_app.views.picking import on_shape
from mlmoc_app.views.scene import Scene, is_another_cluster
from mlmoc_app.views.theme import palette, restyle
from mlmoc_app.views.viewport import Viewport, new_figure, pane_of
from mlmoc_app.widgets.part import Part
from mlmoc_core import Result
from mlmoc_core.analysis.planes import PEAK_FRAME, AxisRange

# There are this many bars for the square root of the number of members, within these limits.
_BINS_PER_ROOT, _FEWEST_BINS, _MOST_BINS = 3, 24, 90
# In a crowded field the members would be lost at the foot of the other stars, so those are cut at this many times them.
_TALLEST_OVER_MEMBERS = 4
_HEADROOM = 1.05


class ParallaxHistogram(Part):
    def __init__(self, scene: Scene) -> None:
        super().__init__(scene.state)
        self.scene = scene
        self.figure: figure = new_figure("parallax", [BoxSelectTool(dimensions="width", renderers=[])], "width")
        self.figure.xaxis.axis_label = "Parallax (mas)"
        self._viewport = Viewport(self.figure, lambda: self.state.later(self._zoomed))
        sides = {"left": "left", "right": "right", "top": "top", "line_color": None}
        empty: dict[str, list] = {"left": [], "right": [], "top": []}
        self._bars = ColumnDataSource(empty, name="parallax bars")
        self._stacks = ColumnDataSource(empty | {"bottom": [], "colour": []}, name="parallax stacks")
        self._picked_bars = ColumnDataSource(empty, name="picked bars")
        self._field, self._picked = Quad(**sides, bottom=0), Quad(**sides, bottom=0)
        self._field_bars = self.figure.add_glyph(self._bars, self._field)
        self.figure.add_glyph(self._stacks, Quad(**sides, bottom="bottom", fill_color="colour"))
        self.figure.add_glyph(self._picked_bars, self._picked)
        self._window = self.figure.vspan([], line_dash="dashed")
        # Not in the axis's label, as a change of that lays out all four views again.
        corner = {"x": Node.frame.right, "y": Node.frame.top, "anchor": "top_right", "padding": 4}
        self._beyond = Label(**corner, text_align="right", text_font_size="11px", text_font="system-ui, sans-serif")
        self.figure.add_layout(self._beyond)
        on_shape(self.figure, self.state, self._rows_in)
        self.figure.on_event(Tap, lambda event: self.state.act(partial(self.clicked, event.x)))

        self._shown: Result | None = None
        self._span, self._n_bins = AxisRange(0, 1), _MOST_BINS
        # The stars of the pale bars, and their parallaxes in order.
        self._field_rows, self._field_mas = NO_ROWS, np.array([])
        self.layout = pane_of(self.figure)
        self._recolour()
        self._show()

    @param.depends("state.dark", watch=True)
    def _recolour(self) -> None:
        colours = palette(self.state.dark)
        restyle(self.figure, self.state.dark)
        self._field.fill_color = (*colours.field, 0.3)
        self._beyond.text_color = colours.text
        self._picked.fill_color = colours.selected
        self._window.glyph.line_color = colours.window

    @param.depends("state.study", "state.reference", "state.dark", "state.hidden_marks", watch=True)
    def _show(self) -> None:
        result = self.state.result
        stars, box, before, self._shown = result.stars, result.fit.box, self._shown, result
        self._field_bars.visible = "field" not in self.state.hidden_marks
        self._window.visible = "windows" not in self.state.hidden_marks
        if before is None or result.fit is not before.fit:
            self._window.data_source.data = {"x": [] if box is None else [box.low[2], box.high[2]]}
            shown = stars.is_usable if box is None else stars.is_usable & box.holds_rows(stars, motion_only=True)
            self._field_rows = np.flatnonzero(shown)
            self._field_mas = np.sort(stars["parallax"][shown])
            self.figure.yaxis.axis_label = "Stars" if box is None else "Stars of like motion"
        peak = self.scene.axes["parallax"].span(result.member_rows, PEAK_FRAME.tail)
        if move := is_another_cluster(result, before) or (result.n_members > 0 and self._viewport.hides(x=peak)):
            n_bins = _BINS_PER_ROOT * np.sqrt(result.n_members or len(self._field_rows))
            self._span, self._n_bins = self.scene.spans["parallax"], int(np.clip(n_bins, _FEWEST_BINS, _MOST_BINS))
        self._viewport.frame(self.scene.spans["parallax"], None, move)
        self._bin()

    def _zoomed(self) -> None:
        if not np.allclose(span := self._viewport.visible("x"), self._span):
            self._span = span
            self._bin()

    @property
    def _edges(self) -> np.ndarray:
        return np.linspace(*self._span, self._n_bins + 1)

    def _counts(self, rows: np.ndarray) -> np.ndarray:
        return np.histogram(self.state.result.stars["parallax"][rows], self._n_bins, self._span)[0]

    def _bin(self) -> None:
        edges, kinds = self._edges, self.scene.painting.stacks
        field = np.diff(np.searchsorted(self._field_mas, edges))
        tops = np.cumsum([np.zeros(self._n_bins), *(self._counts(rows) for _, rows in kinds)], axis=0)
        kind, bar = np.nonzero(np.diff(tops, axis=0))
        _replace(self._bars, left=edges[:-1], right=edges[1:], top=field)
        stacked = _compact(left=edges[bar], right=edges[bar + 1], bottom=tops[kind, bar], top=tops[kind + 1, bar])
        self._stacks.data = stacked | {"colour": [kinds[each][0] for each in kind]}
        tallest = min(field.max(), _TALLEST_OVER_MEMBERS * tops.max()) if tops.any() else field.max()
        self.figure.y_range.end = _HEADROOM * float(max(tallest, tops.max(), 1))
        n_beyond = self.state.result.n_members - self._counts(self.state.result.member_rows).sum()
        self._beyond.text = f"{n_beyond:,} more\nbeyond" if n_beyond else ""
        self._bin_selected()

    @param.depends("state.selected", watch=True)
    def _bin_selected(self) -> None:
        edges, counts = self._edges, self._counts(self.state.selected)
        bar = np.flatnonzero(counts)
        _replace(self._picked_bars, left=edges[bar], right=edges[bar + 1], top=counts[bar])

    def _counted_rows(self) -> np.ndarray:
        return np.concatenate([self._field_rows, *(rows for _, rows in self.scene.painting.stacks)])

    def _rows_in(self, geometry: Mapping[str, Any]) -> Callable[[], np.ndarray]:
        rows, (low, high) = self._counted_rows(), sorted((geometry["x0"], geometry["x1"]))
        parallax_mas = self.state.result.stars["parallax"]
        return lambda: rows[(parallax_mas[rows] >= low) & (parallax_mas[rows] <= high)]

    def clicked(self, parallax_mas: float) -> None:
        """Select the nearest star within a bar's width, and a member rather than another."""
        result = self.state.result
        for rows in (result.member_rows, self._counted_rows()):
            gaps_mas = np.abs(result.stars["parallax"][rows] - parallax_mas)
            if (gaps_mas <= (self._span.high - self._span.low) / self._n_bins).any():
                self.state.pick(rows[[gaps_mas.argmin()]])
                return
        self.state.pick(NO_ROWS)


def _compact(**columns: np.ndarray) -> dict[str, Any]:
    return {name: column.astype("float32") for name, column in columns.items()}


def _replace(source: ColumnDataSource, **columns: np.ndarray) -> None:
    data = _compact(**columns)
    if not all(np.array_equal(column, source.data[name]) for name, column in data.items()):
        source.data = data
