"""The one rule for where an axis is labelled, on the dashboard and on paper."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mlmoc_core.analysis.planes import Axis, AxisRange

_FEWEST_TICKS, _MOST_TICKS = 2, 8
# A digit is about this wide, and labels stay this far apart. Both are in units of the font's size, which is an em.
_DIGIT_EM, _GAP_EM = 0.6, 1.2
# Even steps are these multiples of a power of ten.
_ROUND_STEPS = (5, 2, 1)
# A logarithmic axis is labelled at these multiples of each power of ten.
_LADDERS = ((1,), (1, 3), (1, 2, 5), (1, 2, 3, 5), (1, 1.5, 2, 3, 5, 7))


def ticks_of(
    span: AxisRange, length_em: float, *, upright: bool, logarithmic: bool = False, whole: bool = False
) -> dict[float, str]:
    """Choose as many round values as have room for their labels, and never fewer than two.

    Parameters
    ----------
    span
        The range of the axis.
    length_em
        The length of the axis, in units of the size of its font.
    upright
        Whether it is a y axis, whose labels need room for their height and not for their width.
    whole
        Whether it shows counts, which have no fractions. It must then span two whole numbers.

    Returns
    -------
    dict
        The label of each value.
    """
    scale = np.log10 if logarithmic else np.asarray
    em_per_unit = length_em / np.ptp(scale(span))

    def has_room(ticks: dict[float, str]) -> bool:
        sizes_em = [1 if upright else _DIGIT_EM * len(label) for label in ticks.values()]
        needed_em = [(one + other) / 2 + _GAP_EM for one, other in pairwise(sizes_em)]
        return len(ticks) <= _MOST_TICKS and bool((np.diff(scale(list(ticks))) * em_per_unit >= needed_em).all())

    series = [*_ladders(span), *_even_steps(span)] if logarithmic else list(_even_steps(span))
    choices = [
        _labelled(values, same_decimals=not logarithmic)
        for values in series
        if len(values) >= _FEWEST_TICKS and not (whole and (values % 1).any())
    ]
    # Where every series is crowded, the ends of one may still have room.
    ends = [dict([first, last]) for first, *_, last in (ticks.items() for ticks in choices)]
    return max(filter(has_room, choices), key=len, default=max(ends, key=has_room))


def ticks_along(axis: Axis, span: AxisRange, length_em: float, upright: bool) -> dict[float, str]:
    """Choose the ticks of an `Axis`, by their places on it. Those of a logarithmic one are labelled in its unit."""
    ticks = ticks_of(AxisRange(*axis.in_its_unit(span)), length_em, upright=upright, logarithmic=axis.logarithmic)
    return {float(np.log10(value)) if axis.logarithmic else value: label for value, label in ticks.items()}


def _even_steps(span: AxisRange) -> Iterator[np.ndarray]:
    """Give the multiples of each round step that lie in a range, from a step about as long as it to a short one."""
    power = math.floor(math.log10(span.high - span.low))
    for step in (multiple * 10.0**exponent for exponent in (power, power - 1) for multiple in _ROUND_STEPS):
        yield step * np.arange(math.ceil(span.low / step), math.floor(span.high / step) + 1)


def _ladders(span: AxisRange) -> Iterator[np.ndarray]:
    """Give the values that suit a logarithmic range, from every few powers of ten to several in each."""
    powers = np.arange(math.floor(math.log10(span.low)), math.ceil(math.log10(span.high)) + 1)
    sparse = [10.0 ** powers[powers % stride == 0] for stride in range(len(powers) // 2, 1, -1)]
    for values in (*sparse, *(np.outer(10.0**powers, ladder).ravel() for ladder in _LADDERS)):
        yield values[(values >= span.low) & (values <= span.high)]


def _labelled(values: np.ndarray, same_decimals: bool) -> dict[float, str]:
    # Ten figures drop the error of a product such as 3 × 0.1.
    rounded = [float(f"{value:.10g}") for value in values]
    decimals = [len(np.format_float_positional(value).partition(".")[2]) for value in rounded]
    return {
        value: f"{value:.{max(decimals) if same_decimals else own}f}".replace("-", "−")
        for value, own in zip(rounded, decimals, strict=True)
    }
