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

# The style of a tile that is not in use. It stays laid out, out of sight, so that it can be shown at once.
_PUT_AWAY = {"position": "absolute", "visibility": "hidden", "width": "100%", "height": "33%"}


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
            styles=_PUT_AWAY,
        )

    def follow(self, plot: Plot | None, is_wide: bool) -> None:
        """Show a view, across the grid if it ``is_wide``; or else nothing."""
        if plot:
            self._text = plot.text
            has_stars = plot.has_place.any()
            self._title.write(
                tag("h2", plot.text, None if has_stars else tag("span", "No star has these.", kind="warn"))
            )
            if plot.y is None and self.histogram is None:
                self.histogram = Histogram(self._points.scene, f"{self.scatter.key}-histogram", self.scatter.x)
                self.layout.append(self.histogram.layout)
            show(self.scatter.layout, visible=plot.y is not None)
            if self.histogram:
                show(self.histogram.layout, visible=plot.y is None)
        show(self.layout, styles=({"grid-column": "1 / -1"} if is_wide else {}) if plot else _PUT_AWAY)

    def _close(self) -> None:
        self.state.change(
            {"plots": "; ".join(each for each in parts_of(self.state.settings.plots) if each != self._text)}
        )
