"""What a link or a batch knows a file by, whatever the file is called."""

import hashlib
from pathlib import Path

# 80 bits tell any two files apart, and keep a link short.
_DIGEST_LENGTH = 20


def content_digest(data: bytes) -> str:
    """Give the short digest of a file's bytes."""
    return hashlib.sha256(data).hexdigest()[:_DIGEST_LENGTH]


def content_of(path: Path) -> str:
    """Give the `content_digest` of a file on this machine, without holding all of it in memory."""
    with path.expanduser().open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]
