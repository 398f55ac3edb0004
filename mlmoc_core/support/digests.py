"""What a link or a batch knows a file by, whatever the file is called."""

import hashlib
from pathlib import Path

# 80 bits tell any two files apart, and keep a link short.
_DIGEST_LENGTH = 20


def content_digest(data: bytes) -> str:
    """Give the short digest of a file's bytes."""
    return hashlib.sha256(data).hexdigest()[:_DIGEST_LENGTH]


def digest_of(path: Path) -> str | None:
    """Work out the SHA-256 of a file without holding all of it in memory, or give None if it cannot be read."""
    try:
        if not path.is_file():  # reading a pipe would empty it
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def content_of(path: Path) -> str:
    """Give the `content_digest` of a file on this machine, or empty text if it cannot be read."""
    return (digest_of(path.expanduser()) or "")[:_DIGEST_LENGTH]
