"""The four views of a field, and their legend."""

from typing import Any

import panel as pn

from mlmoc_app.views.legend import Legend
from mlmoc_app.views.parallax import ParallaxHistogram
from mlmoc_app.views.planes import ColourMagnitude, Motion, Sky
from mlmoc_app.views.points import Points
from mlmoc_app.widgets.markup import tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame


class LinkedViews(Part):
    def __init__(self, points: Points) -> None:
        super().__init__(points.state)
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
        grid = frame(*tiles, self.legend, name="views", look="views", sizing_mode="stretch_both")
        # The grid's own style would keep it from being hidden.
        self.layout = pn.Column(grid, css_classes=["four-views"], sizing_mode="stretch_both")
