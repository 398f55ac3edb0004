"""The further views that a user asks for, each in a tile that can be closed."""

import numpy as np
import panel as pn

from mlmoc_app.views.histogram import Histogram
from mlmoc_app.views.painting import Painting
from mlmoc_app.views.points import Points
from mlmoc_app.views.scatter import Scatter
from mlmoc_app.views.scene import OWN_AXES, Scene
from mlmoc_app.widgets.markup import hint, tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, show
from mlmoc_core.exploring.plots import Plot, parts_of

_INVITATION = hint("Choose a column to plot above, and its view comes here.")


class OwnPoints(Points):
    """The drawn stars that have a place in one further view. In the shared table, they would repaint all the views."""

    precision = "float64"  # a user's column may be a date

    def __init__(self, scene: Scene, slot: int) -> None:
        self.key, self.axes = f"own-{slot + 1} points", OWN_AXES[slot]
        super().__init__(scene.state, scene)

    def painting(self) -> Painting:
        painting, axes = self.scene.painting, self.scene.axes
        places = [axes[name].values[painting.rows] if name in axes else painting.rows * np.nan for name in self.axes]
        return painting.only(np.isfinite(places[0] + places[1]))


class OwnScatter(Scatter):
    def __init__(self, scene: Scene, slot: int) -> None:
        self.key, (self.x, self.y) = f"own-{slot + 1}", OWN_AXES[slot]
        super().__init__(OwnPoints(scene, slot))

    def tooltips(self) -> list[tuple[str, str]]:
        axes = {name: self.scene.axes[name] for name in (self.y, self.x)}
        return [("log10 " * axis.logarithmic + axis.label, f"@{name}") for name, axis in axes.items()]

    def hides_members(self) -> bool:
        return False  # its frame leaves out wild values


class OwnTile(Part):
    """The place of one further view. Its histogram is made when it is first needed."""

    def __init__(self, scene: Scene, slot: int) -> None:
        super().__init__(scene.state)
        self.scatter, self._text = OwnScatter(scene, slot), ""
        self.histogram: Histogram | None = None
        self._words = Text(_INVITATION, "cover")  # to hide the plot would lay out all the views again
        self.close = self.button("×", "close-view", self._close, "link")
        self.layout = pn.Column(
            self._words,
            self.close,
            self.scatter.layout,
            css_classes=["tile", self.scatter.key],
            sizing_mode="stretch_both",
        )

    def follow(self, plot: Plot | None) -> None:
        """Show a view, or else say how to get one."""
        if plot is None:
            self._words.write(_INVITATION)
            return
        self._text, lacking = plot.text, None if plot.has_place.any() else tag("span", "(empty)", kind="warn")
        self._words.write(tag("h2", lacking, plot.text))
        if plot.y is None and self.histogram is None:
            self.histogram = Histogram(self.scatter.scene, f"{self.scatter.key}-histogram", self.scatter.x)
            self.layout.append(self.histogram.layout)
        show(self.scatter.layout, visible=plot.y is not None)
        if self.histogram:
            show(self.histogram.layout, visible=plot.y is None)

    def _close(self) -> None:
        self.state.change(
            {"plots": "; ".join(each for each in parts_of(self.state.settings.plots) if each != self._text)}
        )
