"""The folder that a batch or a search writes its results to."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path

from mlmoc_core.runs.lock import holding
from mlmoc_core.runs.marks import read_marks
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.digests import digest_of
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Progress, Watch

CATALOGUE = "catalogue.csv"


class RunFolder:
    """A folder of results, in which mlmoc replaces only what it wrote itself. Write to it only while it is `locked`.

    Attributes
    ----------
    work
        The subfolder that lets a run resume.
    ledger
        A file with a line of SHA-256 and name for each version of each result. A line is added before its result is
        written, so that a run which is killed leaves no file that it would disown.
    """

    def __init__(self, path: Path, work_name: str) -> None:
        self.path = path.expanduser()
        self.work = self.path / work_name
        self.ledger = self.work / "written"

    @contextmanager
    def locked(self, watch: Watch) -> Iterator[None]:
        """Make the folder if need be, wait for any other run in it to end, and keep later ones waiting."""
        waiting = Progress(f"Another run is working in {self.path}. Waiting for it to end")
        with ExitStack() as stack:
            with self.writing():
                self.work.mkdir(parents=True, exist_ok=True)
                self.ledger.touch()
                stack.enter_context(holding(self.work / "lock", partial(watch.report, waiting), watch.check))
            read_marks(
                self.path
            )  # they go into the catalogue, so a file that cannot be read is refused before any work
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turn the system's refusal to write here into a sentence."""
        try:
            yield
        except OSError as error:
            raise MlmocError(f"Cannot write in {self.path}: {error.strerror}.") from error

    @cached_property
    def _written(self) -> set[bytes]:
        return set(self.ledger.read_bytes().splitlines())

    def owns(self, name: str) -> bool:
        """Tell whether a file is byte for byte as mlmoc wrote it."""
        return f"{digest_of(self.path / name)}  {name}".encode() in self._written

    def check_replaceable(self, *names: str) -> None:
        """Raise `MlmocError` if writing any of these files would replace something of the user's."""
        for name in names:
            if os.path.lexists(self.path / name) and not self.owns(name):
                raise in_the_way(self.path / name)

    def claim(self, name: str, data: bytes) -> str:
        """Note in the ledger that a file is about to hold these bytes, and give their digest."""
        digest = hashlib.sha256(data).hexdigest()
        if (line := f"{digest}  {name}".encode()) not in self._written:
            with self.writing(), self.ledger.open("ab") as ledger:
                ledger.write(b"\n" + line)  # the break goes first, as a full disk may have cut the last line short
            self._written.add(line)
        return digest

    def write(self, name: str, data: bytes) -> None:
        """Write a result, unless a file of the user's is in the way."""
        self.check_replaceable(name)
        self.claim(name, data)
        write_atomically(self.path / name, data)

    def adopt(self, name: str, copy: Path) -> None:
        """Let a result that the ledger lacks be replaced. It may have been edited, so a copy is set aside first."""
        if digest_of(copy) in (None, digest_of(self.path / name)):
            write_atomically(copy, data := (self.path / name).read_bytes(), make_folder=True)
            self.claim(name, data)


def in_the_way(file: Path) -> MlmocError:
    """Make the error that refuses to replace a file of the user's."""
    return MlmocError(
        f"{file} was not written by this command, or has been edited since, so it is left as it is."
        " Move or rename it, or choose another folder."
    )
