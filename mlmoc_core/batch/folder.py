"""A batch's folder: a member table and a record for each target, and the catalogue of them all."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from mlmoc_core.batch.jobs import BatchJob
from mlmoc_core.batch.targets import Target
from mlmoc_core.io.request import Request
from mlmoc_core.io.writers import table_bytes
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError

FORMAT_VERSION = 1
CATALOGUE = "catalogue.csv"
_RECORDS = "records"


@dataclass(frozen=True)
class Record:
    """A job that has ended: with a ``summary``, or with an ``error``."""

    job: BatchJob
    fingerprint: str
    summary: dict[str, Any] | None
    error: str = ""


class Folder:
    """A batch's folder, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser()

    @property
    def holds_a_batch(self) -> bool:
        """Whether a batch has been started in it."""
        return os.path.isfile(self.path / _RECORDS / "order")  # noqa: PTH113

    def outputs(self, jobs: Sequence[BatchJob]) -> list[Path]:
        """The files that these jobs would write."""
        return [self.path / CATALOGUE, *(self.path / job.members_name for job in jobs)]

    def keep(self, record: Record, members: bytes | None) -> None:
        """The record goes last, so that one which exists has its whole table beside it."""
        job = record.job
        self._record_path(job.stem).unlink(missing_ok=True)
        if members is None:
            (self.path / job.members_name).unlink(missing_ok=True)  # it would be that of other settings
        else:
            write_atomically(self.path / job.members_name, members, make_folder=True)
        described = {**asdict(job), "settings": job.settings.to_toml()}
        fields = {"format_version": FORMAT_VERSION, **vars(record), "job": described}
        write_atomically(self._record_path(job.stem), json.dumps(fields, indent=1).encode(), make_folder=True)

    def done(self, job: BatchJob) -> Record | None:
        """The record of a success with just these inputs."""
        record = self._read(job.stem)
        same = record is not None and record.summary is not None and record.fingerprint == job.fingerprint
        return record if same and (self.path / job.members_name).is_file() else None

    def write_catalogue(self, jobs: Sequence[BatchJob], records: dict[str, Record]) -> pd.DataFrame:
        """Write a row for each job, and give the table."""
        rows = [_row(job, records.get(job.stem)) for job in jobs]
        table = pd.DataFrame(rows).convert_dtypes()
        write_atomically(self.path / CATALOGUE, table_bytes(table, {}, {}, "csv"), make_folder=True)
        order = json.dumps([job.stem for job in jobs])
        write_atomically(self.path / _RECORDS / "order", order.encode(), make_folder=True)
        return table

    def finished(self) -> tuple[Record, ...]:
        """The records of the catalogue's rows: clusters first, then fields with none, then failures."""
        try:
            stems = json.loads((self.path / _RECORDS / "order").read_bytes())
        except (OSError, ValueError):
            stems = []
        records = [record for stem in stems if (record := self._read(stem))]
        if not any(record.summary for record in records):
            raise MlmocError(f"The folder {self.path} holds no finished target of mlmoc batch.")
        return tuple(sorted(records, key=lambda r: 2 if r.summary is None else not r.summary["detected"]))

    def _record_path(self, stem: str) -> Path:
        return self.path / _RECORDS / f"{stem}.json"

    def _read(self, stem: str) -> Record | None:
        try:
            fields = json.loads(self._record_path(stem).read_bytes())
        except (OSError, ValueError):
            return None
        if fields.pop("format_version") != FORMAT_VERSION:
            raise MlmocError(f"The batch in {self.path} was written by a later mlmoc. Upgrade it.")
        job = fields["job"]
        target = Target(**job["target"] | {"request": Request(**job["target"]["request"])})
        settings = Settings().updated_from_toml(job["settings"])
        return Record(**fields | {"job": BatchJob(**job | {"target": target, "settings": settings})})


def _row(job: BatchJob, record: Record | None) -> dict[str, Any]:
    if record is None or record.summary is None:
        return {"target": job.label, "status": "failed" if record else "pending", "error": record and record.error}
    plain = {name: value for name, value in record.summary.items() if not isinstance(value, dict | list)}
    for name in ("format_version", "query", "match", "isochrone"):
        del plain[name]
    row = {"target": job.label, "status": "ok", "error": None, "members_file": job.members_name}
    return row | plain | {"notes": " ".join(record.summary["notes"])}
