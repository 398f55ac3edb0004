"""The cards of the page on the cluster's age, mass and orbit."""

from typing import Any

import panel as pn

from mlmoc_app.panels.activity import TaskBar
from mlmoc_app.panels.cards.card import FADING, ChartCard
from mlmoc_app.panels.cards.cluster import Parameters
from mlmoc_app.panels.controls import Controls, Offer, Range
from mlmoc_app.state.lanes import ISOCHRONE
from mlmoc_app.views.chart import ChartView
from mlmoc_app.widgets.markup import hint, joined, tag
from mlmoc_app.widgets.stock import Text, file_button, row, show, stack
from mlmoc_core import Result, Study
from mlmoc_core.export.charts.chart import Chart
from mlmoc_core.pipeline.groups import DRAWING_SETTINGS, KnownMotion

# A typed value can go beyond these.
_EXTINCTION_SLIDER_MAG, _SPREAD_SLIDER_MAG, _BINARY_SLIDER = (0, 5), (0, 1), (0, 0.6)
# The slider of distance reaches these shares of that from the parallax, which is taken to be at least this.
_DISTANCE_SHARES, _LEAST_PARALLAX_MAS = (0.5, 1.5), 0.05


class IsochroneFitCard(ChartCard):
    key, title, columns, waits_for_fit = "isochrone", "Colour–magnitude and isochrone", 2, True
    lacking = "No member has a colour and a magnitude."

    def parts(self) -> list[Any]:
        self.view = ChartView(self.state, "diagram", height_px=500)
        self.view.layout.styles |= FADING
        self.forget = self.button("Use the built-in", "forget", self.tools.references.forget_isochrones)
        self.sliders = Controls(self.state, self._sliders)
        beside = stack(
            self.sliders,
            Controls(self.state, _others),
            row(file_button("Load isochrones…", ISOCHRONE), self.forget),
            TaskBar(self.state, ISOCHRONE),
            width=290,
            sizing_mode=None,
        )
        return [pn.Row(self.view, beside, sizing_mode="stretch_width", styles={"gap": "16px"})]

    def present(self, found: Chart | str) -> None:
        super().present(found)
        show(self.forget, visible=self.state.isochrones is not None)

    def _sliders(self, result: Result) -> Offer:
        if not self.state.settings.fit_isochrone or not (fit := self.state.fitted and self.state.fitted.isochrone_fit):
            return Offer((), {}, {})
        shown, grid = fit.solution, fit.priors.isochrones
        distance_pc = 1000 / max(fit.priors.parallax_mas, _LEAST_PARALLAX_MAS)
        nearest_pc, farthest_pc = (round(share * distance_pc) for share in _DISTANCE_SHARES)
        binaries = self.state.fitted.binaries if self.state.fitted else None
        used: dict[str, tuple[float, Range]] = {
            "log_age": (shown.log_age, (grid.log_ages[0], grid.log_ages[-1])),
            "extinction_av_mag": (shown.extinction_av_mag, _EXTINCTION_SLIDER_MAG),
            "metallicity": (shown.metallicity, (grid.metallicities[0], grid.metallicities[-1])),
            "isochrone_distance_pc": (round(shown.distance_pc), (nearest_pc, farthest_pc)),
            "differential_av_mag": (shown.differential_av_mag, _SPREAD_SLIDER_MAG),
            "binary_fraction": (
                binaries.fraction.value if binaries and binaries.fraction else shown.binary_fraction,
                _BINARY_SLIDER,
            ),
        }
        chosen = {name: round(value, 2) for name, (value, _) in used.items()}
        return Offer(list(used), chosen, {name: reach for name, (_, reach) in used.items()})


def _others(result: Result) -> Offer:
    names = ("known_metallicity", "known_metallicity_error", "fit_isochrone", *DRAWING_SETTINGS)
    return Offer([name for name in names if name not in result.settings.idle_settings()], {}, {})


class AgeAndMass(Parameters):
    key, title, columns = "population", "Age, dust and mass", 1
    topic = "population"
    remark = "Errors are 68% intervals, and include those of the models. Limits hold at 95%."

    def parts(self) -> list[Any]:
        self.about = Text()
        return [*super().parts(), self.about]

    def refresh(self, study: Study) -> None:
        super().refresh(study)
        self.about.write(joined(_about_the_fit(study)))


def _about_the_fit(study: Study) -> list[Any]:
    if (fit := study.isochrone_fit) is None:
        return []  # the row of the age says why
    grid = fit.priors.isochrones
    parts = [tag("p", note, kind="warn fit-note") for note in study.fit_notes]
    if study.binaries:
        found = study.binaries
        among = f"{len(found.rows):,} members from G = {found.brightest_mag:.1f} to {found.faintest_mag:.1f}"
        parts.append(hint(f"{len(found.candidates):,} likely binaries among the {among}."))
    if study.mass_function and study.mass_function.slope:
        ends = study.mass_function
        parts.append(hint(f"The slope holds from {ends.lightest_msun:.2f} to {ends.heaviest_msun:.2f} solar masses."))
    return [*parts, hint(f"Models: {grid.family}, {grid.name}. They never change membership.")]


class _OfTheFit(ChartCard):
    needs, waits_for_fit = "good_fit", True


class AgePosterior(_OfTheFit):
    key, title = "age_posterior", "Posterior: age"
    needs, lacking = "good_fit.log_age", "The age is fixed, so it has no posterior."


class AgeAndExtinction(_OfTheFit):
    key, title = "age_extinction", "Posterior: age and dust"


class MetallicityAndDistance(_OfTheFit):
    key, title = "metallicity_distance", "Posterior: metallicity and distance"


class MassFunctionCard(_OfTheFit):
    key, title = "mass_function", "Mass function"
    lacking = "The isochrone gives no member a mass."


class InTheGalaxy(Parameters):
    key, title, columns, topic = "galaxy", "In the Galaxy", 2, "galaxy"
    remark = "Errors are 68% intervals. Those of the orbit leave out the error of the Galaxy's potential."

    def parts(self) -> list[Any]:
        return [*super().parts(), stack(Controls(self.state, _known_motion), max_width=300)]


def _known_motion(result: Result) -> Offer:
    return Offer([name for name in KnownMotion.declarations() if name not in result.settings.idle_settings()], {}, {})


class OrbitFromAbove(_OfTheFit):
    key, title, needs = "orbit_above", "Orbit from above", "orbit"


class OrbitFromSide(_OfTheFit):
    key, title, needs = "orbit_side", "Orbit from the side", "orbit"


class Tails(_OfTheFit):
    key, title, needs = "tails", "Members and the orbit's direction", "relative"
