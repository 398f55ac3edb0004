"""Work out an expression of columns, such as ``G - Ks``, or a condition, such as ``RV > 20 and member``.

The text is parsed into a tree, of which only the kinds of node below are understood. It is never run as Python.
"""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_integer_dtype, is_numeric_dtype

from mlmoc_core.support.errors import MlmocError

LONGEST = 200
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "log10": np.log10,
    "ln": np.log,
    "exp": np.exp,
}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
# How people write signs in TOPCAT, in ADQL and in papers.
_SPELLINGS = {"−": "-", "×": "*", "^": "**", "≤": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "=": "==", "!": " not "}
_SPELLINGS |= {"&&": " and ", "&": " and ", "||": " or ", "|": " or ", "AND": "and", "OR": "or", "NOT": "not"}
_TOKEN = re.compile(r"""`[^`]*`|'[^']*'|"[^"]*"|\b(?:AND|OR|NOT)\b|[<>=!]=|<>|&&|\|\||[−×^≤≥≠=!&|]""")
_HOW = (
    f"Use columns, numbers, + - * / ^, {', '.join(FUNCTIONS)}, comparisons, and, or, not. Put `backticks` around a name"
    " with other signs in it."
)


def evaluated(text: str, column: Callable[[str], pd.Series], n_rows: int) -> pd.Series:
    """Give an expression's value for every row. ``column`` gives the column of a name, or raises `MlmocError`.

    A sum with a missing value is missing, and so is a comparison with one, whether or not it is negated.
    """
    if len(text) > LONGEST:
        raise MlmocError(f"An expression has at most {LONGEST} characters.")
    quoted: dict[str, str] = {}

    def respelled(token: re.Match[str]) -> str:
        if token[0].startswith("`"):
            quoted[stand_in := f"_quoted_{len(quoted)}"] = token[0][1:-1]
            return f" {stand_in} "
        return _SPELLINGS.get(token[0], token[0])

    try:
        tree = ast.parse(_TOKEN.sub(respelled, text).strip(), mode="eval")
        with np.errstate(all="ignore"):
            return _Evaluation(lambda name: column(quoted.get(name, name)), n_rows).of(tree.body)
    except (SyntaxError, ValueError, OverflowError):
        raise MlmocError(f"Cannot read {text!r}. {_HOW}") from None


def as_numbers(values: pd.Series) -> np.ndarray:
    """Give a column as floats, with NaN for what is missing or infinite. True is 1, and text is refused."""
    if not is_numeric_dtype(values):
        words = values[values.notna() & pd.to_numeric(values, errors="coerce").isna()]
        example = f", such as {str(words.iloc[0])[:40]!r}" if len(words) else ""
        raise MlmocError(f"{values.name or 'That'} is text{example}, and numbers are needed here.")
    numbers = values.to_numpy(float, na_value=np.nan)
    return np.where(np.isinf(numbers), np.nan, numbers)


def as_flags(values: pd.Series) -> pd.Series:
    """Give a column of true and false, or of 1 and 0, as flags that may be missing."""
    if not is_bool_dtype(values) and not (is_numeric_dtype(values) and values.dropna().isin([0, 1]).all()):
        raise MlmocError(f"{values.name or 'That'} is not true or false. Compare it with something, as in RV > 20.")
    return values.astype("boolean")


class _Evaluation:
    """A walk over the tree of one expression. A node that it does not understand raises `SyntaxError`."""

    def __init__(self, column: Callable[[str], pd.Series], n_rows: int) -> None:
        self._column, self._index = column, pd.RangeIndex(n_rows)

    def of(self, node: ast.expr) -> pd.Series:
        match node:
            case ast.Name(name):
                return self._column(name)
            case ast.Constant(int() | float() | str() as value):
                return pd.Series(float(value) if isinstance(value, int) and value >= 2**63 else value, self._index)
            case ast.UnaryOp(ast.Not(), operand):
                return ~as_flags(self.of(operand))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return pd.Series(as_numbers(self.of(operand)) * (-1 if isinstance(sign, ast.USub) else 1))
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                return pd.Series(_ARITHMETIC[type(sign)](as_numbers(self.of(left)), as_numbers(self.of(right))))
            case ast.Call(ast.Name(name), [argument], []) if name in FUNCTIONS:
                return pd.Series(FUNCTIONS[name](as_numbers(self.of(argument))))
            case ast.Call(ast.Name("has"), [argument], []):
                return self.of(argument).notna()
            case ast.BoolOp(sign, parts):
                both = operator.and_ if isinstance(sign, ast.And) else operator.or_
                return reduce(both, (as_flags(self.of(part)) for part in parts))
            case ast.Compare(first, signs, others) if all(type(sign) in _COMPARISONS for sign in signs):
                pairs = pairwise(map(self.of, [first, *others]))
                return reduce(operator.and_, (_compared(sign, *pair) for sign, pair in zip(signs, pairs, strict=True)))
        raise SyntaxError


def _compared(sign: ast.cmpop, left: pd.Series, right: pd.Series) -> pd.Series:
    """Compare text with text, and numbers with numbers. Whole numbers stay exact, as ids have 19 digits."""
    is_known = left.notna() & right.notna()
    if not is_numeric_dtype(left) and not is_numeric_dtype(right):
        sides = [side.astype("str").str.strip() for side in (left, right)]
    elif is_integer_dtype(left) and is_integer_dtype(right):
        sides = [side.astype("Int64") for side in (left, right)]
    elif is_known.any():
        sides = [pd.Series(as_numbers(side)) for side in (left, right)]
    else:
        sides = [is_known, is_known]
    return _COMPARISONS[type(sign)](*sides).astype("boolean").where(is_known)
