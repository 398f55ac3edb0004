"""A file from the browser."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

# 80 bits tell any two files apart, and keep a link short.
_DIGEST_LENGTH = 20
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Upload:
    """``ticket`` is the browser's name for this sending of it."""

    name: str
    data: bytes = field(repr=False)
    ticket: str = ""

    @cached_property
    def content(self) -> str:
        """What a link knows the file by, whatever it is called."""
        return hashlib.sha256(self.data).hexdigest()[:_DIGEST_LENGTH]

    @property
    def is_settings(self) -> bool:
        return self.name.lower().endswith(".toml")


def plain_name(name: str) -> str:
    """What a browser calls a file, without any folder."""
    return PurePosixPath(name).name[:_LONGEST_NAME] or "upload"


def content_of(path: Path) -> str:
    """As `Upload.content`, for a file on this machine."""
    with path.expanduser().open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]
