"""The catalogue of a batch: a map and a table, each of which opens a target."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import panel as pn
from bokeh.events import Tap
from bokeh.models import ColumnDataSource, HoverTool
from bokeh.plotting import figure

from mlmoc_app.panels.card import Card
from mlmoc_app.state.state import STARS_PAGE
from mlmoc_app.views.theme import palette, restyle
from mlmoc_app.widgets.markup import hint
from mlmoc_app.widgets.stock import Text, number_format
from mlmoc_assets import style
from mlmoc_core import Study
from mlmoc_core.batch.records import Record
from mlmoc_core.sky.geometry import all_sky_map

# Each column: its key in a summary, and its decimals.
_NUMBERS = {
    "Members": ("n_members", 0),
    "Significance (σ)": ("significance_sigma", 1),
    "RA (deg)": ("ra", 3),
    "Dec (deg)": ("dec", 3),
    "pmra (mas/yr)": ("pmra", 3),
    "pmdec (mas/yr)": ("pmdec", 3),
    "Distance (pc)": ("distance_pc", 0),
}
_MAP_HEIGHT_PX, _ROWS_ON_A_PAGE = 260, 50
# On the map, which is 4 wide, a click takes a cluster this near.
_REACH = 0.08


class Batch(Card):
    key, title, columns = "batch", "The targets of this batch", 3

    def parts(self) -> list[Any]:
        records = self.state.site.batch
        found = [
            (record.job.stem, record.summary) for record in records if record.summary and record.summary["detected"]
        ]
        x, y = all_sky_map(*(np.array([summary[name] for _, summary in found]) for name in ("ra", "dec")))
        self._clusters = ColumnDataSource({"x": x, "y": y, "stem": [stem for stem, _ in found]}, name="clusters")
        self._map = self._new_map()
        numbers = {title: number_format(n) for title, (_, n) in _NUMBERS.items()}
        self.table = pn.widgets.Tabulator(
            pd.DataFrame(map(_row, records)),
            pagination="remote",
            page_size=_ROWS_ON_A_PAGE,
            show_index=False,
            disabled=True,
            selectable=False,
            layout="fit_data_stretch",
            formatters=numbers | {"Target": "plaintext", "Remark": "textarea"},
            text_align=dict.fromkeys(_NUMBERS, "right"),
            sizing_mode="stretch_width",
            margin=0,
            css_classes=["roomy"],
            stylesheets=[style("table")],
        )
        self.table.on_click(lambda event: self.state.act(partial(self._open, records[event.row].job.stem)))
        about = (
            "Click a cluster or a row to open it with its settings. The map is in Galactic coordinates, with the centre"
            " in the middle and longitude rising to the left."
        )
        return [pn.pane.Bokeh(self._map, align="center", margin=0), Text(hint(about)), self.table]

    def _new_map(self) -> figure:
        plot = figure(
            name="sky map",
            x_range=(-2.05, 2.05),
            y_range=(-1.025, 1.025),
            frame_width=2 * _MAP_HEIGHT_PX,
            frame_height=_MAP_HEIGHT_PX,
            x_axis_type=None,
            y_axis_type=None,
            tools=[],
            toolbar_location=None,
        )
        turn = np.linspace(0, 2 * np.pi, 120)
        self._outline = plot.multi_line([2 * np.cos(turn), [-2, 2], [0, 0]], [np.sin(turn), [0, 0], [-1, 1]]).glyph
        self._dots = plot.scatter("x", "y", size=9, line_color=None, source=self._clusters)
        plot.add_tools(HoverTool(renderers=[self._dots], tooltips=[("Target", "@stem")]))
        plot.on_event(Tap, lambda event: self.state.act(partial(self._clicked, event.x, event.y)))
        return plot

    def refresh(self, study: Study) -> None:
        colours = palette(self.state.dark)
        restyle(self._map, self.state.dark)
        self._map.outline_line_color = None
        self._outline.line_color, self._dots.glyph.fill_color = colours.rule, colours.categories[0]

    def _clicked(self, x: float, y: float) -> None:
        clusters = self._clusters.data
        if ((distances := np.hypot(clusters["x"] - x, clusters["y"] - y)) < _REACH).any():
            self._open(clusters["stem"][distances.argmin()])

    def _open(self, stem: str) -> None:
        self.tools.opener.entry(stem)
        self.state.page = STARS_PAGE


def _row(record: Record) -> dict[str, Any]:
    summary = record.summary or {}
    detected = summary.get("detected")
    numbers = {
        title: summary[key] if detected and summary[key] is not None else np.nan for title, (key, _) in _NUMBERS.items()
    }
    return {"Target": record.job.stem, **numbers, "Remark": "" if detected else summary.get("verdict", record.error)}
