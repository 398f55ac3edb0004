"""Cards whose work is long, and starts with a button."""

from functools import partial
from typing import Any

import pandas as pd
import panel as pn

from mlmoc_app.panels.activity import TaskBar
from mlmoc_app.panels.cards.card import Card
from mlmoc_app.state.trials import TRIALS, download_trial, outcome_of, start_trial
from mlmoc_app.views.chart import ChartView
from mlmoc_app.views.planes import Umap
from mlmoc_app.widgets.markup import hint, table, tag
from mlmoc_app.widgets.stock import Text, row, show, stack
from mlmoc_core import MlmocError, Study
from mlmoc_core.export.charts import members as charts
from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.methods.hdbscan import Hdbscan
from mlmoc_core.pipeline.settings import declarations
from mlmoc_core.trials.scan import Scan

_SHIFTS = ("Δ pmra", "Δ pmdec", "Δ parallax")
# The share of the heat map's colour in its palest and its darkest cell.
_PALEST, _DARKEST = 0.1, 0.75


class TrialCard(Card):
    """``key`` names the trial. Its outcome is marked stale when the settings change."""

    about: str

    @property
    def title(self) -> str:  # type: ignore[override]
        return TRIALS[self.key].title

    def parts(self) -> list[Any]:
        self._shown: Any = None
        self.start = self.button("Run", "start", partial(start_trial, self.state, self.key))
        self.downloads = [self.button("Download (CSV)", "export", partial(download_trial, self.state, self.key))]
        self.downloads += self.more_downloads()
        self.task, self._stale, self.outcome = TaskBar(self.state, self.key), Text(), stack()
        return [Text(hint(self.about)), row(self.start, *self.downloads), self.task, self._stale, self.outcome]

    def more_downloads(self) -> list[Any]:
        return []

    def views_of(self, outcome: Any) -> list[Any]:
        raise NotImplementedError

    def refresh(self, study: Study) -> None:
        run, outcome = self.state.trials.get(self.key), outcome_of(self.state, self.key)
        show(self.start, disabled=self.key in self.state.tasks)
        for button in self.downloads:
            show(button, disabled=run is None)
        is_stale = run and run.settings != study.result.settings
        self._stale.write(
            tag("p", "The settings have changed since this was run.", kind="help warn") if is_stale else ""
        )
        if outcome is not self._shown:
            self._shown, self.outcome.objects = outcome, [] if outcome is None else self.views_of(outcome)


class Stability(TrialCard):
    key, columns = "stability", 3
    about = "Reruns with other limits and windows, one at a time. The tables show how far the means move."

    def parts(self) -> list[Any]:
        self.views: dict[str, ChartView] = {}
        return super().parts()

    def views_of(self, outcome: pd.DataFrame) -> list[Any]:
        columns = []
        for name, chart in charts.stability(outcome).items():
            if name not in self.views:
                self.views[name] = ChartView(self.state, f"stability {name}", height_px=170)
            self.views[name].draw(chart)
            columns.append(stack(self.views[name], Text(_shifts(outcome, name))))
        styles = {"display": "grid", "gap": "16px", "grid-template-columns": "repeat(auto-fit, minmax(340px, 1fr))"}
        return [stack(*columns, styles=styles)]


def _shifts(runs: pd.DataFrame, setting: str) -> str:
    base, rows = runs.iloc[0], [["as run", f"{runs['n_members'].iloc[0]:,}", "", "", ""]]
    for _, run in runs[runs["setting"] == setting].iterrows():
        shifts = [f"{run[name] - base[name]:+z.3f}" if run["n_members"] else "" for name in KINEMATICS]
        rows.append([f"{run['value']:g} {declarations()[setting].unit}", f"{run['n_members']:,}", *shifts])
    units = ("mas/yr", "mas/yr", "mas")
    return table(rows, ["", "Members", *(tag("span", s, tag("small", u)) for s, u in zip(_SHIFTS, units, strict=True))])


class Recovery(TrialCard):
    key = "recovery"
    about = (
        "Plants five simulated clusters like this one in your field, in place of its members, and looks for each with"
        " your settings."
    )

    def more_downloads(self) -> list[Any]:
        self.view = ChartView(self.state, self.key)
        return [self.button("Figure", "figure", self._figure)]

    def views_of(self, outcome: pd.DataFrame) -> list[Any]:
        recovered, contamination = outcome[["recovered", "contamination"]].fillna(0).iloc[-1]
        in_words = (
            f"The stars have no G. {recovered:.0%} are recovered, and {contamination:.0%} of the list is not planted."
        )
        self.view.draw(charts.recovery(outcome) or in_words)
        return [self.view]

    def _figure(self) -> None:
        from mlmoc_core.export.figures import chart_bytes  # Matplotlib is slow to load

        if chart := self.view.chart:
            self.state.make_download("recovery.pdf", lambda _: chart_bytes(chart, "pdf"))
        else:
            raise MlmocError("There is no figure, as the stars have no G.")


class ScanCard(TrialCard):
    key = "scan"
    about = (
        f"Members for each “{declarations()['min_cluster_size'].label}” (across) and"
        f" “{declarations()['min_samples'].label}” (down). Click a cell to use it. The download has each star's share"
        " of the runs."
    )

    def parts(self) -> list[Any]:
        self.cells: dict[tuple[int, int], Any] = {}
        return super().parts()

    def views_of(self, outcome: Scan) -> list[Any]:
        grid, self.cells = outcome.grid, {}
        fewest, most = grid.to_numpy().min(), grid.to_numpy().max()
        items: list[Any] = [Text(tag("p", size, kind="help centred")) for size in ("", *grid.columns)]
        for min_samples, counts in grid.iterrows():
            items.append(Text(hint(min_samples), align="center"))
            for size, count in counts.items():
                depth = _PALEST + (_DARKEST - _PALEST) * (count - fewest) / (most - fewest or 1)
                values = {"method": Hdbscan.name, "min_cluster_size": int(size), "min_samples": int(min_samples)}
                cell = self.button(
                    str(count),
                    f"cell-{size}-{min_samples}",
                    partial(self.state.change, values),
                    "cell",
                    styles={"--depth": f"{depth:.0%}"},
                    sizing_mode="stretch_width",
                )
                items.append(self.cells.setdefault((int(size), int(min_samples)), cell))
        columns = f"24px repeat({len(grid.columns)}, minmax(0, 1fr))"
        return [stack(*items, styles={"display": "grid", "gap": "2px", "grid-template-columns": columns})]

    def refresh(self, study: Study) -> None:
        super().refresh(study)
        used = study.result.settings
        for values, cell in self.cells.items():
            show(cell, color="primary" if values == (used.min_cluster_size, used.min_samples) else "default")


class UmapCard(TrialCard):
    key = "umap"
    about = (
        "A flat picture of what HDBSCAN clusters, linked to the other views. It never affects membership, and takes a"
        " minute or two."
    )
    _view: pn.Column | None = None

    def views_of(self, outcome: Any) -> list[Any]:
        if self._view is None:
            self._view = pn.Column(
                Umap(self.tools.points), css_classes=["embedding"], height=340, sizing_mode="stretch_width"
            )
        return [self._view]
