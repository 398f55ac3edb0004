"""A page's Bokeh document: getting onto its thread, and hearing its sliders at once."""

import secrets
from collections.abc import Callable
from weakref import WeakValueDictionary

import panel as pn
from bokeh.document import Document
from bokeh.document.events import DocumentChangedEvent, ModelChangedEvent
from panel.io.state import set_curdoc

_prompt: WeakValueDictionary[str, pn.widgets.Widget] = WeakValueDictionary()


class OnDocument:
    """Calls a function later, on the document's thread. All that it changes goes to the browser as one message.

    It may be called from any thread, and does nothing once the tab has closed.
    """

    def __init__(self, document: Document) -> None:
        self._document: Document | None = document
        document.on_change(_pass_on)
        document.on_session_destroyed(lambda _: setattr(self, "_document", None))

    def __call__(self, step: Callable[[], None]) -> None:
        def held() -> None:
            if self._document is not None:
                with set_curdoc(document), pn.io.hold(document):
                    step()

        if (document := self._document) is not None:
            document.add_next_tick_callback(held)


def make_prompt(widget: pn.widgets.Widget) -> None:
    """Panel waits 50 ms before it tells a widget of a new value. With `OnDocument`, this one is told at once."""
    widget.tags = [key := secrets.token_hex(8)]
    _prompt[key] = widget


def _pass_on(event: DocumentChangedEvent) -> None:
    # Only a change from the browser has a setter.
    if isinstance(event, ModelChangedEvent) and event.attr == "value" and event.setter is not None:
        for key in event.model.tags:
            if widget := _prompt.get(key):
                widget.value = event.new
