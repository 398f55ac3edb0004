"""A folding part in the side tabs, worked out only while it is in sight."""

from typing import Any

import panel as pn

from mlmoc_app.panels.base import Part
from mlmoc_app.state.session import Session
from mlmoc_app.views.chart import draw_chart
from mlmoc_app.views.theme import diagnostic_theme
from mlmoc_core import Result, Study
from mlmoc_core.export.charts import Chart

# Cards wait for a slider to rest, so that they never slow it.
_QUIET_S = 0.3


class Card(Part):
    tab: str
    title: str
    starts_open = False
    has_plot = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.plot = (
            pn.pane.HoloViews(sizing_mode="stretch_width", linked_axes=False, margin=0) if self.has_plot else None
        )
        self._drawn: tuple[Chart | None, bool] = None, False

    def draw(self, chart: Chart | None) -> None:
        dark = self.session.dark
        if self.plot is not None and (chart is not self._drawn[0] or dark != self._drawn[1]):
            self._drawn = chart, dark
            self.plot.param.update(object=chart and draw_chart(chart, dark), theme=diagnostic_theme(dark))


class MeasuredCard(Card):
    """Shows what `measure` finds, as ``found`` in the template."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.found: Any = None
        self._asked: Study | None = None
        self._answered = False

    def measure(self, study: Study) -> Any:
        """Runs in a thread."""
        raise NotImplementedError

    def update(self) -> None:
        study = self.session.study
        if self.shown and study is not None and study is not self._asked:
            self._asked = study
            self.session.submit(self.name, lambda: self.measure(study), self._show, quiet_s=_QUIET_S * self._answered)
        elif not self.shown and study is not self._asked:  # what it holds is stale, and would keep old stars alive
            self.found, self._asked, self._answered = None, None, False

    def _show(self, found: Any) -> None:
        self.found, self._answered = found, True

    def html(self) -> str | None:
        return super().html() if self._answered else ""

    def values(self, result: Result) -> dict[str, Any]:
        return {"found": self.found}
