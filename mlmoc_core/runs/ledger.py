"""Which files in a batch's folder are mlmoc's own, and so may be replaced."""

import hashlib
import os
from pathlib import Path

from mlmoc_core.runs.stamps import digest_of
from mlmoc_core.support.errors import MlmocError


class Ledger:
    """A list of all that mlmoc has written in a folder: a line of SHA-256 and name for each version of each file.

    A line is added before its file is written, so that a batch which is killed leaves no file that it would disown.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines = set(path.read_bytes().splitlines()) if path.exists() else set()

    def add(self, file: Path, data: bytes) -> str:
        """Note that ``file`` is about to hold ``data``, and give the digest."""
        digest = hashlib.sha256(data).hexdigest()
        if (line := _line(digest, file)) not in self._lines:
            with self._path.open("ab") as ledger:
                ledger.write(b"\n" + line)  # the break goes first, as a full disk may have cut the last line short
            self._lines.add(line)
        return digest

    def owns(self, file: Path) -> bool:
        """Whether it is just as mlmoc wrote it."""
        digest = digest_of(file)
        return digest is not None and _line(digest, file) in self._lines

    def check_replaceable(self, file: Path) -> None:
        """Raise if writing there would replace anything of the user's."""
        if os.path.lexists(file) and not self.owns(file):
            raise in_the_way(file)


def in_the_way(file: Path) -> MlmocError:
    """The refusal to replace a file."""
    return MlmocError(
        f"{file} was not written by this command, or has been edited since, so it is left as it is."
        " Move or rename it, or choose another folder."
    )


def _line(digest: str, file: Path) -> bytes:
    return f"{digest}  {file.name}".encode()
