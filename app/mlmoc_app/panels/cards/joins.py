"""The cards on joined tables: how each matched, which of its columns count, and what the spectra say."""

from functools import partial
from typing import Any

import panel as pn
from pandas.api.types import is_numeric_dtype

from mlmoc_app.panels.cards.card import Card, ChartCard
from mlmoc_app.state.joins import joins_of
from mlmoc_app.state.lanes import JOIN, OPEN
from mlmoc_app.widgets.markup import hint, tag
from mlmoc_app.widgets.stock import Text, file_button, number_text, row, stack, widget
from mlmoc_core import Join, Study
from mlmoc_core.io.joins.matching import check_radius
from mlmoc_core.io.typed import plain_number
from mlmoc_core.support.errors import MlmocError

_QUANTITIES = {
    "radial_velocity": "Radial velocity",
    "radial_velocity_error": "Its error",
    "fe_h": "[Fe/H]",
    "fe_h_error": "Its error",
}
_ABOUT = (
    "Any table with Gaia ids or positions: spectra, rotation periods, other bands. You can also drop it on the page."
)


class Joined(Card):
    key, title = "joined", "Joined tables"
    _visit = ""

    def parts(self) -> list[Any]:
        self.tables = stack()
        return [self.tables, row(file_button("Join a table…", JOIN)), Text(hint(_ABOUT))]

    def refresh(self, study: Study) -> None:
        if (field := self.state.field).visit != self._visit and OPEN not in self.state.tasks:
            self._visit = field.visit
            self.tables.objects = [self._entry(number, join) for number, join in enumerate(field.stars.joins)]

    def show_inputs(self) -> None:
        """A choice that was refused is taken back. One that was not opens the field anew, which lists it again."""
        self._visit = ""
        self.refresh(self.state.measured)

    def _entry(self, number: int, join: Join) -> pn.Column:
        numeric = [name for name, cells in join.table.items() if is_numeric_dtype(cells)]
        inputs = []
        for quantity, label in _QUANTITIES.items():
            used = join.columns.get(quantity, "") if quantity.removesuffix("_error") in join.supplied else ""
            options = list(dict.fromkeys(["", used, *numeric]))
            inputs.append(_input(pn.widgets.Select, f"join-{quantity}", label, options=options, value=used))
            self.on_input(inputs[-1], partial(self._use_column, number, quantity))
        if radius_arcsec := join.matching.radius_arcsec:
            inputs.append(_input(pn.widgets.TextInput, "join-radius", "Radius (″)", value=number_text(radius_arcsec)))
            self.on_input(inputs[-1], partial(self._use_radius, number))
        remove = self.button("Remove", "remove-join", partial(self.tools.opener.change_join, number), "link")
        return stack(Text(tag("p", join.describe(), kind="help match")), row(*inputs, remove))

    def _use_column(self, number: int, quantity: str, column: str) -> None:
        field, measured = self.state.field, quantity.removesuffix("_error")
        # A new column of values brings its own errors, and new errors are for the column that is in use.
        others = {name: each for name, each in joins_of(field)[number].columns.items() if not name.startswith(measured)}
        in_use = {measured: field.stars.joins[number].columns.get(measured, "")}
        self.tools.opener.change_join(number, columns=others | in_use | {quantity: column})

    def _use_radius(self, number: int, text: str) -> None:
        try:
            radius_arcsec = float(plain_number(text)) if text.strip() else None
        except ValueError:
            raise MlmocError("The radius of a match is a number of arcseconds.") from None
        check_radius(radius_arcsec)
        self.tools.opener.change_join(number, radius_arcsec=radius_arcsec)


def _input(kind: type[pn.widgets.Widget], name: str, label: str, **options: Any) -> Any:
    return widget(kind, name, "half", label=label, width=None, **options)


class Separations(ChartCard):
    key, title = "separations", "Separations of the matches"

    def why_none(self, study: Study) -> str:
        return "Not shown, as no table with positions is joined."


class Metallicities(ChartCard):
    key, title, needs = "metallicities", "[Fe/H] from spectra", "spectroscopic_metallicity"
