"""The one catalogue that the map, the marks and the report use, whether a batch or a search made it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from mlmoc_core.exploring.finding import NamedStar
from mlmoc_core.gaia.releases import release_or_default
from mlmoc_core.gaia.stars import KINEMATICS, Stars
from mlmoc_core.models.isochrones import Isochrones
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.runs.isochrones import IsochroneFile
from mlmoc_core.runs.marks import read_marks
from mlmoc_core.runs.sky_layout import SkyLayout
from mlmoc_core.runs.store.stars import StarStore
from mlmoc_core.sky.galaxy import galactocentric_position_pc
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch

MEMBER_COLUMNS = ("ra", "dec", *KINEMATICS, "phot_g_mean_mag", "bp_rp")
LISTED_COLUMNS = ("source_id", "probability", *MEMBER_COLUMNS)


class RunEntry(Protocol):
    """What lies behind one row of a `RunCatalogue`."""

    @property
    def settings(self) -> Settings:
        """The settings that gave the row's members."""

    @property
    def source(self) -> str:
        """Where the stars come from, or empty text for a failure. Rows with one source all open, or all do not."""

    @property
    def release(self) -> str | None:
        """The Gaia release that the stars are known to be of."""

    def open(self, watch: Watch | None = None) -> Stars:
        """Read the field in which the row's cluster was measured."""

    def members(self) -> pd.DataFrame:
        """Read the row's stored members, with the `LISTED_COLUMNS` and any joined ones. Nothing is refitted."""

    @property
    def members_were_edited(self) -> bool:
        """Whether the file of the row's stored members is known to have changed since mlmoc wrote it."""

    @property
    def isochrone(self) -> Mapping[str, Any] | None:
        """The isochrone that the row's diagram shows, as a summary's ``isochrone`` has it; None if none was fitted."""


@dataclass(frozen=True, eq=False)
class RunCatalogue:
    """The results of a batch or of a search.

    Attributes
    ----------
    table
        A row for each cluster or target, with the columns cluster, name and status, and those of a summary. A target
        without a cluster has no ra and dec.
    entries, isochrone_files
        By ``cluster``. Only the rows that were fitted with a file of the user's have one of the second.
    store
        The stars between the clusters, where the folder has them.
    how_found
        Sentences for a paper on how the run found its clusters; empty if the user chose the fields.
    completeness
        The share of planted clusters that a search recovered, where that was measured.
    """

    folder: Path
    headline: str
    notes: Sequence[str]
    table: pd.DataFrame
    entries: Mapping[str, RunEntry]
    isochrone_files: Mapping[str, IsochroneFile]
    store: StarStore | None = None
    how_found: str = ""
    completeness: pd.DataFrame | None = None

    def entry(self, cluster: str) -> RunEntry:
        """Find the entry of the row with this ``cluster`` or ``name``."""
        return self.entries[self.table["cluster"].iloc[place_of(cluster, self.table)]]

    def isochrones(self, cluster: str) -> tuple[Isochrones | None, str]:
        """Read the file of isochrones that gave one row's age, if any. Also give a warning if that now fails."""
        file = self.isochrone_files.get(cluster)
        try:
            return file.read() if file else None, ""
        except MlmocError as error:
            return None, f"{error} Other isochrones are used here, so the age may differ from the catalogue's."

    def clusters_with(self, star: NamedStar) -> pd.DataFrame:
        """Give the cluster, name, source_id and probability of each member list that has a star, likeliest first."""
        found, rows = [], self.table[self.numbers("n_members") > 0]
        for cluster, name in zip(rows["cluster"], rows["name"], strict=True):
            if not star.may_be_of((entry := self.entries[cluster]).release):
                continue
            members = entry.members()
            if (row := star.label_in(members, release_or_default(entry.release).epoch_yr)) is not None:
                found.append((cluster, name, members.loc[row, "source_id"], members.loc[row, "probability"]))
        if not found:  # a list of another release might have it, under another id
            for cluster in rows["cluster"]:
                star.check_release(self.entries[cluster].release)
        table = pd.DataFrame(found, columns=["cluster", "name", "source_id", "probability"], dtype=object)
        return table.convert_dtypes().sort_values("probability", ascending=False, ignore_index=True)

    def describe_clusters_with(self, star: NamedStar, found: pd.DataFrame) -> str:
        """Say in a sentence which clusters `clusters_with` has found a star in."""
        if found.empty:
            return f"No cluster in {self.folder.resolve().name} has a member {star}."
        labels = dict(zip(self.table["cluster"], self.labels, strict=True))
        parts = [f"{labels[row.cluster]}, at {row.probability:.3f}" for row in found.itertuples()]
        return f"The star {star} is a member of {'; and of '.join(parts)}."

    def numbers(self, key: str) -> np.ndarray:
        """Give a column of the table as floats, with NaN for what a row or the whole table lacks."""
        cells = self.table.get(key, pd.Series(np.nan, self.table.index))
        return pd.to_numeric(cells).to_numpy(float, na_value=np.nan)

    @cached_property
    def sky(self) -> SkyLayout:
        """Where the clusters and the stars lie on a map of the sky."""
        return SkyLayout(self.numbers("ra"), self.numbers("dec"), self.store)

    @cached_property
    def labels(self) -> list[str]:
        """A label for each row: its ``cluster``, after its name if it has one."""
        pairs = zip(self.table["cluster"], self.table["name"], strict=True)
        return [cluster if pd.isna(name) else f"{name} ({cluster})" for cluster, name in pairs]

    @cached_property
    def from_above_kpc(self) -> np.ndarray:
        """The clusters' Galactocentric X and Y as two rows, at the distance of the isochrone fit where there is one."""
        fitted_pc = self.numbers("isochrone_distance_pc")
        best_pc = np.where(np.isnan(fitted_pc), self.numbers("distance_pc"), fitted_pc)
        places = zip(self.numbers("ra"), self.numbers("dec"), best_pc, strict=True)
        positions_pc = [
            galactocentric_position_pc(SkyPoint(ra, dec), distance_pc)[:2] for ra, dec, distance_pc in places
        ]
        return np.reshape(positions_pc, (-1, 2)).T / 1000


def members_among(stars: Stars, rows: np.ndarray, probability: np.ndarray) -> pd.DataFrame:
    """Make the table that `RunEntry.members` gives, from these rows of a field and their probabilities."""
    ids = pd.array([None] * len(rows), "Int64") if stars.source_id is None else stars.source_id.array[rows]
    values = {name: stars[name][rows] for name in MEMBER_COLUMNS}
    return pd.DataFrame({"source_id": ids, "probability": probability} | values)


def place_of(cluster: str, table: pd.DataFrame) -> int:
    """Find the number of the row with this ``cluster`` or, failing that, this ``name``."""
    for column in ("cluster", "name"):
        if len(places := np.flatnonzero((table[column] == cluster).fillna(False))):
            return int(places[0])
    raise MlmocError(f"There is no cluster {cluster[:60]!r} here.")


def with_marks(table: pd.DataFrame, folder: Path, after: str = "status") -> pd.DataFrame:
    """Add a folder's marks to its catalogue, as the columns mark and remark after another."""
    marks, place = read_marks(folder).reindex(table["cluster"]), table.columns.get_loc(after) + 1
    marks = marks.replace("", None).astype("str").set_axis(table.index)
    return pd.concat([table.iloc[:, :place], marks, table.iloc[:, place:]], axis=1)
