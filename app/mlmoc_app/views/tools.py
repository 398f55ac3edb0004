"""The tools above the views, with which any column can be a colour, a view, a selection or a column of the table."""

from typing import Any

import panel as pn
import param

from mlmoc_app.state.lanes import JOIN
from mlmoc_app.state.state import State
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import file_button, frame, row, show, widget
from mlmoc_core import MlmocError
from mlmoc_core.exploring.columns import Columns
from mlmoc_core.exploring.plots import LOG, VERSUS, parts_of, quoted

_USUAL_COLOUR, _USUAL_X = "probability", "bp_rp"
_MOST_OFFERED = 1000


class ColumnTools(Part):
    """Each box for a column lists them all, and also takes an expression."""

    def __init__(self, state: State, can_join: bool) -> None:
        super().__init__(state)
        self.y, self.x = _column_box("plot-y", "Plot", "a column"), _column_box("plot-x", "against", _USUAL_X)
        self.logs = [widget(pn.widgets.Checkbox, f"{axis}-log", label="log") for axis in "yx"]
        self.colour, self.table = _column_box("colour-by", "Colour by"), _column_box("table-column", "Table")
        self.on_input(self.colour, self._colour_by)
        self.on_input(self.table, self._list)
        self.usual_table = self.button("reset", "usual-table", lambda: state.change({"table_columns": ""}), "link")
        self.condition = widget(
            pn.widgets.TextInput, "condition", "tool", label="Select", placeholder="G < 14 and member", width=None
        )
        self.condition.param.watch(lambda _: state.act(self._select), "enter_pressed")
        self.add = self.button("Add view", "add-view", lambda: self._add(is_histogram=False), "small")
        self.add_histogram = self.button("Histogram", "add-histogram", lambda: self._add(is_histogram=True), "small")
        join = [file_button("Join a table…", JOIN, "small")] if can_join else []
        self.layout = frame(
            row(self.y, self.logs[0], self.x, self.logs[1], self.add, self.add_histogram, *join),
            row(self.colour, self.condition, self.table, self.usual_table),
            name="tools",
            look="tools",
            sizing_mode="stretch_width",
        )
        self._plots = parts_of(state.result.settings.plots)
        self._offer_columns()
        self.show_inputs()

    @param.depends("state.field", watch=True)
    def _offer_columns(self) -> None:
        names = [quoted(name) for name in Columns(self.state.field.stars).names[:_MOST_OFFERED]]
        for box in (self.y, self.x, self.colour, self.table):
            show(box, options=names, value="")

    @param.depends("state.settings", watch=True)
    def show_inputs(self) -> None:
        """A box is left empty, with its choice as a hint, as it would list only the columns that match its text."""
        settings = self.state.settings
        show(self.colour, value="", placeholder=settings.colour_by or _USUAL_COLOUR)
        show(self.table, value="", placeholder=settings.table_columns or "choose columns")
        show(self.usual_table, disabled=not settings.table_columns)

    def _colour_by(self, text: str) -> None:
        if text.strip():
            self.state.change({"colour_by": "" if text.strip() == _USUAL_COLOUR else text})

    def _list(self, text: str) -> None:
        """Add a column to the table, or take it away if it is there."""
        listed, chosen = parts_of(self.state.settings.table_columns), parts_of(text)
        names = [each for each in (*listed, *chosen) if (each in listed) != (each in chosen)]
        self.state.change({"table_columns": "; ".join(names)})

    def _select(self) -> None:
        if text := (self.condition.value or "").strip():
            self.state.pick_typed(text)

    def _add(self, is_histogram: bool) -> None:
        if not (self.y.value or "").strip():
            raise MlmocError("Choose a column to plot, or type an expression such as G - Ks.")
        texts = self.y.value.strip(), (self.x.value or "").strip() or _USUAL_X
        y, x = (LOG * log.value + text for log, text in zip(self.logs, texts, strict=True))
        plots = dict.fromkeys([*parts_of(self.state.settings.plots), y if is_histogram else y + VERSUS + x])
        self.state.change({"plots": "; ".join(plots)})

    @param.depends("state.study", watch=True)
    def _clear_boxes(self) -> None:
        """Make room for the next view once this one is there. Text that was refused stays, to be mended."""
        y, plots = (self.y.value or "").strip(), parts_of(self.state.result.settings.plots)
        if y and plots != self._plots and plots and y in plots[-1]:
            for box in (self.y, self.x):
                show(box, value="")
        self._plots = plots


def _column_box(name: str, label: str, placeholder: str = "") -> Any:
    options: dict[str, Any] = {
        "restrict": False,
        "min_characters": 0,
        "case_sensitive": False,
        "search_strategy": "includes",
    }
    return widget(
        pn.widgets.AutocompleteInput, name, "tool", label=label, placeholder=placeholder, width=None, **options
    )
