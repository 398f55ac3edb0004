"""Read a star table from a file, whatever its extension."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mlmoc_core.gaia.stars import REQUIRED, Stars
from mlmoc_core.io.columns.matching import gaia_names
from mlmoc_core.io.formats.reading import read_tables
from mlmoc_core.io.raw import RawTable, check_size
from mlmoc_core.io.tables import stars_from_raw
from mlmoc_core.support.errors import MlmocError, naming

# Row limits of VizieR and of spreadsheets. Those of the archives and of TOP are round numbers.
_ROW_LIMITS = (50, 100, 200, 500, 999, 9999, 65_535, 99_999, 999_999, 1_048_575)
_ROUND_NUMBER = re.compile(r"[1-9][05]00+")


def read_stars(path: str | Path, columns: Mapping[str, str] | None = None) -> Stars:
    """Read a field, or a saved analysis.

    Parameters
    ----------
    path : str or pathlib.Path
        CSV or other text, ECSV, FITS, VOTable, Parquet, IPAC, a CDS table, .xlsx or the Gaia archive's JSON. It may
        be gzipped, or alone in a zip archive. Its format is told from its content.
    columns : mapping, optional
        Columns that have neither ESA's nor VizieR's name, such as ``{"ra": "alpha"}``.

    Returns
    -------
    Stars

    Raises
    ------
    MlmocError
        If the file cannot be used. The message says why.
    """
    path = Path(path)
    return stars_from_bytes(read_file(path), path.name, columns)


def read_file(path: Path) -> bytes:
    """Read a file's bytes, unless it is over the limit on size."""
    with naming(path.name or str(path)):
        try:
            check_size(size_bytes=path.expanduser().stat().st_size)
            return path.expanduser().read_bytes()
        except OSError as error:
            raise MlmocError(f"{error.strerror}.") from error


def stars_from_bytes(data: bytes, name: str, columns: Mapping[str, str] | None = None) -> Stars:
    """Read a field or a saved analysis from a file that is already in memory, such as an upload."""
    with naming(name):
        raw = _star_table(read_tables(data), columns or {})
        return stars_from_raw(replace(raw, notes=(*raw.notes, *_truncation_notes(raw))), name, columns)


def _star_table(tables: list[RawTable], columns: Mapping[str, str]) -> RawTable:
    """Choose a file's one table with astrometry, or else the nearest to it, so that an error names what it lacks."""

    def found(table: RawTable) -> int:
        named = {name for name, column in columns.items() if column in table.frame}
        return len((gaia_names(table.frame.columns) | named) & set(REQUIRED))

    if not tables:
        raise MlmocError("It holds no table.")
    complete = [table for table in tables if found(table) == len(REQUIRED) and len(table.frame)]
    if len(complete) > 1:
        raise MlmocError(f"It holds {len(complete)} tables of stars. Save the one you want in a file of its own.")
    table = complete[0] if complete else max(tables, key=found)
    note = f"The file holds {len(tables)} tables; the one with astrometry is used."
    return replace(table, notes=(*table.notes, note)) if len(tables) > 1 else table


def _truncation_notes(table: RawTable) -> list[str]:
    if table.overflow:
        return ["The file is cut off: the server marked it OVERFLOW. Stars are missing, perhaps in patches of sky."]
    if (len(table.frame) in _ROW_LIMITS or _ROUND_NUMBER.fullmatch(str(len(table.frame)))) and not table.simulated:
        return [
            f"The file looks cut off: it has exactly {len(table.frame):,} rows, a usual download limit. Stars may be"
            " missing, perhaps in patches of sky."
        ]
    return []
