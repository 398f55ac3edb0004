"""The tools above the views, with which any column can be a colour, a view, a selection or a column of the table."""

from collections.abc import Callable
from typing import Any

import panel as pn
import param

from mlmoc_app.state.lanes import JOIN
from mlmoc_app.state.state import State
from mlmoc_app.widgets.document import make_prompt
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import file_button, frame, row, show, widget
from mlmoc_core import MlmocError
from mlmoc_core.exploring.columns import Columns
from mlmoc_core.exploring.plots import LOG, VERSUS, parts_of, quoted

_USUAL_COLOUR, _USUAL_X = "probability", "bp_rp"
_CHOOSE, _HISTOGRAM = "choose…", "nothing: a histogram"
_MOST_OFFERED = 1000


class ColumnTools(Part):
    def __init__(self, state: State, can_join: bool) -> None:
        super().__init__(state)
        self._names: list[str] = []
        self.y, self.x = _choice("plot-y", "Plot"), _choice("plot-x", "against")
        self.logs = [widget(pn.widgets.Checkbox, f"{axis}-log", label="log", align="center") for axis in "yx"]
        self.add = self.button("Add view", "add-view", self._add_chosen, "small")
        self.typed = self._typed("typed-view", "or type", "log period vs G - Ks", self._add)
        self.colour, self.table = _choice("colour-by", "Colour by"), _choice("table-column", "Table")
        self.on_input(self.colour, lambda name: state.change({"colour_by": "" if name == _USUAL_COLOUR else name}))
        make_prompt(self.colour)
        self.on_input(self.table, self._list)
        self.usual_table = self.button(
            "reset", "usual-table", lambda: state.change({"table_columns": ""}), "link", align="center"
        )
        self.condition = self._typed("condition", "Select", "member and G < 14", state.pick_typed)
        join = [file_button("Join a table…", JOIN, "small")] if can_join else []
        self.layout = frame(
            row(self.y, self.logs[0], self.x, self.logs[1], self.add, self.typed),
            row(self.colour, self.table, self.usual_table, self.condition, *join),
            name="tools",
            look="tools",
            sizing_mode="stretch_width",
        )
        self._offer_columns()

    def _typed(self, name: str, label: str, example: str, take: Callable[[str], None]) -> pn.widgets.TextInput:
        """Make a box whose text is taken at Enter. The text stays, to be mended or varied."""
        box = widget(pn.widgets.TextInput, name, "tool", "wide", label=label, placeholder=example, width=None)

        def entered() -> None:
            if text := (box.value or "").strip():
                take(text)

        box.param.watch(lambda _: self.state.act(entered), "enter_pressed")
        return box

    @param.depends("state.field", watch=True)
    def _offer_columns(self) -> None:
        self._names = [quoted(name) for name in Columns(self.state.field.stars).names[:_MOST_OFFERED]]
        show(self.y, options=[_CHOOSE, *self._names], value=_CHOOSE)
        show(self.x, options=[_HISTOGRAM, *self._names], value=_USUAL_X if _USUAL_X in self._names else _HISTOGRAM)
        self.show_inputs()

    @param.depends("state.settings", watch=True)
    def show_inputs(self) -> None:
        colour = self.state.settings.colour_by or _USUAL_COLOUR
        show(self.colour, options=list(dict.fromkeys([_USUAL_COLOUR, *self._names, colour])), value=colour)
        show(self.table, options=[_CHOOSE, *self._names], value=_CHOOSE)
        show(self.usual_table, disabled=not self.state.settings.table_columns)

    def _list(self, name: str) -> None:
        """Add a column to the table, or take it away if it is there."""
        listed = parts_of(self.state.settings.table_columns)
        names = [each for each in (*listed, name) if (each in listed) != (each == name) and each != _CHOOSE]
        self.state.change({"table_columns": "; ".join(names)})

    def _add_chosen(self) -> None:
        if self.y.value == _CHOOSE:
            raise MlmocError("Choose a column to plot first.")
        y, x = (LOG * log.value + choice.value for log, choice in zip(self.logs, (self.y, self.x), strict=True))
        self._add(y if self.x.value == _HISTOGRAM else y + VERSUS + x)

    def _add(self, text: str) -> None:
        self.state.change({"plots": "; ".join(dict.fromkeys([*parts_of(self.state.settings.plots), text]))})


def _choice(name: str, label: str) -> Any:
    return widget(pn.widgets.Select, name, "tool", label=label, width=None)
