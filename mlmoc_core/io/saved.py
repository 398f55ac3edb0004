"""Write and read the JSON that a saved analysis holds beside its stars. Its tables are Parquet, in base64."""

import base64
import json

from mlmoc_core.gaia.saved import Saved
from mlmoc_core.io.formats.parquet import read_parquet
from mlmoc_core.support.errors import MlmocError

FORMAT_VERSION = 2
_READABLE_VERSIONS = (1, 2)
_TABLE_COLUMNS = {
    "verdicts": {"row", "member", "probability"},
    "comparison": {"row", "member"},
    "isochrones": {"family", "log_age", "metallicity", "log_mass", "g_mag", "bp_mag", "rp_mag"},
    "catalogue": set(),
}


def saved_json(saved: Saved) -> str:
    """Write what an analysis stores beside its stars as JSON, in the present format."""
    tables = {name: base64.b64encode(table.to_parquet(index=False)).decode() for name, table in saved.tables.items()}
    return json.dumps(
        {
            "format_version": FORMAT_VERSION,
            "mlmoc_version": saved.version,
            "name": saved.name,
            "columns": saved.columns,
            "notes": saved.notes,
            "settings": saved.settings_toml,
            "details": dict(saved.details),
            "tables": tables,
        }
    )


def saved_from_json(text: str, n_rows: int) -> Saved:
    """Read the JSON of a saved analysis, in any format so far. ``n_rows`` is the length of its table of stars."""
    try:
        fields = json.loads(text)
        if (version := fields["format_version"]) not in _READABLE_VERSIONS:
            raise MlmocError(f"The analysis has format version {version!r}, which this mlmoc cannot read. Upgrade it.")
        saved = Saved(
            str(fields["name"]),
            {str(quantity): str(column) for quantity, column in fields["columns"].items()},
            tuple(map(str, fields["notes"])),
            str(fields["settings"]),
            str(fields.get("mlmoc_version", "")),
            {name: read_parquet(base64.b64decode(data))[0].frame for name, data in fields.get("tables", {}).items()},
            {str(name): str(detail) for name, detail in fields.get("details", {}).items()},
        )
        for name, table in saved.tables.items():
            if not _TABLE_COLUMNS[name] <= set(table):
                raise KeyError(name)
            if "row" in _TABLE_COLUMNS[name] and not table["row"].between(0, n_rows - 1).all():
                raise MlmocError("It is a saved analysis, but lacks some of the rows that it was saved with.")
    except (ValueError, KeyError, TypeError, AttributeError, OSError) as error:
        raise MlmocError("It is a saved analysis, but what it stores beside the stars is damaged.") from error
    return saved
