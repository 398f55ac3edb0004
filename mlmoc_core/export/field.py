"""A field as it was read or fetched, alone or as a saved analysis."""

import json
from pathlib import Path

from mlmoc_core.gaia.releases import DEFAULT_RELEASE, RELEASES
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.format_names import format_of
from mlmoc_core.io.meanings import field_annotations
from mlmoc_core.io.saved import FORMAT_VERSION
from mlmoc_core.io.writers import provenance, table_bytes
from mlmoc_core.pipeline.result import Result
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
    annotations = field_annotations(stars, RELEASES.get(stars.release or "", RELEASES[DEFAULT_RELEASE]))
    data = table_bytes(stars.table, stars.table_units, provenance(stars), format_of(Path(path)), annotations)
    write_atomically(Path(path), data)


def analysis_bytes(result: Result) -> bytes:
    """What `save_analysis` writes."""
    stars = result.stars
    analysis = {
        "format_version": FORMAT_VERSION,
        "name": stars.name,
        "columns": dict(stars.columns),
        "notes": stars.notes,
        "settings": result.settings.to_toml(),
    }
    return table_bytes(
        stars.table, stars.table_units, provenance(stars) | {"ANALYSIS": json.dumps(analysis)}, "parquet"
    )


def save_analysis(result: Result, path: str | Path) -> None:
    """Save the stars, the settings and the hand edits as one file.

    `read_stars` opens it, and `find_members` then uses its settings.

    Parameters
    ----------
    result : Result
    path : str or pathlib.Path
        By custom it ends in .mlmoc. It is Parquet inside.
    """
    write_atomically(Path(path), analysis_bytes(result))
