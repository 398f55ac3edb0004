"""What a saved analysis stored of its result, and the data that were in use with it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mlmoc_core.analysis.comparison import ReferenceList
from mlmoc_core.gaia.saved import Saved
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.io.catalogues.member_lists import Grades
from mlmoc_core.models.isochrones import Isochrones


@dataclass(frozen=True, eq=False)
class Stored:
    """The member list and the other data in a saved analysis, which no later method changes. `stored_in` makes it."""

    _stars: Stars
    _saved: Saved

    @property
    def version(self) -> str:
        """The version of mlmoc that saved the analysis."""
        return self._saved.version

    @property
    def members(self) -> ReferenceList:
        """The member list as it was saved, for `compare`. Its ``member_rows`` are rows of the input."""
        rows = np.asarray(self._saved.member_rows)
        return ReferenceList("the stored list", self._stars, rows, rows[:0])

    @cached_property
    def isochrones(self) -> Isochrones | None:
        """The isochrones that were in use, for a `Study`, or None if they were the built-in ones."""
        table = self._saved.tables.get("isochrones")
        return None if table is None else Isochrones.from_table(self._saved.details.get("isochrones", ""), table)

    @cached_property
    def catalogue(self) -> Catalogue | None:
        """The catalogue of clusters that was in use, for a `Study`, or None if there was none."""
        table = self._saved.tables.get("catalogue")
        return None if table is None else Catalogue(table)

    @cached_property
    def comparison(self) -> ReferenceList | None:
        """The list that the members were compared with, for `compare`, or None if there was none."""
        if (table := self._saved.tables.get("comparison")) is None:
            return None
        return comparison_from_stored(table, self._saved.details, self._stars)


def stored_in(stars: Stars) -> Stored | None:
    """Give what was stored in the saved analysis that these stars were read from.

    Parameters
    ----------
    stars : Stars

    Returns
    -------
    Stored or None
        None for any other stars, and for an analysis in format version 1, which stored no list.
    """
    return Stored(stars, stars.saved) if stars.saved and stars.saved.member_rows is not None else None


def comparison_to_store(other: ReferenceList) -> tuple[pd.DataFrame, dict[str, str]]:
    """Turn a comparison's other list into a table and named details, for `comparison_from_stored`."""
    rows = np.r_[other.member_rows, other.non_member_rows]
    table = pd.DataFrame({"row": rows, "member": np.arange(len(rows)) < len(other.member_rows)})
    details = {"comparison": json.dumps([other.name, other.n_absent, other.notes])}
    if (grades := other.grades) and other.graded_rows is not None:
        graded = [grades.column, grades.least, grades.probability.tolist(), other.graded_rows.tolist()]
        details["comparison_grades"] = json.dumps(graded)
    return table, details


def comparison_from_stored(table: pd.DataFrame, details: Mapping[str, str], stars: Stars) -> ReferenceList:
    """Rebuild a comparison's other list from what `comparison_to_store` gave."""
    name, n_absent, notes = json.loads(details["comparison"])
    rows, member = table["row"].to_numpy(int), table["member"].to_numpy(bool)
    other = ReferenceList(name, stars, rows[member], rows[~member], n_absent, tuple(notes))
    if "comparison_grades" not in details:
        return other
    column, least, probability, graded_rows = json.loads(details["comparison_grades"])
    return replace(other, grades=Grades(column, np.array(probability), least), graded_rows=np.array(graded_rows, int))
