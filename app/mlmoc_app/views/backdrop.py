"""Every star of the field as one pale image."""

import numpy as np
import pandas as pd

from mlmoc_core.analysis.planes import Span


def star_frame(x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"x": x.astype("float32"), "y": y.astype("float32")})


def density_image(stars: pd.DataFrame, x: Span, y: Span, width_px: int, height_px: int) -> np.ndarray:
    """0 where there is no star, rising with the log of the count to 255."""
    import datashader  # `warm_up` loads it while the browser starts

    canvas = datashader.Canvas(width_px, height_px, x_range=tuple(x), y_range=tuple(y))
    counts = canvas.points(stars, "x", "y").to_numpy()
    level = np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 20))
    return np.where(counts > 0, 1 + 254 * level, 0).astype("uint8")


def warm_up() -> None:
    """Datashader compiles on first use, which the first visitor should not wait for."""
    density_image(star_frame(np.zeros(2), np.zeros(2)), Span(0.0, 1.0), Span(0.0, 1.0), 2, 2)
