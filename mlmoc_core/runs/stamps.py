"""Tell whether a file is as it was."""

import hashlib
from dataclasses import dataclass
from pathlib import Path


def digest_of(path: Path) -> str | None:
    """The SHA-256 of a file, or None if it cannot be read."""
    try:
        if not path.is_file():  # reading a pipe would empty it
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


@dataclass(frozen=True)
class Stamp:
    """A file of stars, as it was when a job read it."""

    size_bytes: int
    modified_ns: int
    digest: str | None

    @classmethod
    def of(cls, path: Path) -> "Stamp | None":
        """None if there is no such file."""
        try:
            status = path.stat()
        except OSError:
            return None
        return cls(status.st_size, status.st_mtime_ns, digest_of(path))

    def matches(self, path: Path) -> bool:
        """The file is read only if its date has moved, as it does in a copy."""
        try:
            status = path.stat()
        except OSError:
            return False
        if status.st_size != self.size_bytes:
            return False
        return status.st_mtime_ns == self.modified_ns or (self.digest is not None and digest_of(path) == self.digest)
