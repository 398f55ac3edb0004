"""The selected stars: what they are, why, and moving them by hand."""

from functools import partial
from urllib.parse import urlencode

import numpy as np
import param
from markupsafe import Markup

from mlmoc_app.panels.table import StarTable
from mlmoc_app.state.state import NO_ROWS, State
from mlmoc_app.state.trials import outcome_of
from mlmoc_app.widgets.markup import hint, joined, tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, row, show
from mlmoc_core import Result, Study, Tier
from mlmoc_core.exploring.explanation import explain_row

_SIMBAD, _SIMBAD_RADIUS_ARCSEC = "https://simbad.cds.unistra.fr/simbad/sim-coo", 5
_HOW = (
    "Click a row or a point to see why a star is a member. In the table, ↑ and ↓ step from star to star, A adds one, R"
    " removes it, L leaves it to the method, and U undoes."
)


class StarPanel(Part):
    """The table, over what is said of the selection. The buttons keep their places, whichever of them apply."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.table, self._text = StarTable(state), Text("", "explanation", height=126)
        self.buttons = {
            name: self.button(label, name, action, "small")
            for name, label, action in (
                ("add", "Add", partial(state.move_selected, True)),
                ("remove", "Remove", partial(state.move_selected, False)),
                ("leave", "Leave to method", partial(state.move_selected, None)),
                ("undo", "Undo", state.undo),
                ("deselect", "Deselect", partial(state.pick, NO_ROWS)),
            )
        }
        buttons = row(*self.buttons.values(), name="edits")
        self.layout = frame(self.table, self._text, buttons, name="stars", look="stars", sizing_mode="stretch_both")
        self._show()

    @param.depends(
        "state.measured", "state.selected", "state.picked", "state.earlier_edits", "state.trials", watch=True
    )
    def _show(self) -> None:
        study = self.state.study
        rows, result = self.state.selected, study.result
        n_members = int(result.member[rows].sum())
        if len(rows) == 1:
            self._text.write(self._about(study, int(rows[0])))
        elif len(rows):
            self._text.write(tag("p", f"{len(rows):,} selected, {n_members:,} of them members.", id="n-selected"))
        else:
            self._text.write(hint(_HOW))
        applies = {
            "add": n_members < len(rows),
            "remove": n_members,
            "leave": np.isin(result.tier[rows], (Tier.ADDED, Tier.REMOVED)).any(),
            "undo": self.state.earlier_edits,
            "deselect": len(rows) or len(self.state.picked),
        }
        for name, button in self.buttons.items():
            show(button, disabled=not applies[name])

    def _about(self, study: Study, star: int) -> Markup:
        explanation, scan = explain_row(study, star), outcome_of(self.state, "scan")
        first, *remarks = explanation.sentences or ("",)
        if scan:
            remarks.append(f"The scan kept it in {scan.kept_share[star]:.0%} of runs.")
        heading = tag("p", tag("b", explanation.name) + ":", explanation.verdict, _simbad_link(study.result, star))
        return tag("div", heading, tag("p", first), hint(joined(remarks)), id="star")


def _simbad_link(result: Result, star: int) -> Markup | None:
    if result.stars.simulated:
        return None
    place = f"{result.stars['ra'][star]} {result.stars['dec'][star]}"
    query = urlencode({"Coord": place, "Radius": _SIMBAD_RADIUS_ARCSEC, "Radius.unit": "arcsec"})
    return tag("a", "SIMBAD ↗", href=f"{_SIMBAD}?{query}", target="_blank", rel="noreferrer")
