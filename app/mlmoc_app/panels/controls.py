"""The settings, as sliders and fields made from their declarations."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mlmoc_app.panels.base import Part
from mlmoc_app.state.session import Session
from mlmoc_core import Result, Settings
from mlmoc_core.analysis.quality import expected_quality, true_quality
from mlmoc_core.support.declarations import Declaration, Value
from mlmoc_core.pipeline.settings import DECLARATIONS, METHODS, PRESETS, Cuts, Hdbscan, Mlmoc, Search, Windows

_WINDOWS, _SEARCH = [*Windows.declarations()], [*Search.declarations()]
_TIERS = ["moderate_probability", "secure_probability"]
# For each section of the sidebar, the settings that each method shows there.
_SECTIONS: dict[str, dict[str, list[str]]] = {
    "thresholds": {
        "error-aware": ["member_probability", "ignore_position", "use_photometry"],
        "mlmoc": ["member_probability", *_TIERS],
        "hdbscan": ["min_strength"],
    },
    "windows": {
        "error-aware": _WINDOWS,
        "mlmoc": _WINDOWS,
        "hdbscan": [*Hdbscan.declarations(), "sky_weight", "max_g_mag", "radius_arcmin"],
    },
    "search": dict.fromkeys(METHODS, _SEARCH),
    "tuning": {
        "error-aware": _TIERS,
        "mlmoc": [*Cuts.declarations(), *Mlmoc.declarations()],
        "hdbscan": ["min_parallax_over_error", "max_ruwe", "parallax_from_mas", "parallax_to_mas", "scaling"],
    },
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
            DECLARATIONS[name],
            chosen.get(name) if given[name] is None else given[name],
            given[name] == DECLARATIONS[name].default,
            sliders.get(name),
        )
        for name in names
    ]


class SettingsPart(Part):
    """Answers the controls of ``controls.html``."""

    def on_set(self, name: str, value: object) -> None:
        self.session.change({name: value})

    def on_restore(self, name: str) -> None:
        self.session.change({name: DECLARATIONS[name].default})


class Section(SettingsPart):
    """Each section is sent alone, so that moving a slider sends little."""

    template = "section"

    def __init__(self, session: Session, name: str) -> None:
        super().__init__(session)
        self.name = name

    def values(self, result: Result) -> dict[str, Any]:
        method = self.session.settings.choice.method
        chosen = result.chosen if result.method == method else {}
        rated = self.name == "thresholds"
        return {
            "controls": controls(self.session, _SECTIONS[self.name][method], chosen, _slider_ranges(result, method)),
            "expected": expected_quality(result) if rated else None,
            "actual": true_quality(result) if rated else None,
        }


class Method(Part):
    """The method and the presets."""

    name = "method"

    def values(self, result: Result) -> dict[str, Any]:
        settings = self.session.settings
        return {"methods": METHODS, "preset": next((name for name in PRESETS if settings == self._preset(name)), None)}

    def _preset(self, name: str) -> Settings:
        settings = self.session.settings
        return replace(Settings.preset(name), choice=settings.choice, edits=settings.edits, diagram=settings.diagram)

    def on_method(self, name: str) -> None:
        # A probability from one method means something else in another.
        self.session.change({"method": name, "member_probability": None, "moderate_probability": None})

    def on_preset(self, name: str) -> None:
        self.session.use(self._preset(name))

    def on_unpoint(self) -> None:
        self.session.use(self.session.settings.pointed_at())


def control_sections(session: Session) -> list[Part]:
    return [Method(session), *(Section(session, name) for name in _SECTIONS)]


def _slider_ranges(result: Result, method: str) -> dict[str, tuple[float, float]]:
    """Ranges that suit the field. They must not depend on the sliders, or they would move under the mouse."""
    stars, clump = result.stars, result.location.target
    pm_spread, parallax_spread, size = (
        (clump.spread[:2].max(), clump.spread[2], len(clump.rows)) if clump else (0, 0, 0)
    )
    spreads = 40 if method == "error-aware" else 24
    return {
        "pm_window_mas_yr": (0.2, max(15, math.ceil(spreads * pm_spread))),
        "parallax_window_mas": (0.05, max(8 if method == "error-aware" else 4, math.ceil(spreads * parallax_spread))),
        "max_g_mag": (10, 22),
        "radius_arcmin": (0.5, max(2, math.ceil(1.1 * 60 * stars.radius_deg))),
        "min_cluster_size": (5, max(200, round(1.2 * size, -2))),
        "min_samples": (1, 100),
        "epsilon": (0, 1),
        "sky_weight": (0, 2),
        "min_strength": (0, 1),
    } | dict.fromkeys(["member_probability", *_TIERS], (0.01, 1))
