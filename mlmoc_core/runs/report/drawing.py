"""What the report's figures share: each is drawn once, and saved for LaTeX and for the HTML page."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mlmoc_core.analysis.planes import AxisRange
from mlmoc_core.export.paper.sheet import PAGE_IN, Sheet

# Sharp enough for a screen, and small enough that the page of 500 clusters can be sent by mail.
_SCREEN_DPI = 140
_MARGIN_SHARE = 0.07
# The range of an axis that has only one value reaches this far to each side of it.
_LONE_REACH = 0.5


@dataclass(frozen=True)
class PlannedFigure:
    """A figure that is yet to be drawn: the stem of its file, its caption, and a function that fills its sheet.

    A further page of the figure before it has no caption.
    """

    name: str
    caption: str
    draw: Callable[[Sheet], None]

    def pdf_and_png(self) -> tuple[bytes, bytes]:
        """Draw the figure a journal's page wide, and give it in both formats."""
        with Sheet.in_style(PAGE_IN) as sheet:
            self.draw(sheet)
            return sheet.to_bytes("pdf"), sheet.to_bytes("png", _SCREEN_DPI)


def span_of(values: ArrayLike, tail: float = 0.0) -> AxisRange:
    """Give a range that holds the finite values with a margin, but for this share of them at each end."""
    values = np.asarray(values, float)
    low, high = np.quantile(values[np.isfinite(values)], [tail, 1 - tail]) if np.isfinite(values).any() else (0, 1)
    if low == high:
        return AxisRange(low - _LONE_REACH, high + _LONE_REACH)
    return AxisRange(low, high).padded(_MARGIN_SHARE)
