"""The clusters on the sky, over an image of the density of stars."""

from collections.abc import Callable
from functools import partial

import numpy as np
import param
from bokeh.models import ColumnDataSource, LinearColorMapper

from mlmoc_app.views.map.dots import ClusterDots
from mlmoc_app.views.map.plot import MARGIN, ClusterPlot
from mlmoc_app.views.theme import palette
from mlmoc_core.analysis.planes import AxisRange
from mlmoc_core.runs.catalogue import RunCatalogue

_STARS_LANE = "star density"
# A cell of the image is at least this many pixels wide, and wide enough to hold this many stars on average.
_LEAST_CELL_PX, _STARS_PER_CELL = 2, 10
# Where a cell would be wider than this, single stars are shown instead, at this size.
_MOST_CELL_PX, _STAR_PX = 16, 3
_SHADED_QUANTILES = (0.02, 0.999)
_ZOOM_RESTS_S = 0.15


class SkyMap(ClusterPlot):
    """The plot of the clusters in Galactic longitude and latitude."""

    name_of_plot, x, y = "sky map", "l", "b"

    def __init__(self, dots: ClusterDots, open_cluster: Callable[[str], None]) -> None:
        super().__init__(dots, open_cluster)
        self.take_run()

    def add_background(self) -> None:
        plot, self._shades = self.figure, LinearColorMapper(palette=["black"], low=0, high=255)
        self._image = ColumnDataSource({name: [] for name in ("image", "x", "y", "dw", "dh")}, name="star density")
        plot.image(source=self._image, color_mapper=self._shades)
        plot.add_layout(self._dots.bar, "right")
        plot.xaxis.axis_label, plot.yaxis.axis_label = "Galactic longitude (deg)", "Galactic latitude (deg)"

    def show_run(self, run: RunCatalogue) -> None:
        l_deg, b_deg = (AxisRange(*map(float, ends)).padded(MARGIN) for ends in run.sky.extent_deg)
        self._viewport.frame(l_deg[::-1], b_deg, move=True, equal=True)
        # Take away the last map's stars. The browser reports the move to the new one, which then draws its own.
        self.state.jobs.drop(_STARS_LANE)
        self._image.data = {name: [] for name in self._image.data}

    @param.depends("state.dark", watch=True)
    def _restyle(self) -> None:
        super()._restyle()
        self._shades.palette = palette(self.state.dark).field_shades

    def moved(self) -> None:
        run, viewport = self.map_state.run, self._viewport
        if run and run.store:
            work = partial(star_density, run, np.array([viewport.visible(axis) for axis in "xy"]), *viewport.size_px)
            self.state.submit(_STARS_LANE, work, partial(setattr, self._image, "data"), quiet_s=_ZOOM_RESTS_S)


def star_density(run: RunCatalogue, view_deg: np.ndarray, width_px: float, height_px: float) -> dict[str, list]:
    """Make Bokeh's data for an image of the stars in a view, whose rows are its ends in longitude and latitude."""
    # These take seconds to load, and only a map with stars needs them.
    import holoviews as hv
    from holoviews.operation.datashader import rasterize

    extent_deg = run.sky.extent_deg
    shown_deg = np.clip(view_deg, extent_deg[:, :1], extent_deg[:, 1:])
    (l_range, b_range), sides_deg = map(tuple, shown_deg), np.ptp(shown_deg, axis=1)
    l_deg, b_deg = run.sky.stars_in_view(l_range, b_range)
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
    """Turn counts of stars into shades: 0 for no star, and from 1 to 255 over all but the most extreme counts."""
    low, high = np.log(np.quantile(counts[counts > 0], _SHADED_QUANTILES)) if counts.any() else (0, 1)
    level = np.clip((np.log(np.maximum(counts, 1)) - low) / max(high - low, 1), 0, 1)
    return np.where(counts > 0, 1 + 254 * level, 0).astype("uint8")
