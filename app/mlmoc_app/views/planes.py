"""The planes that stars are drawn on, each with its own marks."""

import numpy as np
import param
from bokeh.models import BoxAnnotation, ColumnDataSource
from bokeh.models import Scatter as Marker

from mlmoc_app.state.state import NO_ROWS
from mlmoc_app.views.scatter import Scatter
from mlmoc_app.views.theme import Palette
from mlmoc_core import Result


class Sky(Scatter):
    key, x, y, equal = "sky", "east", "north", True

    def add_marks(self) -> None:
        self._radius = self.switched["windows"] = self.figure.circle(
            [], [], radius=1, fill_color=None, line_dash="dashed"
        )

    def colour_marks(self, colours: Palette) -> None:
        self._radius.glyph.line_color = colours.window

    def show_marks(self, result: Result) -> None:
        centre, radius_arcmin = result.fit.centre, result.fit.chosen.get("radius_arcmin")
        place: dict[str, list[float]] = {"x": [], "y": []}
        if radius_arcmin is not None and centre is not None:
            east_deg, north_deg = result.stars.centre.offsets_deg(centre.ra_deg, centre.dec_deg)
            place, self._radius.glyph.radius = {"x": [east_deg], "y": [north_deg]}, float(radius_arcmin) / 60
        if place != self._radius.data_source.data:
            self._radius.data_source.data = place

    def clicked(self, x: float, y: float) -> None:
        if not self.state.pointing:
            super().clicked(x, y)
            return
        place = self.state.result.stars.centre.shifted(np.array([x, y]))
        self.state.point_at(ra_deg=round(place.ra_deg, 4), dec_deg=round(place.dec_deg, 4))


class Motion(Scatter):
    key, x, y, equal = "motion", "pmra", "pmdec", True

    def add_marks(self) -> None:
        self._window = BoxAnnotation(fill_alpha=0, line_dash="dashed", name="window")
        self.switched["windows"] = self._window
        self.figure.add_layout(self._window)

    def colour_marks(self, colours: Palette) -> None:
        self._window.line_color = colours.window

    def show_marks(self, result: Result) -> None:
        self._window.line_alpha = 0 if (box := result.fit.box) is None else 1
        if box is not None:
            self._window.update(left=box.low[0], right=box.high[0], bottom=box.low[1], top=box.high[1])

    def clicked(self, x: float, y: float) -> None:
        if self.state.pointing:
            self.state.point_at(pmra_mas_yr=round(x, 2), pmdec_mas_yr=round(y, 2))
        else:
            super().clicked(x, y)


class ColourMagnitude(Scatter):
    key, x, y = "cmd", "colour", "magnitude"
    _drawn: tuple[object, object] | None = None

    def add_marks(self) -> None:
        plot = self.figure
        self._track = plot.line(source=ColumnDataSource({"x": [], "y": []}, name="isochrone"), line_width=1.5)
        self._stragglers = plot.scatter([], [], size=9, fill_color=None)
        self._binaries = plot.scatter([], [], marker="cross", size=6, fill_color=None)
        self.switched |= {"isochrone": self._track, "stragglers": self._stragglers}
        marks = Marker(x=self.x, y=self.y, marker=self.points.flag_marker, size=6, fill_color=None, line_alpha=0.7)
        self._flagged = plot.add_glyph(self.points.source, marks, nonselection_glyph=marks, selection_glyph=marks)

    def colour_marks(self, colours: Palette) -> None:
        for renderer in (self._track, self._stragglers, self._binaries, self._flagged):
            renderer.glyph.line_color = colours.window

    def show_marks(self, result: Result) -> None:
        self._show_isochrone()

    @param.depends("state.fitted", watch=True)
    def _show_isochrone(self) -> None:
        overlay = self.state.fitted.overlay if self.state.fitted else None
        if (overlay, self.scene.diagram) == self._drawn:
            return
        self._drawn = overlay, self.scene.diagram
        colour, magnitude = self.scene.diagram.place(overlay.magnitudes if overlay else np.empty((3, 0)))
        self._track.data_source.data = {"x": colour.astype("float32"), "y": magnitude.astype("float32")}
        self._stragglers.data_source.data = self._places(overlay.blue_stragglers if overlay else NO_ROWS)
        self._show_binaries()

    @param.depends("state.hidden_marks", watch=True)
    def _show_binaries(self) -> None:
        """Send their places only while they are switched on, as they are many and change with every fit."""
        overlay = self.state.fitted.overlay if self.state.fitted and "binaries" not in self.state.hidden_marks else None
        if overlay or len(self._binaries.data_source.data["x"]):
            self._binaries.data_source.data = self._places(overlay.binaries if overlay else NO_ROWS)

    def _places(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        axes = self.scene.axes
        return {"x": axes[self.x].values[rows].astype("float32"), "y": axes[self.y].values[rows].astype("float32")}


class Umap(Scatter):
    key, x, y = "embedding", "umap_1", "umap_2"
