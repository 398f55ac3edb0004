"""How each kind of a chart's layer looks on paper."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from mlmoc_core.export.charts.chart import Chart, ChartLayer, Kind
from mlmoc_core.export.paper.sheet import Scale, Sheet

# A colour for each of a layer's tones. All but the first are from Okabe and Ito's set for colour-blind readers.
TONES = ("#414487", "#d55e00", "#0072b2", "#009e73")
# A layer's dots share this area between them, but each has an area within these limits.
_ALL_DOTS_PT2, _DOT_LIMITS_PT2 = 2500, (2.5, 9)

_OPEN = {"linestyle": "", "fillstyle": "none", "markeredgewidth": 0.5, "zorder": 1.5}
_PLACE = {"linestyle": "", "markeredgecolor": "white", "markeredgewidth": 0.5, "zorder": 4}
# The kinds that Matplotlib's `plot` draws. Bands lie lowest, then stars, their marks, lines, and single places.
_STYLES: dict[Kind, dict[str, Any]] = {
    "band": {"linewidth": 4, "alpha": 0.25, "zorder": 0},
    "line": {"linewidth": 1},
    "dashes": {"linewidth": 0.7, "linestyle": "--"},
    "ring": _OPEN | {"marker": "o", "markersize": 5, "markeredgewidth": 0.8},
    "triangle": _OPEN | {"marker": "^", "markersize": 3.8, "fillstyle": "full", "markeredgewidth": 0},
    "diamond": _OPEN | {"marker": "D", "markersize": 3.5},
    "cross": _OPEN | {"marker": "x", "markersize": 3.5},
    "plus": _OPEN | {"marker": "+", "markersize": 7, "markeredgewidth": 1},
    "star": _PLACE | {"marker": "*", "markersize": 11},
    "square": _PLACE | {"marker": "s", "markersize": 6},
    "sun": _OPEN | {"marker": r"$\odot$", "markersize": 11, "markeredgewidth": 0, "fillstyle": "full", "zorder": 3.5},
}


def dot_area_pt2(n_dots: int) -> float:
    """Give the area of each of so many dots. A few must be large to be seen, and many small to stay apart."""
    return float(np.clip(_ALL_DOTS_PT2 / max(n_dots, 1), *_DOT_LIMITS_PT2))


def draw_chart(sheet: Sheet, chart: Chart) -> None:
    """Add a panel with all the layers of a chart."""
    x_span, y_span = chart.spans()
    x = Scale(chart.x_label, x_span, logarithmic=chart.logarithmic)
    y = Scale(chart.y_label, y_span, chart.downward, chart.logarithmic, whole=chart.shows_counts)
    panel = sheet.add_panel(x, y)
    for layer in chart.layers:
        draw_layer(sheet, panel, layer)


def draw_layer(sheet: Sheet, panel: Axes, layer: ChartLayer) -> None:
    """Draw a layer in a panel, and put it in the sheet's key if it has a label."""
    x, y, colour = np.asarray(layer.x), np.asarray(layer.y), TONES[layer.tone]
    sign: Artist
    if layer.kind == "bars":
        sign = panel.stairs(y, x, fill=True, color=colour)
    elif layer.kind == "dots":
        sign = panel.scatter(x, y, dot_area_pt2(len(x)), colour, linewidths=0)
    elif layer.kind == "points":
        if layer.error is not None:
            panel.vlines(x, y - layer.error, y + layer.error, color=colour, linewidth=0.7)
        (sign,) = panel.plot(x, y, "o", markersize=3, color=colour)
    elif layer.kind == "rules":
        sign = panel.vlines(x, 0, 1, colour, "--", linewidth=0.9, transform=panel.get_xaxis_transform())
    elif layer.kind == "arrow":
        ends = (x[0], y[0]), (x[1], y[1])
        panel.add_patch(FancyArrowPatch(*ends, arrowstyle="-|>", mutation_scale=10, shrinkA=0, color=colour, zorder=3))
        sign = Line2D([], [], linestyle="", marker=r"$\rightarrow$", markersize=10, markeredgewidth=0.3, color=colour)
    else:
        (sign,) = panel.plot(x, y, color=colour, **_STYLES[layer.kind])
    if layer.label:
        sheet.key[layer.label] = sign
