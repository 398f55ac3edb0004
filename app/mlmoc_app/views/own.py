"""The further views that a user asks for, each in a tile that can be closed."""

import panel as pn

from mlmoc_app.views.histogram import Histogram
from mlmoc_app.views.points import Points
from mlmoc_app.views.scatter import Scatter
from mlmoc_app.views.scene import OWN_AXES
from mlmoc_app.widgets.markup import tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, show
from mlmoc_core.exploring.plots import Plot, parts_of


class OwnScatter(Scatter):
    precision = "float64"

    def __init__(self, points: Points, slot: int) -> None:
        self.key, (self.x, self.y) = f"own-{slot + 1}", OWN_AXES[slot]
        super().__init__(points)

    def hides_members(self) -> bool:
        return False  # its frame leaves out wild values


class OwnTile(Part):
    """The place of one further view. Its histogram is made when it is first needed."""

    def __init__(self, points: Points, slot: int) -> None:
        super().__init__(points.state)
        self._points, self._text = points, ""
        self.scatter = OwnScatter(points, slot)
        self.histogram: Histogram | None = None
        self._title = Text("", "title", "own-title")
        self.close = self.button("×", "close-view", self._close, "link")
        self.layout = pn.Column(
            self._title,
            self.close,
            self.scatter.layout,
            css_classes=["tile", self.scatter.key],
            sizing_mode="stretch_both",
        )

    def follow(self, plot: Plot) -> None:
        self._text, lacking = plot.text, None if plot.has_place.any() else tag("span", "(empty)", kind="warn")
        self._title.write(tag("h2", lacking, plot.text))
        if plot.y is None and self.histogram is None:
            self.histogram = Histogram(self._points.scene, f"{self.scatter.key}-histogram", self.scatter.x)
            self.layout.append(self.histogram.layout)
        show(self.scatter.layout, visible=plot.y is not None)
        if self.histogram:
            show(self.histogram.layout, visible=plot.y is None)

    def _close(self) -> None:
        self.state.change(
            {"plots": "; ".join(each for each in parts_of(self.state.settings.plots) if each != self._text)}
        )
