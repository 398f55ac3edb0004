"""The views and the colours that a user asks for, from the text of the settings `Views`."""

import re
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from mlmoc_core.analysis.planes import PEAK_FRAME, Axis, AxisRange
from mlmoc_core.analysis.study import Study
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
        rows = _framed_rows(self.has_place, result.member_rows)
        spans = [axis.span(rows, _AXIS_TAIL).padded(_MARGIN) for axis in self.axes]
        peak = self.x.span(rows, PEAK_FRAME.tail)
        if self.y is None and peak.high > peak.low:
            peak = peak.padded(2 * PEAK_FRAME.margin)
            return [AxisRange(max(peak.low, spans[0].low), min(peak.high, spans[0].high))]
        return spans


def axis_of(text: str, columns: Columns) -> Axis:
    """Make an axis of a column or an expression. The word log before it asks for a logarithmic scale."""
    return _numeric_axis(*_read(text, columns))


def _read(text: str, columns: Columns) -> tuple[str, pd.Series, bool]:
    """Give the label and the values that a text asks for, and whether their scale is to be logarithmic."""
    text = text.strip()
    if is_log := text.lower().startswith(LOG) and not columns.name_for(text):
        text = text[len(LOG) :].strip()
    return _label(text, columns), columns.evaluate(text), is_log


def _numeric_axis(label: str, column: pd.Series, is_log: bool) -> Axis:
    values = as_numbers(column)
    return Axis(label, np.log10(np.where(values > 0, values, np.nan)) if is_log else values, logarithmic=is_log)


def _label(text: str, columns: Columns) -> str:
    name, unit = columns.name_for(text) or text.replace("`", ""), columns.unit_of(text)
    return f"{name} ({unit})" if unit and unit not in name.replace("_", " ").split()[1:] else name


def _framed_rows(has_value: np.ndarray, member_rows: np.ndarray) -> np.ndarray:
    members = member_rows[has_value[member_rows]]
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
    def of(cls, text: str, columns: Columns, member_rows: np.ndarray) -> "Colouring":
        """Read a column or an expression, and choose the scale that shows how the members differ in it."""
        label, values, is_log = _read(text, columns)
        if is_log or (is_numeric_dtype(values) and not is_bool_dtype(values)):
            axis = _numeric_axis(label, values, is_log)
            return cls(axis, axis.span(_framed_rows(np.isfinite(axis.values), member_rows), _COLOUR_TAIL).padded(0.01))
        words = values.astype("str")
        commonest = [*words.iloc[member_rows].value_counts().index, *words.value_counts().index]
        kinds = list(dict.fromkeys(commonest))
        kinds = kinds if len(kinds) <= MOST_KINDS else [*kinds[: MOST_KINDS - 1], "any other"]
        places = (
            words.map({kind: place for place, kind in enumerate(kinds)}).fillna(MOST_KINDS - 1).where(values.notna())
        )
        return cls(Axis(label, places.to_numpy(float)), AxisRange(0, MOST_KINDS - 1), tuple(kinds))

    def shares(self, rows: np.ndarray) -> np.ndarray:
        """Give how far along the scale each of these rows lies, from 0 to 1; or NaN if it has no value."""
        return np.clip((self.axis.values[rows] - self.span.low) / (self.span.high - self.span.low), 0, 1)


@dataclass(frozen=True, eq=False)
class OwnViews:
    """The further ``plots`` that the settings ask for, and their ``colouring``: None for that of the probability."""

    plots: list[Plot]
    colouring: Colouring | None

    @classmethod
    def of(cls, settings: Settings, columns: Columns, member_rows: np.ndarray) -> "OwnViews":
        """Work out all that some settings ask to show, or raise `MlmocError` if these columns cannot give it."""
        if len(plots := parts_of(settings.plots)) > MOST_PLOTS:
            raise MlmocError(f"There is room for {MOST_PLOTS} further views. Remove one first.")
        if len(in_table := parts_of(settings.table_columns)) > MOST_TABLE_COLUMNS:
            raise MlmocError(f"The table has room for {MOST_TABLE_COLUMNS} columns.")
        for text in in_table:
            columns.evaluate(text)
        colouring = Colouring.of(settings.colour_by, columns, member_rows) if settings.colour_by else None
        return cls([Plot.of(text, columns) for text in plots], colouring)


_own_views: WeakKeyDictionary[Study, OwnViews] = WeakKeyDictionary()


def own_views(study: Study) -> OwnViews:
    """Give the `OwnViews` of a study. They are worked out once, for the page and for every figure."""
    if study not in _own_views:
        _own_views[study] = OwnViews.of(study.result.settings, Columns.of(study), study.result.member_rows)
    return _own_views[study]


def check_views(settings: Settings, stars: Stars) -> None:
    """Raise `MlmocError` unless a field can give all that some settings ask to show, before it has any members."""
    OwnViews.of(settings, Columns(stars), member_rows=np.array([], int))


def without_lost_views(settings: Settings, stars: Stars) -> Settings:
    """Drop the views, colours and columns that these stars cannot give, as when a joined table is taken away."""

    def works(name: str, text: str) -> bool:
        try:
            check_views(Settings(**{name: text}), stars)
        except MlmocError:
            return False
        return True

    kept = {
        name: [part for part in parts_of(text) if works(name, part)]
        for name, text in vars(settings.group(Views)).items()
    }
    return settings.updated({name: "; ".join(parts) for name, parts in kept.items()})
