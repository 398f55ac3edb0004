"""A grid of isochrones from PARSEC's CMD service."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.io.files import read_file
from mlmoc_core.io.remote.cache import cache_folder
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError, naming

MAX_BYTES = 100_000_000
# The bright blue passband of DR2 stands in where a file has two.
_COLUMNS = ("mh", "logage", "int_imf", "label", "gmag", "g_bpmag", "g_rpmag")
_ALIASES = {"g_bpbrmag": "g_bpmag", "g_fsbmag": "gmag", "g_bp_fsbmag": "g_bpmag", "g_rp_fsbmag": "g_rpmag"}
_BANDS = ["g_mag", "bp_mag", "rp_mag"]
_MAIN_SEQUENCE, _EARLY_AGB = 1, 7


@dataclass(frozen=True, eq=False)
class Track:
    """One isochrone, in order of mass. ``magnitudes`` holds rows of absolute G, BP and RP."""

    log_age: float
    metallicity: float
    magnitudes: np.ndarray
    stars_below: np.ndarray
    on_main_sequence: np.ndarray


@dataclass(frozen=True, eq=False)
class Isochrones:
    """A grid of isochrones, and the name of its file."""

    name: str
    tracks: tuple[Track, ...]

    @cached_property
    def log_ages(self) -> np.ndarray:
        """The distinct ones, in order."""
        return np.unique([track.log_age for track in self.tracks])

    @cached_property
    def metallicities(self) -> np.ndarray:
        """The distinct [M/H], in order."""
        return np.unique([track.metallicity for track in self.tracks])

    def nearest(self, log_age: float, metallicity: float) -> Track:
        """In metallicity first, and then in age."""
        return min(self.tracks, key=lambda t: (abs(t.metallicity - metallicity), abs(t.log_age - log_age)))

    def as_table(self) -> pd.DataFrame:
        """A row for each point of each track, as `from_table` reads it."""
        parts = []
        for track in self.tracks:
            values = {name: value for name, value in vars(track).items() if name != "magnitudes"}
            parts.append(pd.DataFrame(values | dict(zip(_BANDS, track.magnitudes, strict=True))))
        return pd.concat(parts, ignore_index=True)

    @classmethod
    def from_table(cls, name: str, table: pd.DataFrame) -> "Isochrones":
        """The inverse of `as_table`."""
        tracks = []
        for (metallicity, log_age), part in table.groupby(["metallicity", "log_age"]):
            columns = (part[name].to_numpy().T for name in (_BANDS, "stars_below", "on_main_sequence"))
            tracks.append(Track(log_age, metallicity, *columns))
        return cls(name, tuple(tracks))


def read_isochrones(path: str | Path) -> Isochrones:
    """Read a grid of isochrones.

    Parameters
    ----------
    path : str or pathlib.Path
        A PARSEC table in Gaia's bands and without extinction, as the CMD 3 service writes it.

    Returns
    -------
    Isochrones
        For a `Study`.
    """
    return isochrones_from_bytes(read_file(Path(path)), Path(path).name)


def isochrones_from_bytes(data: bytes, name: str) -> Isochrones:
    """As `read_isochrones`, for a file that is already in memory."""
    with naming(name):
        if len(data) > MAX_BYTES:
            raise MlmocError(f"It is larger than {MAX_BYTES / 1e6:g} MB, the limit for isochrones.")
        text = data.decode("utf-8-sig", errors="replace").lower().replace("\r", "\n")
        header = re.search(r"(?m)^#?\s*(zini\s.*logage.*)$", text)
        names = [_ALIASES.get(column, column) for column in header[1].split()] if header else []
        if not header or not set(_COLUMNS) <= set(names):
            raise MlmocError("It is not a PARSEC CMD table in Gaia's bands: those have logAge, Gmag, G_BPmag, G_RPmag.")
        if (dimmed := re.search(r"(?m)^#.*\bav=\s*([\d.]*\d)", text)) and float(dimmed[1]) > 0:
            raise MlmocError("Its magnitudes already include extinction. Ask CMD for the table with Av = 0.")
        try:
            rows = io.StringIO(text[header.end() :])
            table = pd.read_csv(rows, sep=r"\s+", comment="#", names=names, index_col=False, dtype=float)
        except ValueError as error:
            raise MlmocError("A row of it is not all numbers, one for each column.") from error
        table = table[list(_COLUMNS)].dropna().query(f"label <= {_EARLY_AGB}").round({"mh": 3, "logage": 3})
        tracks = tuple(
            Track(age, mh, part[list(_COLUMNS[4:])].to_numpy().T, part["int_imf"].to_numpy(), dwarf.to_numpy())
            for (mh, age), part in table.groupby(["mh", "logage"])
            if (dwarf := part["label"] <= _MAIN_SEQUENCE).sum() > 2
        )
        if not tracks:
            raise MlmocError("It holds no isochrone.")
    return Isochrones(name, tracks)


def remember_isochrones(data: bytes | None, name: str = "") -> None:
    """Keep a file that `isochrones_from_bytes` accepts for later runs, in place of the last. None forgets it."""
    path = _remembered_path()
    with suppress(OSError, MlmocError):  # a cache that cannot be written must not stop this run
        if data is None:
            path.unlink(missing_ok=True)
        else:
            write_atomically(path, f"# {' '.join(name.split())}\n".encode() + data, make_folder=True)


def remembered_isochrones() -> Isochrones | None:
    """The last that were remembered, if they can still be read."""
    try:
        name, _, data = read_file(_remembered_path()).partition(b"\n")
        return isochrones_from_bytes(data, name[2:].decode(errors="replace"))
    except MlmocError:
        return None


def _remembered_path() -> Path:
    return cache_folder() / "isochrones.dat"
