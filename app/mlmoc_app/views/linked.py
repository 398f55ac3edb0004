"""Keep the four views in step with the session."""

from functools import partial

import numpy as np
import panel as pn
from bokeh.events import Tap
from bokeh.models import BoxAnnotation

from mlmoc_app.session import Session
from mlmoc_app.views.painting import paint
from mlmoc_app.views.parallax import ParallaxHistogram
from mlmoc_app.views.points import Points
from mlmoc_app.views.scatter import Scatter
from mlmoc_app.views.theme import palette, restyle
from mlmoc_core import Result
from mlmoc_core.analysis.planes import Axis, Span, field_axes, framing


class LinkedViews:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._points = points = Points()
        sky = Scatter(session, points, "sky", "east", "north", equal=True)
        motion = Scatter(session, points, "motion", "pmra", "pmdec", equal=True, tap_selects=False)
        colour_magnitude = Scatter(session, points, "cmd", "colour", "magnitude")
        self._views: list[Scatter | ParallaxHistogram] = [
            sky,
            motion,
            ParallaxHistogram(session, points),
            colour_magnitude,
        ]
        plots = [view.figure for view in self._views]
        self.roots = {
            f"view_{model.name}": pn.pane.Bokeh(model, sizing_mode="stretch_both", margin=0) for model in plots
        }

        self._window = BoxAnnotation(fill_alpha=0, line_alpha=1, line_dash="dashed", visible=False, name="window")
        motion.figure.add_layout(self._window)
        self._radius = sky.figure.circle([0], [0], radius=1, fill_color=None, line_dash="dashed", visible=False)
        motion.figure.on_event(Tap, lambda event: session.on_page(partial(self._tapped, event.x, event.y)))
        points.source.selected.on_change("indices", lambda attr, old, new: self._selected(new))

        self._result: Result | None = None
        self._dark: bool | None = None
        self._axes: dict[str, Axis] = {}
        self._spans: dict[str, Span] = {}
        self._updating = False

    def update(self) -> None:
        session, self._updating = self._session, True
        try:
            if session.result is not None and (session.result is not self._result or session.dark != self._dark):
                self._show(session.result)
            self._points.select(session.selected_rows)
        finally:
            self._updating = False

    def _show(self, result: Result) -> None:
        session, before = self._session, self._result
        self._result = result
        if session.dark != self._dark:
            self._recolour(session.dark)
        if before is None or result.stars is not before.stars:
            self._axes, before = field_axes(result.stars), None
            session.selected_rows = session.selected_rows[:0]
        if before is None or result.fit is not before.fit:
            self._spans = framing(result, self._axes)
            self._outline(result)
        self._points.show(result, self._axes, paint(session, result))
        for view in self._views:
            view.show(result, self._axes, self._spans, reframe=before is None or _another_cluster(result, before))

    def _recolour(self, dark: bool) -> None:
        self._dark, colours = dark, palette(dark)
        self._window.line_color = self._radius.glyph.line_color = colours.window
        for view in self._views:
            restyle(view.figure, dark)
            view.recolour(colours)

    def _outline(self, result: Result) -> None:
        box, centre, radius_arcmin = result.fit.box, result.fit.centre, result.fit.chosen.get("radius_arcmin")
        self._window.visible = box is not None
        if box is not None:
            self._window.update(left=box.low[0], right=box.high[0], bottom=box.low[1], top=box.high[1])
        self._radius.visible = radius_arcmin is not None
        if radius_arcmin is not None and centre is not None:
            east_deg, north_deg = result.stars.centre.offsets_deg(centre.ra_deg, centre.dec_deg)
            self._radius.data_source.data = {"x": [east_deg], "y": [north_deg]}
            self._radius.glyph.radius = radius_arcmin / 60

    def _selected(self, indices: list[int]) -> None:
        if not self._updating:
            self._session.selected_rows = self._points.rows_at(indices)
            self._session.on_page(lambda: None)

    def _tapped(self, pmra_mas_yr: float, pmdec_mas_yr: float) -> None:
        """A click clears the selection if there is one, as it does in the other views."""
        session = self._session
        if len(session.selected_rows):
            session.selected_rows = session.selected_rows[:0]
        else:
            session.use(session.settings.pointed_at(round(pmra_mas_yr, 2), round(pmdec_mas_yr, 2)))


def _another_cluster(result: Result, before: Result) -> bool:
    new, old = result.location.target, before.location.target
    return new is not None and (old is None or bool((np.abs(new.mean - old.mean) > 3 * old.spread).any()))
