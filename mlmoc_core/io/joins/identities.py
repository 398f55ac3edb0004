"""Read what says which star each row of a table is: its Gaia ids, and its position."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mlmoc_core.gaia.releases import RELEASES
from mlmoc_core.io.columns.ids import SMALLEST_GAIA_ID, exact_ids
from mlmoc_core.io.columns.matching import gaia_names, match_columns, units_in_names
from mlmoc_core.io.columns.positions import with_equatorial_positions
from mlmoc_core.io.columns.release_clues import read_release, release_named_in, stated_epoch_yr
from mlmoc_core.io.columns.values import read_values
from mlmoc_core.io.formats.packed import unpacked
from mlmoc_core.io.formats.reading import read_tables
from mlmoc_core.io.meanings import J2000_EPOCH_YR
from mlmoc_core.io.raw import RawTable
from mlmoc_core.support.errors import ColumnError, MlmocError

IDENTIFYING = ("source_id", "designation", "ra", "dec")


@dataclass(frozen=True, eq=False)
class IdColumn:
    """One column of exact Gaia ids, with NA for a gap. ``release`` is None if the table does not tell."""

    ids: pd.Series
    release: str | None


@dataclass(frozen=True, eq=False)
class Identities:
    """The ids and the positions of a table's rows. It has at least one of the two.

    ``epoch_yr`` is the epoch of the positions, if the table states one or a column's name implies one.
    """

    id_columns: tuple[IdColumn, ...]
    positions_deg: tuple[np.ndarray, np.ndarray] | None
    epoch_yr: float | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.positions_deg[0] if self.positions_deg else self.id_columns[0].ids)

    def take(self, is_kept: np.ndarray) -> "Identities":
        """Keep the rows that a mask marks."""
        id_columns = tuple(replace(each, ids=each.ids[is_kept].reset_index(drop=True)) for each in self.id_columns)
        positions_deg = self.positions_deg and (self.positions_deg[0][is_kept], self.positions_deg[1][is_kept])
        return replace(self, id_columns=id_columns, positions_deg=positions_deg)


def table_naming_stars(data: bytes) -> RawTable:
    """Read a file's table that says most about stars. A file of one id to a line is a table too."""
    tables = _ids_alone(data := unpacked(data)) or read_tables(data) or [RawTable(pd.DataFrame())]
    table = max(tables, key=lambda table: len(gaia_names(table.frame)))
    note = f"The file holds {len(tables)} tables; the one with {len(table.frame):,} rows is used."
    return replace(table, notes=(*table.notes, note)) if len(tables) > 1 else table


def _ids_alone(data: bytes) -> list[RawTable]:
    """Read a file of one id to a line, with or without a heading. Any other file gives no table."""
    lines = [line for raw in data.decode("utf-8-sig", errors="replace").splitlines() if (line := raw.strip(' \t"'))]
    others = [line for line in lines if not line.startswith("#")]
    is_id = re.compile(r"(?i)(Gaia E?DR\d )?\d{10,19}").fullmatch
    if not others or not all(map(is_id, others[1:] or others)):
        return []
    return [RawTable(pd.DataFrame({"source_id": list(filter(is_id, others))}))]


def read_identities(raw: RawTable, given: Mapping[str, str] | None = None) -> Identities:
    """Read a table's ids and positions. ``given`` names columns for any of `IDENTIFYING` that have unusual names."""
    given = {name: column for name, column in (given or {}).items() if name in IDENTIFYING}
    if (frame := with_equatorial_positions(raw, given).frame).empty:
        raise MlmocError("It lists no star.")
    columns = match_columns(frame, given, required=(), among=IDENTIFYING)
    values, _ = read_values(frame, columns, units_in_names(columns.values()) | raw.units)
    positions_deg = (values["ra"], values["dec"]) if {"ra", "dec"} <= values.keys() else None

    release = read_release(frame, columns, raw.release).release
    id_columns, notes = [], []
    for column in filter(None, [columns.get("source_id")] if "source_id" in given else _ids_in(frame)):
        ids, is_rounded = exact_ids(frame[column])
        if is_rounded.any():
            notes.append(
                f"{is_rounded.sum():,} ids in the column {column} have lost digits, as happens in a spreadsheet, and"
                " are not used."
            )
        if ids.notna().any():
            named = release_named_in(frame[column].dropna().iloc[0]) or release_named_in(column)
            id_columns.append(IdColumn(ids, named or release))
    if not id_columns and positions_deg is None:
        raise ColumnError(" ".join([*notes, "It needs a column source_id, or ra and dec, or l and b."]), list(frame))
    implied_yr = RELEASES[release].epoch_yr if release in RELEASES else None
    is_j2000 = any("j2000" in column.lower() for column in frame) and "icrs" not in columns.get("ra", "").lower()
    epoch_yr = stated_epoch_yr(frame) or (J2000_EPOCH_YR if is_j2000 else implied_yr)
    return Identities(tuple(id_columns), positions_deg, epoch_yr, tuple(notes))


def _ids_in(frame: pd.DataFrame) -> list[str]:
    """List the columns that have the name of Gaia's ids, or whose first value can be nothing else."""

    def starts_with_an_id(column: str) -> bool:
        first = str(next(iter(frame[column].head(100).dropna()), ""))
        is_large = column.lower() == "id" and first.isdecimal() and int(first) > SMALLEST_GAIA_ID
        return is_large or bool(re.match(r"(?i)Gaia[ _]?E?DR\d[ _]?\d", first))

    return [name for name in frame if gaia_names([name]) & {"source_id", "designation"} or starts_with_an_id(name)]
