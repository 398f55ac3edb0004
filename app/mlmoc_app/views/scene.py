"""What the linked views draw, worked out once for all of them."""

from functools import lru_cache

import numpy as np

from mlmoc_app.state.state import State
from mlmoc_app.state.trials import outcome_of
from mlmoc_app.views.painting import Painting, likely_rows, paint
from mlmoc_core import Result, Stars
from mlmoc_core.analysis.planes import Axis, AxisRange, DiagramAxes, astrometric_axes, field_spans, framing
from mlmoc_core.trials.embedding import Embedding

# A cluster this many of its standard deviations from the last is another.
_OTHER_CLUSTER_SPREADS = 3


class Scene:
    """It holds no state of its own. A property is the same object for as long as what it follows from is."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._astrometric = lru_cache(1)(astrometric_axes)
        self._diagram = lru_cache(1)(DiagramAxes.axes)
        self._planes = lru_cache(1)(self._new_planes)
        self._spans = lru_cache(1)(lambda result, *_: framing(result, *self._planes_now()))
        self._likely = lru_cache(1)(lambda fit: likely_rows(self.state.result))
        self._painting = lru_cache(1)(
            lambda result, _, dark, hidden: paint(result, self._likely(result.fit), state.comparison, dark).without(
                hidden
            )
        )

    @property
    def diagram(self) -> DiagramAxes:
        return DiagramAxes.of(self.state.study)

    @property
    def axes(self) -> dict[str, Axis]:
        return self._planes_now()[0]

    @property
    def spans(self) -> dict[str, AxisRange]:
        """The part of each axis that frames the cluster."""
        return self._spans(self.state.result, *self.axes.values())

    @property
    def painting(self) -> Painting:
        return self._painting(self.state.result, self.state.reference, self.state.dark, self.state.hidden_marks)

    def _planes_now(self) -> tuple[dict[str, Axis], dict[str, AxisRange]]:
        return self._planes(self.state.result.stars, self.diagram, outcome_of(self.state, "umap"))

    def _new_planes(
        self, stars: Stars, diagram: DiagramAxes, embedding: Embedding | None
    ) -> tuple[dict[str, Axis], dict[str, AxisRange]]:
        axes = self._astrometric(stars) | self._diagram(diagram, stars)
        if embedding:
            axes |= {f"umap_{axis + 1}": Axis(f"UMAP {axis + 1}", embedding.xy[:, axis]) for axis in range(2)}
        return axes, field_spans(stars, axes)


def is_another_cluster(result: Result, before: Result | None) -> bool:
    if before is None or not result.stars.is_same_field(before.stars):
        return True
    new, old = result.location.target, before.location.target
    return new is not None and (
        old is None or bool(np.any(abs(new.mean - old.mean) > _OTHER_CLUSTER_SPREADS * old.spread))
    )
