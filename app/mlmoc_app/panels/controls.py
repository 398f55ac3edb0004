"""A setting's widgets, made from its declaration."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import panel as pn
import param

from mlmoc_app.state.state import State
from mlmoc_app.widgets.document import make_prompt
from mlmoc_app.widgets.markup import hint
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, number_text, show, stack, waiting_inputs, widget
from mlmoc_core import Result
from mlmoc_core.io.typed import plain_number
from mlmoc_core.pipeline.settings import declarations
from mlmoc_core.support.declarations import AUTOMATIC, Value

Range = tuple[float, float]

# A slider's steps add up with rounding errors, which this many decimals leave out.
_DECIMALS = 6


@dataclass(frozen=True)
class Offer:
    """The settings to show, the value that mlmoc chose for any that is automatic, and the range of each slider."""

    names: Sequence[str]
    chosen: Mapping[str, Value]
    ranges: Mapping[str, Range]


class Control(Part):
    """One setting: a switch, a choice, or a number with or without a slider; and a button that restores it."""

    def __init__(self, state: State, setting: str, has_slider: bool) -> None:
        super().__init__(state)
        self.setting, self._about = setting, declarations()[setting]
        self._offer = Offer((), {}, {})
        self._reach: Range | None = None
        self.restore = self.button("", "restore", lambda: self._set(self._about.default), "link")
        self.entry, kind = self._new_entry()
        self.on_input(self.entry, self._type if kind == "number" else self._set)
        self.slider = self._new_slider() if has_slider else None
        parts = [self.entry, *([self.slider] if self.slider else []), self.restore]
        self.layout = frame(
            *parts,
            Text(hint(self._about.help)),
            name=f"control-{setting} {'sliding' if has_slider else kind}",
            look="control",
            sizing_mode="stretch_width",
        )

    def _new_entry(self) -> tuple[Any, str]:
        about = self._about
        options: dict[str, Any] = {
            "label": about.label,
            "sizing_mode": "stretch_width",
            "width": None,
            "look": "setting",
        }
        if about.is_switch:
            return widget(pn.widgets.Checkbox, "entry", **options), "switch"
        if about.choices:
            return widget(pn.widgets.Select, "entry", options=list(about.choices), **options), "choice"
        options["label"] += f" ({about.unit})" if about.unit else ""
        # Panel's box for numbers drops a typed comma, shows NaN for no value, and changes under the wheel.
        return widget(pn.widgets.TextInput, "entry", "typed", placeholder="none", **options), "number"

    def _new_slider(self) -> pn.widgets.FloatSlider:
        slider = widget(
            pn.widgets.FloatSlider,
            "slider",
            look="slider",
            label=self._about.label,
            step=self._about.step,
            show_value=False,
            tooltips=False,
            sizing_mode="stretch_width",
            width=None,
        )
        make_prompt(slider)
        self.on_input(slider, self._slide_to)
        return slider

    def _slide_to(self, value: float) -> None:
        if self.slider is not None and not waiting_inputs(self.slider):  # else the drag has already gone on
            self._set(round(value, _DECIMALS))

    def _set(self, value: object) -> None:
        self.state.change({self.setting: value})

    def _type(self, text: str) -> None:
        self._set(self._about.parsed(plain_number(text)) if text.strip() else self._about.default)

    def show_inputs(self) -> None:
        self.follow(self._offer)

    def follow(self, offer: Offer) -> None:
        """Show the value in use."""
        self._offer, about, given = offer, self._about, getattr(self.state.settings, self.setting)
        value: Any = offer.chosen.get(self.setting) if given is None else given
        is_default, is_automatic = given == about.default, about.default is None and self.slider is not None
        label = ("auto" if is_default else "automatic") if is_automatic else "reset"
        show(self.restore, label=label, disabled=is_default, visible=is_automatic or not is_default)
        if about.is_switch:
            show(self.entry, value=bool(value))
        elif about.choices:
            chosen = f" ({value})" if value and given is None else ""
            automatic = {AUTOMATIC + chosen: AUTOMATIC} if about.default is None else {}
            show(self.entry, options=automatic | {each: each for each in about.choices}, value=given or AUTOMATIC)
        else:
            is_rounded = given is None and value and not about.whole
            show(self.entry, value=number_text(float(f"{value:.4g}") if is_rounded else value))
        if self.slider is not None and (reach := offer.ranges.get(self.setting)):
            self._follow_with_slider(self.slider, reach, reach[1] if value is None else value)

    def _follow_with_slider(self, slider: pn.widgets.FloatSlider, reach: Range, value: float) -> None:
        """A typed value beyond its range widens it. A drag never changes the range, which would move the handle."""
        if reach != self._reach or not math.isclose(slider.value or 0, value):
            self._reach, start = reach, min(reach[0], value)
            show(slider, start=start, end=max(reach[1], value, start + slider.step), value=value)


class Controls(Part):
    """The controls of whichever settings ``offer`` names, given the state's result."""

    def __init__(self, state: State, offer: Callable[[Result], Offer]) -> None:
        super().__init__(state)
        self._offer = offer
        self.controls: dict[str, Control] = {}
        self.layout = stack(styles={"gap": "6px"})
        self._show()

    @param.depends("state.settings", "state.measured", "state.fitted", watch=True)
    def _show(self) -> None:
        result = self.state.result
        offer = self._offer(result)
        for name in offer.names:
            if name not in self.controls:
                self.controls[name] = Control(self.state, name, name in offer.ranges)
            self.controls[name].follow(offer)
        if (layouts := [self.controls[name].layout for name in offer.names]) != self.layout.objects:
            self.layout.objects = layouts
