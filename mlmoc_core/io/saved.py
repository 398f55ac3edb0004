"""What a saved analysis holds besides its stars."""

import json
from dataclasses import dataclass

from mlmoc_core.support.errors import MlmocError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Saved:
    """The field's name, its columns by Gaia name, the reader's notes, and the settings."""

    name: str
    columns: dict[str, str]
    notes: tuple[str, ...]
    settings_toml: str

    @classmethod
    def from_json(cls, text: str) -> "Saved":
        """From the metadata of a saved analysis."""
        saved = json.loads(text)
        if (version := saved["format_version"]) != FORMAT_VERSION:
            raise MlmocError(f"The analysis has format version {version!r}, which this mlmoc cannot read. Upgrade it.")
        columns = {str(quantity): str(column) for quantity, column in saved["columns"].items()}
        notes = tuple(map(str, saved["notes"]))
        return cls(str(saved["name"]), columns, notes, str(saved["settings"]))
