"""Marks over the views: the window, the radius, the isochrone, and the members with odd photometry."""

import numpy as np
from bokeh.models import BoxAnnotation, ColumnDataSource
from bokeh.plotting import figure

from mlmoc_app.views.theme import FLAG_MARKS, Palette
from mlmoc_core import Result
from mlmoc_core.analysis.isochrone import Overlay
from mlmoc_core.analysis.planes import Axis, DiagramAxes
from mlmoc_core.analysis.sequence import PhotometricFlags


class Outlines:
    def __init__(self, sky: figure, motion: figure, diagram: figure) -> None:
        self._window = BoxAnnotation(fill_alpha=0, line_alpha=1, line_dash="dashed", visible=False, name="window")
        motion.add_layout(self._window)
        self._radius = sky.circle([0], [0], radius=1, fill_color=None, line_dash="dashed", visible=False)
        self._track = diagram.line(source=ColumnDataSource({"x": [], "y": []}, name="isochrone"), line_width=1.5)
        self._stragglers = diagram.scatter([], [], size=9, fill_color=None)
        flagged = ColumnDataSource({"x": [], "y": [], "marker": []}, name="flagged")
        self._flagged = diagram.scatter(source=flagged, marker="marker", size=6, fill_color=None, line_alpha=0.7)

    def recolour(self, colours: Palette) -> None:
        for line in (self._window, self._radius.glyph, self._track.glyph, self._stragglers.glyph, self._flagged.glyph):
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

    def show_flags(self, flags: PhotometricFlags | None, axes: dict[str, Axis]) -> None:
        kinds = flags.by_first_flag() if flags else {}
        rows = np.concatenate([np.array([], int), *kinds.values()])
        markers = [FLAG_MARKS[name][0] for name, flagged in kinds.items() for _ in flagged]
        x, y = (axes[name].values[rows].astype("float32") for name in ("colour", "magnitude"))
        source = self._flagged.data_source
        if not (np.array_equal(y, source.data["y"]) and np.array_equal(x, source.data["x"])):
            source.data = {"x": x, "y": y, "marker": markers}

    def show_isochrone(self, overlay: Overlay | None, diagram: DiagramAxes, axes: dict[str, Axis]) -> None:
        colour, magnitude = diagram.place(overlay.magnitudes if overlay else np.empty((3, 0)))
        self._track.data_source.data = {"x": colour.astype("float32"), "y": magnitude.astype("float32")}
        rows = overlay.blue_stragglers if overlay else np.array([], int)
        self._stragglers.data_source.data = {"x": axes["colour"].values[rows], "y": axes["magnitude"].values[rows]}
