"""Any two columns of the catalogue against each other. At first they are those of the Galaxy from above."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import panel as pn
import param
from bokeh.models import BasicTicker, BasicTickFormatter, FixedTicker, LinearScale, LogScale, PrintfTickFormatter

from mlmoc_app.views.map.dots import ClusterDots
from mlmoc_app.views.map.plot import MARGIN, ClusterPlot
from mlmoc_app.widgets.markup import tag
from mlmoc_app.widgets.stock import Text, frame, show, widget
from mlmoc_core.export.charts.ticks import ticks_of
from mlmoc_core.runs.catalogue import RunCatalogue
from mlmoc_core.runs.columns import (
    FROM_ABOVE,
    NumericColumn,
    axis_range,
    coverage_note,
    numeric_columns,
    rows_with_a_cluster,
)
from mlmoc_core.sky.galaxy import SUN_POSITION_PC

_AXES = ("x", "y")
# A linear axis has about this many ticks. Those of a logarithmic one are spaced for labels of this size.
_N_TICKS, _FONT_PX = 4, 11
# The last label of the x axis may reach this far beyond its end.
_RIGHT_MARGIN_PX = 22
_SUN_COLOUR = "#d55e00"
# From above, the plot keeps at least this far from the Sun to each side, so that a near cluster has some scale.
_AROUND_THE_SUN_PC = 50


class AxisChoice(NamedTuple):
    """What one axis shows: the key of a column, and whether its scale is logarithmic."""

    key: str
    log: bool = False


_FROM_ABOVE = {axis: AxisChoice(key) for axis, key in zip(_AXES, FROM_ABOVE, strict=True)}


class ColumnPlot(ClusterPlot):
    """The plot of two columns that the user chooses.

    Attributes
    ----------
    choices, caption
        The layouts above and below the figure: the inputs of the axes, and the count of the clusters that it lacks.
    menus, logs
        The inputs for the column of each axis and for its scale, by "x" and "y".
    """

    name_of_plot, x, y = "column plot", "x", "y"

    def __init__(self, dots: ClusterDots, open_cluster: Callable[[str], None]) -> None:
        super().__init__(dots, open_cluster)
        self._columns: dict[str, NumericColumn] = {}
        self._chosen = dict(_FROM_ABOVE)
        self.menus = {
            axis: widget(pn.widgets.Select, f"{axis}-column", "unlabelled", label=f"Column on {axis}", width=None)
            for axis in _AXES
        }
        self.logs = {axis: widget(pn.widgets.Checkbox, f"{axis}-log", label="log") for axis in _AXES}
        self._note = Text("", "plotted")
        self.from_above = self.button("The Galaxy from above", "from-above", partial(self._show, _FROM_ABOVE), "link")
        for axis in _AXES:
            self.on_input(self.menus[axis], partial(self._choose_column, axis))
            self.on_input(self.logs[axis], partial(self._choose_scale, axis))
        self._hover.formatters = {f"@{axis}": "printf" for axis in _AXES}
        against = Text(tag("p", "vs", kind="help"), sizing_mode=None)
        inputs = self.menus["y"], self.logs["y"], against, self.menus["x"], self.logs["x"]
        self.choices = frame(*inputs, name="axes", look="axes", sizing_mode="stretch_width")
        self.caption = frame(self._note, self.from_above, name="caption", look="axes", sizing_mode="stretch_width")
        self.take_run()

    def add_background(self) -> None:
        plot, (sun_x_pc, sun_y_pc, _) = self.figure, SUN_POSITION_PC
        self._sun_and_its_orbit = (
            plot.circle(0, 0, radius=-sun_x_pc, fill_color=None, line_color="grey", line_dash="dashed", line_alpha=0.6),
            plot.scatter(sun_x_pc, sun_y_pc, marker="circle_dot", size=12, fill_color=None, line_color=_SUN_COLOUR),
        )
        plot.min_border_right = _RIGHT_MARGIN_PX

    def show_run(self, run: RunCatalogue) -> None:
        """Offer the columns of a new run. Each axis keeps its column if that run has values of it."""
        self._columns = columns = numeric_columns(run)
        groups: dict[str, dict[str, str]] = {}
        for column in sorted(columns.values(), key=lambda each: (each.is_uncertainty, each.title.casefold())):
            groups.setdefault("Errors and limits" if column.is_uncertainty else "Values", {})[column.title] = column.key
        for menu in self.menus.values():
            show(menu, groups=groups)
        spare_keys = (key for key in columns if key not in FROM_ABOVE)
        keys = {axis: key if key in columns else next(spare_keys, key) for axis, (key, _) in self._chosen.items()}
        self._show({axis: self._first_choice(key) for axis, key in keys.items()})

    def _first_choice(self, key: str) -> AxisChoice:
        """Give a column the scale that suits its values."""
        return AxisChoice(key, key in self._columns and key not in FROM_ABOVE and self._columns[key].suits_log_scale)

    def _choose_column(self, axis: str, key: str) -> None:
        if key in self._columns:  # else the map has changed since the user chose
            self._show(self._chosen | {axis: self._first_choice(key)})

    def _choose_scale(self, axis: str, log: bool) -> None:
        self._show(self._chosen | {axis: self._chosen[axis]._replace(log=log)})

    def _show(self, chosen: dict[str, AxisChoice]) -> None:
        self._chosen, is_from_above = chosen, chosen == _FROM_ABOVE
        values = np.full((2, len(self._dots.source.data["cluster"])), np.nan)
        for row, (axis, (key, log)) in zip(values, chosen.items(), strict=True):
            if column := self._columns.get(key):
                row[:] = column.plotted(log)
            self._set_axis(axis, column.title if column else "", log)
        values[:, np.isnan(values).any(axis=0)] = np.nan  # a cluster that is not drawn must not widen either axis
        self._dots.place(*values)
        x_title, y_title = (model.axis_label for model in self.figure.axis)
        self._hover.tooltips = [("Cluster", "@label"), (y_title, "@y{%.4g}"), (x_title, "@x{%.4g}")]
        for renderer in self._sun_and_its_orbit:
            renderer.visible = is_from_above
        if is_from_above:
            values = np.hstack([values, np.add.outer(SUN_POSITION_PC[:2], [-_AROUND_THE_SUN_PC, _AROUND_THE_SUN_PC])])
        x, y = (axis_range(row, log, MARGIN) for row, (_, log) in zip(values, chosen.values(), strict=True))
        self._viewport.frame(x, y, move=True, equal=is_from_above)
        show(self.from_above, visible=not is_from_above and self._columns.keys() >= set(FROM_ABOVE))
        self.show_inputs()
        self._count()

    def _set_axis(self, axis: str, title: str, log: bool) -> None:
        (model,) = getattr(self.figure, f"{axis}axis")
        model.axis_label = title
        if isinstance(getattr(self.figure, f"{axis}_scale"), LogScale) != log:
            setattr(self.figure, f"{axis}_scale", LogScale() if log else LinearScale())
            model.ticker = FixedTicker() if log else BasicTicker(desired_num_ticks=_N_TICKS)
            model.formatter = PrintfTickFormatter(format="%g") if log else BasicTickFormatter()

    def moved(self) -> None:
        """Label each logarithmic axis at round values. Bokeh would crowd them at one end of a short range."""
        for (axis, choice), length_px in zip(self._chosen.items(), self._viewport.size_px, strict=True):
            if choice.log and (span := self._viewport.visible(axis)).low > 0:  # else the report is of the last scale
                ticks = ticks_of(span, length_px / _FONT_PX, upright=axis == "y", logarithmic=True)
                getattr(self.figure, f"{axis}axis")[0].ticker.ticks = list(ticks)

    def show_inputs(self) -> None:
        for axis, (key, log) in self._chosen.items():
            column = self._columns.get(key)
            show(self.menus[axis], value=key if column else None, disabled=not column)
            show(self.logs[axis], value=log, disabled=not (column and (column.values > 0).any()))

    @param.depends("map_state.order", watch=True)
    def _count(self) -> None:
        """Say how many of the listed clusters the plot shows, and why it lacks the rest."""
        (x, x_log), (y, y_log) = self._chosen.values()
        note, run = "There is no cluster to plot.", self.map_state.run
        if run and x in self._columns and y in self._columns:
            among = np.intersect1d(self._dots.listed_rows, np.flatnonzero(rows_with_a_cluster(run)))
            note = coverage_note(self._columns[x], self._columns[y], (x_log, y_log), among)
        title = "The Galaxy from above; ⊙ is the Sun." if self._chosen == _FROM_ABOVE else ""
        self._note.write(tag("p", title, note, kind="help"))
