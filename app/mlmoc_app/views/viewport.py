"""What the linked figures have in common: their tools, and what part of the plane is in sight."""

from collections.abc import Callable

import numpy as np
import panel as pn
from bokeh.events import Reset
from bokeh.models import (
    BasicTicker,
    ColumnDataSource,
    CustomJS,
    FixedTicker,
    LogScale,
    PanTool,
    Range1d,
    ResetTool,
    Tool,
    WheelZoomTool,
)
from bokeh.plotting import figure
from numpy.typing import ArrayLike

from mlmoc_assets import script, style
from mlmoc_core.analysis.planes import Axis, AxisRange
from mlmoc_core.export.charts.ticks import ticks_along

# More would run together in a narrow view.
_FEW_TICKS = 4
_FONT_PX, _LARGEST_POWER = 12, 300


def new_figure(name: str, tools: list[Tool], dimensions: str = "both", framed: str = "the cluster") -> figure:
    """Make a figure for a `Viewport`. A drag uses the first of these tools, and the last button frames ``framed``."""
    wheel = WheelZoomTool(zoom_on_axis=False, dimensions=dimensions, visible=False)
    plot = figure(
        name=name,
        title=None,
        x_range=Range1d(0, 1, syncable=False),
        y_range=Range1d(0, 1, syncable=False),
        tools=[*tools, PanTool(dimensions=dimensions), wheel, ResetTool(description=f"Frame {framed}")],
        active_drag=tools[0],
        active_scroll=wheel,
        reset_policy="event_only",  # Bokeh's own reset would clear the selection
        toolbar_location="above",
        sizing_mode="stretch_both",
        lod_timeout=80,
        lod_threshold=10_000,
        styles={"clip-path": "inset(2px)"},  # a change of theme leaves the last colour on the very edge
        min_border_left=50,
        min_border_right=14,
    )
    plot.toolbar.update(logo=None, stylesheets=[style("toolbar")])
    plot.xaxis.ticker.desired_num_ticks = _FEW_TICKS
    plot.center = []  # no grid: even an invisible one takes time at every repaint
    return plot


def pane_of(plot: figure) -> pn.pane.Bokeh:
    """In a notebook, Panel's own dispatch after each callback would send the browser's changes back to it, late."""
    return pn.pane.Bokeh(plot, sizing_mode="stretch_both", margin=0, autodispatch=False)


class Viewport:
    """Only the browser sets a figure's ranges, and it reports them. Were the server to set them too, two changes that
    crossed would leave each with its own idea of what is in sight.

    Parameters
    ----------
    moved
        Called after each report. Each move is reported, even one that ends where the figure was.
    """

    def __init__(self, plot: figure, moved: Callable[[], None]) -> None:
        self._plot = plot
        self._frame = ColumnDataSource({"x": [], "y": [], "moves": [], "equal": []}, name=f"{plot.name} frame")
        self._seen = ColumnDataSource({"x": [], "y": [], "px": [], "framed": [], "moves": []}, name=f"{plot.name} seen")
        self._n_moves = 0
        arguments = {"plot": plot, "frame": self._frame, "seen": self._seen}
        keep_up = CustomJS(args=arguments, code=script("callbacks/viewport"))
        for model, names in (
            (self._frame, ["data"]),
            (plot, ["inner_width", "inner_height"]),
            (plot.x_range, ["start", "end"]),
            (plot.y_range, ["start", "end"]),
        ):
            for name in names:
                model.js_on_change(name, keep_up)
        plot.js_on_event(Reset, keep_up)
        self._seen.on_change("data", lambda attr, old, new: moved())

    @property
    def is_laid_out(self) -> bool:
        return len(self._seen.data["px"]) > 0

    @property
    def size_px(self) -> tuple[float, float]:
        return tuple(self._seen.data["px"])

    def visible(self, axis: str) -> AxisRange:
        """On "x" or "y", once it `is_laid_out`."""
        return AxisRange(*sorted(map(float, self._seen.data[axis])))

    def in_px(self, axis: str, values: ArrayLike) -> np.ndarray:
        """Give the distances in pixels of some values from the low end of "x" or "y", once it `is_laid_out`."""
        scale = np.log10 if isinstance(getattr(self._plot, f"{axis}_scale"), LogScale) else np.asarray
        low, high = scale(self.visible(axis))
        return (scale(values) - low) / (high - low) * self.size_px["xy".index(axis)]

    def label(self, name: str, axis: Axis) -> None:
        """Give "x" or "y" the ticks of an axis. Those of a logarithmic one follow what is in sight."""
        shown = getattr(self._plot, f"{name}axis")[0]
        if axis.logarithmic and self.is_laid_out and np.abs(span := self.visible(name)).max() < _LARGEST_POWER:
            ticks = ticks_along(axis, span, self.size_px["xy".index(name)] / _FONT_PX, upright=name == "y")
            if ticks != shown.major_label_overrides:
                shown.update(ticker=FixedTicker(ticks=list(ticks)), major_label_overrides=ticks)
        elif shown.major_label_overrides:
            shown.update(ticker=BasicTicker(desired_num_ticks=_FEW_TICKS), major_label_overrides={})

    def hides(self, **wanted: AxisRange) -> bool:
        """Whether some of these spans are out of sight, though the user has not zoomed."""
        if not (self.is_laid_out and self._seen.data["framed"][0]):
            return False
        return any(self.visible(axis).joined(span) != self.visible(axis) for axis, span in wanted.items())

    def frame(self, x: tuple[float, float], y: tuple[float, float] | None, move: bool, equal: bool = False) -> None:
        """Make these starts and ends what the reset tool returns to and, with ``move``, what is shown.

        With ``equal``, a unit is kept as long on one axis as on the other.
        """
        self._n_moves += move
        data = {"x": list(x), "y": list(y or (None, None)), "moves": [self._n_moves] * 2, "equal": [equal] * 2}
        if data != self._frame.data:
            self._frame.data = data
