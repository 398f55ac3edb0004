"""The legend of the four views, in which each kind of mark can be switched off."""

import numpy as np
import panel as pn
import param
from markupsafe import Markup

from mlmoc_app.views.painting import MOST_DRAWN, Kind
from mlmoc_app.views.points import MOST_MARKED, Points
from mlmoc_app.views.theme import FLAG_MARKS, palette
from mlmoc_app.widgets.markup import sign, tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, show
from mlmoc_assets import style
from mlmoc_core.analysis.population.sequence import FLAG_LABELS

# The switches are one widget, as a dozen would slow a new tab. Each takes its sign from that widget's style.
_MOST_KINDS, _LONGEST_LABEL = 24, 40
_SIGNS = "".join(
    f".bk-btn:nth-child({n})::before {{ content: var(--sign-{n}); color: var(--colour-{n}); }}"
    for n in range(1, _MOST_KINDS + 1)
)


class Legend(Part):
    def __init__(self, points: Points) -> None:
        super().__init__(points.state)
        self._scene = points.scene
        self._scale, self._remarks = Text(sizing_mode=None), Text(sizing_mode=None)
        self.switches = pn.widgets.CheckButtonGroup(stylesheets=[style("switches") + _SIGNS], margin=0)
        self.on_input(self.switches, self._show_only)
        self.tools = self.button("", "column-tools", self._toggle_tools, "link")
        parts = self._scale, self.switches, self._remarks, self.tools
        self.layout = frame(*parts, name="legend", look="legend", sizing_mode="stretch_width")
        self.show_inputs()
        self._label_tools()

    def _toggle_tools(self) -> None:
        self.state.shows_tools = not self.state.shows_tools

    @param.depends("state.shows_tools", watch=True)
    def _label_tools(self) -> None:
        show(self.tools, label="Hide the tools" if self.state.shows_tools else "Other columns…")

    @param.depends(
        *(f"state.{name}" for name in ("measured", "fitted", "reference", "dark", "hidden_marks")), watch=True
    )
    def show_inputs(self) -> None:
        kinds = [*self._scene.painting.kinds, *self._other_kinds()]
        signs: dict[str, str] = {}
        for n, kind in enumerate(kinds, start=1):
            signs |= {f"--sign-{n}": f'"{kind.sign} "', f"--colour-{n}": kind.colour}
        # The options are a plain list, as Panel would soon put their labels in place of any other values.
        self.keys = {kind.label: kind.key for kind in kinds}
        shown = [label for label, key in self.keys.items() if key not in self.state.hidden_marks]
        show(self.switches, options=list(self.keys), value=shown, styles=signs)
        self._scale.write(self._colour_scale())
        self._remark()

    def _show_only(self, labels: list[str]) -> None:
        hidden = {key for label, key in self.keys.items() if label not in labels}
        self.state.hidden_marks = self.state.hidden_marks - set(self.keys.values()) | hidden

    def _other_kinds(self) -> list[Kind]:
        """List what is drawn beneath the points and over them."""
        study, colours = self.state.study, palette(self.state.dark)
        fit, flags, overlay = study.result.fit, study.photometric_flags, self.state.fitted and self.state.fitted.overlay
        present = {
            ("windows", "window", "□"): fit.box is not None or "radius_arcmin" in fit.chosen,
            ("isochrone", "isochrone", "—"): overlay,
            ("stragglers", "blue straggler candidate", "○"): overlay and len(overlay.blue_stragglers),
            ("binaries", "likely binary", "+"): overlay and len(overlay.binaries),
        }
        for name, rows in (flags.by_first_flag() if flags else {}).items():
            present[name, FLAG_LABELS[name], FLAG_MARKS[name][1]] = len(rows)
        field = Kind("field", "field", "░", colours.text)
        return [field, *(Kind(*about, colours.window) for about, is_present in present.items() if is_present)]

    def _colour_scale(self) -> Markup | str:
        result, colours, colouring = self.state.result, palette(self.state.dark), self._scene.colouring
        if colouring and not colouring.kinds:
            low, high = (f"{end:.4g}" for end in colouring.axis.in_its_unit(colouring.span))
            has_values = np.isfinite(colouring.axis.values).any()
            return _scale(colouring.axis.label[:_LONGEST_LABEL], low, colours.probability, high) if has_values else ""
        if colouring or self.state.reference or result.fit.groups or not result.n_members:
            return ""
        return _scale(result.score_name, "0", colours.probability, "1")

    @param.depends("state.selected", "state.pointing", watch=True)
    def _remark(self) -> None:
        state, remarks = self.state, []
        stars = state.result.stars
        if state.pointing:
            remarks.append(
                tag("span", "Click a clump in Sky or Proper motion, to look for the cluster there.", kind="warn")
            )
        elif not (stars.has("bp_rp") and stars.has("phot_g_mean_mag")):
            remarks.append(tag("span", "The file lacks G or BP − RP, so that view is empty.", kind="warn"))
        if state.result.n_members > MOST_DRAWN:
            remarks.append(tag("span", f"The likeliest {MOST_DRAWN:,} are drawn."))
        n_others = len(state.selected) - np.isin(self._scene.painting.rows, state.selected).sum()
        if n_others > MOST_MARKED:
            remarks.append(sign("●", palette(state.dark).selected, f"a sample of {n_others:,} more selected"))
        self._remarks.write(tag("p", *remarks, kind="key") if remarks else "")


def _scale(label: str, low: str, colours: tuple[str, ...], high: str) -> Markup:
    bar = tag("span", kind="scale", style=f"background: linear-gradient(90deg, {', '.join(colours[::6])})")
    return tag("p", tag("span", label, low, bar, high), kind="key")
