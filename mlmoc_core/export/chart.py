"""A plot as plain data, which the dashboard and the figures for a paper both draw."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

# On a logarithmic axis an error bar reaches down by at most this share.
LONGEST_ERROR_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Layer:
    """``bars`` have edges as ``x``, ``rules`` are upright lines at ``x``, and ``dots`` are small ``points``.

    A ``band`` is a broad, pale ``line``. ``tone`` picks one of two colours.
    """

    kind: Literal["bars", "line", "band", "points", "dots", "rules"]
    x: ArrayLike
    y: ArrayLike = ()
    label: str = ""
    tone: int = 0
    error: ArrayLike | None = None


@dataclass(frozen=True)
class Chart:
    """A plot as plain data. Its layers are drawn in order. With ``downward``, y rises as magnitudes do.

    With ``equal``, both axes have one scale, so that a circle stays round.
    """

    caption: str
    x_label: str
    y_label: str
    layers: tuple[Layer, ...]
    logarithmic: bool = False
    downward: bool = False
    equal: bool = False


def histogram(values: np.ndarray, edges: np.ndarray, label: str = "", tone: int = 0) -> Layer:
    """Bars of how many of the values lie between each two edges."""
    return Layer("bars", edges, np.histogram(values, edges)[0], label, tone)
