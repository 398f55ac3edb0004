"""Write a field's stars as they were read or fetched."""

from pathlib import Path

from mlmoc_core.gaia.releases import release_or_default
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.formats.names import format_of
from mlmoc_core.io.formats.writers import provenance, table_bytes
from mlmoc_core.io.meanings import field_annotations
from mlmoc_core.support.atomic import write_atomically


def write_stars(stars: Stars, path: str | Path) -> None:
    """Write a field as it was read or fetched.

    Parameters
    ----------
    stars : Stars
    path : str or pathlib.Path
        Its extension sets the format: .csv, .ecsv, .fits, .vot or .parquet. All but CSV carry the units, the
        release and the query. A VOTable also has UCDs, descriptions and the epoch.
    """
    annotations = field_annotations(stars, release_or_default(stars.release))
    data = table_bytes(stars.table, stars.table_units, provenance(stars), format_of(Path(path)), annotations)
    write_atomically(Path(path), data)
