"""A published catalogue of clusters, and its entries."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mlmoc_core.io.catalogues.credit import HUNT_REFFERT_CREDIT, Credit, credit_for
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.errors import MlmocError

NUMBER_COLUMNS = ("RA_ICRS", "DE_ICRS", "rt", "pmRA", "pmDE", "Plx")
# In Hunt & Reffert's catalogue a tidal radius is typically this many half-number radii.
TIDAL_PER_HALF_RADIUS = 3.5
# The columns for the quantities that the isochrone fit gives too, by mlmoc's key. A table need not have them.
_PROPERTIES = {"log_age": "logAge50", "extinction_av_mag": "AV50", "mass_msun": "MassTot"}
PUBLISHED_KEYS = tuple(_PROPERTIES)
# The mean radial velocity in km/s, its error, and the number of stars that it is from.
_VELOCITY = ("RV", "e_RV", "n_RV")
OPTIONAL_COLUMNS = ("Type", *_PROPERTIES.values(), *_VELOCITY)
# These columns say which catalogue a row is from. Their values here are for a table that was saved without them.
_ORIGIN = {"catalogue_label": HUNT_REFFERT_CREDIT.label, "catalogue_number": 0, "is_duplicate": False}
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
class PublishedVelocity:
    """A cluster's mean radial velocity in a catalogue, with its error and the number of stars that it is from."""

    km_s: float
    error_km_s: float
    n_stars: float
    credit: Credit


@dataclass(frozen=True)
class Published:
    """One entry of a catalogue of clusters. Its ``mean`` is pmra and pmdec in mas/yr, and parallax in mas.

    ``kind`` is its type in words, or empty. ``properties`` has any published log_age, extinction_av_mag and mass_msun.
    ``named_by`` credits the catalogue of the entry, and ``published_by`` that of the properties, if there are any.
    """

    name: str
    centre: SkyPoint
    tidal_radius_deg: float
    mean: tuple[float, float, float]
    kind: str = ""
    properties: Mapping[str, float] = field(default_factory=dict, compare=False)
    named_by: Credit = HUNT_REFFERT_CREDIT
    published_by: Credit | None = None
    velocity: PublishedVelocity | None = None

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


def numbers_in(frame: pd.DataFrame, column: str) -> pd.Series:
    """Read a column as numbers, with NaN for an empty cell or an absent column. Any other text is refused."""
    cells = frame.reindex(columns=[column])[column]
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    # Dropping such a row would turn a known cluster into a candidate.
    if len(odd := cells[numbers.isna()].dropna()):
        raise MlmocError(f"Its column {column} holds {str(odd.iloc[0])[:40]!r}, which is not a number.")
    return numbers


class Catalogue:
    """A catalogue of clusters, or several that are `joined` in order of preference.

    Parameters
    ----------
    frame : pandas.DataFrame
        It needs Hunt & Reffert's columns Name, RA_ICRS, DE_ICRS, rt (degrees), pmRA, pmDE and Plx. AllNames, Type,
        logAge50, AV50, MassTot, RV, e_RV and n_RV are optional.
    label : str, optional
        Says which catalogue it is. By default it is the one that a saved `table` records, or else Hunt & Reffert's.
    is_duplicate : pandas.Series or bool
        With a label, the rows that only repeat another entry under a second name.

    Attributes
    ----------
    table : pandas.DataFrame
        The rows and columns that are in use, from which the catalogue can be made again.
    values : numpy.ndarray
        For each row, RA, Dec and the tidal radius in degrees, pmra and pmdec in mas/yr, and the parallax in mas.
    properties : pandas.DataFrame
        For each row, log_age, extinction_av_mag and mass_msun.
    numbers, is_duplicate : numpy.ndarray
        For each row, the number of its catalogue among those joined, and whether that calls it a duplicate.
    """

    def __init__(self, frame: pd.DataFrame, label: str | None = None, is_duplicate: pd.Series | bool = False) -> None:
        frame = frame.rename(columns=str.lower)
        if missing := [name for name in ("Name", *NUMBER_COLUMNS) if name.lower() not in frame]:
            raise MlmocError(f"It is not a whole table of clusters: it has no {', '.join(missing)}.")
        if label is not None:
            frame = frame.assign(catalogue_label=_one_line(label), catalogue_number=0, is_duplicate=is_duplicate)
        numbers = pd.DataFrame({name.lower(): numbers_in(frame, name.lower()) for name in NUMBER_COLUMNS})
        whole = np.isfinite(numbers).all(axis=1) & (numbers["de_icrs"].abs() <= 90) & frame["name"].notna()
        if not whole.any():
            raise MlmocError("It lists no cluster with a name, a position, a radius, a motion and a parallax.")
        texts = frame.reindex(columns=["name", "allnames", "type"]).astype("str")
        properties = frame.reindex(columns=[name.lower() for name in (*_PROPERTIES.values(), *_VELOCITY)])
        properties = properties.apply(pd.to_numeric, errors="coerce").astype(float).where(np.isfinite)
        origin = {column: frame.get(column, default) for column, default in _ORIGIN.items()}
        self.table = pd.concat([texts, properties, numbers], axis=1).assign(**origin)[whole].reset_index(drop=True)
        self.values = numbers[whole].to_numpy()
        self.properties = self.table[[name.lower() for name in _PROPERTIES.values()]].set_axis(PUBLISHED_KEYS, axis=1)
        self.numbers = self.table["catalogue_number"].to_numpy(int)
        self.is_duplicate = self.table["is_duplicate"].to_numpy(bool)

    @classmethod
    def joined(cls, catalogues: Sequence["Catalogue"]) -> "Catalogue":
        """Join catalogues into one, in which the first that knows a cluster names it."""
        firsts = np.cumsum([0, *(each.numbers.max() + 1 for each in catalogues)])
        tables = [each.table.assign(catalogue_number=each.numbers + firsts[i]) for i, each in enumerate(catalogues)]
        return cls(pd.concat(tables, ignore_index=True))

    @cached_property
    def credits(self) -> list[Credit]:
        """The credit for each of the catalogues that this one is made of, in their order."""
        return [credit_for(label) for label in self.table["catalogue_label"].unique()]

    @property
    def label(self) -> str:
        """The text that says which catalogue this is. For a user's own table it is the name of the file."""
        return "; ".join(credit.label for credit in self.credits)

    @cached_property
    def _records(self) -> list[dict]:
        return self.table.to_dict("records")

    def __getitem__(self, row: int) -> Published:
        ra_deg, dec_deg, tidal_deg, pmra, pmdec, parallax = self.values[row].tolist()
        entry = self._records[row]
        stated = "" if pd.isna(entry["type"]) else _one_line(entry["type"])
        kind, credit = _KINDS.get(stated.lower(), stated), credit_for(entry["catalogue_label"])
        properties = {key: entry[name.lower()] for key, name in _PROPERTIES.items() if pd.notna(entry[name.lower()])}
        centre, mean = SkyPoint(ra_deg, dec_deg), (pmra, pmdec, parallax)
        km_s, error_km_s, n_stars = (entry[name.lower()] for name in _VELOCITY)
        is_whole = pd.notna(km_s + error_km_s + n_stars)
        velocity = PublishedVelocity(km_s, error_km_s, n_stars, credit) if is_whole else None
        published_by = credit if properties else None
        return Published(entry["name"], centre, tidal_deg, mean, kind, properties, credit, published_by, velocity)

    def merged(self, rows: Sequence[int]) -> Published:
        """Give the first of several entries for one cluster. Later catalogues supply a type or values that it lacks.

        Only each catalogue's first entry counts, as its others may be parts of the cluster, or artefacts.
        """
        _, firsts = np.unique(self.numbers[list(rows)], return_index=True)
        entries = [self[rows[first]] for first in sorted(firsts)]
        valued = next((entry for entry in entries if entry.properties), entries[0])
        kind = next((entry.kind for entry in entries if entry.kind), "")
        velocity = next((entry.velocity for entry in entries if entry.velocity), None)
        first = replace(entries[0], kind=kind, velocity=velocity)
        return replace(first, properties=valued.properties, published_by=valued.published_by)

    def plain_names(self, row: int) -> list[str]:
        """List the `plain_name` of an entry, and then those of its aliases."""
        entry = self._records[row]
        aliases = [] if pd.isna(entry["allnames"]) else entry["allnames"].split(",")
        return [name for name in dict.fromkeys(map(plain_name, [entry["name"], *aliases])) if name]

    @cached_property
    def _rows_by_name(self) -> dict[str, list[int]]:
        """The rows that bear each `plain_name`. A cluster's own name outranks another's alias."""
        rows: dict[str, list[int]] = {}
        for row in range(len(self.table)):
            for name in self.plain_names(row):
                rows.setdefault(name, []).append(row)
        return rows | {plain_name(name): [row] for row, name in enumerate(self.table["name"])}

    def row_named(self, names: Iterable[str]) -> int | None:
        """Find the row that bears the first known of these plain names. An alias of several gives the largest."""
        rows = next(filter(None, map(self._rows_by_name.get, names)), [])
        return max(rows, key=lambda row: self.values[row, 2], default=None)

    def named(self, names: Iterable[str]) -> Published | None:
        """Find the cluster with the first of these names that is known, however it is spelt."""
        row = self.row_named(map(plain_name, names))
        return None if row is None else self[row]
