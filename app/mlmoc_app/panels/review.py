"""The bar at the foot of the page, for stepping through a map's clusters and marking them."""

from functools import partial

import numpy as np
import panel as pn
import param

from mlmoc_app.state.browsing import MARK_KEYS, Browsing
from mlmoc_app.state.map_state import MapState
from mlmoc_app.state.state import MAP_PAGE
from mlmoc_app.widgets.document import make_prompt
from mlmoc_app.widgets.markup import tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, show, waiting_inputs, widget
from mlmoc_core.runs.catalogue import RunCatalogue
from mlmoc_core.runs.marks import LONGEST_REMARK, tidy_remark

_HOW = "Click a cluster to open it, or step with ↓ and ↑."


class Review(Part):
    """The bar that steps through the clusters, and shows and changes the mark of the map's `cluster_in_sight`."""

    map_state: param.Parameter[MapState] = param.Parameter()

    def __init__(self, map_state: MapState, browsing: Browsing) -> None:
        super().__init__(map_state.state, map_state=map_state)
        self._browsing, self._text = browsing, Text("", "reviewed")
        self.remark = widget(pn.widgets.TextInput, "remark", placeholder="Remark", max_length=LONGEST_REMARK)
        # Whose remark the box holds, and the one that it last showed or stored.
        self._remarked, self._last_remark = "", ""
        make_prompt(self.remark, "value_input")
        self.on_input(self.remark, self._store_remark, "value_input")  # at each key, so that none can be lost
        options = {f"{mark.capitalize() or 'Unmarked'} ({key})": mark for key, mark in MARK_KEYS.items()}
        self.mark = widget(pn.widgets.RadioButtonGroup, "mark", look="button", options=options, value="")
        make_prompt(self.mark)
        self.on_input(self.mark, browsing.mark)
        self.turn = self.button("", "open-or-return", browsing.open_or_return)
        self.untune = self.button("Tuned: reset", "untune", browsing.untune, "link", visible=False)
        steps = (
            self.button("Previous (P)", "previous", partial(browsing.step, -1)),
            self.button("Next (N)", "next", partial(browsing.step, 1)),
        )
        parts = *steps, self.turn, self.mark, self.remark, self._text, self.untune
        self.layout = frame(*parts, name="review", look="review", sizing_mode="stretch_width")
        self.show_inputs()

    def _store_remark(self, text: str) -> None:
        self._browsing.remark(self._remarked, text, replacing=self._last_remark)
        self._last_remark = tidy_remark(text)

    @param.depends(
        "state.page",
        "state.measured",
        *(f"map_state.{name}" for name in ("run", "cluster", "order", "marks")),
        watch=True,
    )
    def show_inputs(self) -> None:
        map_state = self.map_state
        show(self.layout, visible=map_state.is_browsing)
        if not (map_state.run and map_state.is_browsing):
            return
        cluster, is_on_map = map_state.cluster_in_sight, self.state.page == MAP_PAGE
        self._text.write(tag("p", *_about(map_state.run, cluster, map_state.listed_clusters), kind="one-line"))
        mark, remark = map_state.marks.loc[cluster] if cluster in map_state.marks.index else ("", "")
        show(self.mark, value=mark if mark in MARK_KEYS.values() else None, disabled=not cluster)
        show(self.turn, label="Open (Enter)" if is_on_map else "Map (M)", disabled=not cluster)
        show(self.untune, visible=not is_on_map and map_state.is_tuned)
        show(self.remark, disabled=not cluster)
        if not waiting_inputs(self.remark):
            if tidy_remark(self.remark.value_input or "") != remark:  # else the user may be in the middle of a word
                show(self.remark, value=remark, value_input=remark)
            self._remarked, self._last_remark = cluster, remark


def _about(run: RunCatalogue, cluster: str, order: tuple[str, ...]) -> list[object]:
    if not len(rows := np.flatnonzero(run.table["cluster"] == cluster)):
        return [_HOW]
    facts = [f"{order.index(cluster) + 1:,} of {len(order):,}"] if cluster in order else []
    if np.isfinite(run.numbers("ra")[rows[0]]):
        sigma = run.numbers("significance_sigma")[rows[0]]
        facts += [run.table["status"].iloc[rows[0]], *[f"{sigma:.1f}σ"] * bool(np.isfinite(sigma))]
    return [tag("b", run.labels[rows[0]]), tag("span", ", ".join(facts), kind="help")]
