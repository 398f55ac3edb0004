"""The stars under a lasso or a box, also those that are only in the image of the field."""

from typing import Any

import numpy as np

from mlmoc_core.analysis.planes import Axis

# Each picked star becomes a point in the browser.
MOST_PICKED = 2000


def rows_under(geometry: dict[str, Any], axes: tuple[Axis, ...], rows: np.ndarray) -> np.ndarray:
    """``geometry`` is that of Bokeh's event."""
    from matplotlib.path import Path  # slow to load

    if geometry["type"] == "rect":
        corners = [(geometry[f"x{i}"], geometry[f"y{j}"]) for i, j in ((0, 0), (0, 1), (1, 1), (1, 0))]
    else:
        corners = list(zip(geometry["x"], geometry["y"], strict=True))
    return rows[Path(corners).contains_points(np.column_stack([axis.values[rows] for axis in axes]))]
