"""What a search found, and the files that say so."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from mlmoc_core.detection.clump import clumps_from
from mlmoc_core.detection.settings import Detector
from mlmoc_core.gaia.stars import UNITS, Stars
from mlmoc_core.io.formats.parquet import PARQUET_METADATA_KEY
from mlmoc_core.io.formats.writers import table_bytes
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.runs.catalogue import LISTED_COLUMNS, RunCatalogue, place_of, with_marks
from mlmoc_core.runs.folder import CATALOGUE
from mlmoc_core.runs.isochrones import IsochroneFile
from mlmoc_core.runs.search.completeness import completeness_table, in_words
from mlmoc_core.runs.search.cutouts import Cutout
from mlmoc_core.runs.search.folder import (
    FORMAT_VERSION,
    INJECTED,
    MEMBERS,
    NEAR_MISSES,
    NOT_FOUND,
    OUTPUTS,
    SUMMARY,
    SearchFolder,
)
from mlmoc_core.runs.search.wording import headline, how_found, notes_on
from mlmoc_core.runs.stamps import check_version
from mlmoc_core.runs.store.stars import StarStore, is_whole
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch

# With these, and with the star store, a row's field can be cut out again.
CUTOUT_COLUMNS = ("sightings", "field_radius_deg", "field_least_parallax_mas")
# These are kept for each cluster, but are not in catalogue.csv.
UNLISTED_COLUMNS = ("isochrone", *CUTOUT_COLUMNS)


@dataclass(frozen=True, eq=False)
class SkySearch:
    """The results of `search_sky`, as its folder holds them.

    Attributes
    ----------
    folder : pathlib.Path
    summary : dict
        That of ``search.json``: the region's size, ``expected_false_clusters``, the catalogues checked, and
        ``failures``, which is empty if the search is whole.
    """

    folder: Path
    summary: dict[str, Any]
    _rows: pd.DataFrame
    _parts: tuple[str, ...]

    @property
    def catalogue(self) -> pd.DataFrame:
        """A row for each cluster, the most significant first, with its mark as that is now."""
        return with_marks(self._rows.drop(columns=[*UNLISTED_COLUMNS]), self.folder)

    @cached_property
    def members(self) -> pd.DataFrame:
        """A row for each member of each cluster."""
        return self._read(MEMBERS, pd.read_parquet)

    @cached_property
    def _members_were_edited(self) -> bool:
        folder = SearchFolder(self.folder)
        return folder.ledger.exists() and not folder.owns(MEMBERS)

    @property
    def near_misses(self) -> pd.DataFrame:
        """The clumps that fell short."""
        return self._read(NEAR_MISSES, pd.read_csv)

    @property
    def not_found(self) -> pd.DataFrame:
        """The catalogued clusters in the region that are not among those found."""
        return self._read(NOT_FOUND, pd.read_csv)

    @property
    def injected(self) -> pd.DataFrame | None:
        """A row for each simulated cluster that was planted, with whether it was recovered; None if none was."""
        is_there = self.summary.get("n_injected") and (self.folder / INJECTED).exists()
        return self._read(INJECTED, pd.read_csv) if is_there else None

    @property
    def completeness(self) -> pd.DataFrame | None:
        """The share of those that were recovered, with its interval, by mass, distance and age; None if none was."""
        return None if (injected := self.injected) is None else completeness_table(injected)

    def _read(self, name: str, reader: Callable[[Path], pd.DataFrame]) -> pd.DataFrame:
        try:
            return reader(self.folder / name)
        except (OSError, ValueError) as error:
            raise MlmocError(f"{self.folder / name} cannot be read. Delete it, and run the search again.") from error

    @cached_property
    def store(self) -> StarStore:
        """The search's copy of the stars."""
        parts = [SearchFolder(self.folder).stored.stars / part for part in self._parts]
        if not all(map(is_whole, parts)):
            raise MlmocError("The search's copy of the stars has been deleted or damaged. Run the search again.")
        return StarStore(parts)

    def field(self, cluster: str) -> tuple[Stars, Settings]:
        """Read the stars around one cluster, and give the settings with which `find_members` gives its members.

        Parameters
        ----------
        cluster : str
            As in the catalogue's column ``cluster`` or ``name``.

        Returns
        -------
        Stars, Settings
        """
        row, cutout = self._rows.iloc[place_of(cluster, self._rows)], self.cutout(cluster)
        name = row["cluster"] if pd.isna(row["name"]) else f"{row['cluster']} ({row['name']})"
        return cutout.stars(cutout.patch(self.store), name), cutout.settings

    def cutout(self, cluster: str) -> Cutout:
        """Say how a cluster's `field` is cut out of the region."""
        sightings, radius_deg, least_parallax_mas = self._rows[[*CUTOUT_COLUMNS]].iloc[place_of(cluster, self._rows)]
        detector = Detector(**self.summary.get("detector", {}))
        return Cutout(tuple(clumps_from(sightings)), float(radius_deg), float(least_parallax_mas), detector)

    @property
    def run_catalogue(self) -> RunCatalogue:
        """The same results, in the form that the map and the report use."""
        table, grid = self._rows.drop(columns=[*UNLISTED_COLUMNS]), self.summary["isochrones"]
        entries = {cluster: _Entry(self, cluster) for cluster in table["cluster"]}
        files = dict.fromkeys(entries, IsochroneFile(**grid)) if grid else {}
        try:
            store = self.store
        except MlmocError:  # the clusters can still be shown
            store = None
        title, notes = headline(self.summary), notes_on(self.summary)
        completeness = self.completeness
        how = " ".join([how_found(self.summary), *([] if completeness is None else [in_words(completeness)])])
        return RunCatalogue(self.folder, title, notes, table, entries, files, store, how, completeness)


@dataclass(frozen=True)
class _Entry:
    search: SkySearch
    cluster: str
    source = "the search"

    @property
    def settings(self) -> Settings:
        return self.search.cutout(self.cluster).settings

    @property
    def release(self) -> str | None:
        return self.search.summary["release"]

    def open(self, watch: Watch | None = None) -> Stars:
        return self.search.field(self.cluster)[0]

    def members(self) -> pd.DataFrame:
        members = self.search.members
        return members.loc[members["cluster"] == self.cluster, list(LISTED_COLUMNS)].reset_index(drop=True)

    @property
    def members_were_edited(self) -> bool:
        return self.search._members_were_edited

    @property
    def isochrone(self) -> Mapping[str, Any] | None:
        rows = self.search._rows
        return json.loads(rows["isochrone"].iloc[place_of(self.cluster, rows)])


def open_search(folder: str | Path) -> SkySearch:
    """Read the results of a search that has ended.

    Parameters
    ----------
    folder : str or pathlib.Path
        The one that `search_sky` wrote.

    Returns
    -------
    SkySearch
    """
    folder = Path(folder).expanduser()
    try:
        table = pyarrow.parquet.read_table(SearchFolder(folder).results)
        about = json.loads(json.loads(table.schema.metadata[PARQUET_METADATA_KEY])["SEARCH"])
    except (OSError, KeyError, pa.ArrowInvalid) as error:
        raise MlmocError(
            f"The folder {folder} holds no finished search. Run mlmoc search to start or resume it."
        ) from error
    check_version(about["summary"], FORMAT_VERSION)
    return SkySearch(folder, about["summary"], _upgraded(table.to_pandas()), tuple(about["parts"]))


def _upgraded(rows: pd.DataFrame) -> pd.DataFrame:
    """Give the rows of the first release an ``isochrone``, from their fitted values."""
    if "isochrone" in rows:
        return rows
    fitted = rows.reindex(columns=["log_age", "metallicity", "extinction_av_mag", "isochrone_distance_pc"])
    fitted = fitted.rename(columns={"isochrone_distance_pc": "distance_pc"})
    return rows.assign(isochrone=[row.to_json() if row.notna().any() else "null" for _, row in fitted.iterrows()])


def write_results(
    folder: SearchFolder,
    summary: Mapping[str, Any],
    rows: pd.DataFrame,
    members: Iterable[tuple[str, Path]],
    near_misses: pd.DataFrame,
    not_found: pd.DataFrame,
    parts: Iterable[Path],
) -> None:
    """Write a search's files. ``members`` gives each cluster with its own file, and ``parts`` are the star store's."""
    folder.check_replaceable(*OUTPUTS)
    member_table = _member_table(members)
    summary = {**summary, "marks_without_cluster": folder.move_marks(member_table)}
    # The members go first, as they say which cluster each mark is of; and the summary last.
    made_by = {"CREATOR": f"mlmoc {summary['mlmoc_version']}", "SIMULATE": summary["simulated"]}
    folder.write(MEMBERS, table_bytes(member_table, UNITS, made_by | {"RELEASE": summary["release"] or ""}, "parquet"))
    catalogue = with_marks(rows.drop(columns=[*UNLISTED_COLUMNS]), folder.path)
    for name, table in {CATALOGUE: catalogue, NEAR_MISSES: near_misses, NOT_FOUND: not_found}.items():
        folder.write(name, table_bytes(table, {}, {}, "csv"))
    folder.write(SUMMARY, (json.dumps(summary, indent=2) + "\n").encode())
    folder.drop_needless_copies()
    about = json.dumps({"summary": summary, "parts": [part.name for part in parts]})
    write_atomically(folder.results, table_bytes(rows, {}, {"SEARCH": about}, "parquet"))


def _member_table(members: Iterable[tuple[str, Path]]) -> pd.DataFrame:
    none = {"source_id": pd.array([], "Int64"), "cluster": pd.array([], "str"), "probability": [], "ra": [], "dec": []}
    tables = (pd.read_parquet(path).sort_values(["source_id", "ra"]).assign(cluster=name) for name, path in members)
    return pd.concat([pd.DataFrame(none), *tables], ignore_index=True)
