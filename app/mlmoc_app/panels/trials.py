"""Cards whose work is long, and starts with a button."""

from typing import Any

from mlmoc_app.panels.card import Card
from mlmoc_app.state.session import FieldState, Session
from mlmoc_app.views.chart import chart_key
from mlmoc_core import Pipeline, Result, Settings, Watch, embed, recovery, scan, stability
from mlmoc_core.export import charts, extras
from mlmoc_core.export.members import Export
from mlmoc_core.methods.hdbscan import Hdbscan
from mlmoc_core.pipeline.settings import declarations


class Trial(Card):
    """Its outcome goes when other stars are opened, and is marked stale when the settings change."""

    tab = "checks"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.outcome: Any = None
        self._asked: tuple[FieldState, Settings] | None = None

    def work(self, pipeline: Pipeline, settings: Settings, watch: Watch) -> Any:
        raise NotImplementedError

    def export(self, result: Result, outcome: Any) -> Export:
        return extras.plain_export(result, outcome)

    def take(self, outcome: Any) -> None:
        self.outcome = outcome

    def update(self) -> None:
        if self._asked and self._asked[0] is not self.session.field:
            self._asked = None
            self.take(None)

    def values(self, result: Result) -> dict[str, Any]:
        stale = self._asked is not None and self._asked[1] != self.session.settings
        return {"outcome": self.outcome, "stale": stale, "running": self.name in self.session.tasks}

    def on_start(self) -> None:
        field, settings = self.session.field, self.session.settings

        def done(outcome: Any) -> None:
            self._asked = field, settings
            self.take(outcome)

        self.session.start(self.name, self.title, lambda watch: self.work(field.pipeline, settings, watch), done)

    def on_export(self) -> None:
        if (outcome := self.outcome) is not None:
            self.session.download(f"{self.name}.csv", lambda study: self.export(study.result, outcome).to_bytes("csv"))


class Stability(Trial):
    name, title = "stability", "Stability"
    work = staticmethod(stability)

    def values(self, result: Result) -> dict[str, Any]:
        return super().values(result) | {"declarations": declarations()}


class Recovery(Trial):
    name, title, has_plot = "recovery", "Test this field", True
    work = staticmethod(recovery)
    _chart: charts.Chart | None = None

    def take(self, outcome: Any) -> None:
        self.outcome, self._chart = outcome, None if outcome is None else charts.recovery(outcome)

    def update(self) -> None:
        super().update()
        self.draw(self._chart)

    def values(self, result: Result) -> dict[str, Any]:
        return super().values(result) | {"key": chart_key(self._chart, self.session.dark)}

    def on_figure(self) -> None:
        from mlmoc_core.export.figures import chart_bytes

        if chart := self._chart:
            self.session.download("recovery.pdf", lambda _: chart_bytes(chart, "pdf"))


class Scan(Trial):
    name, title = "scan", "Scan HDBSCAN's parameters"
    work = staticmethod(scan)

    def export(self, result: Result, outcome: Any) -> Export:
        return extras.scan_export(result, outcome)

    def take(self, outcome: Any) -> None:
        self.outcome = self.session.field.scan = outcome

    def on_apply(self, name: str) -> None:
        size, min_samples = map(int, name.split())
        self.session.change({"method": Hdbscan.name, "min_cluster_size": size, "min_samples": min_samples})


class Umap(Trial):
    name, title = "umap", "UMAP view"
    work = staticmethod(embed)

    def export(self, result: Result, outcome: Any) -> Export:
        return extras.embedding_export(result, outcome)

    def take(self, outcome: Any) -> None:
        self.outcome = self.session.field.embedding = outcome
