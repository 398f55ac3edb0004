"""The settings, as sliders and fields made from their declarations."""

import math
from dataclasses import dataclass
from typing import Any

from mlmoc_app.parts.base import Part
from mlmoc_app.session import Session
from mlmoc_core import Result, Settings
from mlmoc_core.declarations import Declaration, Value
from mlmoc_core.settings import DECLARATIONS, PRESETS, Cuts, Mlmoc, Search, Thresholds, Windows


@dataclass(frozen=True)
class Control:
    """``value`` is the one in use, or None where mlmoc needs none. ``slider`` is its range, if it has one."""

    name: str
    declaration: Declaration
    value: Value
    is_default: bool
    slider: tuple[float, float] | None


class Section(Part):
    """Some settings. Each section is sent alone, so that moving a slider sends little."""

    template = "controls"

    def __init__(self, session: Session, name: str, settings: list[str]) -> None:
        super().__init__(session)
        self.name, self._settings = name, settings

    def values(self, result: Result) -> dict[str, Any]:
        given, sliders = self.session.settings.as_dict(), _slider_ranges(result)
        controls = []
        for name in self._settings:
            declaration = DECLARATIONS[name]
            value = result.fit.chosen.get(name) if given[name] is None else given[name]
            controls.append(Control(name, declaration, value, given[name] == declaration.default, sliders.get(name)))
        return {"controls": controls}

    def on_set(self, name: str, value: object) -> None:
        self.session.change({name: value})

    def on_restore(self, name: str) -> None:
        self.session.change({name: DECLARATIONS[name].default})


class Method(Part):
    """The method and the presets."""

    name = "method"

    def values(self, result: Result) -> dict[str, Any]:
        settings = self.session.settings
        preset = next((name for name in PRESETS if settings == Settings.preset(name)), None)
        return {"preset": preset, "pointed": settings.search.pointed}

    def on_preset(self, name: str) -> None:
        self.session.use(Settings.preset(name))

    def on_unpoint(self) -> None:
        self.session.use(self.session.settings.pointed_at())


def control_sections(session: Session) -> list[Part]:
    sections = {
        "windows": [*Windows.declarations()],
        "thresholds": [*Thresholds.declarations()],
        "search": [*Search.declarations()],
        "cuts": [*Cuts.declarations()],
        "tuning": [*Mlmoc.declarations()],
    }
    return [Method(session), *(Section(session, name, settings) for name, settings in sections.items())]


def _slider_ranges(result: Result) -> dict[str, tuple[float, float]]:
    """Ranges that suit the field. They must not depend on the sliders, or they would move under the mouse."""
    stars, target = result.stars, result.location.target
    pm_spread, parallax_spread = (target.spread[:2].max(), target.spread[2]) if target else (0, 0)
    return {
        "pm_window_mas_yr": (0.2, max(12, math.ceil(24 * pm_spread))),
        "parallax_window_mas": (0.05, max(4, math.ceil(24 * parallax_spread))),
        "max_g_mag": (10, 22),
        "radius_arcmin": (0.5, max(2, math.ceil(1.1 * 60 * stars.radius_deg))),
    } | dict.fromkeys(Thresholds.declarations(), (0.01, 1))
