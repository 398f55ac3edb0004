"""A published catalogue of clusters, and its entries."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.citations import Citation
from mlmoc_core.support.errors import MlmocError

HUNT_REFFERT = Citation("Hunt & Reffert 2024", "A&A, 686, A42 (the catalogue of clusters)")

NUMBER_COLUMNS = ("RA_ICRS", "DE_ICRS", "rt", "pmRA", "pmDE", "Plx")
# The columns for the quantities that the isochrone fit gives too, by mlmoc's key. A table need not have them.
_PROPERTIES = {"log_age": "logAge50", "extinction_av_mag": "AV50", "mass_msun": "MassTot"}
PUBLISHED_KEYS = tuple(_PROPERTIES)
OPTIONAL_COLUMNS = ("Type", *_PROPERTIES.values())
# The letters of Hunt & Reffert's column Type.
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
    """One entry of a catalogue of clusters. Its ``mean`` is pmra and pmdec in mas/yr, and parallax in mas.

    ``kind`` is its type in words, or empty. ``properties`` has any published log_age, extinction_av_mag and mass_msun.
    """

    name: str
    centre: SkyPoint
    tidal_radius_deg: float
    mean: tuple[float, float, float]
    kind: str = ""
    properties: Mapping[str, float] = field(default_factory=dict, compare=False)

    @property
    def label(self) -> str:
        """The cluster's name as people write it, with spaces for underscores."""
        return _one_line(self.name.replace("_", " "))

    @property
    def label_and_kind(self) -> str:
        """The name and the type, such as "NGC 188 (open cluster)", so that a moving group is not taken for one."""
        return f"{self.label} ({self.kind})" if self.kind else self.label


def _one_line(text: str) -> str:
    """Remove a cell's line breaks and control characters, which a terminal or a file's header would act on."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def plain_name(name: str) -> str:
    """Normalise a cluster's name, so that "Cl Melotte 22", "Melotte_22" and "mel22" give the same text."""
    name = re.sub(r"^(cl|name|the)\s+", "", name.strip().lower())
    words = re.findall(r"[^\W\d_]+|\d+", name)
    return " ".join(str(int(word)) if word.isdecimal() else _SHORT_FORMS.get(word, word) for word in words)


class Catalogue:
    """A catalogue of clusters, whose ``label`` says which it is. Its ``duplicates`` are names that repeat an entry.

    The table needs Hunt & Reffert's columns Name, RA_ICRS, DE_ICRS, rt (degrees), pmRA, pmDE and Plx. AllNames, Type,
    logAge50, AV50 and MassTot are optional.
    """

    def __init__(self, frame: pd.DataFrame, label: str = HUNT_REFFERT.name, duplicates: Iterable[str] = ()) -> None:
        self.label, self.duplicates = label, frozenset(duplicates)
        self.citation = HUNT_REFFERT if label == HUNT_REFFERT.name else None
        frame = frame.rename(columns=str.lower)
        if missing := [name for name in ("Name", *NUMBER_COLUMNS) if name.lower() not in frame]:
            raise MlmocError(f"It is not a table of clusters like Hunt & Reffert's: it has no {', '.join(missing)}.")
        numbers = frame[[name.lower() for name in NUMBER_COLUMNS]].apply(pd.to_numeric, errors="coerce")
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
        """The rows and columns that are in use, from which the catalogue can be made again."""
        return self._frame.filter([name.lower() for name in ("Name", "AllNames", *OPTIONAL_COLUMNS, *NUMBER_COLUMNS)])

    @cached_property
    def _rows_by_name(self) -> dict[str, list[int]]:
        """The rows that bear each `plain_name`. A cluster's own name outranks another's alias."""
        rows: dict[str, list[int]] = {}
        for row, names in enumerate(self._frame.get("allnames", self._frame["name"])):
            for name in {plain_name(name) for name in str(names).split(",")}:
                rows.setdefault(name, []).append(row)
        return rows | {plain_name(str(name)): [row] for row, name in enumerate(self._frame["name"])}

    def named(self, names: Iterable[str]) -> Published | None:
        """Find the cluster with the first of these names that is known. An alias of several gives the largest."""
        for name in names:
            if rows := self._rows_by_name.get(plain_name(name)):
                return self[max(rows, key=lambda row: self.values[row, 2])]
        return None
