"""A diagnostic chart, as a lasting figure."""

from typing import Any

import numpy as np
import panel as pn
import param
from bokeh.models import ColumnDataSource, CustomJSTickFormatter, DataRange1d
from bokeh.plotting import figure

from mlmoc_app.state.state import State
from mlmoc_app.views.theme import palette, restyle
from mlmoc_app.widgets.markup import hint, joined, sign, tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, stack
from mlmoc_core.export.chart import Chart, Layer

_COLUMNS = {
    "bars": ("left", "right", "top"),
    "errors": ("x", "low", "high"),
    "marks": ("x", "y", "size"),
    "lines": ("xs", "ys"),
    "bands": ("xs", "ys"),
    "rules": ("x",),
}
_SIZES_PX = {"points": 5, "dots": 2.5}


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
        colours = palette(self.state.dark)
        tones = colours.member, colours.window
        data: dict[str, Any] = {kind: {column: [] for column in source.data} for kind, source in self._sources.items()}
        for layer in chart.layers:
            for kind, columns in _glyphs(layer).items():
                for column, values in zip(_COLUMNS[kind], columns, strict=True):
                    data[kind][column] += list(values) if column in ("xs", "ys") else np.asarray(values, float).tolist()
                data[kind]["colour"] += [tones[layer.tone]] * len(columns[0])
        for kind, source in self._sources.items():
            source.data = data[kind]
        if self._plot is None:  # a chart keeps its kind of axes for good
            self._plot = self._new_figure(chart)
        self._plot.xaxis.axis_label, self._plot.yaxis.axis_label = chart.x_label, chart.y_label
        restyle(self._plot, self.state.dark)
        if len(self.layout) == 1:
            self.layout.insert(0, pn.pane.Bokeh(self._plot, margin=0))
        key = {layer.label: sign("●", tones[layer.tone], layer.label) for layer in chart.layers if layer.label}
        self._text.write(joined([tag("p", *key.values(), kind="key"), hint(chart.caption)]))

    @param.depends("state.dark", watch=True)
    def _recolour(self) -> None:
        if self.chart:
            self.draw(self.chart)

    def _new_figure(self, chart: Chart) -> figure:
        scale, sources = "log" if chart.logarithmic else "linear", self._sources
        from_zero = {"start": 0} if any(layer.kind == "bars" for layer in chart.layers) else {}
        plot = figure(
            name=self._name,
            x_axis_type=scale,
            y_axis_type=scale,
            y_range=DataRange1d(flipped=chart.downward, **from_zero),
            match_aspect=chart.equal,
            height=self._height_px,
            sizing_mode="stretch_width",
            tools=[],
            toolbar_location=None,
        )
        plot.grid.visible = False
        plot.quad(
            left="left", right="right", bottom=0, top="top", color="colour", line_color=None, source=sources["bars"]
        )
        plot.multi_line("xs", "ys", color="colour", line_width=4, line_alpha=0.25, source=sources["bands"])
        plot.segment("x", "low", "x", "high", color="colour", source=sources["errors"])
        plot.scatter("x", "y", size="size", color="colour", line_color=None, source=sources["marks"])
        plot.multi_line("xs", "ys", color="colour", line_width=1.5, source=sources["lines"])
        plot.vspan("x", line_color="colour", line_dash="dashed", line_width=1.5, source=sources["rules"])
        if chart.logarithmic:
            plot.axis.formatter = CustomJSTickFormatter(code="return String(Number(tick.toPrecision(3)))")
        return plot


def _glyphs(layer: Layer) -> dict[str, tuple[Any, ...]]:
    """A layer's values for the `_COLUMNS` of each kind that it is drawn with."""
    x, y = np.asarray(layer.x, float), np.asarray(layer.y, float)
    if layer.kind == "bars":
        return {"bars": (x[:-1], x[1:], y)}
    if layer.kind in ("line", "band"):
        return {f"{layer.kind}s": ([x], [y])}
    if layer.kind == "rules":
        return {"rules": (x,)}
    marks = {"marks": (x, y, np.full(len(x), _SIZES_PX[layer.kind]))}
    return (
        marks
        if layer.error is None
        else marks | {"errors": (x, y - np.asarray(layer.error), y + np.asarray(layer.error))}
    )
