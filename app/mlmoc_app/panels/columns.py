"""The dialog that asks which column of a table is which."""

from typing import Any

import panel as pn
import param

from mlmoc_app.state.opener import Opener, Unmapped
from mlmoc_app.state.state import State
from mlmoc_app.widgets.markup import tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, row, show, widget
from mlmoc_core import MlmocError
from mlmoc_core.gaia.stars import REQUIRED

_QUANTITIES = {
    "ra": "RA",
    "dec": "Dec",
    "parallax": "Parallax",
    "pmra": "Proper motion in RA",
    "pmdec": "Proper motion in Dec",
    "source_id": "Gaia's id",
    "parallax_error": "Error of the parallax",
    "pmra_error": "Error of the motion in RA",
    "pmdec_error": "Error of the motion in Dec",
    "phot_g_mean_mag": "G",
    "phot_bp_mean_mag": "BP",
    "phot_rp_mean_mag": "RP",
    "bp_rp": "BP − RP",
    "ruwe": "RUWE",
    "radial_velocity": "Radial velocity",
}
_MOST_COLUMNS = 500


class ColumnDialog(Part):
    """It stays, with the choices made, until they open the table. `reopen` is the button that brings it back."""

    def __init__(self, state: State, opener: Opener) -> None:
        super().__init__(state)
        self._opener = opener
        self._asking_of: Unmapped | None = None
        self.choices: dict[str, Any] = {}
        self.reopen = self.button("Columns…", "columns", lambda: self._ask(state.unmapped or opener.open_table()))
        self.layout = frame(name="dialog", look="floating", visible=False)

    @param.depends("state.unmapped", "state.field", watch=True)
    def _follow(self) -> None:
        if self.state.unmapped:
            self._ask(self.state.unmapped)
        else:
            self._asking_of, self.layout.visible = None, False

    def _ask(self, table: Unmapped) -> None:
        if table is not self._asking_of:
            self._asking_of = table
            self.choices = {name: _new_choice(name, table) for name in _QUANTITIES}
            self.use = self.button("Use these columns", "use-columns", self._use, "primary")
            cancel = self.button("Cancel", "close-columns", lambda: show(self.layout, visible=False))
            title = Text(tag("h2", f"Which column of {table.name} is which?"))
            self.layout.objects = [title, *self.choices.values(), row(self.use, cancel)]
        self.layout.visible = True

    def _use(self) -> None:
        columns = {name: choice.value for name, choice in self.choices.items() if choice.value}
        if missing := [_QUANTITIES[name] for name in REQUIRED if name not in columns]:
            raise MlmocError(f"Choose a column for: {', '.join(missing)}.")
        if self._asking_of:
            self._opener.map_columns(self._asking_of, columns)


def _new_choice(name: str, table: Unmapped) -> pn.widgets.Select:
    """A column that its name tells is used in any case, so a blank is offered only where there is none."""
    matched = table.matched.get(name, "")
    columns = dict.fromkeys(
        [matched, *table.available[:_MOST_COLUMNS]] if matched else ["", *table.available[:_MOST_COLUMNS]]
    )
    label = _QUANTITIES[name] if name in REQUIRED else f"{_QUANTITIES[name]} (optional)"
    return widget(
        pn.widgets.Select, f"column-{name}", "inline", label=label, options=list(columns), value=matched, width=420
    )
