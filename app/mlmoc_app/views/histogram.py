"""Histograms: of parallaxes, and of any other axis. Dragging over a range selects the stars in it."""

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
from mlmoc_core.analysis.planes import PEAK_FRAME, Axis, AxisRange

# There are this many bars for the square root of the number of members, within these limits.
_BINS_PER_ROOT, _FEWEST_BINS, _MOST_BINS = 3, 24, 90
# In a crowded field the members would be lost at the foot of the other stars, so those are cut at this many times them.
_TALLEST_OVER_MEMBERS = 4
_HEADROOM = 1.05


class Histogram(Part):
    """The members, stacked before the field. ``key`` names it, and ``x`` is one of the scene's axes."""

    def __init__(self, scene: Scene, key: str, x: str) -> None:
        super().__init__(scene.state)
        self.scene, self._x = scene, x
        self.figure: figure = new_figure(key, [BoxSelectTool(dimensions="width", renderers=[])], "width")
        self.figure.yaxis.axis_label = "Stars"
        self._viewport = Viewport(self.figure, lambda: self.state.later(self._zoomed))
        sides = {"left": "left", "right": "right", "top": "top", "line_color": None}
        empty: dict[str, list] = {"left": [], "right": [], "top": []}
        self._bars = ColumnDataSource(empty, name=f"{key} bars")
        self._stacks = ColumnDataSource(empty | {"bottom": [], "colour": []}, name=f"{key} stacks")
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
        self._axis = Axis("", np.array([]))
        # The stars of the pale bars, and their values in order.
        self._field_rows, self._field_values = NO_ROWS, np.array([])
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
        if self._x not in self.scene.axes:
            return
        result, axis = self.state.result, self.scene.axes[self._x]
        before, self._shown, is_new_axis, self._axis = self._shown, result, axis is not self._axis, axis
        self._field_bars.visible = "field" not in self.state.hidden_marks
        self._window.visible = "windows" not in self.state.hidden_marks
        if before is None or result.fit is not before.fit or is_new_axis:
            self.figure.xaxis.axis_label = axis.label
            self._field_rows = np.flatnonzero(self.field_stars(result) & np.isfinite(axis.values))
            self._field_values = np.sort(axis.values[self._field_rows])
        members = result.member_rows[np.isfinite(axis.values[result.member_rows])]
        is_hidden = len(members) > 0 and self._viewport.hides(x=axis.span(members, PEAK_FRAME.tail))
        if move := is_new_axis or is_hidden or is_another_cluster(result, before):
            n_bins = _BINS_PER_ROOT * np.sqrt(len(members) or len(self._field_rows))
            self._span, self._n_bins = self.scene.spans[self._x], int(np.clip(n_bins, _FEWEST_BINS, _MOST_BINS))
        self._viewport.frame(self.scene.spans[self._x], None, move)
        self._bin()

    def field_stars(self, result: Result) -> np.ndarray:
        """Mark the stars of the pale bars. It is called for each new fit."""
        return result.stars.is_usable

    @property
    def _is_current(self) -> bool:
        return self._axis is self.scene.axes.get(self._x)

    def _zoomed(self) -> None:
        if not self._is_current:
            return
        self._viewport.label("x", self._axis)
        if not np.allclose(span := self._viewport.visible("x"), self._span):
            self._span = span
            self._bin()

    @property
    def _edges(self) -> np.ndarray:
        return np.linspace(*self._span, self._n_bins + 1)

    def _counts(self, rows: np.ndarray) -> np.ndarray:
        return np.histogram(self._axis.values[rows], self._n_bins, self._span)[0]

    def _bin(self) -> None:
        edges, kinds = self._edges, self.scene.painting.stacks
        field = np.diff(np.searchsorted(self._field_values, edges))
        tops = np.cumsum([np.zeros(self._n_bins), *(self._counts(rows) for _, rows in kinds)], axis=0)
        kind, bar = np.nonzero(np.diff(tops, axis=0))
        _replace(self._bars, left=edges[:-1], right=edges[1:], top=field)
        stacked = _compact(left=edges[bar], right=edges[bar + 1], bottom=tops[kind, bar], top=tops[kind + 1, bar])
        self._stacks.data = stacked | {"colour": [kinds[each][0] for each in kind]}
        tallest = min(field.max(), _TALLEST_OVER_MEMBERS * tops.max()) if tops.any() else field.max()
        self.figure.y_range.end = _HEADROOM * float(max(tallest, tops.max(), 1))
        members = self.state.result.member_rows
        n_beyond = np.isfinite(self._axis.values[members]).sum() - self._counts(members).sum()
        self._beyond.text = f"{n_beyond:,} more\nbeyond" if n_beyond else ""
        self._bin_selected()

    @param.depends("state.selected", watch=True)
    def _bin_selected(self) -> None:
        if not self._is_current:
            return
        edges, counts = self._edges, self._counts(self.state.selected)
        bar = np.flatnonzero(counts)
        _replace(self._picked_bars, left=edges[bar], right=edges[bar + 1], top=counts[bar])

    def _counted_rows(self) -> np.ndarray:
        return np.concatenate([self._field_rows, *(rows for _, rows in self.scene.painting.stacks)])

    def _rows_in(self, geometry: Mapping[str, Any]) -> Callable[[], np.ndarray]:
        rows, (low, high) = self._counted_rows(), sorted((geometry["x0"], geometry["x1"]))
        values = self._axis.values[rows]
        return lambda: rows[(values >= low) & (values <= high)]

    def clicked(self, x: float) -> None:
        """Select the nearest star within a bar's width, and a member rather than another."""
        for rows in (self.state.result.member_rows, self._counted_rows()):
            gaps = np.abs(self._axis.values[rows] - x)
            if (gaps <= (self._span.high - self._span.low) / self._n_bins).any():
                self.state.pick(rows[[np.nanargmin(gaps)]])
                return
        self.state.pick(NO_ROWS)


class ParallaxHistogram(Histogram):
    """It shows the window, and of the field only the stars that move like the cluster."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene, "parallax", "parallax")

    def field_stars(self, result: Result) -> np.ndarray:
        stars, box = result.stars, result.fit.box
        self._window.data_source.data = {"x": [] if box is None else [box.low[2], box.high[2]]}
        self.figure.yaxis.axis_label = "Stars" if box is None else "Stars of like motion"
        return stars.is_usable if box is None else stars.is_usable & box.holds_rows(stars, motion_only=True)


def _compact(**columns: np.ndarray) -> dict[str, Any]:
    """Counts go in single precision. Edges do not, as they may be of dates."""
    return {name: each.astype("float32" if name in ("top", "bottom") else float) for name, each in columns.items()}


def _replace(source: ColumnDataSource, **columns: np.ndarray) -> None:
    data = _compact(**columns)
    if not all(np.array_equal(column, source.data[name]) for name, column in data.items()):
        source.data = data
