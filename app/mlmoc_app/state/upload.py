"""A file from the browser."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from mlmoc_core.support.digests import content_digest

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
        return content_digest(self.data)

    @property
    def is_settings(self) -> bool:
        return self.name.lower().endswith(".toml")


def plain_name(name: str) -> str:
    """What a browser calls a file, without any folder."""
    return PurePosixPath(name).name[:_LONGEST_NAME] or "upload"
