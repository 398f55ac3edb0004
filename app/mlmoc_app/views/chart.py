"""A diagnostic chart, as a lasting figure."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import panel as pn
import param
from bokeh.models import Arrow, BoxSelectTool, ColumnDataSource, FixedTicker, LassoSelectTool, NormalHead, Range1d
from bokeh.plotting import figure

from mlmoc_app.state.state import NO_ROWS, State
from mlmoc_app.views.picking import on_shape, rows_under
from mlmoc_app.views.theme import palette, restyle
from mlmoc_app.widgets.markup import hint, joined, sign, tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, stack
from mlmoc_core.analysis.planes import Axis
from mlmoc_core.export.charts.chart import Chart, ChartLayer, Kind
from mlmoc_core.export.charts.ticks import ticks_of


class _Marker(NamedTuple):
    """How Bokeh draws a kind of layer that is made of points, and the character that stands for it in the key."""

    shape: str
    size_px: float
    is_filled: bool
    sign: str


_COLUMNS = {
    "bars": ("left", "right", "top"),
    "errors": ("x", "low", "high"),
    "marks": ("x", "y", "size", "shape", "fill", "outline"),
    "places": ("x", "y", "size", "shape", "fill", "outline"),
    "lines": ("xs", "ys"),
    "dashes": ("xs", "ys"),
    "bands": ("xs", "ys"),
    "rules": ("x",),
    "arrows": ("x_start", "y_start", "x_end", "y_end"),
}
_MARKERS: dict[Kind, _Marker] = {
    "points": _Marker("circle", 5, True, "●"),
    "dots": _Marker("circle", 2.5, True, "•"),
    "ring": _Marker("circle", 9, False, "○"),
    "triangle": _Marker("triangle", 6, True, "▲"),
    "diamond": _Marker("diamond", 8, False, "◇"),
    "cross": _Marker("x", 6, False, "×"),
    "plus": _Marker("cross", 11, False, "+"),
    "star": _Marker("star", 14, True, "★"),
    "square": _Marker("square", 8, True, "■"),
    "sun": _Marker("circle_dot", 12, False, "⊙"),
}
# These mark one place each, and are drawn over the lines. Other markers are for many stars, and lie under the lines.
_PLACES = ("star", "square", "sun")
_SOURCE_OF_LINE = {"line": "lines", "dashes": "dashes", "band": "bands"}
_SIGNS = {kind: marker.sign for kind, marker in _MARKERS.items()}
_SIGNS |= {"bars": "■", "line": "―", "dashes": "╌", "band": "▬", "rules": "┆", "arrow": "→"}
# The size of the labels of ticks. They are spaced for a plot as narrow as this, which has this much below it.
_FONT_PX, _NARROWEST_PX, _BELOW_PX = 11, 170, 48
# A chart of one scale is a square up to this size. Its borders add up alike across and down, and are wider than its
# labels need, so the plot inside is a square too. Bokeh's `match_aspect` would work out the ranges at each resize.
_SQUARE: dict[str, Any] = {
    "sizing_mode": "scale_width", "aspect_ratio": 1, "width": 360, "height": 360, "max_width": 360, "max_height": 360,
    "min_border_left": 60, "min_border_right": 12, "min_border_top": 12, "min_border_bottom": 60,
}  # fmt: skip


class ChartView(Part):
    """A chart with its key and caption, or else a sentence that says why there is none."""

    def __init__(self, state: State, name: str, height_px: int = 190) -> None:
        super().__init__(state)
        self._name, self._height_px = name, height_px
        self.chart: Chart | None = None
        self._sources = {
            kind: ColumnDataSource({column: [] for column in (*columns, "colour")}, name=f"{name} {kind}")
            for kind, columns in _COLUMNS.items()
        }
        self._selected = ColumnDataSource({"x": [], "y": []}, name=f"{name} selected")
        self._plot: figure | None = None
        self._text = Text()
        self.layout = stack(self._text, styles={"gap": "2px"})

    def draw(self, chart: Chart | str) -> None:
        """Draw a chart, or show in its place the sentence that says why there is none."""
        self.chart = None if isinstance(chart, str) else chart
        if self._plot is not None:
            self._plot.visible = self.chart is not None
        if isinstance(chart, str):
            self._text.write(hint(chart))
            return
        tones = _tones(self.state.dark)
        data: dict[str, Any] = {kind: {column: [] for column in source.data} for kind, source in self._sources.items()}
        for layer in chart.layers:
            for kind, columns in _glyphs(layer).items():
                for column, values in zip(_COLUMNS[kind], columns, strict=True):
                    data[kind][column] += values if isinstance(values, list) else values.tolist()
                data[kind]["colour"] += [tones[layer.tone]] * len(columns[0])
        for kind, source in self._sources.items():
            source.data = data[kind]
        if self._plot is None:  # a chart keeps its kind of axes for good
            self._plot = self._new_figure(chart)
        self._set_axes(self._plot, chart)
        restyle(self._plot, self.state.dark)
        self._show_selected()
        if len(self.layout) == 1:
            self.layout.insert(0, pn.pane.Bokeh(self._plot, margin=0))
        key = {each.label: sign(_SIGNS[each.kind], tones[each.tone], each.label) for each in chart.layers if each.label}
        self._text.write(joined([tag("p", *key.values(), kind="key"), hint(chart.caption, chart.remark)]))

    @param.depends("state.dark", watch=True)
    def _recolour(self) -> None:
        if self.chart:
            self.draw(self.chart)

    @param.depends("state.selected", watch=True)
    def _show_selected(self) -> None:
        """Ring the selected stars. In a histogram they lie along the foot."""
        if self._plot is not None and self.chart and (stars := self.chart.stars):
            shown = np.isin(stars.rows, self.state.selected)
            self._selected.data = {"x": stars.x[shown], "y": 0 * stars.x[shown] if stars.y is None else stars.y[shown]}
            self._plot.select_one({"name": "rings"}).glyph.line_color = palette(self.state.dark).selected

    def _rows_in(self, shape: Mapping[str, Any]) -> Callable[[], np.ndarray]:
        stars = self.chart.stars if self.chart else None
        if stars is None:
            return lambda: NO_ROWS
        if stars.y is None:
            ends = shape["x"] if "x" in shape else (shape["x0"], shape["x1"])
            return lambda: stars.rows[(stars.x >= min(ends)) & (stars.x <= max(ends))]
        axes = Axis("", stars.x), Axis("", stars.y)
        return lambda: stars.rows[rows_under(shape, axes, np.ones(len(stars.rows), bool))]

    def _set_axes(self, plot: figure, chart: Chart) -> None:
        """Give the plot the same ranges as the figure for a paper has, and ticks by the same rule."""
        x_span, y_span = chart.spans()
        plot.x_range.update(start=x_span.low, end=x_span.high)
        bottom, top = y_span[:: -1 if chart.downward else 1]
        plot.y_range.update(start=bottom, end=top)
        height_px = _NARROWEST_PX if chart.equal else self._height_px - _BELOW_PX
        x_ticks = ticks_of(x_span, _NARROWEST_PX / _FONT_PX, upright=False, logarithmic=chart.logarithmic)
        y_ticks = ticks_of(
            y_span, height_px / _FONT_PX, upright=True, logarithmic=chart.logarithmic, whole=chart.shows_counts
        )
        for (axis,), label, ticks in ((plot.xaxis, chart.x_label, x_ticks), (plot.yaxis, chart.y_label, y_ticks)):
            axis.ticker.ticks = list(ticks)
            axis.update(axis_label=label, major_label_overrides=ticks)

    def _new_figure(self, chart: Chart) -> figure:
        scale, sources = "log" if chart.logarithmic else "linear", self._sources
        plot = figure(
            name=self._name,
            x_axis_type=scale,
            y_axis_type=scale,
            x_range=Range1d(),
            y_range=Range1d(),
            tools=[],
            toolbar_location=None,
            **(_SQUARE if chart.equal else {"height": self._height_px, "sizing_mode": "stretch_width"}),
        )
        plot.grid.visible = False
        plot.xaxis.ticker, plot.yaxis.ticker = FixedTicker(), FixedTicker()
        markers = {"size": "size", "marker": "shape", "color": "colour", "fill_alpha": "fill", "line_alpha": "outline"}
        plot.quad(
            left="left", right="right", bottom=0, top="top", color="colour", line_color=None, source=sources["bars"]
        )
        plot.multi_line("xs", "ys", color="colour", line_width=6, line_alpha=0.25, source=sources["bands"])
        plot.segment("x", "low", "x", "high", color="colour", source=sources["errors"])
        plot.scatter("x", "y", source=sources["marks"], **markers)
        plot.multi_line("xs", "ys", color="colour", line_dash="dashed", source=sources["dashes"])
        plot.multi_line("xs", "ys", color="colour", line_width=1.5, source=sources["lines"])
        plot.vspan("x", line_color="colour", line_dash="dashed", line_width=1.5, source=sources["rules"])
        plot.scatter("x", "y", line_width=1.5, source=sources["places"], **markers)
        head = NormalHead(size=8, fill_color="colour", line_color="colour")
        plot.add_layout(Arrow(end=head, line_color="colour", line_width=1.5, source=sources["arrows"]))
        if chart.stars:
            plot.scatter("x", "y", size=6, fill_color=None, source=self._selected, name="rings")
            # The tools select no glyph themselves, as the rows are worked out here and then shown in every view.
            tools = [LassoSelectTool(continuous=False, renderers=[]), BoxSelectTool(renderers=[])]
            plot.add_tools(*tools)
            plot.toolbar.active_drag = tools[chart.stars.y is None]
            on_shape(plot, self.state, self._rows_in)
        return plot


def _tones(dark: bool) -> tuple[str, ...]:
    """Give the colour of each tone that a layer can have."""
    colours = palette(dark)
    _, _, green, _, blue, *_ = colours.categories
    return colours.member, colours.window, blue, green


def _glyphs(layer: ChartLayer) -> dict[str, tuple[Any, ...]]:
    """A layer's values for the `_COLUMNS` of each kind that it is drawn with."""
    x, y = np.asarray(layer.x, float), np.asarray(layer.y, float)
    if layer.kind == "bars":
        return {"bars": (x[:-1], x[1:], y)}
    if layer.kind in _SOURCE_OF_LINE:
        return {_SOURCE_OF_LINE[layer.kind]: ([x], [y])}
    if layer.kind == "rules":
        return {"rules": (x,)}
    if layer.kind == "arrow":
        return {"arrows": (x[:1], y[:1], x[1:], y[1:])}
    marker = _MARKERS[layer.kind]
    looks = marker.size_px, marker.shape, int(marker.is_filled), int(not marker.is_filled)
    glyphs = {"places" if layer.kind in _PLACES else "marks": (x, y, *([look] * len(x) for look in looks))}
    return glyphs if layer.error is None else glyphs | {"errors": (x, y - layer.error, y + layer.error)}
