"""Keep the linked views in step with the session."""

from functools import partial

import numpy as np
import panel as pn
from bokeh.events import Tap

from mlmoc_app.state.session import Session
from mlmoc_app.views.outlines import Outlines
from mlmoc_app.views.painting import likely_rows, paint
from mlmoc_app.views.parallax import ParallaxHistogram
from mlmoc_app.views.points import Points
from mlmoc_app.views.scatter import Scatter
from mlmoc_app.views.theme import palette, restyle
from mlmoc_core import Result, Study
from mlmoc_core.analysis.planes import Axis, DiagramAxes, Span, astrometric_axes, framing
from mlmoc_core.trials.embedding import Embedding


class LinkedViews:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._points = points = Points()
        sky = Scatter(session, points, "sky", "east", "north", equal=True)
        motion = Scatter(session, points, "motion", "pmra", "pmdec", equal=True, tap_selects=False)
        diagram = Scatter(session, points, "cmd", "colour", "magnitude")
        self._scatters = [sky, motion, diagram, Scatter(session, points, "embedding", "umap_1", "umap_2")]
        self._histogram = ParallaxHistogram(session, points)
        self._outlines = Outlines(sky.figure, motion.figure, diagram.figure)
        self._figures = [*(view.figure for view in self._scatters), self._histogram.figure]
        self.roots = {f"view_{f.name}": pn.pane.Bokeh(f, sizing_mode="stretch_both", margin=0) for f in self._figures}
        motion.figure.on_event(Tap, lambda event: session.on_page(partial(self._tapped, event.x, event.y)))
        points.source.selected.on_change("indices", lambda attr, old, new: self._selected(new))

        # What each stage was last drawn from.
        self._seen: dict[str, tuple[object, ...]] = {}
        self._result: Result | None = None
        self._axes: dict[str, Axis] = {}
        self._spans: dict[str, Span] = {}
        self._likely = np.array([], int)
        self._updating = False
        self._recolour()

    def update(self) -> None:
        study, field = self._session.study, self._session.field
        if study is None or not study.result.stars.is_same_field(field.pipeline.stars):
            return
        self._updating = True
        try:
            self._show(study)
            self._points.select(field.selected_rows)
        finally:
            self._updating = False

    def _changed(self, stage: str, *inputs: object) -> bool:
        changed, self._seen[stage] = self._seen.get(stage) != inputs, inputs
        return changed

    def _recolour(self) -> None:
        if self._changed("theme", dark := self._session.dark):
            for figure in self._figures:
                restyle(figure, dark)
            for scatter in self._scatters:
                scatter.recolour(palette(dark))
            self._histogram.recolour(palette(dark))
            self._outlines.recolour(palette(dark))

    def _show(self, study: Study) -> None:
        session, result, stars, diagram = self._session, study.result, study.result.stars, DiagramAxes.of(study)
        self._recolour()
        if self._changed("stars", stars):
            self._axes, self._result = astrometric_axes(stars), None
        if self._changed("diagram", stars, diagram):
            self._axes = self._axes | diagram.axes(stars)
        if self._changed("embedding", stars, session.field.embedding):
            self._axes = self._axes | _embedding_axes(session.field.embedding, len(stars))
        if self._changed("fit", result.fit, *self._axes.values()):
            self._spans, self._likely = framing(result, self._axes), likely_rows(result)
            self._outlines.show_limits(result)
        changed = self._changed("painting", result, session.dark, session.field.comparison_with, *self._axes.values())
        if changed or not np.isin(session.field.selected_rows, self._points.rows).all():
            painting = paint(session, result, self._likely)
            self._points.show(result, self._axes, painting)
            self._outlines.show_flags(study.photometric_flags, self._axes)
            reframe = self._result is None or _another_cluster(result, self._result)
            for view in self._scatters:
                view.show(result, self._axes, self._spans, reframe)
            self._histogram.show(result, painting, self._spans["parallax"], reframe)
        if self._changed("overlay", session.overlay, diagram):
            self._outlines.show_isochrone(session.overlay, diagram, self._axes)
        self._result = result

    def _selected(self, indices: list[int]) -> None:
        if not self._updating and self._result and self._result.stars.is_same_field(self._session.field.pipeline.stars):
            self._session.field.selected_rows = self._points.rows_at(indices)
            self._session.on_page(lambda: None)

    def _tapped(self, pmra_mas_yr: float, pmdec_mas_yr: float) -> None:
        """A click clears the selection if there is one, as it does in the other views."""
        session = self._session
        if len(session.field.selected_rows):
            session.field.selected_rows = session.field.selected_rows[:0]
        else:
            session.use(session.settings.pointed_at(round(pmra_mas_yr, 2), round(pmdec_mas_yr, 2)))


def _embedding_axes(embedding: Embedding | None, n_rows: int) -> dict[str, Axis]:
    xy = np.broadcast_to(np.nan, (n_rows, 2)) if embedding is None else embedding.xy
    return {f"umap_{axis + 1}": Axis(f"UMAP {axis + 1}", xy[:, axis]) for axis in range(2)}


def _another_cluster(result: Result, before: Result) -> bool:
    new, old = result.location.target, before.location.target
    return new is not None and (old is None or bool((np.abs(new.mean - old.mean) > 3 * old.spread).any()))
