"""The numeric columns of a run's catalogue, with the labels, units and scales that a plot of them needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlmoc_core.analysis.planes import AxisRange
from mlmoc_core.analysis.quantities.quantity import Quantity
from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.runs.catalogue import RunCatalogue

# Against each other, these two columns show the Galaxy from above.
FROM_ABOVE = ("x_pc", "y_pc")
# The columns that no `Quantity` declares, as they are of the detection and not of the cluster: a label and a unit.
_OF_THE_DETECTION = {
    "significance_sigma": ("Significance", "σ"),
    "field_significance_sigma": ("Significance in its own field", "σ"),
    "population_sigma": ("Evidence of one population", "σ"),
    "expected_false": ("Clumps as strong expected by chance", ""),
    "nearest_separation_deg": ("Nearest catalogued cluster, on the sky", "deg"),
    "nearest_pm_gap_mas_yr": ("Nearest catalogued cluster, in motion", "mas/yr"),
    "nearest_parallax_gap_mas": ("Nearest catalogued cluster, in parallax", "mas"),
    "noise_share": ("Stars called noise", "%"),
}
# A logarithmic axis suits positive values that span at least this factor, unless they are logarithms or angles.
_LOG_SPAN = 20
_LINEAR_UNITS = ("mag", "dex", "deg", "%")
# The axis of a single value reaches this share of it to each side.
_LONE_VALUE_MARGIN = 0.2
# A logarithmic axis reaches at most this factor beyond its values, which may be near the smallest float.
_WIDEST_LOG_MARGIN = 2


@dataclass(frozen=True, eq=False)
class NumericColumn:
    """One column of a `RunCatalogue`, ready to be plotted.

    Attributes
    ----------
    key, label, unit
        Its name in the table, its name in words, and its unit. A fraction has the unit ``"%"``.
    values
        One for each row, in ``unit``. It is NaN where the row has no cluster, no value, or only a limit.
    is_limit
        For each row, whether the catalogue has a limit in place of a value.
    is_uncertainty
        Whether the column holds the errors, the intervals or the limits of another.
    """

    key: str
    label: str
    unit: str
    values: np.ndarray
    is_limit: np.ndarray
    is_uncertainty: bool = False

    @property
    def title(self) -> str:
        """The label with the unit, as an axis shows them."""
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def suits_log_scale(self) -> bool:
        """Whether a logarithmic axis would show all the values, and show them better than a linear one."""
        low, high = np.nanmin(self.values), np.nanmax(self.values)
        return bool(self.unit not in _LINEAR_UNITS and low > 0 and high >= _LOG_SPAN * low)

    def plotted(self, log: bool) -> np.ndarray:
        """Give the values that an axis can show. On a logarithmic one, those of zero or less become NaN."""
        return np.where(self.values > 0, self.values, np.nan) if log else self.values


def numeric_columns(run: RunCatalogue) -> dict[str, NumericColumn]:
    """Describe each column of numbers in which some cluster has a value, by key and in the table's order."""
    table = run.table
    numbers = {key: run.numbers(key) for key in table if _holds_numbers(table[key])}
    if FROM_ABOVE[0] not in table:  # an earlier mlmoc stored only the distance
        numbers |= dict(zip(FROM_ABOVE, 1000 * run.from_above_kpc, strict=True))
    names = {key: _Name(*name) for key, name in _OF_THE_DETECTION.items()}
    names |= {key: name for quantity in QUANTITIES.values() for key, name in _names_of(quantity)}

    columns, has_cluster = {}, rows_with_a_cluster(run)
    for key, stored in numbers.items():
        label, unit, is_uncertainty = names.get(key, _Name(key, ""))
        is_limit = has_cluster & (_is_limit(QUANTITIES[key], run) if key in QUANTITIES else False)
        if (is_value := has_cluster & ~is_limit & np.isfinite(stored)).any():
            values = np.where(is_value, stored * (100 if unit == "%" else 1), np.nan)
            columns[key] = NumericColumn(key, label, unit, values, is_limit, is_uncertainty)
    return columns


def rows_with_a_cluster(run: RunCatalogue) -> np.ndarray:
    """Tell for each row whether it is of a cluster, and not of a target that failed or in which none was found."""
    return np.isfinite(run.numbers("ra"))


def _holds_numbers(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(cells) in ("integer", "floating", "mixed-integer-float")


class _Name(NamedTuple):
    label: str
    unit: str
    is_uncertainty: bool = False


def _names_of(quantity: Quantity) -> Iterator[tuple[str, _Name]]:
    """Name the column of a quantity's value, and each that `Quantity.summary_items` may put beside it."""
    key, label, unit = quantity.key, quantity.label, quantity.unit
    yield key, _Name(label, unit)
    beside = {
        f"{key}_error": "error",
        f"{key}_low": "low end or lower limit",
        f"{key}_high": "high end or upper limit",
        quantity.systematic_key: "systematic error",
        quantity.limit_key: "lower limit",
    }
    for other_key, words in beside.items():
        if other_key and other_key not in QUANTITIES:
            yield other_key, _Name(f"{label}, {words}", unit, is_uncertainty=True)


def _is_limit(quantity: Quantity, run: RunCatalogue) -> np.ndarray:
    """Tell for each row whether it has a limit of this quantity, in any of the places that a summary keeps one."""
    key = quantity.key
    ends = [run.numbers(each) for each in (f"{key}_low", f"{key}_high", quantity.limit_key)]
    has_only_an_end = np.isnan(run.numbers(key)) & np.isfinite(ends).any(axis=0)
    return has_only_an_end | (run.numbers(quantity.limit_flag_key) == 1)


def axis_range(values: np.ndarray, log: bool, margin: float) -> AxisRange:
    """Give a range that holds all the finite values, with this share of its length to spare at each end."""
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (1.0, 10.0)
    if low == high:
        half = _LONE_VALUE_MARGIN * abs(low) or 1
        return AxisRange(low - half, high + half)
    if log:
        factor = min((high / low) ** margin, _WIDEST_LOG_MARGIN)
        return AxisRange(low / factor, high * factor)
    return AxisRange(low - margin * (high - low), high + margin * (high - low))


def coverage_note(x: NumericColumn, y: NumericColumn, logs: tuple[bool, bool], among: np.ndarray) -> str:
    """Say how many clusters a plot of two columns shows, and why it lacks the rest.

    ``logs`` tells for x and for y whether the axis is logarithmic, and ``among`` has the rows of the clusters to count.
    """
    is_drawn = np.isfinite(x.plotted(logs[0])) & np.isfinite(y.plotted(logs[1]))
    has_values = np.isfinite(x.values) & np.isfinite(y.values)
    is_bounded = (np.isfinite(x.values) | x.is_limit) & (np.isfinite(y.values) | y.is_limit)
    lacking = {
        "with only a limit": is_bounded & ~has_values,
        "with no value": ~is_bounded,
        "at zero or less on a log axis": has_values & ~is_drawn,
    }
    reasons = [f"{count:,} {words}" for words, is_so in lacking.items() if (count := is_so[among].sum())]
    shown = f"{is_drawn[among].sum():,} of {len(among):,} shown."
    return f"{shown} Left out: {', '.join(reasons)}." if reasons else shown
