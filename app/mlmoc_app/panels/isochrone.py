"""The members' colour-magnitude diagram, and an isochrone over it."""

from typing import Any

import panel as pn

from mlmoc_app.panels.activity import TaskBar
from mlmoc_app.panels.card import MeasuredCard
from mlmoc_app.panels.controls import Controls, Offer, Range
from mlmoc_app.state.references import ISOCHRONE
from mlmoc_app.views.chart import ChartView
from mlmoc_app.widgets.markup import hint, joined, tag
from mlmoc_app.widgets.stock import Text, file_button, row, show, stack
from mlmoc_core import Result, Study
from mlmoc_core.export import charts
from mlmoc_core.pipeline.groups import DRAWING_SETTINGS

_EXTINCTION_SLIDER_MAG = (0, 5)
# The slider of distance reaches these shares of that from the parallax, which is taken to be at least this.
_DISTANCE_SHARES, _LEAST_PARALLAX_MAS = (0.5, 1.5), 0.05


class Isochrone(MeasuredCard):
    key, title, columns = "isochrone", "Colour–magnitude and isochrone", 2
    # Its own sliders are moved while it is watched.
    rests_s = 0.0

    def parts(self) -> list[Any]:
        self.view = ChartView(self.state, "diagram", "No member has a colour and a magnitude.", height_px=420)
        self.text = Text()
        self.forget = self.button("Forget them", "forget", self.tools.references.forget_isochrones)
        self.sliders = Controls(self.state, self._sliders)
        beside = stack(
            Controls(self.state, lambda _: Offer(DRAWING_SETTINGS, {}, {})),
            row(file_button("Load isochrones…", ISOCHRONE), self.forget),
            self.sliders,
            self.text,
            TaskBar(self.state, ISOCHRONE),
            width=270,
            sizing_mode=None,
        )
        return [pn.Row(self.view, beside, sizing_mode="stretch_width", styles={"gap": "16px"})]

    def measure(self, study: Study) -> tuple[Study, charts.Chart | None]:
        return study, charts.isochrone(study)

    def present(self, found: tuple[Study, charts.Chart | None]) -> None:
        study, chart = found
        self.view.draw(chart)
        show(self.forget, disabled=study.isochrones is None)
        if study.isochrones is None:
            self.text.write(hint("A table from PARSEC's CMD service, in Gaia's bands. It never changes membership."))
        elif (overlay := study.overlay) is None:
            self.text.write(hint("An isochrone needs a distance, and ten bright members with G and BP − RP."))
        else:
            track = overlay.track
            shown = f"{study.isochrones.name}. Showing log age {track.log_age:.2f}, [M/H] {track.metallicity:+.2f}."
            candidates = (
                f"Candidates: {len(overlay.blue_stragglers)} blue stragglers, ringed on the page of stars, and"
                f" {len(overlay.binaries)} binaries. Exports flag them."
            )
            edge = overlay.warning and tag("p", overlay.warning, kind="warn", id="edge")
            self.text.write(joined([hint(shown), edge, tag("p", candidates, id="candidates")]))

    def _sliders(self, result: Result) -> Offer:
        overlay, grid, target = self.state.overlay, self.state.isochrones, result.location.target or result.means
        if not (overlay and grid and target):
            return Offer((), {}, {})
        distance_pc = 1000 / max(target.mean[2], _LEAST_PARALLAX_MAS)
        nearest_pc, farthest_pc = (round(share * distance_pc) for share in _DISTANCE_SHARES)
        used: dict[str, tuple[float, Range]] = {
            "log_age": (overlay.track.log_age, (grid.log_ages[0], grid.log_ages[-1])),
            "metallicity": (overlay.track.metallicity, (grid.metallicities[0], grid.metallicities[-1])),
            "extinction_av_mag": (overlay.extinction_av_mag, _EXTINCTION_SLIDER_MAG),
            "isochrone_distance_pc": (round(overlay.distance_pc), (nearest_pc, farthest_pc)),
        }
        return Offer(list(used), {n: value for n, (value, _) in used.items()}, {n: r for n, (_, r) in used.items()})
