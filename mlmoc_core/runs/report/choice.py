"""Which rows of a run go into its report, and why the others do not."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlmoc_core.runs.catalogue import RunCatalogue, place_of, with_marks
from mlmoc_core.runs.marks import MARKS
from mlmoc_core.runs.report.conditions import rows_where
from mlmoc_core.support.errors import MlmocError

UNMARKED = "unmarked"
ALL_MARKS = (*MARKS, UNMARKED)
USUAL_MARKS = tuple(mark for mark in ALL_MARKS if mark != "false")


@dataclass(frozen=True, eq=False)
class ChosenRows:
    """The rows of a run that a report covers, with their marks, and a sentence that accounts for all the others."""

    table: pd.DataFrame
    account: str


def choose_rows(
    run: RunCatalogue, clusters: Sequence[str] | None, where: Sequence[str], marks: Collection[str]
) -> ChosenRows:
    """Keep the clusters that are listed, meet every condition and have one of the marks, in the order of the list."""
    if odd := set(marks) - set(ALL_MARKS):
        raise MlmocError(f"There is no mark {min(odd)[:40]!r}. Choose among {', '.join(ALL_MARKS)}.")
    table = with_marks(run.table, run.folder)
    places = np.arange(len(table))
    order = places.tolist() if clusters is None else list(dict.fromkeys(place_of(each, table) for each in clusters))
    marked = table["mark"].where(table["mark"].isin(MARKS), UNMARKED).to_numpy(str)
    # A row counts under the first reason that applies to it.
    reasons = {
        "that failed": np.array([not run.entries[cluster].source for cluster in table["cluster"]], bool),
        "with no cluster": np.isnan(run.numbers("ra")),
        "outside the list or filter": ~np.isin(places, order),
        **{f"not meeting {condition.strip()}": ~rows_where(condition, table) for condition in where},
        **{mark if mark == UNMARKED else f"marked {mark}": marked == mark for mark in ALL_MARKS if mark not in marks},
    }
    is_kept, counts = np.ones(len(table), bool), []
    for reason, applies in reasons.items():
        if count := (is_kept & applies).sum():
            counts.append(f"{count:,} {reason}")
        is_kept &= ~applies
    left_out = f"Left out: {'; '.join(counts)}." if counts else "None is left out."
    if not is_kept.any():
        raise MlmocError(f"There is no cluster to report. {left_out if counts else 'The run found none.'}")
    account = f"This report covers {is_kept.sum():,} of the run's {counted(len(table), 'row')}. {left_out}"
    return ChosenRows(table.iloc[[place for place in order if is_kept[place]]], account)


def counted(number: int, noun: str) -> str:
    """Put a number before a noun, in the plural unless the number is 1."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
