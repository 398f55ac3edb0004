"""The clusters of a map, on the sky over the density of stars, and in the Galaxy from above."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import param
from bokeh.events import SelectionGeometry, Tap
from bokeh.models import (
    BoxSelectTool,
    CDSView,
    ColorBar,
    ColumnDataSource,
    HoverTool,
    IndexFilter,
    LinearColorMapper,
    LogColorMapper,
    PanTool,
    PrintfTickFormatter,
)

from mlmoc_app.state.state import State
from mlmoc_app.views.theme import palette, restyle
from mlmoc_app.views.viewport import Viewport, new_figure, pane_of
from mlmoc_app.widgets.part import Part
from mlmoc_core.analysis.planes import AxisRange
from mlmoc_core.runs.catalogue import RunCatalogue
from mlmoc_core.sky.galaxy import SUN_POSITION_PC

# What the clusters can be coloured by: the key in the table, and its unit.
COLOURINGS = {"Distance": ("distance_pc", "pc"), "Age": ("age_myr", "Myr"), "Significance": ("significance_sigma", "σ")}
# A click takes the nearest cluster within this many pixels.
_REACH_PX = 10
_STARS_LANE = "star density"
# Dots shrink from the first size to the second as their number grows from the first to the second.
_DOT_SIZES_PX, _DOT_COUNTS = (11, 4), (100, 5000)
# A cell of the image is at least this many pixels wide, and wide enough to hold this many stars on average.
_LEAST_CELL_PX, _STARS_PER_CELL = 2, 10
# Where a cell would be wider than this, single stars are shown instead, at this size.
_MOST_CELL_PX, _STAR_PX = 16, 3
_SHADED_QUANTILES = (0.02, 0.999)
_ZOOM_RESTS_S = 0.15
# A plot starts with this share of its length to spare at each end.
_MARGIN = 0.05


class ClusterPlot(Part):
    """``source`` and ``view`` are shared, so that both plots show the same clusters in the same colours."""

    name_of_plot: str
    x: str
    y: str
    labels: tuple[str, str]
    is_flipped = False

    def __init__(self, dots: "ClusterDots", open_cluster: Callable[[str], None]) -> None:
        super().__init__(dots.state)
        self._dots, self._open = dots, open_cluster
        box = BoxSelectTool()
        self.figure = plot = new_figure(self.name_of_plot, [box], framed="the whole map")
        plot.update(output_backend="webgl")
        plot.toolbar.active_drag = plot.select_one(PanTool)
        plot.xaxis.axis_label, plot.yaxis.axis_label = self.labels
        self._viewport = Viewport(plot, lambda: self.state.later(self.moved), equal=True)
        self.add_background()
        colour = {"field": "value", "transform": dots.colours}
        self._marks = plot.scatter(
            self.x, self.y, fill_color=colour, line_width=0.5, source=dots.source, view=dots.view
        )
        self._ring = plot.scatter(self.x, self.y, size=20, fill_color=None, line_width=2, source=dots.chosen)
        box.renderers = [self._marks]
        plot.add_tools(HoverTool(renderers=[self._marks], tooltips="@label", visible=False, limit=3))
        plot.on_event(Tap, lambda event: self.state.act(partial(self._clicked, event.x, event.y)))
        plot.on_event(SelectionGeometry, lambda event: self.state.act(partial(self._boxed, event.geometry)))
        self.layout = pane_of(plot)
        self._restyle()
        self._frame_all()

    def add_background(self) -> None:
        raise NotImplementedError

    def moved(self) -> None:
        """Follow a zoom, a pan or a change of size."""

    def extent(self, atlas: RunCatalogue) -> np.ndarray:
        """Give the ends in x and the ends in y of what the plot starts with in sight, as two rows."""
        raise NotImplementedError

    @param.depends("state.atlas", watch=True)
    def _frame_all(self) -> None:
        if atlas := self.state.atlas:
            x, y = (AxisRange(*map(float, ends)).padded(_MARGIN) for ends in self.extent(atlas))
            self._viewport.frame(x[::-1] if self.is_flipped else x, y, move=True)
            self._marks.glyph.size = float(np.interp(len(atlas.table), _DOT_COUNTS, _DOT_SIZES_PX))

    @param.depends("state.dark", watch=True)
    def _restyle(self) -> None:
        colours = palette(self.state.dark)
        restyle(self.figure, self.state.dark)
        self._marks.glyph.line_color, self._ring.glyph.line_color = colours.text, colours.selected

    def _clicked(self, x: float, y: float) -> None:
        if not self._viewport.is_laid_out:
            return
        data, (low, high) = self._dots.source.data, self._viewport.visible("x")
        reach = _REACH_PX * (high - low) / self._viewport.size_px[0]
        rows = np.asarray(self._dots.view.filter.indices, int)
        distances = np.hypot(data[self.x][rows] - x, data[self.y][rows] - y)
        if (distances < reach).any():
            self._open(data["cluster"][rows[np.nanargmin(distances)]])

    def _boxed(self, box: dict[str, Any]) -> None:
        data = self._dots.source.data
        ranges = {self.x: sorted((box["x0"], box["x1"])), self.y: sorted((box["y0"], box["y1"]))}
        inside = np.logical_and(*((low <= data[name]) & (data[name] <= high) for name, (low, high) in ranges.items()))
        self._dots.boxed = np.flatnonzero(inside) if inside.any() else None


class ClusterDots(param.Parameterized):
    """The data that both plots draw."""

    state: param.Parameter[State] = param.Parameter()
    colouring: param.Parameter[str] = param.Selector(objects=list(COLOURINGS))
    boxed = param.Parameter(doc="The rows of the atlas inside a box that the user drew; None if there is none.")

    def __init__(self, state: State) -> None:
        super().__init__(state=state)
        self.source, self.chosen = ColumnDataSource(name="clusters"), ColumnDataSource(name="chosen cluster")
        self.view, self.colours = CDSView(filter=IndexFilter([])), LogColorMapper(palette=["black"], low=1, high=10)
        self.bar = ColorBar(color_mapper=self.colours, width=10, formatter=PrintfTickFormatter(format="%g"))
        self.bar.update(background_fill_alpha=0, title_text_font_style="normal", padding=6)
        self._fill()

    @param.depends("state.atlas", watch=True)
    def _fill(self) -> None:
        atlas, self.boxed = self.state.atlas, None
        places = np.vstack([atlas.sky.galactic_deg, atlas.from_above_kpc]) if atlas else np.empty((4, 0))
        texts = (
            {"cluster": list(atlas.table["cluster"]), "label": atlas.labels} if atlas else {"cluster": [], "label": []}
        )
        self.view.filter.indices = []  # the old rows may be more than the new
        self.source.data = dict(zip("lbxy", places, strict=True)) | texts | {"value": self._values()}
        self.show_only(np.arange(places.shape[1]))
        if self.colouring not in self.colourings:
            self.colouring = next(iter(self.colourings), self.colouring)
        self._colour()
        self._show_chosen()

    @property
    def colourings(self) -> list[str]:
        """Those of the `COLOURINGS` for which some cluster has a value."""
        atlas = self.state.atlas
        return [name for name, (key, _) in COLOURINGS.items() if atlas and (atlas.numbers(key) > 0).any()]

    def _values(self) -> np.ndarray:
        atlas = self.state.atlas
        return atlas.numbers(COLOURINGS[self.colouring][0]).astype("f4") if atlas else np.empty(0)

    @param.depends("colouring", "state.dark", watch=True)
    def _colour(self) -> None:
        values, colours = self._values(), palette(self.state.dark)
        known, title = values[values > 0].tolist(), f"{self.colouring} ({COLOURINGS[self.colouring][1]})"
        self.source.data["value"] = values
        self.colours.update(palette=colours.probability, nan_color=colours.candidate)
        if known:
            self.colours.update(low=min(known) / 1.01, high=1.01 * max(known))
        self.bar.update(visible=bool(known), title=title if len(known) == len(values) else f"{title}; grey: none")
        self.bar.update(title_text_color=colours.text, major_label_text_color=colours.text)

    @param.depends("state.cluster", "state.cluster_order", "state.page", watch=True)
    def _show_chosen(self) -> None:
        rows = np.flatnonzero(np.array(self.source.data["cluster"], object) == self.state.cluster_in_sight)
        self.chosen.data = {name: self.source.data[name][rows] for name in "lbxy"}

    def show_only(self, rows: np.ndarray) -> None:
        """Those that the table lists."""
        if (indices := np.sort(rows).tolist()) != self.view.filter.indices:
            self.view.filter.indices = indices
        self.source.selected.indices = []


class SkyMap(ClusterPlot):
    name_of_plot, x, y, is_flipped = "sky map", "l", "b", True
    labels = "Galactic longitude (deg)", "Galactic latitude (deg)"

    def add_background(self) -> None:
        plot, self._shades = self.figure, LinearColorMapper(palette=["black"], low=0, high=255)
        self._image = ColumnDataSource({name: [] for name in ("image", "x", "y", "dw", "dh")}, name="star density")
        plot.image(source=self._image, color_mapper=self._shades)
        plot.add_layout(self._dots.bar, "right")

    def extent(self, atlas: RunCatalogue) -> np.ndarray:
        return atlas.sky.extent_deg

    @param.depends("state.atlas", watch=True)
    def _clear(self) -> None:
        """Take away the last map's stars. The browser reports the move to the new one, for its own."""
        self.state.jobs.drop(_STARS_LANE)
        self._image.data = {name: [] for name in self._image.data}

    @param.depends("state.dark", watch=True)
    def _restyle(self) -> None:
        super()._restyle()
        self._shades.palette = palette(self.state.dark).field_shades

    def moved(self) -> None:
        atlas, viewport = self.state.atlas, self._viewport
        if atlas and atlas.store:
            work = partial(star_density, atlas, np.array([viewport.visible(axis) for axis in "xy"]), *viewport.size_px)
            self.state.submit(_STARS_LANE, work, partial(setattr, self._image, "data"), quiet_s=_ZOOM_RESTS_S)


def star_density(atlas: RunCatalogue, view_deg: np.ndarray, width_px: float, height_px: float) -> dict[str, list]:
    """Bokeh's data for an image of the stars in a view, which has rows of its ends in longitude and in latitude."""
    # They take seconds to load, and only a search's map needs them.
    import holoviews as hv
    from holoviews.operation.datashader import rasterize

    extent_deg = atlas.sky.extent_deg
    shown_deg = np.clip(view_deg, extent_deg[:, :1], extent_deg[:, 1:])
    (l_range, b_range), sides_deg = map(tuple, shown_deg), np.ptp(shown_deg, axis=1)
    l_deg, b_deg = atlas.sky.stars_in_view(l_range, b_range)
    if not (len(l_deg) and sides_deg.all()):
        return {name: [] for name in ("image", "x", "y", "dw", "dh")}
    sides_px = sides_deg / np.ptp(view_deg, axis=1) * [width_px, height_px]
    cell_px = max(_LEAST_CELL_PX, np.sqrt(_STARS_PER_CELL * sides_px.prod() / len(l_deg)))
    if cell_px > _MOST_CELL_PX:
        cell_px = _STAR_PX
    width, height = np.maximum(sides_px / cell_px, 2).astype(int).tolist()
    points = hv.Points({"l": l_deg, "b": b_deg}, ["l", "b"])
    image = rasterize(points, x_range=l_range, y_range=b_range, width=width, height=height, dynamic=False)
    counts = np.nan_to_num(image.dimension_values(2, flat=False))
    placed = {"x": l_range[0], "y": b_range[0], "dw": sides_deg[0], "dh": sides_deg[1]}
    return {"image": [shades_of(counts)], **{name: [value] for name, value in placed.items()}}


def shades_of(counts: np.ndarray) -> np.ndarray:
    """0 where there is no star, and from 1 to 255 over all but the most extreme counts."""
    low, high = np.log(np.quantile(counts[counts > 0], _SHADED_QUANTILES)) if counts.any() else (0, 1)
    level = np.clip((np.log(np.maximum(counts, 1)) - low) / max(high - low, 1), 0, 1)
    return np.where(counts > 0, 1 + 254 * level, 0).astype("uint8")


class GalaxyMap(ClusterPlot):
    name_of_plot, x, y, labels = "galaxy map", "x", "y", ("X (kpc), towards the Galactic centre", "Y (kpc)")

    def add_background(self) -> None:
        sun_kpc = SUN_POSITION_PC / 1000
        self.figure.circle(
            0, 0, radius=-sun_kpc[0], fill_color=None, line_color="grey", line_dash="dashed", line_alpha=0.6
        )
        self.figure.scatter(*sun_kpc[:2], marker="circle_dot", size=12, fill_color=None, line_color="#d55e00")

    def extent(self, atlas: RunCatalogue) -> np.ndarray:
        places = np.column_stack([atlas.from_above_kpc, SUN_POSITION_PC[:2] / 1000])
        return np.column_stack([np.nanmin(places, axis=1), np.nanmax(places, axis=1)])
