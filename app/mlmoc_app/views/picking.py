"""The stars under a click, a lasso or a box, also those that are only in the image of the field."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from bokeh.events import PanStart, SelectionGeometry
from bokeh.models import BoxSelectTool, LassoSelectTool
from bokeh.plotting import figure
from matplotlib.path import Path

from mlmoc_app.state.state import NO_ROWS, State
from mlmoc_core.analysis.planes import Axis

# A click takes a point within the first distance, and else a star of the image within the second.
_POINT_REACH_PX, _STAR_REACH_PX = 7, 4
# What a new selection does with the last, by the names that Bokeh's tools use.
_MODES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "replace": lambda last, new: new,
    "append": np.union1d,
    "intersect": np.intersect1d,
    "subtract": np.setdiff1d,
    "xor": np.setxor1d,
}
# Bokeh's choice of mode by whether Shift and Ctrl are held.
_MODE_OF_KEYS = {(True, False): "append", (False, True): "intersect", (True, True): "subtract"}


def on_shape(plot: figure, state: State, rows_in: Callable[[Mapping[str, Any]], Callable[[], np.ndarray]]) -> None:
    """Select what a lasso or a box holds. ``rows_in`` takes Bokeh's geometry, and gives the work of finding them."""
    last, mode = NO_ROWS, None

    def started(event: PanStart) -> None:
        nonlocal last, mode
        keys = event.modifiers or {}
        last, mode = state.selected, _MODE_OF_KEYS.get((bool(keys.get("shift")), bool(keys.get("ctrl"))))

    def ended(event: SelectionGeometry) -> None:
        if event.final and event.geometry["type"] != "point":
            tool = plot.select_one(BoxSelectTool if event.geometry["type"] == "rect" else LassoSelectTool)
            combine, before, find = _MODES[mode or tool.mode], last, rows_in(event.geometry)
            state.act(lambda: state.submit("pick", lambda: combine(before, find()), state.pick, "Selecting"))

    plot.on_event(PanStart, started)
    plot.on_event(SelectionGeometry, ended)


def rows_under(geometry: Mapping[str, Any], axes: Sequence[Axis], usable: np.ndarray) -> np.ndarray:
    """``usable`` is true for each star that may be taken."""
    if geometry["type"] == "rect":
        corners = np.array([(geometry[f"x{i}"], geometry[f"y{j}"]) for i, j in ((0, 0), (0, 1), (1, 1), (1, 0))])
    else:
        corners = np.column_stack([geometry["x"], geometry["y"]])
    if len(corners) < 3:
        return NO_ROWS
    for axis, ends in zip(axes, corners.T, strict=True):
        usable = usable & (axis.values >= ends.min()) & (axis.values <= ends.max())
    rows = np.flatnonzero(usable)
    return rows[Path(corners).contains_points(np.column_stack([axis.values[rows] for axis in axes]))]


def row_at(
    place: Sequence[float], px_per_unit: Sequence[float], axes: Sequence[Axis], drawn: np.ndarray, usable: np.ndarray
) -> np.ndarray:
    """The one row under a click, or none. ``drawn`` are the rows that are points."""
    for rows, reach_px in ((drawn, _POINT_REACH_PX), (usable, _STAR_REACH_PX)):
        offsets_px = [(axis.values[rows] - at) * px for axis, at, px in zip(axes, place, px_per_unit, strict=True)]
        distances_px = np.hypot(*offsets_px)
        if (distances_px <= reach_px).any():
            return rows[[np.nanargmin(distances_px)]]
    return NO_ROWS
