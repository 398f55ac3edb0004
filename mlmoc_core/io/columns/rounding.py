"""Work out how finely a number was written, from the number itself."""

import numpy as np

# Finer rounding than this cannot be told from the arithmetic of a change of units.
_MOST_DECIMALS = 9
FINEST_STEP = 10.0 ** -(_MOST_DECIMALS + 1)
# Storing a number in double or in single precision moves it by less than this share of itself.
_DOUBLE_SLACK = 1e-14
SINGLE_SLACK = float(np.finfo("float32").eps)
# Rounding moves a number by half a step, and rounding it twice, as to four decimals and then to three, by 0.55.
LARGEST_SHIFT_STEPS = 0.56


def is_rounded_to(numbers: np.ndarray, decimals: int) -> np.ndarray:
    """Tell which numbers have no more than this many decimals, even if they were since stored in single precision."""
    rounded = np.round(numbers, decimals)
    return (np.abs(numbers - rounded) <= _DOUBLE_SLACK * np.abs(numbers)) | (rounded.astype("float32") == numbers)


def rounding_step(numbers: np.ndarray, fewest_decimals: int = 0) -> np.ndarray:
    """Find the size of each number's last decimal place: 0.01 for 3.14, and 1 for 300.

    A number that ends in 0 by chance seems coarser than it was written, but never coarser than ``fewest_decimals``.
    """
    step = np.full(numbers.shape, FINEST_STEP)
    for decimals in range(_MOST_DECIMALS, fewest_decimals - 1, -1):
        step[is_rounded_to(numbers, decimals)] = 10.0**-decimals
    return step


def agree_as_written(first: np.ndarray, second: np.ndarray, step: np.ndarray | float) -> np.ndarray:
    """Tell where two numbers could be one, rounded to this step or stored in single precision."""
    return np.abs(first - second) <= LARGEST_SHIFT_STEPS * step + SINGLE_SLACK * np.abs(first)
