"""Conditions on a catalogue's columns, such as ``n_members>=50``. They are parsed, and never run as code."""

import difflib
import operator
import re

import numpy as np
import pandas as pd

from mlmoc_core.support.errors import MlmocError

_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
_CONTAINS = "~"
_CONDITION = re.compile(rf"\s*(\w+)\s*({'|'.join([*_COMPARISONS, _CONTAINS])})\s*(.*?)\s*", re.DOTALL)
_TRUTH_WORDS = {"true": True, "yes": True, "false": False, "no": False}


def rows_where(condition: str, table: pd.DataFrame) -> np.ndarray:
    """Tell which rows meet a condition. A missing number meets none, and missing text counts as empty."""
    if not (parts := _CONDITION.fullmatch(condition)):
        raise MlmocError(f"A condition is like n_members>=50, status=known or name~NGC, and not {condition[:60]!r}.")
    name, sign, text = parts.groups()
    if name not in table:
        close = difflib.get_close_matches(name, table.columns, n=1)
        raise MlmocError(f"There is no column {name[:60]!r}." + (f" Did you mean {close[0]}?" if close else ""))
    cells = table[name].convert_dtypes()
    is_empty = cells.isna().all()  # such a column has no type, so the condition tells which is meant
    if pd.api.types.is_bool_dtype(cells) and not is_empty:
        if text.lower() not in _TRUTH_WORDS or sign not in ("=", "==", "!="):
            raise MlmocError(f"The column {name} is true or false, so write {name}=true or {name}=false.")
        meets = _COMPARISONS[sign](cells, _TRUTH_WORDS[text.lower()])
    elif sign[0] in "<>" if is_empty else pd.api.types.is_numeric_dtype(cells):
        if sign == _CONTAINS or np.isnan(number := pd.to_numeric(text, errors="coerce")):
            raise MlmocError(f"The column {name} holds numbers, so compare it with one number, as in {name}>=1.")
        meets = _COMPARISONS[sign](cells.astype("Float64"), number)
    elif sign[0] in "<>":
        raise MlmocError(f"The column {name} holds text, so compare it with =, != or ~.")
    else:
        words, text = cells.astype("string").fillna("").str.lower(), text.lower()
        meets = words.str.contains(text, regex=False) if sign == _CONTAINS else _COMPARISONS[sign](words, text)
    return np.asarray(meets.fillna(False), bool)
