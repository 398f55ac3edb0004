"""The files that a command joins to its fields, and which table each ``--column`` is meant for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from mlmoc_core.support.digests import content_digest
from mlmoc_core.support.errors import ColumnError, MlmocError, naming

if TYPE_CHECKING:
    from mlmoc_core.gaia.stars import Stars
    from mlmoc_core.io.raw import RawTable


@dataclass(frozen=True)
class JoinFile:
    """The path of a table to join, the digest of its content when the work began, and the radius of a match."""

    path: str
    digest: str
    radius_arcsec: float | None = None

    @classmethod
    def at(cls, path: str | Path, radius_arcsec: float | None = None) -> "JoinFile":
        """Refer to a file. It is read at once, so that a bad one is refused before any work."""
        from mlmoc_core.io.files import read_file
        from mlmoc_core.io.joins.matching import check_radius

        check_radius(radius_arcsec)
        path = Path(path).expanduser().resolve()
        (file := cls(str(path), content_digest(read_file(path)), radius_arcsec)).read()
        return file

    def read(self) -> "RawTable":
        """Read the table, or raise `MlmocError` if the file has gone or changed."""
        return _read_once(Path(self.path), self.digest)


def join_files(paths: Sequence[str | Path], radius_arcsec: float | None) -> tuple[JoinFile, ...]:
    """Refer to the files of some tables, each once."""
    if isinstance(paths, str | Path):
        raise MlmocError("Give the tables to join as a list, even if there is only one.")
    if radius_arcsec is not None and not paths:
        raise MlmocError("The radius of a match has no effect here: it applies only to a joined table.")
    return tuple(dict.fromkeys(JoinFile.at(path, radius_arcsec) for path in paths))


@lru_cache(4)
def _read_once(path: Path, digest: str) -> "RawTable":
    from mlmoc_core.io.files import read_file
    from mlmoc_core.io.joins.identities import table_naming_stars

    if content_digest(data := read_file(path)) != digest:
        raise MlmocError(f"The joined table {path.name} has changed since the work began.")
    with naming(path.name):
        return table_naming_stars(data)


def opened_with_joins(
    read: Callable[[Mapping[str, str]], "Stars"], files: Sequence[JoinFile], columns: Mapping[str, str]
) -> "Stars":
    """Read a field with its columns, and join some files. A named column is that of the joined tables that have it.

    The astrometry is always the field's own. Ids and positions are named in every table that has such a column.
    """
    from mlmoc_core.gaia.stars import KINEMATICS
    from mlmoc_core.io.joins.identities import IDENTIFYING
    from mlmoc_core.io.joins.joining import join_raw

    def among(table: "RawTable") -> dict[str, str]:
        has = {"", *map(str.lower, table.frame)}
        return {
            q: name for q, name in columns.items() if name.lower() in has and q.removesuffix("_error") not in KINEMATICS
        }

    tables = [file.read() for file in files]
    taken = {quantity for table in tables for quantity, name in among(table).items() if name}
    try:
        stars = read({q: name for q, name in columns.items() if q not in taken or q in IDENTIFYING})
    except ColumnError:
        if taken.isdisjoint(IDENTIFYING):
            raise
        stars = read({q: name for q, name in columns.items() if q not in taken})
    for file, table in zip(files, tables, strict=True):
        stars = join_raw(stars, table, Path(file.path).name, among(table), file.radius_arcsec, file.digest)
    return stars
