"""Two member lists side by side: two runs, or a run and a published list."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mlmoc_core.analysis.study import Study
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.catalogues.member_lists import Grades, MemberList
from mlmoc_core.io.joins.matching import match_rows
from mlmoc_core.pipeline.result import Result
from mlmoc_core.support.errors import MlmocError, naming


@dataclass(frozen=True, eq=False)
class ReferenceList:
    """Another list of a field's members to compare a result with, as rows of that field's star table.

    Attributes
    ----------
    non_member_rows
        The stars that the list names as non-members, as a spectroscopic survey does.
    n_absent
        How many of the list's members are not in the field.
    grades, graded_rows
        Where the list gives probabilities: those, and the field's row for each, or -1.
    """

    name: str
    stars: Stars
    member_rows: np.ndarray
    non_member_rows: np.ndarray
    n_absent: int = 0
    notes: tuple[str, ...] = ()
    grades: Grades | None = None
    graded_rows: np.ndarray | None = None

    def from_probability(self, min_probability: float) -> "ReferenceList":
        """Take the list's members to be its stars from this probability up."""
        if self.grades is None or self.graded_rows is None:
            raise MlmocError(f"{self.name} gives no probabilities.")
        if not 0 <= min_probability <= 1:
            raise MlmocError("A probability is a number from 0 to 1.")
        grades = replace(self.grades, least=min_probability)
        how, *others = (note for note in self.notes if note not in self.grades.notes)
        verdicts = _sorted_out(self.graded_rows, grades.member, grades.decided)
        return ReferenceList(self.name, self.stars, *verdicts, (how, *grades.notes, *others), grades, self.graded_rows)


@dataclass(frozen=True, eq=False)
class Comparison:
    """A result's members compared with another list of members. `compare` makes it.

    Attributes
    ----------
    study : Study
        The result, with the isochrones and the catalogue that a table of the comparison uses.
    other : ReferenceList
        The other list, as rows of the same field.
    """

    study: Study
    other: ReferenceList

    @property
    def result(self) -> Result:
        """The `Result` whose members are compared with the other list."""
        return self.study.result

    @cached_property
    def both(self) -> np.ndarray:
        """The rows that are on both lists."""
        return np.intersect1d(self.result.member_rows, self.other.member_rows)

    @cached_property
    def only_ours(self) -> np.ndarray:
        """The rows that are only on the result's list."""
        return np.setdiff1d(self.result.member_rows, self.other.member_rows)

    @cached_property
    def only_theirs(self) -> np.ndarray:
        """The rows that are only on the other list."""
        return np.setdiff1d(self.other.member_rows, self.result.member_rows)

    @property
    def n_mislabelled(self) -> int:
        """The number of our members that the other list names as non-members (section 4.1 of the ML-MOC paper)."""
        return int(self.result.member[self.other.non_member_rows].sum())

    def describe(self) -> str:
        """Say in a few sentences how many stars are on both lists, and how many on only one."""
        other = self.other
        text = (
            f"In both: {len(self.both):,}. Only ours: {len(self.only_ours):,}. Only theirs: {len(self.only_theirs):,}."
        )
        if other.n_absent:
            text += f" Of their members, {other.n_absent:,} more are not in this field."
        if len(other.non_member_rows):
            text += (
                f" We recover {len(self.both):,} of their {len(other.member_rows):,} members, and mislabel"
                f" {self.n_mislabelled:,} of their {len(other.non_member_rows):,} non-members."
            )
        return text


def compare(result: Result | Study, other: Result | MemberList | ReferenceList) -> Comparison:
    """Compare a result's members with another list of members.

    Parameters
    ----------
    result : Result or Study
        A `Study` brings its isochrones and catalogue to the table of the comparison.
    other : Result, MemberList or ReferenceList
        Another run on the same stars, or a list from `read_member_list`, `published_members` or `stored_in`.

    Returns
    -------
    Comparison
    """
    study = Study.of(result)
    stars = study.result.stars
    if isinstance(other, MemberList):
        return Comparison(study, matched(stars, other))
    if not other.stars.unjoined.is_same_field(stars.unjoined):
        raise MlmocError("Two runs can be compared only on the same stars.")
    return Comparison(study, verdict_on(other) if isinstance(other, Result) else other)


def verdict_on(result: Result, name: str = "") -> ReferenceList:
    """Turn a result into a `ReferenceList`, to compare another result with."""
    return ReferenceList(name or result.method_class.label, result.stars, result.member_rows, result.member_rows[:0])


def matched(stars: Stars, listed: MemberList) -> ReferenceList:
    """Find a list's stars in a field, as a join finds a table's."""
    with naming(listed.name):
        found = match_rows(stars, listed.identities)
    rows, how = found.rows, found.matching.how
    grades = listed.grades
    verdicts = _sorted_out(rows, listed.member, grades.decided if grades else np.ones(len(rows), bool))
    return ReferenceList(listed.name, stars, *verdicts, (how, *listed.notes), grades, rows if grades else None)


def _sorted_out(rows: np.ndarray, member: np.ndarray, decided: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Give the field's rows that a list calls members, those that it calls non-members, and its members elsewhere."""
    found = rows >= 0
    members = np.unique(rows[found & member])
    return members, np.setdiff1d(rows[found & decided & ~member], members), int((~found & member).sum())
