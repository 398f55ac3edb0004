"""A field as it was read or fetched, with no verdicts."""

from pathlib import Path

from mlmoc_core.atomic import write_atomically
from mlmoc_core.export.writers import format_of, provenance, table_bytes
from mlmoc_core.stars import Stars


def write_stars(stars: Stars, path: str | Path) -> None:
    """Write .csv, .ecsv, .fits, .vot or .parquet. All but CSV carry the units, the release and the query."""
    write_atomically(Path(path), table_bytes(stars.table, stars.table_units, provenance(stars), format_of(Path(path))))
