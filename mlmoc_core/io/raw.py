"""A table as a reader found it, before its columns mean anything, and the limits on its size."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import pandas as pd

from mlmoc_core.gaia.releases import RELEASES
from mlmoc_core.support.decoding import decoded
from mlmoc_core.support.errors import MlmocError

if TYPE_CHECKING:
    from astropy.table import Table

Units = Mapping[str, str]
Metadata = Mapping[str, str | int | bool]

# The notes on a file that has certainly lost stars.
LAST_ROW_CUT = "The file looks cut off: its last row is incomplete, and is left out."
OVERFLOWED = "The file is cut off: the server marked it OVERFLOW. Stars are missing, perhaps in patches of sky."

MAX_ROWS = 10_000_000
MAX_BYTES = 2_000_000_000
_ANY_SIZE = "mlmoc search takes Parquet or CSV of any size, or a folder of files."
_CURE = f"Use a smaller radius or a magnitude cut. {_ANY_SIZE}"


class NoStarTable(MlmocError):
    """A file is sound, but holds no stars, so a search of its folder can go on. ``reason`` does not name the file."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class RawTable:
    """A table as read from a file. ``overflow`` is set if the file says that a server cut the table short."""

    frame: pd.DataFrame
    units: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    query: str | None = None
    overflow: bool = False
    simulated: bool = False
    release: str | None = None
    expected: tuple[float, float, float] | None = None
    analysis_json: str | None = None
    sighted: str = ""

    def described_by(self, metadata: Mapping[str, object]) -> "RawTable":
        """Add what a file's metadata says of where the table came from. The keys are those that mlmoc writes."""
        query, release, expected = (str(metadata.get(key) or "") for key in ("QUERY", "RELEASE", "EXPECTED"))
        means = re.fullmatch(r"(-?\d+\.\d+) (-?\d+\.\d+) (-?\d+\.\d+)", expected)
        queried = [name for name, each in RELEASES.items() if each.table in query.lower()]
        return replace(
            self,
            query=query or None,
            simulated=str(metadata.get("SIMULATE")) == "True",
            release=release if release in RELEASES else queried[0] if len(queried) == 1 else None,
            expected=(float(means[1]), float(means[2]), float(means[3])) if means else None,
            analysis_json=str(metadata["ANALYSIS"]) if "ANALYSIS" in metadata else None,
            sighted=str(metadata.get("SIGHTED") or ""),
        )


def releases_at(epoch: object) -> list[str]:
    """List the releases whose positions are at an epoch such as 2015.5 or J2015.5."""
    try:
        epoch_yr = float(str(epoch).lstrip("J"))
    except ValueError:
        return []
    return [name for name, release in RELEASES.items() if release.epoch_yr == epoch_yr]


def check_size(*, rows: int = 0, size_bytes: int = 0) -> None:
    """Raise `MlmocError` if a table is over the limit on rows or on bytes."""
    if rows > MAX_ROWS:
        raise MlmocError(f"It has more than {MAX_ROWS:,} rows, the limit for one field. {_CURE}")
    if size_bytes > MAX_BYTES:
        raise MlmocError(
            f"It is larger than {MAX_BYTES / 1e9:g} GB uncompressed, the limit. Keep fewer rows or columns. {_ANY_SIZE}"
        )


def distinct_names(names: Iterable[object]) -> list[str]:
    """Fill in blank column names, and number those that repeat: ``ra``, ``ra (2)``."""
    result: dict[str, None] = {}
    for position, given in enumerate(names, start=1):
        name = base = str(given).strip() or f"col{position}"
        copy = 1
        while name in result:
            copy += 1
            name = f"{base} ({copy})"
        result[name] = None
    return list(result)


def from_memory(table: "Table | pd.DataFrame") -> RawTable:
    """Take a table of astropy's or of pandas', which is not changed."""
    if isinstance(table, pd.DataFrame):
        return RawTable(table.set_axis(distinct_names(table.columns), axis=1).reset_index(drop=True))
    from astropy.table import Table

    try:
        return from_astropy(Table(table))
    except (TypeError, ValueError) as error:
        raise MlmocError(f"Give an astropy Table or a pandas DataFrame, not {type(table).__name__}.") from error


def from_astropy(table: "Table") -> RawTable:
    """Convert an astropy table with its units and metadata, and leave out the columns that hold arrays."""
    check_size(rows=len(table))
    flat = [name for name in table.colnames if table[name].ndim == 1]
    frame = table[flat].to_pandas(index=False) if flat else pd.DataFrame()
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = frame[name].map(_decoded, na_action="ignore").astype("str")
    arrays = [name for name in table.colnames if name not in flat]
    meta = {str(key).upper(): value for key, value in table.meta.items()}
    return RawTable(
        frame,
        units={name: str(table[name].unit) for name in flat if table[name].unit is not None},
        notes=(f"Columns that hold arrays are left out: {', '.join(arrays)}.",) if arrays else (),
        overflow=meta.get("QUERY_STATUS") == "OVERFLOW",
    ).described_by(meta)


def _decoded(cell: object) -> str:
    return decoded(cell).rstrip() if isinstance(cell, bytes) else str(cell)
