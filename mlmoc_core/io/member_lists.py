"""Someone else's list of members, to compare with."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.io.columns import gaia_names, match_columns, units_in_names
from mlmoc_core.io.files import read_file
from mlmoc_core.io.formats import read_tables
from mlmoc_core.io.galactic import with_equatorial_positions
from mlmoc_core.io.ids import read_ids
from mlmoc_core.io.membership_columns import probability_column, verdict_column
from mlmoc_core.io.packed import unpacked
from mlmoc_core.io.raw import RawTable
from mlmoc_core.io.release_clues import read_release, release_named_in
from mlmoc_core.io.values import read_values
from mlmoc_core.support.errors import MlmocError, naming


@dataclass(frozen=True, eq=False)
class MemberList:
    """Each star is a member or a named non-member. It has ids, or positions, or both."""

    name: str
    source_id: pd.Series | None
    positions_deg: tuple[np.ndarray, np.ndarray] | None
    member: np.ndarray
    release: str | None
    notes: tuple[str, ...]


def read_member_list(path: str | Path, min_probability: float = 0.0) -> MemberList:
    """Read someone else's list of members.

    Every row is a member, unless a column such as ``member`` says no, or one such as ``PMemb`` is 0.

    Parameters
    ----------
    path : str or pathlib.Path
        A table with ids or positions, in any format that `read_stars` reads.
    min_probability : float
        A row whose probability is above 0 but below this is undecided, and is left out.

    Returns
    -------
    MemberList
        For `compare`.
    """
    return member_list_from_bytes(read_file(Path(path)), Path(path).name, min_probability)


def member_list_from_bytes(data: bytes, name: str, min_probability: float = 0.0) -> MemberList:
    """As `read_member_list`, for a file that is already in memory."""
    with naming(name):
        tables = _ids_alone(data := unpacked(data)) or read_tables(data) or [RawTable(pd.DataFrame())]
        return member_list(max(tables, key=lambda table: len(gaia_names(table.frame))), name, min_probability)


def _ids_alone(data: bytes) -> list[RawTable]:
    """A list of one id to a line, with or without a heading, which has no separator to be read as a table by."""
    lines = [line for raw in data.decode("utf-8-sig", errors="replace").splitlines() if (line := raw.strip(' \t"'))]
    ids = [line for line in lines if re.fullmatch(r"(?i)(Gaia E?DR\d )?\d{10,19}", line)]
    others = [line for line in lines if not line.startswith("#")]
    return [RawTable(pd.DataFrame({"source_id": ids}))] if ids and len(others) <= len(ids) + 1 else []


def member_list(raw: RawTable, name: str, min_probability: float = 0.0) -> MemberList:
    """As `read_member_list`, for a table that has been read."""
    if (frame := with_equatorial_positions(raw, {}).frame).empty:
        raise MlmocError("It lists no star.")
    columns = match_columns(
        frame[[c for c in frame if gaia_names([c]) & {"source_id", "designation", "ra", "dec"}]], required=()
    )
    plain_id = next((column for column in frame if column.lower() == "id"), None)
    if "source_id" not in columns and plain_id and pd.to_numeric(frame[plain_id], errors="coerce").min() > 2**32:
        columns["source_id"] = plain_id
    member, decided, notes = _verdicts(frame, min_probability)
    ids = read_ids(frame, columns)
    units = units_in_names(columns.values()) | raw.units
    values, _ = read_values(frame, columns, units)
    positions = (values["ra"][decided], values["dec"][decided]) if {"ra", "dec"} <= values.keys() else None
    if ids.source_id is None and positions is None:
        raise MlmocError(" ".join([*ids.notes, "A member list needs a column source_id, or ra and dec."]))
    source_id = None if ids.source_id is None else ids.source_id[decided].reset_index(drop=True)
    # A list is matched by its ids, so their release is the one that matters.
    release = release_named_in(columns.get("source_id")) or read_release(frame, columns, raw.release).release
    return MemberList(name, source_id, positions, member[decided], release, (*notes, *ids.notes))


def _verdicts(frame: pd.DataFrame, min_probability: float) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Which rows are members, and which say either way."""
    if verdicts := verdict_column(frame):
        return verdicts.member, verdicts.decided, [f"Its column {verdicts.name} says who is a member."]
    if stated := probability_column(frame):
        probability = stated.probability
        rule = f"at least {min_probability:g}" if min_probability else "above 0"
        member = (probability > 0) & (probability >= min_probability)
        notes = [f"Its members are the rows with {stated.name} {rule}."]
        if n_undecided := ((probability > 0) & ~member).sum():
            notes.append(f"The {n_undecided:,} between that and 0 are undecided.")
        return member, member | (probability == 0), notes
    everyone = np.ones(len(frame), bool)
    return everyone, everyone, ["It gives no probabilities or verdicts, so every row counts as a member."]
