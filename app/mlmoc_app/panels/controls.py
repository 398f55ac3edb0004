"""The settings, as sliders and fields made from their declarations."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mlmoc_app.panels.base import Part
from mlmoc_app.state.session import Session
from mlmoc_core import Result, Settings
from mlmoc_core.analysis.quality import true_quality
from mlmoc_core.methods.registry import METHODS
from mlmoc_core.methods.settings import Cuts, LimitSettings
from mlmoc_core.pipeline.groups import Diagram, Edits
from mlmoc_core.pipeline.settings import PRESETS, declarations, own_settings
from mlmoc_core.search.settings import Search
from mlmoc_core.support.declarations import Declaration, Value

_SECTIONS = ("thresholds", "windows", "search", "tuning")
# A window's slider reaches this many of the cluster's standard deviations, and at least this far.
_SLIDER_SPREADS, _LEAST_PM_SLIDER_MAS_YR, _LEAST_PARALLAX_SLIDER_MAS = 40, 15, 8


def section_settings(settings: Settings) -> dict[str, list[str]]:
    """For each section of the sidebar, the names of the settings that it shows with this method."""
    method, idle = settings.method_class, settings.idle_settings()
    # A switch that decides who is a member stands with the thresholds.
    first = [n for n in method.main_settings if n in method.thresholds.declarations() or declarations()[n].is_switch]
    return {
        "thresholds": first,
        "windows": [*(name for name in method.main_settings if name not in first), *LimitSettings.declarations()],
        "search": [*Search.declarations()],
        "tuning": [
            *Cuts.declarations(),
            *(name for name in own_settings(method) if name not in method.main_settings and name not in idle),
        ],
    }


@dataclass(frozen=True)
class Control:
    """``value`` is the one in use, or None where mlmoc needs none. ``slider`` is its range, if it has one."""

    name: str
    declaration: Declaration
    value: Value
    is_default: bool
    slider: tuple[float, float] | None


def controls(
    session: Session, names: Sequence[str], chosen: Mapping[str, Value], sliders: Mapping[str, tuple[float, float]]
) -> list[Control]:
    given = session.settings.as_dict()
    return [
        Control(
            name,
            declarations()[name],
            chosen.get(name) if given[name] is None else given[name],
            given[name] == declarations()[name].default,
            sliders.get(name),
        )
        for name in names
    ]


class SettingsPart(Part):
    """Answers the controls of ``controls.html``."""

    def on_set(self, name: str, value: object) -> None:
        self.session.change({name: value})

    def on_restore(self, name: str) -> None:
        self.session.change({name: declarations()[name].default})


class Section(SettingsPart):
    """Each section is sent alone, so that moving a slider sends little."""

    template = "section"

    def __init__(self, session: Session, name: str) -> None:
        super().__init__(session)
        self.name = name

    def values(self, result: Result) -> dict[str, Any]:
        session, study, rated = self.session, self.session.study, self.name == "thresholds"
        chosen = result.chosen if result.method == session.settings.method else {}
        return {
            "controls": controls(
                session, section_settings(session.settings)[self.name], chosen, _slider_ranges(result)
            ),
            "expected": study.quality if study and rated else None,
            "actual": true_quality(result) if rated else None,
        }


class MethodSwitch(Part):
    """The method and the presets."""

    name = "method"

    def values(self, result: Result) -> dict[str, Any]:
        settings = self.session.settings
        return {"methods": METHODS, "preset": next((name for name in PRESETS if settings == self._preset(name)), None)}

    def _preset(self, name: str) -> Settings:
        settings = self.session.settings
        kept = {"method": settings.method, **vars(settings.group(Edits)), **vars(settings.group(Diagram))}
        return Settings.preset(name).updated(kept)

    def on_method(self, name: str) -> None:
        # A probability from one method means something else in another.
        if name != self.session.settings.method:
            self.session.change({"method": name, **dict.fromkeys(("member_probability", "moderate_probability"))})

    def on_preset(self, name: str) -> None:
        self.session.use(self._preset(name))

    def on_unpoint(self) -> None:
        self.session.use(self.session.settings.pointed_at())


def control_sections(session: Session) -> list[Part]:
    return [MethodSwitch(session), *(Section(session, name) for name in _SECTIONS)]


def _slider_ranges(result: Result) -> dict[str, tuple[float, float]]:
    """Ranges that suit the field. They must not depend on the sliders, or they would move under the mouse."""
    stars, clump = result.stars, result.location.target
    pm_spread, parallax_spread, size = (
        (clump.spread[:2].max(), clump.spread[2], len(clump.rows)) if clump else (0, 0, 0)
    )
    method = result.method_class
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
