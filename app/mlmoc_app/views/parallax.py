"""The histogram of parallaxes. Dragging over a range selects the stars in it."""

import numpy as np
from bokeh.events import SelectionGeometry
from bokeh.models import BoxAnnotation, BoxSelectTool, ColumnDataSource, CustomJS
from bokeh.plotting import figure

from mlmoc_app.session import Session
from mlmoc_app.views.frame import ZOOM_QUIET_S, new_figure, on_zoom, set_frame, visible
from mlmoc_app.views.points import Points
from mlmoc_app.views.theme import Palette
from mlmoc_assets import callback
from mlmoc_core import Result
from mlmoc_core.analysis.planes import Axis, Span

_BINS = 60


class ParallaxHistogram:
    def __init__(self, session: Session, points: Points) -> None:
        self._session = session
        box = BoxSelectTool(dimensions="width", renderers=[])
        self.figure: figure = new_figure("parallax", [box], dimensions="width")
        self._bars = ColumnDataSource({key: [] for key in ("left", "right", "field", "members")}, name="parallax bars")
        # Counted in the browser, so that it follows a lasso at once.
        picked = ColumnDataSource({key: [] for key in ("left", "right", "count")}, name="picked bars", syncable=False)
        self._field, self._members, self._picked = (
            self.figure.quad(left="left", right="right", top=top, bottom=0, source=source, line_color=None).glyph
            for top, source in (("field", self._bars), ("members", self._bars), ("count", picked))
        )
        self._window = BoxAnnotation(fill_alpha=0, line_alpha=1, line_dash="dashed", visible=False)
        self.figure.add_layout(self._window)

        sources = {"points": points.source, "bars": self._bars, "picked": picked}
        self.figure.js_on_event(SelectionGeometry, CustomJS(args=sources, code=callback("select_range")))
        count_picked = CustomJS(args=sources, code=callback("count_picked"))
        points.source.selected.js_on_change("indices", count_picked)
        self._bars.js_on_change("data", count_picked)
        on_zoom([self.figure.x_range], lambda: session.submit("bins", bool, lambda _: self._bin(), "", ZOOM_QUIET_S))
        self._result: Result | None = None
        self._field_mas = np.array([])

    def recolour(self, colours: Palette) -> None:
        self._field.fill_color = (*colours.field, 0.3)
        self._members.fill_color = colours.member
        self._picked.fill_color = colours.selected
        self._window.line_color = colours.window

    def show(self, result: Result, axes: dict[str, Axis], spans: dict[str, Span], reframe: bool) -> None:
        stars, box = result.stars, result.fit.box
        if self._result is None or self._result.fit is not result.fit:
            rows = stars.usable_rows
            if box is not None:
                for axis, name in enumerate(("pmra", "pmdec")):
                    rows = rows[(stars[name][rows] >= box.low[axis]) & (stars[name][rows] <= box.high[axis])]
                self._window.update(left=box.low[2], right=box.high[2])
            self._window.visible = box is not None
            self._field_mas = stars["parallax"][rows]
            self.figure.xaxis.axis_label = axes["parallax"].label
            self.figure.yaxis.axis_label = "Stars" if box is None else "Stars in the proper-motion window"
        self._result = result
        set_frame(self.figure.x_range, spans["parallax"], False, reframe)
        self._bin()

    def _bin(self) -> None:
        if (result := self._result) is None:
            return
        span = visible(self.figure.x_range)
        field, edges = np.histogram(self._field_mas, _BINS, span)
        members, _ = np.histogram(result.stars["parallax"][result.member_rows], _BINS, span)
        columns = {"left": edges[:-1], "right": edges[1:], "field": field, "members": members}
        self._bars.data = {name: column.astype("float32") for name, column in columns.items()}
        # In a crowded field the members would be lost at the foot of the other stars.
        tallest = min(field.max(), 4 * members.max()) if members.any() else field.max()
        set_frame(self.figure.y_range, Span(0, 1.05 * max(tallest, members.max(), 1)), False, True)
