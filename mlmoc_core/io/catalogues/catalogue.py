"""Hunt & Reffert's (2024) catalogue of clusters, from VizieR or from a file."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.io.archive.cache import cached, kept
from mlmoc_core.io.archive.cds import vizier_table
from mlmoc_core.io.files import read_file
from mlmoc_core.io.formats.reading import read_tables
from mlmoc_core.io.raw import RawTable
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.citations import Citation
from mlmoc_core.support.errors import MlmocError, naming
from mlmoc_core.support.watch import Watch

HUNT_REFFERT = Citation("Hunt & Reffert 2024", "A&A, 686, A42 (the catalogue of clusters)")

_VIZIER = "J/A+A/686/A42"
_NUMBERS = ("RA_ICRS", "DE_ICRS", "rt", "pmRA", "pmDE", "Plx")
# Their columns for the quantities that the isochrone fit gives too, by mlmoc's key. A table need not have them.
_PROPERTIES = {"log_age": "logAge50", "extinction_av_mag": "AV50", "mass_msun": "MassTot"}
PUBLISHED_KEYS = tuple(_PROPERTIES)
_OPTIONAL = ("Type", *_PROPERTIES.values())
_MEMBER_COLUMNS = ("GaiaDR3", "RA_ICRS", "DE_ICRS", "pmRA", "pmDE", "Prob")
# The letters of their column Type.
_KINDS = {
    "o": "open cluster",
    "m": "moving group",
    "g": "globular cluster",
    "d": "too distant to classify",
    "r": "rejected",
}
_SHORT_FORMS = {
    "be": "berkeley",
    "mel": "melotte",
    "messier": "m",
    "cr": "collinder",
    "tr": "trumpler",
    "ru": "ruprecht",
}


@dataclass(frozen=True)
class Published:
    """``mean`` is pmra and pmdec in mas/yr, and parallax in mas. ``kind`` is its type in words, or empty if unknown.

    ``properties`` holds whichever of log_age, extinction_av_mag and mass_msun are published.
    """

    name: str
    centre: SkyPoint
    tidal_radius_deg: float
    mean: tuple[float, float, float]
    kind: str = ""
    properties: Mapping[str, float] = field(default_factory=dict, compare=False)

    @property
    def label(self) -> str:
        """Its name as people write it."""
        return _one_line(self.name.replace("_", " "))

    @property
    def label_and_kind(self) -> str:
        """Such as "NGC 188 (open cluster)", so that a moving group is not taken for one."""
        return f"{self.label} ({self.kind})" if self.kind else self.label


def _one_line(text: str) -> str:
    """A cell may hold line breaks and control characters, which a terminal or a file's header would act on."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def plain_name(name: str) -> str:
    """The same text for "Cl Melotte 22", "Melotte_22" and "mel22"."""
    name = re.sub(r"^(cl|name|the)\s+", "", name.strip().lower())
    words = re.findall(r"[^\W\d_]+|\d+", name)
    return " ".join(str(int(word)) if word.isdecimal() else _SHORT_FORMS.get(word, word) for word in words)


class Catalogue:
    """Needs the columns Name, RA_ICRS, DE_ICRS, rt (degrees), pmRA, pmDE and Plx.

    AllNames, Type, logAge50, AV50 and MassTot are optional.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        frame = frame.rename(columns=str.lower)
        if missing := [name for name in ("Name", *_NUMBERS) if name.lower() not in frame]:
            raise MlmocError(f"It is not a table of clusters like Hunt & Reffert's: it has no {', '.join(missing)}.")
        numbers = frame[[name.lower() for name in _NUMBERS]].apply(pd.to_numeric, errors="coerce")
        # Dropping such a row would turn a known cluster into a candidate.
        if len(odd := frame[numbers.columns].where(numbers.isna()).stack().dropna()):
            raise MlmocError(f"Its column {odd.index[0][1]} holds {str(odd.iloc[0])[:40]!r}, which is not a number.")
        whole = np.isfinite(numbers.to_numpy(float, na_value=np.nan)).all(axis=1) & frame["name"].notna()
        if not whole.any():
            raise MlmocError("It lists no cluster with a name, a position, a radius, a motion and a parallax.")
        self._frame, self.values = frame[whole], numbers[whole].to_numpy(float)

    def __getitem__(self, row: int) -> Published:
        ra_deg, dec_deg, tidal_deg, pmra, pmdec, parallax = self.values[row].tolist()
        entry = self._frame.iloc[row]
        stated = "" if pd.isna(entry.get("type")) else _one_line(str(entry["type"]))
        kind = _KINDS.get(stated.lower(), stated)
        numbers = {
            key: pd.to_numeric(entry.get(name.lower(), np.nan), errors="coerce") for key, name in _PROPERTIES.items()
        }
        properties = {key: float(number) for key, number in numbers.items() if pd.notna(number) and np.isfinite(number)}
        centre, mean = SkyPoint(ra_deg, dec_deg), (pmra, pmdec, parallax)
        return Published(str(entry["name"]), centre, tidal_deg, mean, kind, properties)

    @property
    def table(self) -> pd.DataFrame:
        """The rows and columns that it uses, from which it can be made again."""
        return self._frame.filter([name.lower() for name in ("Name", "AllNames", *_OPTIONAL, *_NUMBERS)])

    def separations_deg(self, point: SkyPoint) -> np.ndarray:
        """Each cluster's distance from a point."""
        return point.separation_deg(self.values[:, 0], self.values[:, 1])

    @cached_property
    def _rows_by_name(self) -> dict[str, list[int]]:
        """A cluster's own name outranks another's alias."""
        rows: dict[str, list[int]] = {}
        for row, names in enumerate(self._frame.get("allnames", self._frame["name"])):
            for name in {plain_name(name) for name in str(names).split(",")}:
                rows.setdefault(name, []).append(row)
        return rows | {plain_name(str(name)): [row] for row, name in enumerate(self._frame["name"])}

    def named(self, names: Iterable[str]) -> Published | None:
        """The cluster with the first of these names that any has. An alias of several gives the largest."""
        for name in names:
            if rows := self._rows_by_name.get(plain_name(name)):
                return self[max(rows, key=lambda row: self.values[row, 2])]
        return None


def hunt_reffert(path: str | Path | None = None, watch: Watch | None = None) -> Catalogue:
    """Hunt & Reffert's (2024) catalogue of clusters, to name what is found.

    Parameters
    ----------
    path : str or pathlib.Path, optional
        A table with their columns. Without one they come from VizieR once, and from the cache after that.
    watch : Watch, optional
        For the download.

    Returns
    -------
    Catalogue
    """
    if path is not None:
        return catalogue_from_bytes(read_file(Path(path)), Path(path).name)
    table, columns = f"{_VIZIER}/clusters", ("Name", "AllNames", *_NUMBERS)
    fetch = partial(vizier_table, table, columns, watch or Watch(), optional=_OPTIONAL)
    return Catalogue(cached("catalogues", table, fetch).frame)


def cached_hunt_reffert() -> Catalogue | None:
    """The catalogue, if it has been fetched before. This never uses the network."""
    table = kept("catalogues", f"{_VIZIER}/clusters")
    return None if table is None else Catalogue(table.frame)


def catalogue_from_bytes(data: bytes, name: str) -> Catalogue:
    """As `hunt_reffert`, for a file that is already in memory."""
    with naming(name):
        return Catalogue(next((table.frame for table in read_tables(data)), pd.DataFrame()))


def hunt_reffert_members(cluster: Published, watch: Watch | None = None) -> RawTable:
    """One cluster's members, from VizieR or the cache."""
    table = f"{_VIZIER}/members"
    return cached(
        "catalogues",
        [table, cluster.name],
        lambda: vizier_table(table, _MEMBER_COLUMNS, watch or Watch(), Name=f"=={cluster.name}"),
    )
