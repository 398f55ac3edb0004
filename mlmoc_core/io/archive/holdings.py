"""Which of a release's tables and columns a server has, and by which names."""

from dataclasses import dataclass

from mlmoc_core.gaia.releases import RELEASES
from mlmoc_core.gaia.stars import REQUIRED
from mlmoc_core.io.archive.cone import COLUMNS, Cone
from mlmoc_core.io.archive.tap import NoTable, ServerError, Slow, TapServer, Unreachable

# This is far more tables than any archive has, so that the list is not cut short.
_MOST_TABLES = 100_000
_MOST_TABLES_NAMED = 5


@dataclass(frozen=True)
class Holdings:
    """The ``columns`` in a server's table of stars, the table of each ``joined`` one, and ``notes`` on any lacking."""

    columns: list[str]
    joined: dict[str, str]
    notes: list[str]


def holdings(server: TapServer, cone: Cone) -> Holdings:
    """Ask a server for its columns. One is left out only if it surely has no table; other failures are raised."""
    listed = _listed_tables(server) if cone.release in RELEASES else None
    if listed is not None and cone.table not in listed:
        raise NoTable(_no_release(server, cone, listed))
    try:
        offered = {name.lower() for name in server.query(f"SELECT TOP 1 * FROM {cone.table}", 2).frame}
    except NoTable as error:
        raise NoTable(f"{server.host} has no table {cone.table}.") from error

    joined, notes = {}, []
    for column, tables in cone.extra_columns:
        if column in offered:
            continue
        if table := next((table for table in tables if _has_table(server, table, listed)), None):
            joined[column] = table
        else:
            notes.append(f"{server.host} has no table of {column} for {cone.release}, so the stars have no {column}.")
    if missing := {*REQUIRED, *cone.cut_columns} - offered - set(joined):
        raise ServerError(f"{server.host}: The table {cone.table} has no {', '.join(sorted(missing))}.")
    return Holdings([name for name in COLUMNS if name in offered], joined, notes)


def _listed_tables(server: TapServer) -> set[str] | None:
    """List a server's tables as ``schema.table``, or give None if its list may be incomplete."""
    try:
        rows = server.query("SELECT schema_name, table_name FROM TAP_SCHEMA.tables", _MOST_TABLES, tries=2).frame
        counted = server.query("SELECT COUNT(*) AS n_rows FROM TAP_SCHEMA.tables", 2, tries=2).frame
    except (Unreachable, Slow):
        raise
    except ServerError:
        return None
    if rows.empty or rows.shape[1] != 2 or counted.to_numpy().tolist() != [[len(rows)]]:
        return None
    # Servers differ in whether a table's name is quoted, and whether it starts with its schema.
    names = (table if "." in table else f"{schema}.{table}" for schema, table in rows.map(str).to_numpy())
    return {name.replace('"', "").lower() for name in names}


def _has_table(server: TapServer, table: str, listed: set[str] | None) -> bool:
    if listed is not None:
        return table in listed
    try:
        server.query(f"SELECT TOP 1 source_id FROM {table}", 2)
    except NoTable:
        return False
    return True


def _no_release(server: TapServer, cone: Cone, listed: set[str]) -> str:
    message = f"{server.host} has no Gaia {cone.release}: it lists no table {cone.table}."
    if others := [name for name, release in RELEASES.items() if release.table in listed]:
        message += f" It has {', '.join(others)}."
    # The release may have come out under a name that mlmoc does not expect.
    if alike := sorted(table for table in listed if cone.release.lower() in table and "source" in table):
        message += f" A table can be given as the release, such as {', '.join(alike[:_MOST_TABLES_NAMED])}."
    return message
