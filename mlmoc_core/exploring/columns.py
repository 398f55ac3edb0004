"""Every column that a question about a result may name: the input's, those of joined tables, and mlmoc's own."""

import difflib
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mlmoc_core.analysis.study import Study
from mlmoc_core.exploring.expressions import as_flags, evaluated
from mlmoc_core.exploring.meanings import OWN_UNITS, member_column_names
from mlmoc_core.exploring.verdicts import quick_columns, verdict_columns
from mlmoc_core.gaia.stars import UNITS, Stars
from mlmoc_core.pipeline.result import Result
from mlmoc_core.support.errors import MlmocError

BANDS = {"G": "phot_g_mean_mag", "BP": "phot_bp_mean_mag", "RP": "phot_rp_mean_mag"}
_LONGEST_SHOWN = 60


class Columns:
    """The columns of a field by name. A name means what it does in the member table, or else a Gaia quantity.

    One of mlmoc's own is empty where the ``study`` has not measured it, so that a view outlasts a change of settings.
    """

    def __init__(self, stars: Stars, study: Study | None = None) -> None:
        self._stars, self._study, self._own = stars, study, member_column_names()

    @classmethod
    def of(cls, subject: Result | Study) -> "Columns":
        """Give the columns of a result."""
        study = Study.of(subject)
        return cls(study.result.stars, study)

    @cached_property
    def names(self) -> list[str]:
        """Every name, with the columns of the last joined table first."""
        stars = self._stars
        joined = (name for each in reversed(stars.joins) for name in each.names.values())
        bands = (band for band, name in BANDS.items() if stars.has(name))
        shadowed = (f"{name}_input" for name in self._own if name in stars.table)
        return list(dict.fromkeys([*joined, *bands, *stars.table, *stars.values, *self._own, *shadowed, "source_id"]))

    def evaluate(self, text: str) -> pd.Series:
        """Give the values of a column, whatever signs its name has, or else of an expression."""
        name = self.name_for(text)
        return self._column(name) if name else evaluated(text, self._column, len(self._stars))

    def name_for(self, text: str) -> str | None:
        """Find the one column that a text names. Letter case, and an ending such as that of Ksmag, may be left out."""
        text = text.strip()
        text = text[1:-1] if text.count("`") == 2 and text[0] == text[-1] == "`" else text
        if text in self.names:
            return text
        for wanted in (text.lower(), f"{text.lower()}mag"):
            if len(found := [name for name in self.names if name.lower() == wanted]) == 1:
                return found[0]
        return None

    def unit_of(self, text: str) -> str:
        """Give the unit of the column that a text names. That of an expression is not worked out."""
        name = self.name_for(text) or ""
        if name in self._own or name not in self._stars.table:
            return (UNITS | OWN_UNITS).get(BANDS.get(name, name), "")
        return self._stars.table_units.get(name, "")

    def _column(self, text: str) -> pd.Series:
        stars = self._stars
        if (name := self.name_for(text)) is None:
            raise _no_such_column(text, self.names)
        if name in self._own:
            values = self._quick.get(name)
            values = self._slow.get(name, np.nan) if values is None else values
        elif name == "source_id":
            values = np.nan if stars.source_id is None else stars.source_id
        elif name in stars.table and stars.columns.get(name) != name:
            values = stars.table[name]
        elif (gaia_name := BANDS.get(name, name)) in stars.values:  # without fillers, and with the best of any joins
            values = stars[gaia_name]
        else:
            values = stars.table[name.removesuffix("_input")]
        return pd.Series(values, stars.table.index, name=name)

    @cached_property
    def _quick(self) -> dict[str, ArrayLike]:
        return quick_columns(self._study) if self._study else {}

    @cached_property
    def _slow(self) -> dict[str, ArrayLike]:
        return verdict_columns(self._study) if self._study else {}


def _no_such_column(text: str, names: Iterable[str]) -> MlmocError:
    by_lower_case = {name.lower(): name for name in names}
    close = [by_lower_case[each] for each in difflib.get_close_matches(text.lower(), by_lower_case, n=3)]
    return MlmocError(
        f"There is no column {text[:_LONGEST_SHOWN]!r}." + f" Did you mean {' or '.join(close)}?" * bool(close)
    )


def evaluate(subject: Result | Study, expression: str) -> pd.Series:
    """Work out a column or an expression for every row of the input. It is parsed, and never run as Python.

    Parameters
    ----------
    subject : Result or Study
    expression : str
        Such as ``"G - Ks"``. It may name any column of the member table, and G, BP and RP.

    Returns
    -------
    pandas.Series
    """
    return Columns.of(subject).evaluate(expression)


def select(subject: Result | Study, condition: str) -> np.ndarray:
    """Find the stars that meet a condition. One that lacks a value which is needed does not.

    Parameters
    ----------
    subject : Result or Study
    condition : str
        Such as ``"member and 20 < RV < 28"``, as for `evaluate`.

    Returns
    -------
    numpy.ndarray
        Their row numbers in the input.
    """
    is_met = as_flags(evaluate(subject, condition)).to_numpy(bool, na_value=False)
    return np.flatnonzero(is_met & ~Study.of(subject).result.stars.repeated)
