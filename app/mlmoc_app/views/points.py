"""The one table of drawn stars that every view shares, which is what links their selections."""

import numpy as np
from bokeh.models import ColumnDataSource, CustomJSTransform, LinearColorMapper
from bokeh.transform import transform

from mlmoc_app.views.painting import COLOURED, Painting
from mlmoc_assets import callback
from mlmoc_core import Result, Tier
from mlmoc_core.analysis.planes import Axis

_AXES = ("east", "north", "pmra", "pmdec", "parallax", "colour", "magnitude", "umap_1", "umap_2")
_MARKS = {
    Tier.REMOVED: ("inverted_triangle", 7),
    COLOURED: ("circle", 2.8),
    Tier.FIELD: ("circle", 2.2),
    Tier.MODERATE: ("triangle", 7),
    Tier.HIGH: ("circle", 3.6),
    Tier.ADDED: ("square", 7),
}


class Points:
    def __init__(self) -> None:
        names = (*_AXES, "source_id", "ra", "dec", "probability", "mark", "shade")
        self.source = ColumnDataSource({name: [] for name in names}, name="points")
        self._mapper = LinearColorMapper(["grey"], low=-0.5, high=0.5)
        markers, sizes = (
            transform("mark", CustomJSTransform(args={"table": list(table)}, v_func=callback("by_mark")))
            for table in zip(*(_MARKS[tier] for tier in sorted(_MARKS)), strict=True)
        )
        self.style = {"marker": markers, "size": sizes, "fill_color": transform("shade", self._mapper)}
        self.rows = np.array([], int)
        self._axes: dict[str, Axis] = {}

    def show(self, result: Result, axes: dict[str, Axis], painting: Painting) -> None:
        """Only the columns that have changed are sent."""
        stars, rows = result.stars, painting.rows
        self._mapper.update(palette=painting.colours, high=len(painting.colours) - 0.5)
        columns = {
            "probability": result.score[rows].astype("float32"),
            "mark": painting.mark.astype("int8"),
            "shade": painting.shade.astype("uint8"),
        }
        if axes is self._axes and np.array_equal(rows, self.rows):
            data = self.source.data
            if changed := {n: c for n, c in columns.items() if not np.array_equal(c, data[n], equal_nan=True)}:
                data.update(changed)
            return
        # JavaScript would round a 19-digit number.
        ids = [""] * len(rows) if stars.source_id is None else stars.source_id.iloc[rows].astype("str").fillna("")
        columns |= {name: axes[name].values[rows].astype("float32") for name in _AXES}
        self.rows, self._axes = rows, axes
        self.source.data = {**columns, "source_id": list(ids), "ra": stars["ra"][rows], "dec": stars["dec"][rows]}

    def rows_at(self, indices: list[int]) -> np.ndarray:
        return self.rows[[index for index in indices if 0 <= index < len(self.rows)]]

    def select(self, rows: np.ndarray) -> None:
        indices = np.flatnonzero(np.isin(self.rows, rows)).tolist()
        if set(indices) != set(self.source.selected.indices):
            self.source.selected.indices = indices
