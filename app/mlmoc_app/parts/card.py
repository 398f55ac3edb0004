"""A folding part in the side tabs, worked out only while it is in sight."""

from typing import Any

import holoviews as hv
import panel as pn

from mlmoc_app.jobs import Job
from mlmoc_app.parts.base import Part
from mlmoc_app.session import Session
from mlmoc_app.views.theme import diagnostic_theme
from mlmoc_core import MlmocError, Result

# Cards wait for a slider to rest, so that they never slow it.
_QUIET_S = 0.3


class Card(Part):
    tab: str
    title: str
    starts_open = False
    plot: pn.pane.HoloViews | None = None


class MeasuredCard(Card):
    """Shows what `measure` finds, as ``found`` in the template and through `draw` in a plot."""

    has_plot = True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        if self.has_plot:
            self.plot = pn.pane.HoloViews(sizing_mode="stretch_width", linked_axes=False, margin=0)
        self.found: Any = None
        self.problem = ""
        self._asked: tuple[object, ...] = ()

    def measure(self, result: Result) -> Any:
        """Runs in a thread. An `MlmocError` says why there is nothing to show."""
        raise NotImplementedError

    def draw(self, found: Any) -> hv.core.Dimensioned | None:
        return None

    def inputs(self) -> tuple[object, ...]:
        """The card is measured afresh when one of these changes."""
        return (self.session.result, self.session.dark)

    def update(self) -> None:
        result = self.session.result
        if self.shown and result is not None and (inputs := self.inputs()) != self._asked:
            job = Job(lambda: self.measure(result), self._show, self._explain, quiet_s=_QUIET_S * bool(self._asked))
            self._asked = inputs
            self.session.jobs.submit(self.name, job)

    def _show(self, found: Any) -> None:
        self.found, self.problem = found, ""
        if self.plot is not None:
            drawing = None if found is None else self.draw(found)
            if drawing is not None:
                drawing = drawing.opts(responsive=True, height=220, toolbar=None, active_tools=[])
            self.plot.param.update(object=drawing, theme=diagnostic_theme(self.session.dark))

    def _explain(self, error: MlmocError) -> None:
        self._show(None)
        self.problem = str(error)

    def values(self, result: Result) -> dict[str, Any]:
        return {"found": self.found, "problem": self.problem}
