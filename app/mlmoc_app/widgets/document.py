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

    It may be called from any thread. Calls wait until `attach` gives it the document, and do nothing once that tab
    has closed. They also wait while its page loads, as Panel would then drop any change of layout.
    """

    def __init__(self) -> None:
        self._document: Document | None = None
        self._waiting: list[Callable[[], None]] = []
        self._has_loaded = False
        self._lock = threading.RLock()

    def attach(self, document: Document) -> None:
        document.on_change(_pass_on)
        document.on_session_destroyed(lambda _: setattr(self, "_document", None))
        self._document = document
        self._release()  # these are done before the browser asks for the document, so its first picture has them
        pn.state.onload(self._loaded)

    def __call__(self, step: Callable[[], None]) -> None:
        with self._lock:
            self._waiting.append(step)
            if self._has_loaded:
                self._release()

    def _loaded(self) -> None:
        self._has_loaded = True
        self._release()

    def _release(self) -> None:
        with self._lock:
            steps, self._waiting = self._waiting, []
            if (document := self._document) is not None:
                for step in steps:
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
