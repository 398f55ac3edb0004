"""What is going on, and what went wrong."""

from collections.abc import Callable
from functools import partial

import param

from mlmoc_app.state.state import State
from mlmoc_app.widgets.markup import tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, row, show


class TaskBar(Part):
    """The progress of the task in one lane, with a Cancel that is for no other."""

    def __init__(self, state: State, lane: str, cancel: Callable[[], None] | None = None) -> None:
        super().__init__(state)
        self._lane, self._text = lane, Text(look="activity", styles={"min-width": "0"})
        self.cancel = self.button("Cancel", f"cancel-{lane}", cancel or partial(state.cancel, lane))
        self.layout = row(self._text, self.cancel, name="task", styles={"gap": "8px", "align-items": "center"})
        self._show()

    @param.depends("state.tasks", watch=True)
    def _show(self) -> None:
        task, content = self.state.tasks.get(self._lane), ""
        if task:
            share = task.progress.share
            meter = None if share is None else tag("progress", value=f"{share:.3f}")
            content = tag("p", tag("span", task.progress.text, title=task.progress.text), meter, kind="busy")
        self._text.write(content)
        self.layout.visible = task is not None


class Busy(Part):
    """Short work, and tasks whose own bars may be out of sight."""

    def __init__(self, state: State, shown_beside: str = "") -> None:
        super().__init__(state)
        self._shown_beside = shown_beside
        self.layout = Text("", "activity", look="activity", height=20)
        self._show()

    @param.depends("state.busy", "state.tasks", watch=True)
    def _show(self) -> None:
        n_tasks = len(self.state.tasks.keys() - {self._shown_beside})
        text = self.state.busy or (f"{n_tasks} running" if n_tasks else "")
        self.layout.write(tag("p", tag("span", text), kind="busy brief", role="status") if text else "")


class ErrorBar(Part):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._text = Text(sizing_mode=None)
        close = self.button("Close", "dismiss", lambda: None)  # every action ends the last error
        self.layout = frame(self._text, close, name="error-bar", look="floating", visible=False)
        self._show()

    @param.depends("state.error", watch=True)
    def _show(self) -> None:
        error = self.state.error
        self._text.write(tag("p", error, kind="error", role="alert") if error else "")
        show(self.layout, visible=bool(error))
