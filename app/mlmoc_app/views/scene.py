"""What the linked views draw, worked out once for all of them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np

from mlmoc_app.state.state import State
from mlmoc_app.state.trials import outcome_of
from mlmoc_app.views.painting import Painting, likely_rows, paint
from mlmoc_core import Result, Stars, Study
from mlmoc_core.analysis.planes import Axis, AxisRange, DiagramAxes, astrometric_axes, field_spans, framing
from mlmoc_core.exploring.plots import MOST_PLOTS, Colouring, Plot, own_views
from mlmoc_core.trials.embedding import Embedding

# A cluster this many of its standard deviations from the last is another.
_OTHER_CLUSTER_SPREADS = 3
# The names of the x and the y axis of each further view.
OWN_AXES = [(f"own_{number}_x", f"own_{number}_y") for number in range(1, MOST_PLOTS + 1)]

Value = TypeVar("Value")


class Scene:
    """An axis, a span or a painting is the same object for as long as what it follows from is."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._astrometric = lru_cache(1)(astrometric_axes)
        self._diagram = lru_cache(1)(DiagramAxes.axes)
        self._planes = lru_cache(1)(self._new_planes)
        self._spans = lru_cache(1)(self._new_spans)
        self._plots_of = lru_cache(1)(self._new_plots)
        self._plots: list[Plot] = []
        self._likely = lru_cache(1)(lambda fit: likely_rows(self.state.result))
        self._painting = lru_cache(1)(
            lambda result, colouring, _, dark, hidden: paint(
                result, self._likely(result.fit), colouring, state.comparison, dark
            ).without(hidden)
        )

    @property
    def diagram(self) -> DiagramAxes:
        return DiagramAxes.of(self.state.study)

    @property
    def axes(self) -> dict[str, Axis]:
        return self._planes_now()[0] | _by_own_name([plot.axes for plot in self.plots])

    @property
    def plots(self) -> list[Plot]:
        """The further views that the user has asked for. Their axes are the `OWN_AXES`, in turn."""
        return self._plots_of(self.state.study)

    @property
    def colouring(self) -> Colouring | None:
        return own_views(self.state.study).colouring

    @property
    def spans(self) -> dict[str, AxisRange]:
        """The part of each axis that frames the cluster."""
        return self._spans(self.state.result, *self.axes.values())

    @property
    def painting(self) -> Painting:
        state = self.state
        return self._painting(state.result, self.colouring, state.reference, state.dark, state.hidden_marks)

    def _new_spans(self, result: Result, *_: Axis) -> dict[str, AxisRange]:
        return framing(result, *self._planes_now()) | _by_own_name([plot.spans(result) for plot in self.plots])

    def _new_plots(self, study: Study) -> list[Plot]:
        """A view whose values are as they were stays the same object, so that it keeps its zoom."""
        self._plots = [next(filter(new.is_like, self._plots), new) for new in own_views(study).plots]
        return self._plots

    def _planes_now(self) -> tuple[dict[str, Axis], dict[str, AxisRange]]:
        return self._planes(self.state.result.stars, self.diagram, outcome_of(self.state, "umap"))

    def _new_planes(
        self, stars: Stars, diagram: DiagramAxes, embedding: Embedding | None
    ) -> tuple[dict[str, Axis], dict[str, AxisRange]]:
        axes = self._astrometric(stars) | self._diagram(diagram, stars)
        if embedding:
            axes |= {f"umap_{axis + 1}": Axis(f"UMAP {axis + 1}", embedding.xy[:, axis]) for axis in range(2)}
        return axes, field_spans(stars, axes)


def _by_own_name(pairs: Sequence[Sequence[Value]]) -> dict[str, Value]:
    return {OWN_AXES[slot][side]: value for slot, pair in enumerate(pairs) for side, value in enumerate(pair)}


def is_another_cluster(result: Result, before: Result | None) -> bool:
    if before is None or not result.stars.is_same_field(before.stars):
        return True
    new, old = result.location.target, before.location.target
    return new is not None and (
        old is None or bool(np.any(abs(new.mean - old.mean) > _OTHER_CLUSTER_SPREADS * old.spread))
    )
