"""A measured value with uneven errors."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Interval:
    """The truth lies from ``low`` to ``high`` with a chance of 68%. With no upper bound, ``high`` is None."""

    value: float
    low: float
    high: float | None
