"""Cards that are one diagnostic plot."""

from typing import Any

from mlmoc_app.panels.card import MeasuredCard
from mlmoc_app.views.chart import chart_key
from mlmoc_core import Result, Study
from mlmoc_core.export.charts import CHARTS, Chart


class ChartCard(MeasuredCard):
    """``name`` is the chart's, and ``lacking`` says why there may be none."""

    template, has_plot = "chart", True
    lacking = "There are too few members."

    def measure(self, study: Study) -> Chart | None:
        return CHARTS[self.name](study)

    def update(self) -> None:
        super().update()
        self.draw(self.found)

    def values(self, result: Result) -> dict[str, Any]:
        return {
            "caption": self.found.caption if self.found else self.lacking,
            "key": chart_key(self.found, self.session.dark),
        }


class Probabilities(ChartCard):
    name, tab, title, starts_open = "probabilities", "checks", "Histogram of probabilities", True
    lacking = "No star has been given a probability."


class Velocities(ChartCard):
    name, tab, title = "velocities", "checks", "Radial velocities"
    lacking = "Fewer than three members have a radial velocity."


class Profile(ChartCard):
    name, tab, title = "profile", "cluster", "Density profile"


class Luminosity(ChartCard):
    name, tab, title = "luminosity", "cluster", "Luminosity function"


class Segregation(ChartCard):
    name, tab, title = "segregation", "cluster", "Bright and faint members"
