"""The four views of a field and any further ones, with their legend and their tools."""

from itertools import zip_longest
from typing import Any

import panel as pn
import param

from mlmoc_app.views.histogram import ParallaxHistogram
from mlmoc_app.views.legend import Legend
from mlmoc_app.views.own import OwnTile
from mlmoc_app.views.planes import ColourMagnitude, Motion, Sky
from mlmoc_app.views.points import Points
from mlmoc_app.views.tools import ColumnTools
from mlmoc_app.widgets.document import many_changes
from mlmoc_app.widgets.markup import tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, show
from mlmoc_core.exploring.plots import MOST_PLOTS

# Making a plot takes longer than filling it, so the next is made beforehand, once the page has been drawn.
_SPARE_AFTER_S = 0.5


class LinkedViews(Part):
    def __init__(self, points: Points, can_join: bool = False) -> None:
        super().__init__(points.state)
        self._points, self._can_join = points, can_join
        self.views: dict[str, Any] = {
            "Sky": Sky(points),
            "Proper motion": Motion(points),
            "Parallax": ParallaxHistogram(points.scene),
            "Colour–magnitude": ColourMagnitude(points),
        }
        tiles = [
            pn.Column(
                Text(tag("h2", title), "title"),
                view,
                css_classes=["tile", view.figure.name],
                sizing_mode="stretch_both",
            )
            for title, view in self.views.items()
        ]
        self.legend = Legend(points)
        self.tools: ColumnTools | None = None
        self.own_tiles: list[OwnTile] = []
        self._grid = frame(*tiles, name="views", look="views", sizing_mode="stretch_both")
        self._above = pn.Column(sizing_mode="stretch_width")
        # The grid's own style would keep it from being hidden.
        parts = self._above, self._grid, self.legend
        self.layout = pn.Column(*parts, css_classes=["four-views"], sizing_mode="stretch_both")
        self._show_tools()

    @param.depends("state.shows_tools", watch=True)
    def _show_tools(self) -> None:
        if self.state.shows_tools and self.tools is None:
            with many_changes():
                self.tools = ColumnTools(self.state, self._can_join)
                self._above.append(self.tools)
        show(self._above, visible=self.state.shows_tools)
        self._show_own()

    @param.depends("state.study", watch=True)
    def _show_own(self) -> None:
        plots = self._points.scene.plots
        # Open tools keep room for the first view, which then comes without laying all the others out again.
        n_shown = max(len(plots), self.state.shows_tools)
        self._make_tiles(n_shown)
        for tile, plot in zip_longest(self.own_tiles, plots):
            tile.follow(plot)
        show(self._grid, css_classes=["views", *(f"shows-{slot + 1}" for slot in range(n_shown))])
        if self.state.shows_tools and len(self.own_tiles) == len(plots) < MOST_PLOTS:
            self.state.submit("spare tile", lambda: len(plots) + 1, self._make_tiles, quiet_s=_SPARE_AFTER_S)

    def _make_tiles(self, count: int) -> None:
        while len(self.own_tiles) < count:
            with many_changes():
                self.own_tiles.append(OwnTile(self._points.scene, len(self.own_tiles)))
                self._grid.append(self.own_tiles[-1].layout)
