"""Find the columns in which a table says who is a member: a verdict on each star, or a probability."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlmoc_core.io.cells import as_cells
from mlmoc_core.support.errors import MlmocError

_PROBABILITY = re.compile(
    r"p|prob(a|ability)?|p_?memb?(er)?|(is_?)?memb?(er(ship)?)?(_?prob(ability)?)?", re.IGNORECASE
)
_VERDICT = re.compile(r"(is_?)?memb?(er(ship)?)?|class", re.IGNORECASE)
# With the classes of the WIYN Open Cluster Study: single and binary members, likely members and non-members.
_YES = {"true", "1", "1.0", "y", "yes", "m", "member", "sm", "bm", "blm"}
_NO = {"false", "0", "0.0", "n", "no", "nm", "non-member", "nonmember", "field", "sn", "bn", "bln"}
_UNDECIDED = {"", "u", "bu", "?", "unknown"}


@dataclass(frozen=True, eq=False)
class VerdictColumn:
    """A column of verdicts: whether it calls each row a ``member``, and whether it has ``decided`` either way."""

    name: str
    member: np.ndarray
    decided: np.ndarray


@dataclass(frozen=True, eq=False)
class ProbabilityColumn:
    """A column of membership probabilities, from 0 to 1, with NaN where it gives none."""

    name: str
    probability: np.ndarray


def verdict_column(frame: pd.DataFrame) -> VerdictColumn | None:
    """Find the first column that is named like ``member`` and says yes or no. Any other word there is an error."""
    for name in _named_like(frame, _VERDICT, own_name="member"):
        words = _words(frame[name])
        if (known := words.isin(_YES | _NO | _UNDECIDED)).all():
            return VerdictColumn(name, words.isin(_YES).to_numpy(), ~words.isin(_UNDECIDED).to_numpy())
        if not pd.api.types.is_float_dtype(frame[name]) and name.lower() != "class":
            raise MlmocError(f"Its column {name} holds {words[~known].iloc[0][:20]!r}. Write true or false there.")
    return None


def probability_column(frame: pd.DataFrame) -> ProbabilityColumn | None:
    """Find the first column that is named like ``PMemb`` and has a value. One that is no probability is an error."""
    for name in _named_like(frame, _PROBABILITY, own_name="probability"):
        if _VERDICT.fullmatch(name) and _words(frame[name]).isin(_YES | _NO | _UNDECIDED).all():
            continue
        if np.isfinite(probability := _probabilities(frame[name])).any():
            return ProbabilityColumn(name, probability)
    return None


def _named_like(frame: pd.DataFrame, pattern: re.Pattern[str], own_name: str) -> list[str]:
    """List the columns whose names fit a pattern. mlmoc's own comes first, as its tables also carry their input's."""
    return sorted(filter(pattern.fullmatch, frame.columns), key=lambda name: name != own_name)


def _words(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna("").str.strip().str.lower()


def _probabilities(column: pd.Series) -> np.ndarray:
    """Read fractions or percentages as probabilities. A negative value stands for a gap."""
    cells = as_cells(column).to_pandas()
    numbers = pd.to_numeric(cells.str.rstrip("% ").str.replace(",", "."), errors="coerce").astype(float)
    if (odd := cells.notna() & ~(numbers <= 100)).any():
        raise MlmocError(
            f"Its column {column.name} holds {cells[odd].iloc[0][:20]!r}, which is not a probability. If the column is"
            " something else, rename it."
        )
    whole = 100 if numbers.max() > 1.001 or cells.str.endswith("%").any() else 1
    return np.minimum(numbers.where(numbers >= 0).to_numpy() / whole, 1)
