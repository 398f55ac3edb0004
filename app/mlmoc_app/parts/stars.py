"""The selected stars."""

from typing import Any

from mlmoc_app.parts.base import Part
from mlmoc_core import Result


class Selection(Part):
    name = "selection"

    def values(self, result: Result) -> dict[str, Any]:
        rows = self.session.selected_rows
        return {"n_selected": len(rows), "n_members": int(result.member[rows].sum())}

    def on_clear(self) -> None:
        self.session.selected_rows = self.session.selected_rows[:0]
