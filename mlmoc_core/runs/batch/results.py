"""The catalogue of a batch: a row for each job."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mlmoc_core.export.summary import plain_values
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.files import read_stars
from mlmoc_core.io.joins.attaching import FROM_SPECTRA
from mlmoc_core.io.joins.identities import IDENTIFYING
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.runs.batch.jobs import BatchJob
from mlmoc_core.runs.batch.records import Record
from mlmoc_core.runs.catalogue import RunCatalogue, members_among
from mlmoc_core.support.digests import digest_of
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch


def catalogue_of(jobs: Iterable[BatchJob], records: Mapping[str, Record]) -> pd.DataFrame:
    """Make the rows of catalogue.csv. A cell is empty where a summary of another version lacks its key."""
    rows = (_row(job, records.get(job.stem)) for job in jobs)
    return pd.DataFrame([{name: _storable(cell) for name, cell in row.items()} for row in rows]).convert_dtypes()


def _row(job: BatchJob, record: Record | None) -> dict[str, Any]:
    row = {"target": job.label, "status": "pending", "error": None, "members_file": None}
    row |= {"cluster": job.stem, "name": None}
    if record is None:
        return row
    if record.summary is None:
        return row | {"status": "failed", "error": record.error}
    row |= {"status": "ok", "members_file": record.job.members_name}
    if record.error:
        row["error"] = f"This is an earlier result. The last run failed: {record.error}"
    plain = {name: value for name, value in plain_values(record.summary).items() if name not in row}
    naming = {column: value for column, value in record.naming.items() if column != "status"}
    name = (naming or {"name": plain.get("cluster_name")})["name"]  # a saved analysis brings its own catalogue
    return (
        row | naming | plain | naming | {"name": name, "cluster_name": name, "notes": " ".join(record.summary["notes"])}
    )


def _storable(cell: object) -> object:
    """Escape the bytes of a file's name that are not UTF-8, which pandas refuses."""
    return cell.encode(errors="backslashreplace").decode() if isinstance(cell, str) else cell


@dataclass(frozen=True)
class _Entry:
    record: Record
    folder: Path

    @property
    def settings(self) -> Settings:
        return self.record.job.settings

    @property
    def source(self) -> str:
        target = self.record.job.target
        return "" if self.record.summary is None else "the archive" if target.is_remote else target.request.target

    @property
    def release(self) -> str | None:
        return self.settings.gaia_release or (self.record.summary or {}).get("release")

    def open(self, watch: Watch | None = None) -> Stars:
        return self.record.open(watch)

    def members(self) -> pd.DataFrame:
        job = self.record.job
        # The member table has its own columns of ids and positions, and a joined table's may have been renamed.
        columns = {
            name: column for name, column in job.target.columns.items() if name not in (*IDENTIFYING, *FROM_SPECTRA)
        }
        stars = read_stars(self.folder / job.members_name, columns)
        probability = pd.to_numeric(stars.table.get("probability", np.nan), errors="coerce")  # it may have been edited
        members = members_among(stars, np.arange(len(stars)), probability)
        joined = [name for each in (self.record.summary or {}).get("joins", ()) for name in each["added_columns"]]
        return members.join(stars.table.filter(joined).drop(columns=members.columns, errors="ignore"))

    @property
    def members_were_edited(self) -> bool:
        name = self.record.job.members_name
        return self.record.tables.get(name) not in (None, digest_of(self.folder / name))

    @property
    def isochrone(self) -> Mapping[str, Any] | None:
        return (self.record.summary or {}).get("isochrone")


def batch_catalogue(folder: Path, records: Iterable[Record]) -> RunCatalogue:
    """List a batch's finished targets: clusters first, then fields with none, then failures."""
    records = sorted(records, key=lambda record: 2 if record.summary is None else not record.summary["detected"])
    if not any(record.summary for record in records):
        raise MlmocError(f"The folder {folder} holds no finished target of mlmoc batch.")
    by_stem = {record.job.stem: record for record in records}
    rows = catalogue_of((record.job for record in records), by_stem)
    first = ["cluster", "name", "status"]
    table = rows.assign(status=list(map(_status, records)))[[*first, *rows.columns.drop(first)]]
    is_cluster = rows["detected"].fillna(False).to_numpy(bool)
    table.loc[~is_cluster, table.columns.intersection(["ra", "dec"])] = None

    headline = f"{folder.resolve().name}: a cluster in {is_cluster.sum():,} of {len(table):,} targets."
    entries = {stem: _Entry(record, folder) for stem, record in by_stem.items()}
    files = {stem: record.job.isochrones for stem, record in by_stem.items() if record.job.isochrones}
    return RunCatalogue(folder, headline, (), table, entries, files)


def _status(record: Record) -> str:
    if record.summary is None:
        return f"failed: {record.error}"
    return record.naming.get("status", "found") if record.summary["detected"] else record.summary["verdict"]
