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
    """It asks about the state's ``unmapped`` table, and keeps the choices made until they open it.

    Attributes
    ----------
    reopen
        The button that asks about the open field.
    """

    def __init__(self, state: State, opener: Opener) -> None:
        super().__init__(state)
        self._opener = opener
        self.choices: dict[str, Any] = {}
        self.reopen = self.button("Columns…", "columns", lambda: setattr(state, "unmapped", opener.open_table()))
        self.layout = frame(name="dialog", look="floating", visible=False)

    @param.depends("state.unmapped", watch=True)
    def _ask(self) -> None:
        if table := self.state.unmapped:
            self.choices = {name: _new_choice(name, table) for name in _QUANTITIES}
            self.use = self.button("Use these columns", "use-columns", self._use, "primary")
            cancel = self.button("Cancel", "close-columns", self.state.dismiss)
            title = Text(tag("h2", f"Which column of {table.name} is which?"))
            self.layout.objects = [title, *self.choices.values(), row(self.use, cancel)]
        show(self.layout, visible=table is not None)

    def _use(self) -> None:
        columns = {name: choice.value for name, choice in self.choices.items()}
        if missing := [_QUANTITIES[name] for name in REQUIRED if not columns[name]]:
            raise MlmocError(f"Choose a column for: {', '.join(missing)}.")
        if self.state.unmapped:
            self._opener.map_columns(self.state.unmapped, columns)


def _new_choice(name: str, table: Unmapped) -> pn.widgets.Select:
    """Offer no column at all, the one in use, and the others."""
    matched = table.matched.get(name, "")
    columns = dict.fromkeys(["", matched, *table.available[:_MOST_COLUMNS]])
    label = _QUANTITIES[name] if name in REQUIRED else f"{_QUANTITIES[name]} (optional)"
    return widget(
        pn.widgets.Select, f"column-{name}", "inline", label=label, options=list(columns), value=matched, width=420
    )
