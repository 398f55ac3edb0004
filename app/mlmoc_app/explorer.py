"""The linked views and their controls, for a notebook or a script of one's own."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial

import numpy as np
import panel as pn
from numpy.typing import ArrayLike

from mlmoc_app.panels.activity import Busy, ErrorBar
from mlmoc_app.panels.selection import StarPanel
from mlmoc_app.panels.sidebar import Sidebar
from mlmoc_app.panels.status import Status
from mlmoc_app.state.memory import MemoryLimit
from mlmoc_app.state.site import Site
from mlmoc_app.state.state import State
from mlmoc_app.views.linked import LinkedViews
from mlmoc_app.views.points import Points
from mlmoc_app.widgets.document import OnDocument, many_changes
from mlmoc_app.widgets.handshake import Handshake
from mlmoc_app.widgets.stock import Text
from mlmoc_assets import style
from mlmoc_core import MlmocError, Pipeline, Result, Settings, Stars, Study

HEIGHT_PX = 720
_WAITING = "Loading the views. They need a running kernel: if this stays, run the cell again."


class Explorer(pn.viewable.Viewer):
    """The linked views, the controls and the star table of one field. `explore` makes it.

    Attributes
    ----------
    state : State
        All that the views show, as a ``param.Parameterized``. Watch its ``study`` or its ``selected`` to act on them.
    """

    def __init__(self, stars: Stars, settings: Settings | None = None, height_px: int = HEIGHT_PX) -> None:
        super().__init__()
        self._height_px, self._lock = height_px, threading.RLock()
        self._layouts: list[pn.viewable.Viewable] = []
        self._on_document: OnDocument | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._find_page()
        settings = settings or Settings.saved_with(stars) or Settings()
        self.state = State(Site(Pipeline(stars), settings, {}, False, MemoryLimit()), self._on_page)
        self.state.dark = pn.config.theme == "dark"

    @property
    def settings(self) -> Settings:
        """As the controls have them, with the hand edits. Setting them moves the controls."""
        return self.state.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        if not isinstance(settings, Settings):
            raise MlmocError("Give Settings, such as view.settings.updated({'max_g_mag': 18}).")
        self._now(partial(self.state.use, settings))

    @property
    def result(self) -> Result:
        """The `Result` of `settings`. It is worked out now if the views have not caught up with them."""
        return self.study.result

    @property
    def study(self) -> Study:
        """The `Study` of `result`, with the cluster's parameters."""
        study = self.state.study
        return study if study.result.settings == self.settings else self.state.study_to_come()()

    @property
    def selected(self) -> np.ndarray:
        """The selected stars, as row numbers in the input. Set it to row numbers, or to a mask."""
        return self.state.selected.copy()

    @selected.setter
    def selected(self, rows: ArrayLike) -> None:
        self._now(partial(self.state.pick, self.state.field.stars.rows_from(rows)))

    def __panel__(self) -> pn.viewable.Viewable:
        """Made anew for each showing, as a Bokeh figure can be in only one document."""
        handshake = Handshake()
        layout = pn.Column(
            handshake,
            Text(_WAITING, "waiting"),
            stylesheets=[style("colours"), style("explorer")],
            css_classes=["dark"] if self.state.dark else [],
            styles={"--height": f"{self._height_px}px"},
            sizing_mode="stretch_width",
        )
        handshake.param.watch(lambda _: self.state.later(partial(self._fill_in, layout)), "is_done")
        return layout

    def _fill_in(self, layout: pn.Column) -> None:
        """Only once the browser listens, as the next cell may have changed the state before then."""
        state = self.state
        with many_changes():
            # The plots come last. Bokeh fails if text changes while a built plot waits for a later part's script.
            widgets = Sidebar(state), Status(state), StarPanel(state), Busy(state), ErrorBar(state)
            layout.objects = [*widgets, LinkedViews(Points(state))]
        self._layouts.append(layout)

    def _find_page(self) -> None:
        """A served page has a document. A notebook has the kernel's loop, or one for the browser's messages alone."""
        document = pn.state.curdoc
        if self._on_document is None and document is not None and document.session_context:
            self._on_document = OnDocument()
            self._on_document.attach(document)
            document.on_session_destroyed(lambda _: self.state.close())
        self._loop = _running_loop() or self._loop

    def _on_page(self, step: Callable[[], None]) -> None:
        self._find_page()
        if self._on_document:
            self._on_document(step)
        elif self._loop:
            self._loop.call_soon_threadsafe(self._now, step)
        else:
            self._now(step)

    def _now(self, step: Callable[[], object]) -> None:
        with self._lock:
            step()
            pn.io.push_notebook(*self._layouts)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def explore(stars: Stars, settings: Settings | None = None, height_px: int = HEIGHT_PX) -> Explorer:
    """Show a field's linked views and controls in Jupyter, or with ``.servable()`` under ``panel serve``.

    Parameters
    ----------
    stars : Stars
        The field.
    settings : Settings, optional
        To start from. By default those of a saved analysis, or else the defaults.
    height_px : int
        Its height in pixels. In a narrow notebook, the controls and the table come below that.

    Returns
    -------
    Explorer
        Its ``result``, ``settings`` and ``selected`` follow what the user does, and the last two can be set.
    """
    if not isinstance(stars, Stars):
        raise MlmocError("explore takes Stars, which read_stars, fetch_stars and stars_from_table make.")
    # Inline, so that the notebook loads nothing from other hosts.
    pn.extension("tabulator", inline=True)
    return Explorer(stars, settings, height_px)
