"""A diagnostic chart as HoloViews elements."""

import holoviews as hv
import numpy as np

from mlmoc_app.views.theme import palette
from mlmoc_core.export.charts import Chart, Layer


def draw_chart(chart: Chart, dark: bool) -> hv.Overlay:
    elements = [element for layer in chart.layers for element in _elements(layer, _colour(layer, dark))]
    return hv.Overlay(elements).opts(
        xlabel=chart.x_label,
        ylabel=chart.y_label,
        logx=chart.logarithmic,
        logy=chart.logarithmic,
        show_legend=False,
        title="",
        responsive=True,
        height=230,
        toolbar=None,
        default_tools=[],
    )


def chart_key(chart: Chart | None, dark: bool) -> dict[str, str]:
    """The colour of each label. The page shows it above the plot, where it hides no data."""
    return {layer.label: _colour(layer, dark) for layer in chart.layers if layer.label} if chart else {}


def _colour(layer: Layer, dark: bool) -> str:
    return (palette(dark).member, palette(dark).window)[layer.tone]


def _elements(layer: Layer, colour: str) -> list[hv.Element]:
    x, y = np.asarray(layer.x), np.asarray(layer.y)
    if layer.kind == "bars":
        elements = [hv.Histogram((x, y), kdims="x", vdims="y").opts(color=colour, line_color=None)]
    elif layer.kind == "line":
        elements = [hv.Curve((x, y)).opts(color=colour, line_width=1.5)]
    elif layer.kind == "points":
        elements = [hv.Scatter((x, y)).opts(color=colour, size=5)]
    else:
        elements = [hv.VLine(place).opts(color=colour, line_dash="dashed", line_width=1.5) for place in x]
    if layer.error is not None:
        elements.append(hv.ErrorBars((x, y, layer.error)).opts(color=colour, lower_head=None, upper_head=None))
    return [element.opts(default_tools=[]) for element in elements]
