"""What is always in sight: the verdict, the counts, the legend, errors and the busy indicator."""

from typing import Any

from mlmoc_app.parts.base import Part
from mlmoc_app.parts.card import Card
from mlmoc_app.views.painting import legend
from mlmoc_app.wording import mean_values
from mlmoc_core import Result


class Status(Part):
    name = "status"

    def values(self, result: Result) -> dict[str, Any]:
        return {"means": mean_values(result)}


class Legend(Part):
    name = "legend"

    def values(self, result: Result) -> dict[str, Any]:
        return {"legend": legend(self.session, result)}


class Activity(Part):
    name = "activity"

    def html(self) -> str:
        session = self.session
        return self.render(busy=session.jobs.busy, opening=session.jobs.active("open"), error=session.error)

    def on_cancel(self) -> None:
        self.session.cancel_opening()

    def on_dismiss(self) -> None:
        self.session.error = ""


class Notes(Card):
    name, tab, title, starts_open = "notes", "cluster", "Notes", True
