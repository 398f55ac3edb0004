"""A plot as plain data, which the dashboard and the figures for a paper both draw."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from mlmoc_core.analysis.planes import AxisRange

# On a logarithmic axis an error bar reaches down by at most this share.
LONGEST_ERROR_SHARE = 0.8
# An axis reaches this share of the data's range beyond each end of it.
_MARGIN_SHARE = 0.05
# Values that differ by less than this are all one value, and their axis reaches this far to each side of it.
_LEAST_RANGE, _LONE_REACH = 1e-6, 1.0

# Shapes that set some stars or places apart, also in a print with no colour.
Mark = Literal["ring", "triangle", "diamond", "cross", "plus", "star", "square", "sun"]
Kind = Literal["bars", "line", "dashes", "band", "arrow", "points", "dots", "rules"] | Mark


@dataclass(frozen=True, eq=False)
class ChartLayer:
    """One layer of a chart: a set of bars, points, lines or marks that are drawn alike.

    Attributes
    ----------
    kind
        ``bars`` have their edges as ``x``, and ``rules`` are upright lines at ``x``. ``dots`` are small ``points``.
        ``dashes`` are a broken ``line``, and a ``band`` is a broad, pale one. An ``arrow`` runs from its first point
        to its second. Any other kind is the shape of a `Mark`.
    label
        Names it in the key, which lies outside the plot. A layer with no label is not in the key.
    tone
        Picks a colour: 0 is the members', 1 stands out from that, 2 is blue and 3 is green.
    error
        Half the length of each point's error bar, along y.
    """

    kind: Kind
    x: ArrayLike
    y: ArrayLike = ()
    label: str = ""
    tone: int = 0
    error: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class ChartStars:
    """The ``rows`` of the input that can be selected on a chart, and where each is. In a histogram they have no y."""

    rows: np.ndarray
    x: np.ndarray
    y: np.ndarray | None = None


@dataclass(frozen=True)
class Chart:
    """A plot as plain data.

    Attributes
    ----------
    caption
        Goes under the plot on the dashboard and in the report. A figure's own file has none, as a paper gives its own.
    downward
        Whether y rises downward, as magnitudes do.
    equal
        Whether the plot is a square with one scale on both axes, so that a circle stays round.
    remark
        What a reader must know so as not to be misled, such as that a value was fixed. It is printed in the figure.
    """

    caption: str
    x_label: str
    y_label: str
    layers: tuple[ChartLayer, ...]
    logarithmic: bool = False
    downward: bool = False
    equal: bool = False
    remark: str = ""
    stars: ChartStars | None = None

    @property
    def shows_counts(self) -> bool:
        """Whether every y is an integer, so that no tick should be a fraction."""
        return all(np.asarray(layer.y).dtype.kind == "i" for layer in self.layers if np.size(layer.y))

    def spans(self) -> tuple[AxisRange, AxisRange]:
        """Work out the ranges of x and y that show every layer. Bars stand on the lower edge."""
        y_values = [np.asarray(layer.y, float) for layer in self.layers]
        for layer, y in zip(self.layers, y_values.copy(), strict=True):
            if layer.error is not None:
                y_values += [y - layer.error, y + layer.error]
        x_span, y_span = self._span_of(layer.x for layer in self.layers), self._span_of(y_values)
        if any(layer.kind == "bars" for layer in self.layers):
            return x_span, AxisRange(0, max(y_span.high, 1))
        return equalled(x_span, y_span) if self.equal else (x_span, y_span)

    def _span_of(self, arrays: Iterable[ArrayLike]) -> AxisRange:
        values = np.concatenate([np.asarray(each, float) for each in arrays])
        values = np.log10(values[values > 0]) if self.logarithmic else values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0, 1)
        margin = _MARGIN_SHARE * (high - low) if high - low > _LEAST_RANGE else _LONE_REACH
        ends = np.array([low - margin, high + margin])
        return AxisRange(*(10**ends if self.logarithmic else ends).tolist())


def equalled(x_span: AxisRange, y_span: AxisRange) -> tuple[AxisRange, AxisRange]:
    """Widen the shorter of two ranges about its middle, so that a square plot of them has one scale."""
    half = max(x_span.high - x_span.low, y_span.high - y_span.low) / 2
    x_middle, y_middle = sum(x_span) / 2, sum(y_span) / 2
    return AxisRange(x_middle - half, x_middle + half), AxisRange(y_middle - half, y_middle + half)


def histogram(values: np.ndarray, edges: np.ndarray, label: str = "", tone: int = 0) -> ChartLayer:
    """Make a layer of bars that count the values between each two edges."""
    return ChartLayer("bars", edges, np.histogram(values, edges)[0], label, tone)
