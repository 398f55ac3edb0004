"""Someone else's list of members, to compare with."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.io.columns.membership import probability_column, verdict_column
from mlmoc_core.io.files import read_file
from mlmoc_core.io.joins.identities import Identities, read_identities, table_naming_stars
from mlmoc_core.io.raw import RawTable
from mlmoc_core.support.errors import naming


@dataclass(frozen=True, eq=False)
class Grades:
    """The membership probabilities in a list's ``column``, and the ``least`` that makes a member."""

    column: str
    probability: np.ndarray
    least: float

    @property
    def member(self) -> np.ndarray:
        """A mask of the stars that reach the least probability."""
        return (self.probability > 0) & (self.probability >= self.least)

    @property
    def decided(self) -> np.ndarray:
        """A mask of the members, and of the stars that a probability of 0 names as non-members."""
        return self.member | (self.probability == 0)

    @property
    def notes(self) -> list[str]:
        """Sentences that state the rule for membership, and how many stars it leaves undecided."""
        rule = f"at least {self.least:g}" if self.least else "above 0"
        notes = [f"Its members are the rows with {self.column} {rule}."]
        if n_undecided := ((self.probability > 0) & ~self.member).sum():
            notes.append(f"The {n_undecided:,} between that and 0 are undecided.")
        return notes


@dataclass(frozen=True, eq=False)
class MemberList:
    """A list of stars with ids, or positions, or both.

    Each star is a ``member`` or a named non-member, unless the list has ``grades`` that leave it undecided.
    """

    name: str
    identities: Identities
    member: np.ndarray
    notes: tuple[str, ...]
    grades: Grades | None = None


def read_member_list(path: str | Path, min_probability: float = 0.0) -> MemberList:
    """Read someone else's list of members.

    Every row is a member, unless a column such as ``member`` says no, or one such as ``PMemb`` is 0.

    Parameters
    ----------
    path : str or pathlib.Path
        A table with ids or positions, in any format that `read_stars` reads.
    min_probability : float
        A row whose probability is above 0 but below this is undecided, and is not counted.

    Returns
    -------
    MemberList
        For `compare`.
    """
    return member_list_from_bytes(read_file(Path(path)), Path(path).name, min_probability)


def member_list_from_bytes(data: bytes, name: str, min_probability: float = 0.0) -> MemberList:
    """Read a list of members, as `read_member_list` does, from a file that is already in memory."""
    with naming(name):
        return member_list(table_naming_stars(data), name, min_probability)


def member_list(raw: RawTable, name: str, min_probability: float = 0.0) -> MemberList:
    """Make a list of members, as `read_member_list` does, from a table that has been read."""
    identities = read_identities(raw)
    judged, member, grades, notes = _verdicts(raw.frame, min_probability)
    return MemberList(name, identities.take(judged), member, (*notes, *identities.notes), grades)


def _verdicts(frame: pd.DataFrame, min_probability: float) -> tuple[np.ndarray, np.ndarray, Grades | None, list[str]]:
    """Find the rows that judge their star, the members among those, any probabilities, and notes on the rule."""
    if verdicts := verdict_column(frame):
        note = f"Its column {verdicts.name} says who is a member."
        return verdicts.decided, verdicts.member[verdicts.decided], None, [note]
    if stated := probability_column(frame):
        judged = stated.probability >= 0
        grades = Grades(stated.name, stated.probability[judged], min_probability)
        return judged, grades.member, grades, grades.notes
    everyone = np.ones(len(frame), bool)
    return everyone, everyone, None, ["It gives no probabilities or verdicts, so every row counts as a member."]
