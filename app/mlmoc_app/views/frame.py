"""What the four figures have in common: tools, framing, and knowing when they were zoomed."""

from collections.abc import Callable

from bokeh.models import PanTool, Range1d, ResetTool, Tool, WheelZoomTool
from bokeh.plotting import figure

from mlmoc_core.analysis.planes import Span

# A zoom is redrawn once it has rested this long.
ZOOM_QUIET_S = 0.04


def new_figure(name: str, tools: list[Tool], dimensions: str = "both") -> figure:
    """The first tool is the one that a drag uses."""
    wheel = WheelZoomTool(zoom_on_axis=False, dimensions=dimensions, visible=False)
    plot = figure(
        name=name,
        x_range=Range1d(0, 1),
        y_range=Range1d(0, 1),
        tools=[*tools, PanTool(dimensions=dimensions), wheel, ResetTool(description="Frame the cluster")],
        active_drag=tools[0],
        active_scroll=wheel,
        toolbar_location="above",
        sizing_mode="stretch_both",
        lod_timeout=80,
        lod_threshold=10_000,
        min_border_left=50,
        min_border_right=8,
    )
    plot.toolbar.logo = None
    return plot


def set_frame(bounds: Range1d, span: Span, flipped: bool, move: bool) -> None:
    """Make this what the reset tool returns to and, if ``move``, what the view shows."""
    start, end = span[::-1] if flipped else span
    bounds.update(reset_start=start, reset_end=end)
    if move:
        bounds.update(start=start, end=end)


def visible(bounds: Range1d) -> Span:
    return Span(*sorted((float(bounds.start), float(bounds.end))))


def on_zoom(ranges: list[Range1d], then: Callable[[], None]) -> None:
    for bounds in ranges:
        for end in ("start", "end"):
            bounds.on_change(end, lambda attr, old, new: then())
