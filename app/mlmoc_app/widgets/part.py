"""What every view and panel has in common."""

from collections.abc import Callable
from typing import Any

import panel as pn
import param

from mlmoc_app.state.state import State
from mlmoc_app.widgets import stock


class Part(pn.viewable.Viewer):
    """Shows some of the state, in ``layout``. Its methods say what they watch with ``param.depends``."""

    state: param.Parameter[State] = param.Parameter()
    layout: Any

    def __init__(self, state: State, **parameters: Any) -> None:
        super().__init__(state=state, **parameters)

    def __panel__(self) -> pn.viewable.Viewable:
        return self.layout

    def button(self, label: str, name: str, action: Callable[[], object], *classes: str, **options: Any) -> Any:
        """``name`` is a CSS class, by which styles and tests find it."""
        button = stock.button(label, name, *classes, **options)
        button.on_click(lambda _: self.state.act(action))
        return button

    def on_input(self, widget: pn.widgets.Widget, action: Callable[[Any], object], name: str = "value") -> None:
        """Act on each value that the user gives this parameter of a widget, but on none that `stock.show` gives it.

        The inputs are then shown again, as the action may have been refused, or may have changed nothing.
        """
        waiting = stock.waiting_inputs(widget)

        def take() -> None:
            try:
                action(waiting.pop(0))
            finally:
                self.show_inputs()

        def changed(event: param.parameterized.Event) -> None:
            if not stock.is_being_shown(widget):
                waiting.append(event.new)
                self.state.act(take)

        widget.param.watch(changed, name)

    def show_inputs(self) -> None:
        """Give the part's inputs the values that the state has."""
