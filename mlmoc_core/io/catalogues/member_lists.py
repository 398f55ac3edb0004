"""Someone else's list of members, to compare with."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.io.columns.galactic import with_equatorial_positions
from mlmoc_core.io.columns.ids import read_ids
from mlmoc_core.io.columns.matching import gaia_names, match_columns, units_in_names
from mlmoc_core.io.columns.membership import probability_column, verdict_column
from mlmoc_core.io.columns.release_clues import read_release, release_named_in
from mlmoc_core.io.columns.values import read_values
from mlmoc_core.io.files import read_file
from mlmoc_core.io.formats.packed import unpacked
from mlmoc_core.io.formats.reading import read_tables
from mlmoc_core.io.raw import RawTable
from mlmoc_core.support.errors import MlmocError, naming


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
    source_id: pd.Series | None
    positions_deg: tuple[np.ndarray, np.ndarray] | None
    member: np.ndarray
    release: str | None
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
        tables = _ids_alone(data := unpacked(data)) or read_tables(data) or [RawTable(pd.DataFrame())]
        return member_list(max(tables, key=lambda table: len(gaia_names(table.frame))), name, min_probability)


def _ids_alone(data: bytes) -> list[RawTable]:
    """Read a file of one id to a line, with or without a heading. Any other file gives no table."""
    lines = [line for raw in data.decode("utf-8-sig", errors="replace").splitlines() if (line := raw.strip(' \t"'))]
    ids = [line for line in lines if re.fullmatch(r"(?i)(Gaia E?DR\d )?\d{10,19}", line)]
    others = [line for line in lines if not line.startswith("#")]
    return [RawTable(pd.DataFrame({"source_id": ids}))] if ids and len(others) <= len(ids) + 1 else []


def member_list(raw: RawTable, name: str, min_probability: float = 0.0) -> MemberList:
    """Make a list of members, as `read_member_list` does, from a table that has been read."""
    if (frame := with_equatorial_positions(raw, {}).frame).empty:
        raise MlmocError("It lists no star.")
    columns = match_columns(
        frame[[c for c in frame if gaia_names([c]) & {"source_id", "designation", "ra", "dec"}]], required=()
    )
    plain_id = next((column for column in frame if column.lower() == "id"), None)
    if "source_id" not in columns and plain_id and pd.to_numeric(frame[plain_id], errors="coerce").min() > 2**32:
        columns["source_id"] = plain_id
    judged, member, grades, notes = _verdicts(frame, min_probability)
    ids = read_ids(frame, columns)
    units = units_in_names(columns.values()) | raw.units
    values, _ = read_values(frame, columns, units)
    positions = (values["ra"][judged], values["dec"][judged]) if {"ra", "dec"} <= values.keys() else None
    if ids.source_id is None and positions is None:
        raise MlmocError(" ".join([*ids.notes, "A member list needs a column source_id, or ra and dec."]))
    source_id = None if ids.source_id is None else ids.source_id[judged].reset_index(drop=True)
    # A list is matched by its ids, so their release is the one that matters.
    release = release_named_in(columns.get("source_id")) or read_release(frame, columns, raw.release).release
    return MemberList(name, source_id, positions, member, release, (*notes, *ids.notes), grades)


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
