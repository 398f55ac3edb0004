"""Tell whether a file is as it was, and whether a stored one can be read."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlmoc_core.support.digests import digest_of
from mlmoc_core.support.errors import MlmocError


def read_json(path: Path) -> Any:
    """Read a JSON file, or give None if it is absent or damaged."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def check_version(stored: dict[str, Any], newest: int) -> None:
    """Raise `MlmocError` if stored fields have a later format version than the newest that can be read."""
    if stored["format_version"] > newest:
        raise MlmocError("This folder was written by a later mlmoc. Upgrade it.")


@dataclass(frozen=True)
class Stamp:
    """A file of stars, as it was when a job read it."""

    size_bytes: int
    modified_ns: int
    digest: str | None

    @classmethod
    def of(cls, path: Path) -> "Stamp | None":
        """Stamp a file as it is now, or give None if there is no such file."""
        try:
            status = path.stat()
        except OSError:
            return None
        return cls(status.st_size, status.st_mtime_ns, digest_of(path))

    def matches(self, path: Path) -> bool:
        """Tell whether a file has the stamped content. It is read only if its date has moved, as it does in a copy."""
        try:
            status = path.stat()
        except OSError:
            return False
        if status.st_size != self.size_bytes:
            return False
        return status.st_mtime_ns == self.modified_ns or (self.digest is not None and digest_of(path) == self.digest)
