"""Lines over the views: the window, the radius, and the isochrone with the stars that lie off it."""

import numpy as np
from bokeh.models import BoxAnnotation, ColumnDataSource
from bokeh.plotting import figure

from mlmoc_app.views.theme import Palette
from mlmoc_core import Result
from mlmoc_core.analysis.isochrone import Overlay
from mlmoc_core.analysis.planes import Axis, DiagramAxes


class Outlines:
    def __init__(self, sky: figure, motion: figure, diagram: figure) -> None:
        self._window = BoxAnnotation(fill_alpha=0, line_alpha=1, line_dash="dashed", visible=False, name="window")
        motion.add_layout(self._window)
        self._radius = sky.circle([0], [0], radius=1, fill_color=None, line_dash="dashed", visible=False)
        self._track = diagram.line(source=ColumnDataSource({"x": [], "y": []}, name="isochrone"), line_width=1.5)
        self._stragglers = diagram.scatter([], [], size=9, fill_color=None)

    def recolour(self, colours: Palette) -> None:
        for line in (self._window, self._radius.glyph, self._track.glyph, self._stragglers.glyph):
            line.line_color = colours.window

    def show_limits(self, result: Result) -> None:
        box, centre, radius_arcmin = result.fit.box, result.fit.centre, result.fit.chosen.get("radius_arcmin")
        self._window.visible = box is not None
        if box is not None:
            self._window.update(left=box.low[0], right=box.high[0], bottom=box.low[1], top=box.high[1])
        self._radius.visible = radius_arcmin is not None
        if radius_arcmin is not None and centre is not None:
            east_deg, north_deg = result.stars.centre.offsets_deg(centre.ra_deg, centre.dec_deg)
            self._radius.data_source.data = {"x": [east_deg], "y": [north_deg]}
            self._radius.glyph.radius = float(radius_arcmin) / 60

    def show_isochrone(self, overlay: Overlay | None, diagram: DiagramAxes, axes: dict[str, Axis]) -> None:
        colour, magnitude = diagram.place(overlay.magnitudes if overlay else np.empty((3, 0)))
        self._track.data_source.data = {"x": colour.astype("float32"), "y": magnitude.astype("float32")}
        rows = overlay.blue_stragglers if overlay else np.array([], int)
        self._stragglers.data_source.data = {"x": axes["colour"].values[rows], "y": axes["magnitude"].values[rows]}
