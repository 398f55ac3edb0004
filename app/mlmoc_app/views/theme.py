"""Colours of the plots, for a light page and a dark one. All are safe for colour-blind readers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bokeh.models import Axis, Plot
from bokeh.palettes import Viridis256


@dataclass(frozen=True)
class Palette:
    surface: str
    text: str
    rule: str
    field: tuple[int, int, int]
    candidate: str
    member: str
    window: str
    selected: str
    probability: tuple[str, ...]
    categories: tuple[str, ...]

    @cached_property
    def field_shades(self) -> tuple[str, ...]:
        """For an image's levels from 0, which is clear, to 255."""
        opacities = (0, *(round(255 * (0.24 + 0.4 * level / 254)) for level in range(255)))
        return tuple(f"#{bytes((*self.field, opacity)).hex()}" for opacity in opacities)


# Bokeh's marker, and the legend's sign, for each photometric flag.
FLAG_MARKS = {"white_dwarf_candidate": ("diamond", "◇"), "off_sequence": ("x", "×"), "unreliable_colour": ("dash", "–")}

# After Okabe and Ito.
_CATEGORIES = ("#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#a6761d", "#999933", "#44aa99")
_LIGHT = Palette(
    "#ffffff", "#465061", "#d5dae2", (110, 124, 146), "#8f9aab", "#414487", "#d55e00", "#e0218a", Viridis256[235:20:-4],
    ("#414487", *_CATEGORIES),
)  # fmt: skip
_DARK = Palette(
    "#1a2029", "#b6bfcc", "#39424f", (150, 162, 180), "#7d8898", "#d8e219", "#f0a35e", "#ff6fb5", Viridis256[80::4],
    ("#9fa8f5", *_CATEGORIES),
)  # fmt: skip


def palette(dark: bool) -> Palette:
    """The likeliest members get the end of the scale that stands out from the page."""
    return _DARK if dark else _LIGHT


def group_colour(rank: int, dark: bool) -> str:
    colours = palette(dark).categories
    return colours[rank % len(colours)]


def _styles(dark: bool) -> dict[type, dict[str, Any]]:
    colours = palette(dark)
    lines = dict.fromkeys(("axis_line_color", "major_tick_line_color"), colours.rule)
    text = dict.fromkeys(("axis_label_text_color", "major_label_text_color"), colours.text)
    fonts = dict.fromkeys(("axis_label_text_font", "major_label_text_font"), "system-ui, sans-serif")
    sizes = {"axis_label_text_font_style": "normal", "axis_label_text_font_size": "12px", "major_tick_in": 0}
    fills = dict.fromkeys(("background_fill_color", "border_fill_color"), colours.surface)
    return {
        Plot: fills | {"outline_line_color": colours.rule},
        Axis: lines | text | fonts | sizes | {"minor_tick_line_color": None},
    }


def restyle(plot: Plot, dark: bool) -> None:
    for models, properties in zip(([plot], plot.axis), _styles(dark).values(), strict=True):
        for model in models:
            model.update(**properties)
