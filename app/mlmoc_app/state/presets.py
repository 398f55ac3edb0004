"""Whole sets of settings that the page moves between."""

from mlmoc_core import Settings
from mlmoc_core.methods.settings import ProbabilityThresholds
from mlmoc_core.pipeline.groups import DRAWING_SETTINGS, Diagram, Edits, KnownMotion, Population, Views
from mlmoc_core.pipeline.settings import declarations

_NOT_OF_A_PRESET = (Edits, Diagram, Views, Population, KnownMotion)


def with_preset(settings: Settings, name: str) -> Settings:
    """The method, the hand edits, the views, the isochrone and a known velocity stay as they are."""
    kept = {each: getattr(settings, each) for group in _NOT_OF_A_PRESET for each in group.declarations()}
    return Settings.preset(name).updated({"method": settings.method, **kept})


def with_method(settings: Settings, name: str) -> Settings:
    """Change the method. A probability means something else in each, so each keeps thresholds of its own."""
    if name == settings.method:
        return settings
    automatic = [each for each, about in ProbabilityThresholds.declarations().items() if about.default is None]
    kept_aside = {f"{settings.method}.{each}": getattr(settings, each) for each in automatic}
    return settings.updated(dict.fromkeys(automatic)).updated({"method": name, **kept_aside})


def deciding_settings(settings: Settings) -> list[str]:
    """The thresholds, and the switches that decide who is a member. They stand first in the sidebar."""
    method, idle = settings.method_class, settings.idle_settings()
    names = (name for name in method.main_settings if name not in idle)
    return [n for n in names if n in method.thresholds.declarations() or declarations()[n].is_switch]


def carried_over(settings: Settings) -> Settings:
    """What the next field starts with: only what is in plain sight, and would suit any cluster."""
    is_paper = settings.method_class.paper_settings and settings == with_preset(settings, "paper")
    names = ["method", *deciding_settings(settings), *DRAWING_SETTINGS]
    return Settings.preset("paper" if is_paper else "default").updated(
        {name: getattr(settings, name) for name in names}
    )
