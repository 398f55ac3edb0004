"""The bar at the foot of the page, for stepping through a map's clusters and marking them."""

from functools import partial

import numpy as np
import panel as pn
import param

from mlmoc_app.state.browsing import MARK_KEYS, Browsing
from mlmoc_app.state.state import MAP_PAGE, State
from mlmoc_app.widgets.document import make_prompt
from mlmoc_app.widgets.markup import tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, show, widget
from mlmoc_core.regions.atlas import Atlas

_HOW = "Click a cluster to open it, or step with ↓ and ↑."


class Review(Part):
    def __init__(self, state: State, browsing: Browsing) -> None:
        super().__init__(state)
        self._text = Text("", "reviewed", styles={"min-width": "0", "overflow": "hidden"})
        self.remark = widget(pn.widgets.TextInput, "remark", placeholder="Remark", width=260)
        # Else a click on Next could be heard first, and the remark would go to the next cluster.
        make_prompt(self.remark)
        self.on_input(self.remark, lambda remark: browsing.mark(remark=remark))
        options = {f"{mark.capitalize() or 'Unmarked'} ({key})": mark for key, mark in MARK_KEYS.items()}
        self.mark = widget(pn.widgets.RadioButtonGroup, "mark", look="button", options=options, value="")
        make_prompt(self.mark)
        self.on_input(self.mark, browsing.mark)
        self.turn = self.button("", "open-or-return", browsing.open_or_return)
        steps = (
            self.button("Previous (P)", "previous", partial(browsing.step, -1)),
            self.button("Next (N)", "next", partial(browsing.step, 1)),
        )
        parts = *steps, self.turn, self.mark, self.remark, self._text
        self.layout = frame(*parts, name="review", look="review", sizing_mode="stretch_width")
        self._show()

    @param.depends(
        *(f"state.{name}" for name in ("page", "field", "atlas", "cluster", "cluster_order", "marks")), watch=True
    )
    def _show(self) -> None:
        state, cluster = self.state, self.state.cluster
        show(self.layout, visible=state.is_browsing)
        if not (state.atlas and state.is_browsing):
            return
        self._text.write(tag("p", *_about(state.atlas, cluster, state.cluster_order), kind="one-line"))
        mark, remark = state.marks.loc[cluster] if cluster in state.marks.index else ("", "")
        show(self.mark, value=mark, disabled=not cluster)
        show(self.remark, value=remark, disabled=not cluster)
        show(self.turn, label="Open (Enter)" if state.page == MAP_PAGE else "Map (M)", disabled=not cluster)


def _about(atlas: Atlas, cluster: str, order: tuple[str, ...]) -> list[object]:
    if not len(rows := np.flatnonzero(atlas.table["cluster"] == cluster)):
        return [_HOW]
    facts = [f"{order.index(cluster) + 1:,} of {len(order):,}"] if cluster in order else []
    if atlas.search:
        row = atlas.table.iloc[rows[0]]
        facts += [row["status"], f"{row['significance_sigma']:.1f}σ in the region"]
    return [tag("b", atlas.labels[rows[0]]), tag("span", ", ".join(facts), kind="help")]
