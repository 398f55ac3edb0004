"""The method, and its settings in sections."""

import math
from collections.abc import Callable
from functools import partial

import panel as pn
import param
from markupsafe import Markup

from mlmoc_app.panels.controls import Controls, Offer, Range
from mlmoc_app.state.presets import deciding_settings, with_method, with_preset
from mlmoc_app.state.state import STARS_PAGE, State
from mlmoc_app.widgets.markup import tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, row, show, stack, widget
from mlmoc_core import Result, Settings
from mlmoc_core.analysis.validation.quality import Quality, true_quality
from mlmoc_core.detection.settings import Search
from mlmoc_core.methods.registry import METHODS
from mlmoc_core.methods.settings import Cuts, LimitSettings
from mlmoc_core.pipeline.settings import declarations, own_settings

# A window's slider reaches this many of the cluster's standard deviations, and at least this far.
_SLIDER_SPREADS, _LEAST_PM_SLIDER_MAS_YR, _LEAST_PARALLAX_SLIDER_MAS = 40, 15, 8


class Sidebar(Part):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.method = MethodSwitch(state)
        self.sections = {name: Controls(state, partial(self._offer, name)) for name in ("thresholds", "windows")}
        self.folds = {
            name: Fold(state, title, name, partial(Controls, state, partial(self._offer, name)))
            for name, title in (("search", "Where to look"), ("tuning", "Cuts and fine tuning"))
        }
        self.layout = frame(
            self.method,
            stack(self.sections["thresholds"], QualityNote(state)),
            self.sections["windows"],
            *self.folds.values(),
            name="sidebar",
            look="sidebar",
            sizing_mode="stretch_both",
        )
        self._show()

    @param.depends("state.settings", watch=True)
    def _show(self) -> None:
        show(self.folds["search"].layout, visible=self.state.settings.method_class.searches)

    def _offer(self, section: str, result: Result) -> Offer:
        settings = self.state.settings
        chosen = result.chosen if result.method == settings.method else {}
        return Offer(section_settings(settings)[section], chosen, _slider_ranges(result, settings))


class MethodSwitch(Part):
    """The method, the presets, and the tool that says where to look."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        methods = {method.label: name for name, method in METHODS.items()}
        self.method = widget(
            pn.widgets.RadioButtonGroup, "method", look="button", options=methods, sizing_mode="stretch_width"
        )
        self.on_input(self.method, self._use_method)
        self.point = widget(pn.widgets.Toggle, "point", "small", look="button", width=108)
        self.on_input(self.point, lambda on: state.param.update(pointing=on, page=STARS_PAGE if on else state.page))
        self.unpoint = self.button("Search everywhere", "unpoint", state.point_at, "link", align="center")
        self.presets = {
            name: self.button(label, f"preset-{name}", partial(self._use_preset, name), "small", width=108)
            for name, label in (("default", "All automatic"), ("paper", "As in the paper"))
        }
        self.layout = stack(self.method, row(*self.presets.values()), row(self.point, self.unpoint))
        self.show_inputs()

    def _use_method(self, name: str) -> None:
        if not METHODS[name].searches:
            self.state.pointing = False
        self.state.use(with_method(self.state.settings, name))

    def _use_preset(self, name: str) -> None:
        self.state.use(with_preset(self.state.settings, name))

    @param.depends("state.settings", "state.pointing", watch=True)
    def show_inputs(self) -> None:
        settings, pointed = self.state.settings, self.state.settings.group(Search).pointed
        show(self.method, value=settings.method)
        label = "Click a clump…" if self.state.pointing else "Look elsewhere"
        show(self.point, value=self.state.pointing, label=label, disabled=not settings.method_class.searches)
        show(self.unpoint, disabled=not pointed)
        for name, button in self.presets.items():
            applies = name == "default" or bool(settings.method_class.paper_settings)
            show(button, disabled=not applies or settings == with_preset(settings, name))


class QualityNote(Part):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.layout = Text()
        self._show()

    @param.depends("state.measured", watch=True)
    def _show(self) -> None:
        study = self.state.measured
        lines = [
            _rating("Expect", "expected", study.quality if study.contamination else None),
            _rating("Simulation:", "true", true_quality(study.result)),
        ]
        self.layout.write(tag("div", *lines, kind="quality") if any(lines) else "")


def _rating(lead: str, name: str, quality: Quality | None) -> Markup | None:
    if quality is None:
        return None
    pure, complete = (tag("b", f"{share:.0%}") for share in (quality.purity, quality.completeness))
    return tag("p", lead, pure, "pure,", complete, "complete.", id=name)


class Fold(Part):
    """A section that is made when it is first unfolded."""

    def __init__(self, state: State, title: str, name: str, make: Callable[[], Controls]) -> None:
        super().__init__(state)
        self._make = make
        self.content: Controls | None = None
        self.toggle = widget(pn.widgets.Toggle, f"fold-{name}", "fold", look="button", label=title)
        self.on_input(self.toggle, self._unfold)
        self.layout = stack(self.toggle)

    def _unfold(self, unfolded: bool) -> None:
        if self.content is None:
            self.content = self._make()
            self.layout.append(self.content)
        self.content.layout.visible = unfolded


def section_settings(settings: Settings) -> dict[str, list[str]]:
    """For each section of the sidebar, the names of the settings that it shows with this method."""
    method, idle, first = settings.method_class, settings.idle_settings(), deciding_settings(settings)
    return {
        "thresholds": first,
        "windows": [
            *(name for name in method.main_settings if name not in (*first, *idle)),
            *LimitSettings.declarations(),
        ],
        "search": [name for name in Search.declarations() if name not in idle],
        "tuning": [
            *Cuts.declarations(),
            *(name for name in own_settings(method) if name not in method.main_settings and name not in idle),
        ],
    }


def _slider_ranges(result: Result, settings: Settings) -> dict[str, Range]:
    """Ranges that suit the field. They must not depend on the sliders, or they would move under the mouse."""
    stars, clump, method = result.stars, result.location.target, settings.method_class
    pm_spread, parallax_spread, size = (
        (clump.spread[:2].max(), clump.spread[2], len(clump.rows)) if clump else (0, 0, 0)
    )
    names = (*method.main_settings, *method.thresholds.declarations())
    return {name: bounds for name in names if (bounds := declarations()[name].bounds)} | {
        "pm_window_mas_yr": (0.2, max(_LEAST_PM_SLIDER_MAS_YR, math.ceil(_SLIDER_SPREADS * pm_spread))),
        "parallax_window_mas": (0.05, max(_LEAST_PARALLAX_SLIDER_MAS, math.ceil(_SLIDER_SPREADS * parallax_spread))),
        "max_g_mag": (10, 22),
        "radius_arcmin": (0.5, max(2, math.ceil(1.1 * 60 * stars.radius_deg))),
        "min_cluster_size": (5, max(200, round(1.2 * size, -2))),
        "min_samples": (1, 100),
        "epsilon": (0, 1),
    }
