"""Panel's widgets and layouts, with the page's styles."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import panel as pn
from bokeh.models import NumberFormatter
from markupsafe import escape

from mlmoc_assets import script, style

AnyWidget = TypeVar("AnyWidget", bound=pn.widgets.Widget)

_FULL_WIDTH = ":host > div { display: block !important; }"
# Bokeh would take text between two dollar signs for a formula, and fetch MathJax from another host.
_NO_MATHEMATICS = str.maketrans({"$": "&#36;", "\\": "&#92;"})

_being_shown: list[pn.viewable.Viewable] = []
_waiting_inputs: WeakKeyDictionary[pn.viewable.Viewable, list[object]] = WeakKeyDictionary()


def widget(kind: type[AnyWidget], *classes: str, look: str = "input", **options: Any) -> AnyWidget:
    """``look`` names a style sheet."""
    return kind(css_classes=list(classes), stylesheets=[style(look)], **{"margin": 0, **options})


def button(label: str, *classes: str, **options: Any) -> pn.widgets.Button:
    return widget(pn.widgets.Button, *classes, look="button", label=label, **options)


def file_button(label: str, lane: str, *classes: str) -> pn.widgets.Button:
    """Opens the browser's file chooser. The file is then uploaded in this lane."""
    chooser = button(label, f"{lane}-file", *classes)
    chooser.js_on_click(args={"lane": lane}, code=script("callbacks/choose_file"))
    return chooser


@contextmanager
def showing(widget: pn.viewable.Viewable) -> Iterator[None]:
    """What changes in a widget meanwhile follows the state, and is no input from the user."""
    _being_shown.append(widget)
    try:
        yield
    finally:
        _being_shown.remove(widget)


def is_being_shown(widget: pn.viewable.Viewable) -> bool:
    return widget in _being_shown


def waiting_inputs(widget: pn.viewable.Viewable) -> list[object]:
    """The values that the user has given a widget and that are not yet acted on, oldest first."""
    return _waiting_inputs.setdefault(widget, [])


def show(widget: pn.viewable.Viewable, **values: object) -> None:
    """Give a widget those of these values that it does not have, while `showing`.

    It keeps an input that is still waiting, as that is newer than the state.
    """
    if _waiting_inputs.get(widget):
        values = {name: value for name, value in values.items() if name not in ("value", "value_input")}
    if changed := {name: value for name, value in values.items() if getattr(widget, name) != value}:
        with showing(widget):
            widget.param.update(changed)


class Text(pn.widgets.StaticText):
    """HTML that only `write` fills, so that users' text stays text.

    It is no HTML pane, as that sends its style sheets again with each change, and in a notebook asks a CDN for them.
    """

    def __init__(self, content: object = "", *classes: str, look: str = "text", **options: Any) -> None:
        options = {"margin": 0, "sizing_mode": "stretch_width", "width": None, **options}
        super().__init__(css_classes=list(classes), stylesheets=[_FULL_WIDTH + style(look)], **options)
        self.write(content)

    def write(self, content: object) -> None:
        """Anything but `Markup` is escaped."""
        self.value = str(escape(content)).translate(_NO_MATHEMATICS)


def number_text(number: float | None) -> str:
    """Write a number for a box, without the rounding errors of sums. None leaves the box empty."""
    return "" if number is None else f"{number:.10g}"


def number_format(decimals: int) -> NumberFormatter:
    """For a column of a table. A missing value is left blank."""
    return NumberFormatter(format=f"{0:.{decimals}f}", nan_format="", null_format="")


def row(*parts: object, name: str = "", **options: Any) -> pn.Row:
    """It wraps where it is too long."""
    styles = {"gap": "6px", "flex-wrap": "wrap", "align-items": "center"}
    return pn.Row(*parts, css_classes=name.split(), **{"styles": styles, "sizing_mode": "stretch_width", **options})


def stack(*parts: object, name: str = "", **options: Any) -> pn.Column:
    defaults = {"styles": {"gap": "8px"}, "sizing_mode": "stretch_width"}
    return pn.Column(*parts, css_classes=name.split(), **defaults | options)


def frame(*parts: object, name: str, look: str, **options: Any) -> pn.Column:
    """Its parts are placed by a style sheet."""
    return pn.Column(*parts, css_classes=name.split(), stylesheets=[style(look)], **options)
