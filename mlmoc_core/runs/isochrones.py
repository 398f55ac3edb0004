"""A file of isochrones that many tasks use. They are sent its path, as a grid can be large."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from mlmoc_core.models.isochrone_files import read_isochrones
from mlmoc_core.models.isochrones import Isochrones
from mlmoc_core.support.digests import digest_of
from mlmoc_core.support.errors import MlmocError


@dataclass(frozen=True)
class IsochroneFile:
    """The path of a file of isochrones, and the digest of its content when the work began."""

    path: str
    digest: str | None

    @classmethod
    def at(cls, path: str | Path) -> "IsochroneFile":
        """Refer to a file. It is read at once, so that a bad one is refused before any work."""
        path = Path(path).expanduser().resolve()
        (file := cls(str(path), digest_of(path))).read()
        return file

    def read(self) -> Isochrones:
        """Read the isochrones, or raise `MlmocError` if the file has gone or changed."""
        return _read_once(self)


@lru_cache(2)
def _read_once(file: IsochroneFile) -> Isochrones:
    isochrones = read_isochrones(file.path)
    if digest_of(Path(file.path)) != file.digest:
        raise MlmocError(f"The isochrones in {Path(file.path).name} have changed since the work began.")
    return isochrones
