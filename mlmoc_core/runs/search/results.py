"""What a search found, and the files that say so."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from mlmoc_core.gaia.sighting import sightings_from
from mlmoc_core.gaia.stars import UNITS, Stars
from mlmoc_core.io.formats.parquet import PARQUET_METADATA_KEY
from mlmoc_core.io.formats.writers import table_bytes
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.regions.store import StarStore
from mlmoc_core.runs.marks import read_marks
from mlmoc_core.runs.search.cutouts import Cutout
from mlmoc_core.runs.search.workspace import Workspace, check_version
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError

CATALOGUE, MEMBERS, NEAR_MISSES, NOT_FOUND, SUMMARY = OUTPUTS = (
    "catalogue.csv",
    "members.parquet",
    "near_misses.csv",
    "not_found.csv",
    "search.json",
)
# With these, and with the star store, a row's field can be cut out again. They are not in catalogue.csv.
CUTOUT_COLUMNS = ("sightings", "field_radius_deg", "field_least_parallax_mas")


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
        return with_marks(self._rows.drop(columns=[*CUTOUT_COLUMNS]), self.folder)

    @property
    def members(self) -> pd.DataFrame:
        """A row for each member of each cluster."""
        return pd.read_parquet(self.folder / MEMBERS)

    @property
    def near_misses(self) -> pd.DataFrame:
        """The clumps that fell short."""
        return pd.read_csv(self.folder / NEAR_MISSES)

    @property
    def not_found(self) -> pd.DataFrame:
        """The catalogued clusters in the region that are not among those found."""
        return pd.read_csv(self.folder / NOT_FOUND)

    @cached_property
    def store(self) -> StarStore:
        """The search's copy of the stars."""
        try:
            return StarStore([Workspace(self.folder).stars / part for part in self._parts])
        except OSError as error:
            raise MlmocError("The search's copy of the stars has been deleted. Run the search again.") from error

    def field(self, cluster: str) -> tuple[Stars, Settings]:
        """The stars around one cluster, and the settings with which `find_members` gives its members.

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
        """How its `field` is cut out."""
        sightings, radius_deg, least_parallax_mas = self._rows[[*CUTOUT_COLUMNS]].iloc[place_of(cluster, self._rows)]
        return Cutout(sightings_from(sightings), float(radius_deg), float(least_parallax_mas))


def place_of(cluster: str, table: pd.DataFrame) -> int:
    """Of the row with this ``cluster`` or, failing that, this ``name``."""
    for column in ("cluster", "name"):
        if len(places := np.flatnonzero((table[column] == cluster).fillna(False))):
            return int(places[0])
    raise MlmocError(f"There is no cluster {cluster[:60]!r} here.")


def with_marks(table: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """With the columns mark and remark after ``status``."""
    marks, after = read_marks(folder).reindex(table["cluster"]), table.columns.get_loc("status") + 1
    marks = marks.replace("", None).astype("str").set_axis(table.index)
    return pd.concat([table.iloc[:, :after], marks, table.iloc[:, after:]], axis=1)


def open_search(folder: str | Path) -> SkySearch:
    """The results of a search that has ended.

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
        table = pyarrow.parquet.read_table(Workspace(folder).results)
        about = json.loads(json.loads(table.schema.metadata[PARQUET_METADATA_KEY])["SEARCH"])
    except (OSError, KeyError, pa.ArrowInvalid) as error:
        raise MlmocError(
            f"The folder {folder} holds no finished search. Run mlmoc search to start or resume it."
        ) from error
    check_version(about["summary"])
    return SkySearch(folder, about["summary"], table.to_pandas(), tuple(about["parts"]))


def check_outputs_are_free(workspace: Workspace) -> None:
    """Raise if a result would replace a file that the user wrote or edited, or if the marks cannot be read."""
    ledger = workspace.ledger
    for name in OUTPUTS:
        ledger.check_replaceable(workspace.folder / name)
    read_marks(workspace.folder)


def write_results(
    workspace: Workspace,
    summary: Mapping[str, Any],
    rows: pd.DataFrame,
    members: Iterable[tuple[str, Path]],
    near_misses: pd.DataFrame,
    not_found: pd.DataFrame,
    parts: Iterable[Path],
) -> None:
    """``members`` gives each cluster with the file of its own, and ``parts`` are those of the star store."""
    check_outputs_are_free(workspace)
    ledger, catalogue = workspace.ledger, with_marks(rows.drop(columns=[*CUTOUT_COLUMNS]), workspace.folder)
    tables = {CATALOGUE: catalogue, NEAR_MISSES: near_misses, NOT_FOUND: not_found}
    files = {name: table_bytes(table, {}, {}, "csv") for name, table in tables.items()}
    files |= {MEMBERS: _members_bytes(members, summary), SUMMARY: (json.dumps(summary, indent=2) + "\n").encode()}
    for name, data in files.items():
        ledger.add(workspace.folder / name, data)
        write_atomically(workspace.folder / name, data)
    about = json.dumps({"summary": summary, "parts": [part.name for part in parts]})
    write_atomically(workspace.results, table_bytes(rows, {}, {"SEARCH": about}, "parquet"))


def _members_bytes(members: Iterable[tuple[str, Path]], summary: Mapping[str, Any]) -> bytes:
    none = pd.DataFrame({"source_id": pd.array([], "Int64"), "cluster": pd.array([], "str"), "probability": []})
    tables = (pd.read_parquet(path).sort_values(["source_id", "ra"]).assign(cluster=name) for name, path in members)
    table = pd.concat([none, *tables], ignore_index=True)
    about = {"CREATOR": f"mlmoc {summary['mlmoc_version']}", "SIMULATE": summary["simulated"]}
    return table_bytes(table, UNITS, about | {"RELEASE": summary["release"] or ""}, "parquet")
