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
from mlmoc_core.gaia.constants import HIGH_RUWE
from mlmoc_core.pipeline.edits import star_keys

_TIERS = {
    Tier.HIGH: "member",
    Tier.MODERATE: "moderate member",
    Tier.FIELD: "not a member",
    Tier.EXCLUDED: "not judged",
    Tier.ADDED: "added by hand",
    Tier.REMOVED: "removed by hand",
}
_SIMBAD, _SIMBAD_RADIUS_ARCSEC = "https://simbad.cds.unistra.fr/simbad/sim-coo", 5
_HOW = (
    "Click a row or a point to see why a star is a member. In the table, ↑ and ↓ step from star to star, A adds one, R"
    " removes it, L leaves it to the method, and U undoes."
)


class StarPanel(Part):
    """The table, over what is said of the selection. The buttons keep their places, whichever of them apply."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.table, self._text = StarTable(state), Text("", "explanation", height=104)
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
        result, flags, scan = study.result, study.photometric_flags, outcome_of(self.state, "scan")
        key = tag("b", star_keys(result.stars, np.array([star]))[0]) + ":"
        remarks = _reasons(result, star)
        if flags and (labels := flags.labels_of(star)):
            remarks.append(f"Flagged: {'; '.join(labels)}.")
        if (ruwe := result.stars["ruwe"][star]) > HIGH_RUWE:
            remarks.append(f"Its RUWE is high, at {ruwe:.1f}.")
        if scan:
            remarks.append(f"The scan kept it in {scan.kept_share[star]:.0%} of runs.")
        heading = tag("p", key, _TIERS[Tier(result.tier[star])], _simbad_link(result, star))
        return tag("div", heading, _scores(result, star), hint(joined(remarks)), id="star")


def _scores(result: Result, star: int) -> Markup | None:
    if not np.isfinite(score := result.probability[star]):
        return None
    unplaced = result.probability_no_position
    more = f"; ignoring position {unplaced[star]:.3f}" if unplaced is not None and star in result.fit.rows else ""
    return tag("p", f"{result.method_class.score_name} {score:.3f}{more}.")


def _reasons(result: Result, star: int) -> list[str]:
    if (tails := result.fit.tails) and (factors := tails.factors_of(star)) is not None:
        odds, by_colour, by_velocity = factors
        return [
            f"By its place and motion in space, its odds of being in the tails or the corona are {odds:.2g}.",
            f"Its colour and G multiply them by {by_colour:.2g}, and its radial velocity by {by_velocity:.2g}.",
        ]
    reasons, places = result.fit.reasons, np.flatnonzero(result.fit.rows == star)
    if reasons is None or not len(places):
        return []
    (pmra, pmdec, parallax), prior = reasons.sigmas[places[0]], reasons.prior[places[0]]
    if tails and tails.is_found and not result.probability[star]:
        return ["In place or in motion, it is too far from the cluster and its tails to be weighed."]
    said = [
        f"It lies {pmra:+.1f}σ from the cluster in pmra, {pmdec:+.1f}σ in pmdec and {parallax:+.1f}σ in parallax.",
        f"From its place and G alone, its prior is {prior:.2g}." if prior else "That is too far to be weighed.",
    ]
    if reasons.colour_factor is not None and (factor := reasons.colour_factor[places[0]]):
        said.append(f"Its colour multiplies its odds by {factor:.2g}.")
    return said


def _simbad_link(result: Result, star: int) -> Markup | None:
    if result.stars.simulated:
        return None
    place = f"{result.stars['ra'][star]} {result.stars['dec'][star]}"
    query = urlencode({"Coord": place, "Radius": _SIMBAD_RADIUS_ARCSEC, "Radius.unit": "arcsec"})
    return tag("a", "SIMBAD ↗", href=f"{_SIMBAD}?{query}", target="_blank", rel="noreferrer")
