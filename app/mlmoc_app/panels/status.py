"""What is always in sight: the verdict, the counts, the legend, errors and the busy indicator."""

from typing import Any

from mlmoc_app.panels.base import Part
from mlmoc_app.panels.opening import OpeningPart
from mlmoc_app.views.painting import legend
from mlmoc_core import Result
from mlmoc_core.export.parameters import parameter_rows


class Status(Part):
    name = "status"

    def values(self, result: Result) -> dict[str, Any]:
        study = self.session.study
        return {"headline": parameter_rows(study, headline=True) if study else []}


class Legend(Part):
    name = "legend"

    def values(self, result: Result) -> dict[str, Any]:
        return {"legend": legend(self.session, result)}


class Activity(OpeningPart):
    name = "activity"

    def html(self) -> str:
        return self.render()

    def on_cancel(self, name: str) -> None:
        self.session.cancel(name)
        self.opener.show_something()

    def on_dismiss(self) -> None:
        self.session.error = ""
