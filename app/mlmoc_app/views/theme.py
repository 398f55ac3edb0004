"""Colours of the plots, for a light page and a dark one. All are safe for colour-blind readers."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from bokeh.models import Axis, Grid, Plot
from bokeh.palettes import Viridis256
from bokeh.themes import Theme


@dataclass(frozen=True)
class Palette:
    text: str
    rule: str
    field: tuple[int, int, int]
    candidate: str
    member: str
    window: str
    selected: str
    probability: tuple[str, ...]


def palette(dark: bool) -> Palette:
    """The likeliest members get the end of the scale that stands out from the page."""
    if dark:
        return Palette(
            "#b6bfcc", "#39424f", (150, 162, 180), "#7d8898", "#d8e219", "#f0a35e", "#ff6fb5", Viridis256[80::4]
        )
    return Palette(
        "#465061", "#d5dae2", (110, 124, 146), "#8f9aab", "#414487", "#d55e00", "#e0218a", Viridis256[235:20:-4]
    )


def _styles(dark: bool) -> dict[type, dict[str, Any]]:
    colours = palette(dark)
    lines = dict.fromkeys(("axis_line_color", "major_tick_line_color"), colours.rule)
    text = dict.fromkeys(("axis_label_text_color", "major_label_text_color"), colours.text)
    fonts = dict.fromkeys(("axis_label_text_font", "major_label_text_font"), "system-ui, sans-serif")
    sizes = {"axis_label_text_font_style": "normal", "axis_label_text_font_size": "12px", "major_tick_in": 0}
    return {
        Plot: {"background_fill_color": None, "border_fill_color": None, "outline_line_color": colours.rule},
        Axis: lines | text | fonts | sizes | {"minor_tick_line_color": None},
        Grid: {"grid_line_color": None},
    }


def restyle(plot: Plot, dark: bool) -> None:
    for kind, properties in _styles(dark).items():
        for model in plot.select(type=kind):
            model.update(**properties)


@cache
def diagnostic_theme(dark: bool) -> Theme:
    attrs = {kind.__name__: properties for kind, properties in _styles(dark).items()}
    legend = {"label_text_color": palette(dark).text, "label_text_font_size": "11px", "background_fill_alpha": 0}
    return Theme(json={"attrs": attrs | {"Legend": legend | {"border_line_alpha": 0, "spacing": 0, "padding": 2}}})
