"""Every star of the field as one pale image."""

import numpy as np

from mlmoc_core.analysis.planes import AxisRange

# In a sparse field the darkest shade stands for this many stars in a cell, so that single stars stay pale.
_LEAST_FULL_COUNT = 20


def density_image(places: np.ndarray, x: AxisRange, y: AxisRange, width_px: int, height_px: int) -> np.ndarray:
    """0 where there is no star, rising with the log of the count to 255. ``places`` has a row of x and a row of y."""
    # Counted here, as np.histogram2d takes ten times as long, and Datashader compiles for seconds before its first use.
    column, row = (
        (at - span.low) * (n / (span.high - span.low))
        for at, span, n in zip(places, (x, y), (width_px, height_px), strict=True)
    )
    inside = (column >= 0) & (column < width_px) & (row >= 0) & (row < height_px)
    cells = row[inside].astype("int32") * width_px + column[inside].astype("int32")
    counts = np.bincount(cells, minlength=width_px * height_px).reshape(height_px, width_px)
    level = np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), _LEAST_FULL_COUNT))
    return np.where(counts > 0, 1 + 254 * level, 0).astype("uint8")
