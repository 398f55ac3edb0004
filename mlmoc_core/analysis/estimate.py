"""A measured value with its interval, or a limit with its reason."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

# The value, the low end and the high end of an `Estimate`, as quantiles.
ONE_SIGMA_QUANTILES = (0.5, 0.1587, 0.8413)
# A limit holds at 95%, which is this many standard deviations from the likeliest value.
LIMIT_SIGMAS = 1.645


@dataclass(frozen=True)
class Estimate:
    """A measured value, and how well it is known. All are in the unit of its `Quantity`.

    Attributes
    ----------
    value : float
    low, high : float, optional
        A 68% interval. With no upper bound, ``high`` is None.
    error : float, optional
        One standard deviation, where the interval is even.
    systematic : float, optional
        An error that more stars would not shrink.
    is_lower_limit, is_upper_limit : bool
        Whether the truth is only known to be at least ``value``, or at most ``value``.
    is_fixed : bool
        Whether the value was given, and not measured.
    reason : str
        Why it is only a limit, or has no upper bound, as part of a sentence. The code that decides so gives it.
    """

    value: float
    low: float | None = None
    high: float | None = None
    error: float | None = None
    systematic: float | None = None
    is_lower_limit: bool = False
    is_upper_limit: bool = False
    is_fixed: bool = False
    reason: str = field(default="", compare=False)

    @property
    def is_limit(self) -> bool:
        """Whether it is a lower or an upper limit, and not a value."""
        return self.is_lower_limit or self.is_upper_limit

    def converted(self, rising: Callable[[float], float]) -> "Estimate":
        """Put the value and its interval through a function that rises, as from a logarithm to a number."""
        low, high = (None if end is None else rising(end) for end in (self.low, self.high))
        return replace(self, value=rising(self.value), low=low, high=high)

    @property
    def relative_errors(self) -> tuple[float, float]:
        """The errors below and above the value, as shares of it. An end that is missing gives 0."""
        ends = self.low, self.high
        below, above = (abs(end / self.value - 1) if end is not None and self.value else 0.0 for end in ends)
        return below, above


def joined_reasons(*estimates: Estimate) -> str:
    """Say why something that is worked out from these estimates is a limit, by giving each of their reasons once."""
    return ", and ".join(dict.fromkeys(each.reason for each in estimates if each.reason))
