"""The clusters of a search or of a batch, alike, as a map shows them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.models.isochrones import Isochrones
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.regions.store import StarStore
from mlmoc_core.runs.batch.catalogue import catalogue_of
from mlmoc_core.runs.batch.folder import Folder
from mlmoc_core.runs.batch.records import Record
from mlmoc_core.runs.isochrones import IsochroneFile
from mlmoc_core.runs.marks import write_mark
from mlmoc_core.runs.search.results import SkySearch, open_search, place_of
from mlmoc_core.runs.search.wording import headline, notes_on
from mlmoc_core.runs.search.workspace import Workspace
from mlmoc_core.sky.galaxy import from_galactic_deg, galactocentric_position_pc, to_galactic_deg
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch

# A view that holds more stars than this shows a sample.
_MOST_MAPPED_STARS = 2_000_000
# A view is probed on a grid of this many points a side, to find the cone that holds it.
_PROBES = 9


@dataclass(frozen=True, eq=False)
class Atlas:
    """Attributes
    ----------
    table
        A row for each cluster or target. It has the columns cluster, name and status, and those of a summary.
    search, records
        It is of one or the other. A batch has a record for each row, and no stars between its targets.
    isochrone_files
        By ``cluster``, for the rows that were fitted with a file of the user's.
    """

    folder: Path
    headline: str
    notes: Sequence[str]
    table: pd.DataFrame
    search: SkySearch | None = None
    records: Sequence[Record] = ()
    isochrone_files: Mapping[str, IsochroneFile] = field(default_factory=dict)

    def stars(self, cluster: str, watch: Watch | None = None) -> Stars:
        """The field of one row."""
        return self.search.field(cluster)[0] if self.search else self.records[place_of(cluster, self.table)].open(watch)

    def settings(self, cluster: str) -> Settings:
        """Those that gave one row's members."""
        if self.search:
            return self.search.cutout(cluster).settings
        return self.records[place_of(cluster, self.table)].job.settings

    def isochrones(self, cluster: str) -> tuple[Isochrones | None, str]:
        """Those of the file that gave one row's age, if any; and a warning if it can no longer be read."""
        file = self.isochrone_files.get(cluster)
        try:
            return file.read() if file else None, ""
        except MlmocError as error:
            return None, f"{error} Other isochrones are used here, so the age may differ from the catalogue's."

    def sources(self) -> dict[str, str]:
        """Where the stars of each row with a result come from. If one cannot be had, nor can others from there."""
        if self.search:
            return dict.fromkeys(self.table["cluster"], "the search")
        jobs = (record.job for record in self.records if record.summary)
        return {job.stem: "the archive" if job.target.is_remote else job.target.request.target for job in jobs}

    @cached_property
    def labels(self) -> list[str]:
        """Each row's ``cluster``, after its name if it has one."""
        pairs = zip(self.table["cluster"], self.table["name"], strict=True)
        return [cluster if pd.isna(name) else f"{name} ({cluster})" for cluster, name in pairs]

    @cached_property
    def from_above_kpc(self) -> np.ndarray:
        """Rows of the clusters' Galactocentric X and Y, at the distance of the isochrone fit where there is one."""
        fitted_pc = self.numbers("isochrone_distance_pc")
        best_pc = np.where(np.isnan(fitted_pc), self.numbers("distance_pc"), fitted_pc)
        places = zip(self.numbers("ra"), self.numbers("dec"), best_pc, strict=True)
        positions_pc = [
            galactocentric_position_pc(SkyPoint(ra, dec), distance_pc)[:2] for ra, dec, distance_pc in places
        ]
        return np.reshape(positions_pc, (-1, 2)).T / 1000

    def numbers(self, key: str) -> np.ndarray:
        """A column of the table, with NaN for what a row or the whole table lacks."""
        cells = self.table.get(key, pd.Series(np.nan, self.table.index))
        return pd.to_numeric(cells).to_numpy(float, na_value=np.nan)

    @cached_property
    def galactic_deg(self) -> np.ndarray:
        """Rows of the clusters' longitudes, `unwrapped`, and latitudes."""
        l_deg, b_deg = to_galactic_deg(self.numbers("ra"), self.numbers("dec"))
        return np.array([self.unwrapped(l_deg), b_deg])

    def unwrapped(self, l_deg: np.ndarray) -> np.ndarray:
        """Longitudes from -180 to 180 if the region lies across 0 or all round; else from 0 to 360."""
        return (l_deg + 180) % 360 - 180 if self._lies_across_zero else l_deg

    @cached_property
    def _lies_across_zero(self) -> bool:
        l_deg = self._outline_deg[0]
        return bool(len(l_deg) and np.ptp((l_deg + 180) % 360) < max(np.ptp(l_deg) - 1, 360 * (np.ptp(l_deg) > 270)))

    @cached_property
    def _store(self) -> StarStore | None:
        try:
            return self.search.store if self.search else None
        except MlmocError:  # the clusters can still be shown
            return None

    @cached_property
    def _outline_deg(self) -> np.ndarray:
        """Longitudes and latitudes of a sample of the stars or, without those, of the clusters."""
        places = (
            self._store.sample_deg(_MOST_MAPPED_STARS) if self._store else (self.numbers("ra"), self.numbers("dec"))
        )
        l_b_deg = np.array(to_galactic_deg(*places))
        return l_b_deg[:, np.isfinite(l_b_deg[0])]

    @property
    def extent_deg(self) -> np.ndarray:
        """Rows of the ends in longitude, `unwrapped`, and in latitude, with a margin."""
        l_deg, b_deg = self._outline_deg
        if not len(l_deg):
            return np.array([[0.0, 360], [-90, 90]])
        ends_deg = np.array([[each.min(), each.max()] for each in (self.unwrapped(l_deg), b_deg)], float)
        # A sample stops short of the edges by about the gap between its points.
        return ends_deg + np.outer(np.ptp(ends_deg, axis=1), [-1, 1]) / np.sqrt(len(l_deg))

    def stars_in_view(
        self, l_range_deg: Sequence[float], b_range_deg: Sequence[float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Longitudes, `unwrapped`, and latitudes of the stars there and around; or of a sample, if they are many."""
        if self._store is None:
            return np.empty(0), np.empty(0)
        probes = np.meshgrid(*(np.linspace(low, high, _PROBES) for low, high in (l_range_deg, b_range_deg)))
        ra_deg, dec_deg = from_galactic_deg(*(each.ravel() for each in probes))
        middle = SkyPoint(ra_deg[len(ra_deg) // 2], dec_deg[len(ra_deg) // 2])
        radius_deg = min(1.05 * float(middle.separation_deg(ra_deg, dec_deg).max()), 179)
        patch = self._store.patch(middle, radius_deg, -np.inf, with_faint=True)
        l_deg, b_deg = (
            self._outline_deg if patch.n_rows > _MOST_MAPPED_STARS else to_galactic_deg(*patch.positions_deg())
        )
        return self.unwrapped(l_deg), b_deg


def holds_an_atlas(folder: Path) -> bool:
    """Whether a search or a batch has been started in it."""
    return os.path.isdir(Workspace(folder.expanduser()).work) or Folder(folder).holds_a_batch  # noqa: PTH112


def open_atlas(folder: Path) -> Atlas:
    """Of the search or the batch in a folder."""
    folder = folder.expanduser()
    if Folder(folder).holds_a_batch:
        return _of_batch(folder, Folder(folder).finished())
    search = open_search(folder)
    table, summary = search.catalogue.drop(columns=["mark", "remark"]), search.summary
    files = dict.fromkeys(table["cluster"], IsochroneFile(**summary["isochrones"])) if summary["isochrones"] else {}
    return Atlas(folder, headline(summary), notes_on(summary), table, search, isochrone_files=files)


def _of_batch(folder: Path, records: Sequence[Record]) -> Atlas:
    by_stem = {record.job.stem: record for record in records}
    rows = catalogue_of((record.job for record in records), by_stem)
    status = [_status(record) for record in records]
    first = pd.DataFrame({"cluster": list(by_stem), "name": rows.get("cluster_name"), "status": status})
    table = pd.concat([first, rows.drop(columns="status")], axis=1)
    is_cluster = rows["detected"].fillna(False).to_numpy(bool)
    table.loc[~is_cluster, table.columns.intersection(["ra", "dec"])] = None

    headline = f"{folder.resolve().name}: a cluster in {is_cluster.sum():,} of {len(table):,} targets."
    files = {stem: record.job.isochrones for stem, record in by_stem.items() if record.job.isochrones}
    return Atlas(folder, headline, (), table, records=records, isochrone_files=files)


def _status(record: Record) -> str:
    if record.summary is None:
        return f"failed: {record.error}"
    return "found" if record.summary["detected"] else record.summary["verdict"]


def mark_cluster(folder: str | Path, cluster: str, mark: str | None = None, remark: str | None = None) -> None:
    """Note what you think of a cluster, in the folder's ``marks.csv``.

    Parameters
    ----------
    folder : str or pathlib.Path
        Of a search or a batch.
    cluster : str
        As in a search's column ``cluster`` or ``name``; or a batch's target, as its member table is named.
    mark : str, optional
        ``"real"``, ``"doubtful"`` or ``"false"``. None leaves it as it is, and empty text removes it.
    remark : str, optional
        Likewise.
    """
    atlas = open_atlas(Path(folder))
    write_mark(atlas.folder, atlas.table["cluster"].iloc[place_of(cluster, atlas.table)], mark, remark)
