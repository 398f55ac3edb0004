"""Write and read the JSON that a saved analysis holds beside its stars. Its tables are Parquet, in base64."""

import base64
import json
from typing import Any

import numpy as np
import pandas as pd

from mlmoc_core.gaia.joined import Join, Matching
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
    return json.dumps(
        {
            "format_version": FORMAT_VERSION,
            "mlmoc_version": saved.version,
            "name": saved.name,
            "columns": saved.columns,
            "notes": saved.notes,
            "settings": saved.settings_toml,
            "details": dict(saved.details),
            "tables": {name: _table_text(table) for name, table in saved.tables.items()},
            "joins": [_join_fields(each) for each in saved.joins],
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
            {name: _table_from(text) for name, text in fields.get("tables", {}).items()},
            {str(name): str(detail) for name, detail in fields.get("details", {}).items()},
            tuple(map(_join_from, fields.get("joins", ()))),
        )
        for name, table in saved.tables.items():
            if not _TABLE_COLUMNS[name] <= set(table):
                raise KeyError(name)
        rows = [table["row"] for name, table in saved.tables.items() if "row" in _TABLE_COLUMNS[name]]
        if not all(((each >= 0) & (each < n_rows)).all() for each in (*rows, *(join.rows for join in saved.joins))):
            raise MlmocError("It is a saved analysis, but lacks some of the rows that it was saved with.")
    except (ValueError, KeyError, TypeError, AttributeError, OSError) as error:
        raise MlmocError("It is a saved analysis, but what it stores beside the stars is damaged.") from error
    return saved


def _table_text(table: pd.DataFrame) -> str:
    return base64.b64encode(table.to_parquet(index=False)).decode()


def _table_from(text: str) -> pd.DataFrame:
    return read_parquet(base64.b64decode(text))[0].frame


def _join_fields(join: Join) -> dict[str, Any]:
    """Turn a join into plain data. What follows from these is worked out again when it is read."""
    matching = vars(join.matching) | {"nearest_arcsec": join.matching.nearest_arcsec.round(3).tolist()}
    plain = {name: getattr(join, name) for name in ("name", "units", "columns", "notes", "digest")}
    return plain | {"rows": join.rows.tolist(), "table": _table_text(join.table), "matching": matching}


def _join_from(fields: dict[str, Any]) -> Join:
    nearest_arcsec = np.array(fields["matching"]["nearest_arcsec"], float)
    matching = Matching(**fields["matching"] | {"nearest_arcsec": nearest_arcsec})
    rows, table = np.array(fields["rows"], int), _table_from(fields["table"])
    if len(rows) != len(table) or not set(fields["columns"].values()) <= set(table):
        raise KeyError(fields["name"])
    name, units, columns, digest = (fields[key] for key in ("name", "units", "columns", "digest"))
    return Join(name, rows, table, units, columns, matching, tuple(fields["notes"]), digest)
