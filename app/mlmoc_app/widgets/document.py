"""A page's Bokeh document: getting onto its thread, and hearing its sliders at once."""

import secrets
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from weakref import WeakValueDictionary

import panel as pn
from bokeh.document import Document
from bokeh.document.events import DocumentChangedEvent, ModelChangedEvent
from panel.io.state import set_curdoc

_prompt: WeakValueDictionary[str, pn.widgets.Widget] = WeakValueDictionary()


class OnDocument:
    """Calls a function later, on a document's thread.

    It may be called from any thread. Calls wait until the page of the document that `attach` gives it has loaded, as
    Panel drops a change of layout that is made while a page loads. They do nothing once that tab has closed.
    """

    def __init__(self) -> None:
        self._document: Document | None = None
        self._waiting: list[Callable[[], None]] | None = []
        self._lock = threading.RLock()

    def attach(self, document: Document) -> None:
        document.on_change(_pass_on)
        document.on_session_destroyed(lambda _: setattr(self, "_document", None))
        pn.state.onload(partial(self._start, document))

    def _start(self, document: Document) -> None:
        with self._lock:
            self._document, waiting, self._waiting = document, self._waiting or [], None
            for step in waiting:
                self(step)

    def __call__(self, step: Callable[[], None]) -> None:
        with self._lock:
            if self._waiting is not None:
                self._waiting.append(step)
            elif (document := self._document) is not None:
                document.add_next_tick_callback(partial(self._take, step))

    def _take(self, step: Callable[[], None]) -> None:
        if (document := self._document) is not None:
            # Bokeh's hold, not Panel's, which can leave a message unsent until the next one.
            document.hold("combine")
            try:
                with set_curdoc(document):
                    step()
            finally:
                document.unhold()


def many_changes() -> AbstractContextManager[object]:
    """Around the making of many components. Bokeh else walks every model again for each, while other tabs wait."""
    return document.models.freeze() if (document := pn.state.curdoc) else nullcontext()


def make_prompt(widget: pn.widgets.Widget, *names: str) -> None:
    """Tell a widget at once of the browser's changes to these parameters, or to its value. It needs `OnDocument`.

    Panel waits 50 ms, which slows a slider, and lets a later click or key be heard first.
    """
    widget.tags = [key := secrets.token_hex(8), *(names or ["value"])]
    _prompt[key] = widget


def _pass_on(event: DocumentChangedEvent) -> None:
    # Only a change from the browser has a setter.
    is_input = isinstance(event, ModelChangedEvent) and event.setter is not None
    if is_input and event.attr in event.model.tags and (widget := _prompt.get(event.model.tags[0])):
        setattr(widget, event.attr, event.new)
