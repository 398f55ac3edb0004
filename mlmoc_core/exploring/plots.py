"""The views and the colours that a user asks for, from the text of the settings `Views`."""

import re
from dataclasses import dataclass, replace

import numpy as np
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from mlmoc_core.analysis.planes import PEAK_FRAME, Axis, AxisRange
from mlmoc_core.exploring.columns import BANDS, Columns
from mlmoc_core.exploring.expressions import as_numbers
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.pipeline.groups import Views
from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.support.errors import MlmocError

# More would not fit on the page.
MOST_PLOTS, MOST_TABLE_COLUMNS, MOST_KINDS = 4, 5, 7
LOG, VERSUS = "log ", " vs "
# A sign between backticks is part of a name.
_OUTSIDE_BACKTICKS = r"(?=(?:[^`]*`[^`]*`)*[^`]*$)"
# A scale follows the members if this many have a value. It leaves out this share at each end, and adds this margin.
_FEWEST_MEMBERS, _COLOUR_TAIL, _AXIS_TAIL, _MARGIN = 5, 0.03, 0.002, 0.08


def parts_of(text: str) -> list[str]:
    """Split a setting that has ; between its parts."""
    return [part.strip() for part in re.split(f";{_OUTSIDE_BACKTICKS}", text) if part.strip()]


def quoted(name: str) -> str:
    """Write a column's name so that no part of it can be taken for the syntax of a setting."""
    return f"`{name}`" if re.search(rf"(?i);|{VERSUS}|^{LOG}", name) else name


@dataclass(frozen=True, eq=False)
class Plot:
    """A view of ``y`` against ``x`` or, with no ``y``, a histogram of ``x``. ``text`` is how it was asked for."""

    text: str
    x: Axis
    y: Axis | None = None

    @classmethod
    def of(cls, text: str, columns: Columns) -> "Plot":
        """Read a view such as ``log period vs G - Ks``. As is usual, y comes first."""
        *y_text, x_text = re.split(rf"(?i)\s(?:vs\.?|versus|against)\s{_OUTSIDE_BACKTICKS}", text, maxsplit=1)
        if not y_text:
            return cls(text, axis_of(x_text, columns))
        name = columns.name_for(y_text[0]) or ""
        is_magnitude = name in BANDS or bool(re.fullmatch(r"(?i)(?!e_|err)[^-]*mag", name))
        return cls(text, axis_of(x_text, columns), replace(axis_of(y_text[0], columns), flipped=is_magnitude))

    @property
    def axes(self) -> list[Axis]:
        """The x axis, and any y axis."""
        return [self.x] if self.y is None else [self.x, self.y]

    @property
    def has_place(self) -> np.ndarray:
        """A mask of the stars that have a value on each axis."""
        return np.isfinite(sum(axis.values for axis in self.axes))

    def is_like(self, other: "Plot") -> bool:
        """Tell whether another view was asked for in the same words, and has the same values."""
        pairs = zip(self.axes, other.axes, strict=True)
        return self.text == other.text and all(np.array_equal(a.values, b.values, equal_nan=True) for a, b in pairs)

    def spans(self, result: Result) -> list[AxisRange]:
        """Give the ranges of x and of any y that show the members, or else the field."""
        rows = _framed_rows(self.has_place, result)
        spans = [axis.span(rows, _AXIS_TAIL).padded(_MARGIN) for axis in self.axes]
        peak = self.x.span(rows, PEAK_FRAME.tail)
        if self.y is None and peak.high > peak.low:
            peak = peak.padded(2 * PEAK_FRAME.margin)
            return [AxisRange(max(peak.low, spans[0].low), min(peak.high, spans[0].high))]
        return spans


def axis_of(text: str, columns: Columns) -> Axis:
    """Make an axis of a column or an expression. The word log before it asks for a logarithmic scale."""
    text = text.strip()
    if is_log := text.lower().startswith(LOG) and not columns.name_for(text):
        text = text[len(LOG) :].strip()
    values = as_numbers(columns.evaluate(text))
    if is_log:
        values = np.log10(np.where(values > 0, values, np.nan))
    return Axis(_label(text, columns), values, logarithmic=is_log)


def _label(text: str, columns: Columns) -> str:
    name, unit = columns.name_for(text) or text.replace("`", ""), columns.unit_of(text)
    return f"{name} ({unit})" if unit and unit not in name.replace("_", " ").split()[1:] else name


def _framed_rows(has_value: np.ndarray, result: Result) -> np.ndarray:
    members = result.member_rows[has_value[result.member_rows]]
    return members if len(members) >= _FEWEST_MEMBERS else np.flatnonzero(has_value)


@dataclass(frozen=True, eq=False)
class Colouring:
    """What the points are coloured by: an ``axis``, over a ``span`` of it.

    For text and flags, ``kinds`` names the commonest values, and the axis has each star's place among those.
    """

    axis: Axis
    span: AxisRange
    kinds: tuple[str, ...] = ()

    @classmethod
    def of(cls, text: str, columns: Columns, result: Result) -> "Colouring":
        """Read a column or an expression, and choose the scale that shows how the members differ in it."""
        values = None if text.lower().startswith(LOG) else columns.evaluate(text)
        if values is None or (is_numeric_dtype(values) and not is_bool_dtype(values)):
            axis = axis_of(text, columns)
            return cls(axis, axis.span(_framed_rows(np.isfinite(axis.values), result), _COLOUR_TAIL).padded(0.01))
        words = values.astype("str")
        commonest = [*words[result.member].value_counts().index, *words.value_counts().index]
        kinds = list(dict.fromkeys(commonest))
        kinds = kinds if len(kinds) <= MOST_KINDS else [*kinds[: MOST_KINDS - 1], "any other"]
        places = (
            words.map({kind: place for place, kind in enumerate(kinds)}).fillna(MOST_KINDS - 1).where(values.notna())
        )
        return cls(Axis(_label(text, columns), places.to_numpy(float)), AxisRange(0, MOST_KINDS - 1), tuple(kinds))

    def shares(self, rows: np.ndarray) -> np.ndarray:
        """Give how far along the scale each of these rows lies, from 0 to 1; or NaN if it has no value."""
        return np.clip((self.axis.values[rows] - self.span.low) / (self.span.high - self.span.low), 0, 1)


def plots_of(settings: Settings, columns: Columns) -> list[Plot]:
    """Work out the further views that some settings ask for."""
    if len(texts := parts_of(settings.plots)) > MOST_PLOTS:
        raise MlmocError(f"There is room for {MOST_PLOTS} further views. Remove one first.")
    return [Plot.of(text, columns) for text in texts]


def colouring_of(result: Result, columns: Columns) -> Colouring | None:
    """Work out the colours that a result's settings ask for; None for those of the probability."""
    return Colouring.of(result.settings.colour_by, columns, result) if result.settings.colour_by else None


def check_views(settings: Settings, columns: Columns) -> None:
    """Raise `MlmocError` unless everything that some settings ask to show can be worked out from these columns."""
    plots_of(settings, columns)
    if len(in_table := parts_of(settings.table_columns)) > MOST_TABLE_COLUMNS:
        raise MlmocError(f"The table has room for {MOST_TABLE_COLUMNS} columns.")
    for text in in_table:
        columns.evaluate(text)
    if text := settings.colour_by:
        axis_of(text, columns) if text.lower().startswith(LOG) else columns.evaluate(text)


def without_lost_views(settings: Settings, stars: Stars) -> Settings:
    """Drop the views, colours and columns that these stars cannot give, as when a joined table is taken away."""

    def works(name: str, text: str) -> bool:
        try:
            check_views(Settings(**{name: text}), Columns(stars))
        except MlmocError:
            return False
        return True

    kept = {
        name: [part for part in parts_of(text) if works(name, part)]
        for name, text in vars(settings.group(Views)).items()
    }
    return settings.updated({name: "; ".join(parts) for name, parts in kept.items()})
