"""A view of two quantities: the field as an image, and the drawn stars over it."""

from functools import partial
from typing import Any

import numpy as np
import param
from bokeh.events import Tap
from bokeh.models import (
    BoxSelectTool,
    ColumnDataSource,
    CustomJSHover,
    GlyphRenderer,
    HoverTool,
    Image,
    LassoSelectTool,
    LinearColorMapper,
)
from bokeh.models import Scatter as Marker
from bokeh.plotting import figure

from mlmoc_app.views.backdrop import density_image
from mlmoc_app.views.picking import on_shape, row_at, rows_under
from mlmoc_app.views.points import Points
from mlmoc_app.views.scene import is_another_cluster
from mlmoc_app.views.theme import Palette, palette, restyle
from mlmoc_app.views.viewport import Viewport, new_figure, pane_of
from mlmoc_app.widgets.part import Part
from mlmoc_assets import script
from mlmoc_core import Result
from mlmoc_core.analysis.planes import Axis, AxisRange

_SCREEN_PX_PER_CELL = 1.5
_FEWEST_CELLS, _MOST_CELLS = 8, 600
_SOUGHT_MARGIN = 0.05
_TOOLTIPS = [
    ("RA, Dec", "@ra{0.00000}, @dec{+0.00000} deg"),
    ("pmra, pmdec", "@pmra{0.000}, @pmdec{0.000} mas/yr"),
    ("Parallax", "@parallax{0.000} mas"),
    ("Magnitude, colour", "@magnitude{0.00}, @colour{0.00}"),
]


class Scatter(Part):
    """A subclass names its plane, and may add marks of its own.

    Attributes
    ----------
    x, y
        Columns of the points, and keys of the scene's axes.
    equal
        Whether both axes keep one scale.
    """

    key: str
    x: str
    y: str
    equal = False

    def __init__(self, points: Points) -> None:
        super().__init__(points.state)
        self.points, self.scene = points, points.scene
        selectors = [LassoSelectTool(continuous=False), BoxSelectTool()]
        self.figure: figure = new_figure(self.key, selectors)
        self._viewport = Viewport(self.figure, lambda: self.state.later(self._redraw))
        self._image = ColumnDataSource({key: [] for key in ("image", "x", "y", "dw", "dh")}, name=f"{self.key} image")
        self._greys = LinearColorMapper(["grey"], low=0, high=255)
        image = Image(**{key: key for key in self._image.data}, color_mapper=self._greys)
        # What the legend can switch off, by its key there. A subclass adds its own.
        self.switched: dict[str, Any] = {"field": self.figure.add_glyph(self._image, image)}
        self._marked = Marker(x=self.x, y=self.y, size="size", line_color=None, fill_alpha=0.7)
        self.figure.add_glyph(points.marked, self._marked)
        self._renderer = self._add_points()
        self._hover = HoverTool(renderers=[self._renderer], limit=1, visible=False)
        self._hover.formatters = {
            "@id_low": CustomJSHover(args={"points": points.source}, code=script("callbacks/source_id"))
        }
        self.figure.add_tools(self._hover)
        for tool in selectors:
            tool.renderers = [self._renderer]
        on_shape(
            self.figure,
            self.state,
            lambda shape: partial(rows_under, shape, self._axes, self.state.result.stars.is_usable),
        )
        self.figure.on_event(Tap, lambda event: self.state.act(partial(self.clicked, event.x, event.y)))

        self._field = np.empty((2, 0))
        self._axes: tuple[Axis, ...] = ()
        self._shown: Result | None = None
        self.add_marks()
        self.layout = pane_of(self.figure)
        self._recolour()
        self._switch()
        self._show()

    def add_marks(self) -> None:
        """Add what is drawn over the points."""

    def show_marks(self, result: Result) -> None:
        """Bring those marks up to date."""

    def colour_marks(self, colours: Palette) -> None:
        """Give them the page's colours."""

    def clicked(self, x: float, y: float) -> None:
        """Select the star at this place, or none."""
        viewport = self._viewport
        if viewport.is_laid_out:
            spans = [viewport.visible(axis) for axis in "xy"]
            px_per_unit = [px / (span.high - span.low) for px, span in zip(viewport.size_px, spans, strict=True)]
            self.state.pick(
                row_at((x, y), px_per_unit, self._axes, self.points.rows, self.state.result.stars.usable_rows)
            )

    def _add_points(self) -> GlyphRenderer:
        """One renderer for every kind of star, as each would index all the points again at every change."""
        style = {"x": self.x, "y": self.y, "line_color": None, **self.points.style}
        return self.figure.add_glyph(
            self.points.source,
            Marker(**style, fill_alpha=0.85),
            nonselection_glyph=Marker(**style, fill_alpha=0.15),
            selection_glyph=Marker(**style | {"size": 6}, line_width=1.5),
        )

    @param.depends("state.dark", watch=True)
    def _recolour(self) -> None:
        colours = palette(self.state.dark)
        restyle(self.figure, self.state.dark)
        self._greys.palette = colours.field_shades
        self._renderer.selection_glyph.line_color = self._marked.fill_color = colours.selected
        self.colour_marks(colours)

    @param.depends("state.hidden_marks", watch=True)
    def _switch(self) -> None:
        for key, renderer in self.switched.items():
            renderer.visible = key not in self.state.hidden_marks

    @param.depends("state.study", "state.trials", watch=True)
    def _show(self) -> None:
        if self.y not in self.scene.axes:
            return
        result = self.state.result
        x, y = self.scene.axes[self.x], self.scene.axes[self.y]
        move, self._shown = is_another_cluster(result, self._shown), result
        if (x, y) != self._axes:
            usable, self._axes, move = result.stars.is_usable, (x, y), True
            self._field = np.array([x.values[usable], y.values[usable]], self.points.precision)
            self.figure.xaxis.axis_label, self.figure.yaxis.axis_label = x.label, y.label
            self.state.jobs.drop(f"{self.key} image")
            self._image.data = {key: [] for key in self._image.data}  # the browser reports the move, for the next
        else:
            move |= self.hides_members()
        self._frame(self.scene.spans[self.x], self.scene.spans[self.y], move)
        self._hover.tooltips = [
            ("source_id", "@id_low{id}"),
            (result.score_name, "@probability{0.000}"),
            *self.tooltips(),
        ]
        self.show_marks(result)

    def tooltips(self) -> list[tuple[str, str]]:
        """List what else a star's tooltip has, after its id and its score."""
        return _TOOLTIPS

    def hides_members(self) -> bool:
        """Whether some members are out of sight, though the user has not zoomed."""
        rows, (x, y) = self.state.result.member_rows, self._axes
        return len(rows) > 0 and self._viewport.hides(x=x.span(rows), y=y.span(rows))

    def _frame(self, x_span: AxisRange, y_span: AxisRange, move: bool) -> None:
        x, y = self._axes
        ends = x_span[::-1] if x.flipped else x_span, y_span[::-1] if y.flipped else y_span
        self._viewport.frame(*ends, move, self.equal)

    @param.depends("state.sought", watch=True)
    def _bring_into_sight(self) -> None:
        star = self.state.selected[:1]
        if self.y not in self.scene.axes or not self._viewport.is_laid_out:
            return
        spans, places = [self._viewport.visible(name) for name in "xy"], [axis.span(star) for axis in self._axes]
        wider = [span.joined(place) for span, place in zip(spans, places, strict=True)]
        if wider != spans and all(np.isfinite(axis.values[star]).any() for axis in self._axes):
            self._frame(wider[0].padded(_SOUGHT_MARGIN), wider[1].padded(_SOUGHT_MARGIN), move=True)

    def _redraw(self) -> None:
        for name, axis in zip("xy", self._axes, strict=False):
            self._viewport.label(name, axis)
        stars, x, y = self._field, self._viewport.visible("x"), self._viewport.visible("y")
        width, height = (
            min(max(int(size_px / _SCREEN_PX_PER_CELL), _FEWEST_CELLS), _MOST_CELLS)
            for size_px in self._viewport.size_px
        )
        place = {"x": [x.low], "y": [y.low], "dw": [x.high - x.low], "dh": [y.high - y.low]}
        if x.high > x.low and y.high > y.low:
            self.state.submit(
                f"{self.key} image",
                lambda: place | {"image": [density_image(stars, x, y, width, height)]},
                lambda data: self._image.update(data=data),
            )
