"""A titled part of a page, worked out only while that page is in sight."""

from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import ref

import param

from mlmoc_app.state.opener import Opener
from mlmoc_app.state.references import References
from mlmoc_app.state.state import State
from mlmoc_app.views.chart import ChartView
from mlmoc_app.views.points import Points
from mlmoc_app.widgets.markup import tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, show, stack
from mlmoc_core import Study
from mlmoc_core.export.charts.chart import Chart
from mlmoc_core.export.charts.members import CHARTS

# A card waits this long for a slider to rest, so as never to slow one. The isochrone fit has waited already.
_RESTS_S = 0.3
# The style of a part that fades while its card is out of date.
FADING = {"opacity": "var(--freshness, 1)", "transition": "opacity 0.2s"}


@dataclass(frozen=True)
class Tools:
    """What the cards of one page may call on."""

    state: State
    opener: Opener
    references: References
    points: Points


class Card(Part):
    """A subclass gives its `parts`, and keeps them up to date in `refresh`.

    Attributes
    ----------
    key
        Names it in styles and tests.
    columns
        How many of the page's three it takes.
    waits_for_fit
        Whether it shows the study whose isochrone fit is done, and not the newest.
    """

    key: str
    title: str
    columns = 1
    waits_for_fit = False

    def __init__(self, tools: Tools, page: str) -> None:
        super().__init__(tools.state)
        self.tools, self._page = tools, page
        # The page sets these while the card is behind. A change of its own style would lay out every chart again.
        styles = {"gap": "8px", **{f"--{name}": f"var(--{name}-{self.key})" for name in ("updating", "freshness")}}
        title = Text(tag("h2", self.title, tag("span", "Updating…", kind="updating")))
        self.layout = stack(title, *self.parts(), name=f"card card-{self.key} span-{self.columns}", styles=styles)
        self._refresh_in_sight()

    def parts(self) -> list[Any]:
        raise NotImplementedError

    def refresh(self, study: Study) -> None:
        """Called whenever something that a card might show has changed."""

    @param.depends(
        *(f"state.{name}" for name in ("page", "measured", "fitted", "reference", "trials", "tasks", "dark")),
        watch=True,
    )
    def _refresh_in_sight(self) -> None:
        if self.state.page != self._page:
            return
        study = self.state.fitted if self.waits_for_fit else self.state.measured
        show(self.layout, visible=study is not None)  # what it holds is of another field
        if study is not None:
            self.refresh(study)


class MeasuredCard(Card):
    """What `measure` finds in a thread, `present` shows. While that is out of date, the card fades and says so."""

    _measured: Study | None = None
    _presented: ref[Study] | None = None  # weak, so as to keep no old stars alive
    _quiet_s = 0.0

    def measure(self, study: Study) -> Any:
        raise NotImplementedError

    def present(self, found: Any) -> None:
        raise NotImplementedError

    def refresh(self, study: Study) -> None:
        if study is not self._measured:
            self._measured = study
            work, done = partial(self.measure, study), partial(self._present, study)
            self.state.submit(f"card {self.key}", work, done, quiet_s=self._quiet_s)
            self._quiet_s = 0.0 if self.waits_for_fit else _RESTS_S
        self._show_staleness()

    def _present(self, study: Study, found: Any) -> None:
        self.present(found)
        self._presented = ref(study)
        self._show_staleness()

    @param.depends("state.settings", "state.is_refitting", watch=True)
    def _show_staleness(self) -> None:
        if self.state.page == self._page:
            is_current = self.state.is_current(self._presented() if self._presented else None)
            behind = self.state.cards_behind
            self.state.cards_behind = behind - {self.key} if is_current else behind | {self.key}

    @param.depends("state.page", "state.dark", watch=True)
    def _measure_at_once(self) -> None:
        """What it holds may be stale, and would keep old stars alive."""
        self._measured, self._quiet_s = None, 0.0
        self._refresh_in_sight()


class ChartCard(MeasuredCard):
    """``key`` is the chart's, and ``needs`` names the measurement of the `Study` that it draws.

    Where that is left out, the card gives the study's reason. ``lacking`` is for a chart that has one more condition.
    """

    needs, lacking, height_px = "member_rows", "", 190

    def parts(self) -> list[Any]:
        self.view = ChartView(self.state, self.key, self.height_px)
        self.view.layout.styles |= FADING
        return [self.view]

    def measure(self, study: Study) -> Chart | str:
        return CHARTS[self.key](study) or self.why_none(study)

    def why_none(self, study: Study) -> str:
        reason = study.why_no(self.needs)
        return f"Not shown, as {reason}." if reason else self.lacking

    def present(self, found: Chart | str) -> None:
        self.view.draw(found)
