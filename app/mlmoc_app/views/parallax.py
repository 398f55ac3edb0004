"""The histogram of parallaxes. Dragging over a range selects the stars in it."""

import numpy as np
from bokeh.events import SelectionGeometry
from bokeh.models import BoxAnnotation, BoxSelectTool, ColumnDataSource, CustomJS
from bokeh.plotting import figure

from mlmoc_app.state.session import Session
from mlmoc_app.views.frame import ZOOM_QUIET_S, new_figure, on_zoom, set_frame, visible
from mlmoc_app.views.painting import COLOURED, Painting
from mlmoc_app.views.points import Points
from mlmoc_app.views.theme import Palette
from mlmoc_assets import callback
from mlmoc_core import Result, Tier
from mlmoc_core.analysis.planes import Span
from mlmoc_core.methods.fit import Fit

_BINS = 90


class ParallaxHistogram:
    def __init__(self, session: Session, points: Points) -> None:
        self._session = session
        box = BoxSelectTool(dimensions="width", renderers=[])
        self.figure: figure = new_figure("parallax", [box], dimensions="width")
        self.figure.xaxis.axis_label = "Parallax (mas)"
        sides = {"left": "left", "right": "right", "top": "top", "line_color": None}
        empty: dict[str, list] = {"left": [], "right": [], "top": []}
        self._bars = ColumnDataSource(empty, name="parallax bars")
        self._stacks = ColumnDataSource(empty | {"bottom": [], "colour": []})
        # Counted in the browser, so that it follows a lasso at once.
        picked = ColumnDataSource(empty, name="picked bars", syncable=False)
        self._field = self.figure.quad(**sides, bottom=0, source=self._bars).glyph
        self.figure.quad(**sides, bottom="bottom", fill_color="colour", source=self._stacks)
        self._picked = self.figure.quad(**sides, bottom=0, source=picked).glyph
        self._window = BoxAnnotation(fill_alpha=0, line_alpha=1, line_dash="dashed", visible=False)
        self.figure.add_layout(self._window)

        sources = {"points": points.source, "bars": self._bars, "picked": picked}
        self.figure.js_on_event(SelectionGeometry, CustomJS(args=sources, code=callback("select_range")))
        count_picked = CustomJS(args=sources, code=callback("count_picked"))
        points.source.selected.js_on_change("indices", count_picked)
        self._bars.js_on_change("data", count_picked)
        on_zoom([self.figure.x_range], lambda: session.submit("bins", bool, lambda _: self._bin(), "", ZOOM_QUIET_S))
        self._fit: Fit | None = None
        self._kinds: dict[str, np.ndarray] = {}
        self._member_colour = ""
        self._field_mas = np.array([])

    def recolour(self, colours: Palette) -> None:
        self._field.fill_color = (*colours.field, 0.3)
        self._picked.fill_color = colours.selected
        self._window.line_color = colours.window
        self._member_colour = colours.member

    def show(self, result: Result, painting: Painting, span: Span, reframe: bool) -> None:
        stars, box = result.stars, result.fit.box
        if result.fit is not self._fit:
            self._fit, self._window.visible = result.fit, box is not None
            if box is not None:
                self._window.update(left=box.low[2], right=box.high[2])
            shown = stars.is_usable if box is None else stars.is_usable & box.holds_rows(stars, motion_only=True)
            self._field_mas = np.sort(stars["parallax"][shown])
            self.figure.yaxis.axis_label = "Stars" if box is None else "Stars in the motion window"
        self._kinds = {self._member_colour: stars["parallax"][result.member_rows]}
        if painting.categories:
            coloured = (painting.mark >= Tier.MODERATE) | (painting.mark == COLOURED)
            colours = np.array(painting.colours)[painting.shade]
            parallax_mas = stars["parallax"][painting.rows]
            self._kinds = {c: parallax_mas[coloured & (colours == c)] for c in dict.fromkeys(painting.colours)}
        set_frame(self.figure.x_range, span, False, reframe)
        self._bin()

    def _bin(self) -> None:
        edges = np.linspace(*visible(self.figure.x_range), _BINS + 1)
        field = np.diff(np.searchsorted(self._field_mas, edges))
        tops = np.cumsum(
            [np.zeros(_BINS), *(np.histogram(values, edges)[0] for values in self._kinds.values())], axis=0
        )
        kind, bar = np.nonzero(np.diff(tops, axis=0))
        self._bars.data = _compact(left=edges[:-1], right=edges[1:], top=field)
        stacked = _compact(left=edges[bar], right=edges[bar + 1], bottom=tops[kind, bar], top=tops[kind + 1, bar])
        self._stacks.data = stacked | {"colour": np.array(list(self._kinds))[kind].tolist()}
        # In a crowded field the members would be lost at the foot of the other stars.
        tallest = min(field.max(), 4 * tops.max()) if tops.any() else field.max()
        set_frame(self.figure.y_range, Span(0, 1.05 * max(tallest, tops.max(), 1)), False, True)


def _compact(**columns: np.ndarray) -> dict[str, object]:
    return {name: column.astype("float32") for name, column in columns.items()}
