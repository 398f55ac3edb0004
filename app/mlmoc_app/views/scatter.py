"""A view of two quantities: the field as an image, and the drawn stars over it."""

import numpy as np
from bokeh.core.property.descriptors import UnsetValueError
from bokeh.events import Reset, SelectionGeometry
from bokeh.models import (
    BoxSelectTool,
    ColumnDataSource,
    CustomJS,
    GlyphRenderer,
    HoverTool,
    LassoSelectTool,
    LinearColorMapper,
    TapTool,
)
from bokeh.models import Scatter as Marker
from bokeh.plotting import figure

from mlmoc_app.state.session import Session
from mlmoc_app.views.backdrop import density_image, star_frame
from mlmoc_app.views.frame import ZOOM_QUIET_S, new_figure, on_zoom, set_frame, visible
from mlmoc_app.views.picking import MOST_PICKED, rows_under
from mlmoc_app.views.points import Points
from mlmoc_app.views.theme import Palette
from mlmoc_assets import callback
from mlmoc_core import Result
from mlmoc_core.analysis.planes import Axis, Span

_SCREEN_PX_PER_CELL = 1.5
_MOST_CELLS = 600
_TOOLTIPS = [
    ("source_id", "@source_id"),
    ("Probability or strength", "@probability{0.000}"),
    ("RA, Dec", "@ra{0.00000}, @dec{+0.00000} deg"),
    ("pmra, pmdec", "@pmra{0.000}, @pmdec{0.000} mas/yr"),
    ("Parallax", "@parallax{0.000} mas"),
    ("Magnitude, colour", "@magnitude{0.00}, @colour{0.00}"),
]


class Scatter:
    """Parameters
    ----------
    x, y
        Columns of the points, and keys of the axes.
    equal
        Keep one scale on both axes.
    tap_selects
        Whether a click selects a star.
    """

    def __init__(
        self, session: Session, points: Points, name: str, x: str, y: str, equal: bool = False, tap_selects: bool = True
    ) -> None:
        self._session, self._x, self._y = session, x, y
        selectors = [LassoSelectTool(continuous=False), BoxSelectTool()]
        selectors += [TapTool(visible=False, mode="replace")] if tap_selects else []
        self.figure: figure = new_figure(name, selectors)
        self._image = ColumnDataSource({key: [] for key in ("image", "x", "y", "dw", "dh")}, name=f"{name} image")
        self._greys = LinearColorMapper(["grey"], low=0, high=255)
        self.figure.image(source=self._image, color_mapper=self._greys)
        self._stars = star_frame(points.rows, points.rows)
        self._axes: tuple[Axis, ...] = ()

        self._renderer = self._add_points(points)
        renderers = [self._renderer]
        self.figure.add_tools(HoverTool(renderers=renderers, tooltips=_TOOLTIPS, limit=1, visible=False))
        for tool in selectors:
            tool.renderers = renderers

        on_zoom([self.figure.x_range, self.figure.y_range], self._redraw)
        self.figure.on_change("inner_width", lambda attr, old, new: self._redraw())
        self.figure.on_event(SelectionGeometry, self._pick_field_stars)
        if equal:
            keep_equal = CustomJS(args={"plot": self.figure}, code=callback("equal_scales"))
            for size in ("inner_width", "inner_height"):
                self.figure.js_on_change(size, keep_equal)
            for bounds in (self.figure.x_range, self.figure.y_range):
                bounds.js_on_change("end", keep_equal)
            self.figure.js_on_event(Reset, keep_equal)

    def _add_points(self, points: Points) -> GlyphRenderer:
        """One renderer for every kind of star, as each would index all the points again at every change."""
        style = {"x": self._x, "y": self._y, "line_color": None, **points.style}
        return self.figure.add_glyph(
            points.source,
            Marker(**style, fill_alpha=0.85),
            nonselection_glyph=Marker(**style, fill_alpha=0.15),
            selection_glyph=Marker(**style | {"size": 6}, line_width=1.5),
        )

    def recolour(self, colours: Palette) -> None:
        alphas = (0.24 + 0.4 * step / 254 for step in range(255))
        self._greys.palette = [(0, 0, 0, 0.0), *((*colours.field, round(alpha, 3)) for alpha in alphas)]
        self._renderer.selection_glyph.line_color = colours.selected

    def show(self, result: Result, axes: dict[str, Axis], spans: dict[str, Span], reframe: bool) -> None:
        x, y, plot = axes[self._x], axes[self._y], self.figure
        if (x, y) != self._axes:
            usable, self._axes, reframe = result.stars.is_usable, (x, y), True
            self._stars = star_frame(x.values[usable], y.values[usable])
            plot.xaxis.axis_label, plot.yaxis.axis_label = x.label, y.label
            self._redraw()
        set_frame(plot.x_range, spans[self._x], x.flipped, reframe)
        set_frame(plot.y_range, spans[self._y], y.flipped, reframe)

    def _pick_field_stars(self, event: SelectionGeometry) -> None:
        """A lasso or a box that holds no member is after field stars, few of which are points."""
        session, field, result, axes = self._session, self._session.field, self._session.result, self._axes
        drawn = field.selected_rows
        is_current = result is not None and result.stars.is_same_field(field.pipeline.stars)
        if not (event.final and event.geometry["type"] != "point" and result and is_current):
            return

        def select(rows: np.ndarray) -> None:
            if field.selected_rows is drawn and len(rows) <= MOST_PICKED:
                field.selected_rows = np.union1d(drawn, rows)

        if not result.member[drawn].any():
            session.submit("pick", lambda: rows_under(event.geometry, axes, result.stars.usable_rows), select)

    def _redraw(self) -> None:
        stars, plot = self._stars, self.figure
        x, y = visible(plot.x_range), visible(plot.y_range)
        try:
            sizes_px = [plot.inner_width, plot.inner_height]
        except UnsetValueError:  # the browser has not laid it out yet
            return
        width, height = (min(max(int(size / _SCREEN_PX_PER_CELL), 8), _MOST_CELLS) for size in sizes_px)
        place = {"x": [x.low], "y": [y.low], "dw": [x.high - x.low], "dh": [y.high - y.low]}
        if x.high > x.low and y.high > y.low and min(sizes_px) > 0:
            self._session.submit(
                f"{plot.name} image",
                lambda: place | {"image": [density_image(stars, x, y, width, height)]},
                lambda data: self._image.update(data=data),
                quiet_s=ZOOM_QUIET_S,
            )
