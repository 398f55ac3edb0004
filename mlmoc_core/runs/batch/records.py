"""What a batch remembers of each job, and its stored form."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.request import Request
from mlmoc_core.models.version_1 import first_demo
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.runs.batch.jobs import BatchJob
from mlmoc_core.runs.batch.targets import DEMO, Target
from mlmoc_core.runs.batch.version_1 import stamp_from
from mlmoc_core.runs.isochrones import IsochroneFile
from mlmoc_core.runs.stamps import Stamp
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Record:
    """A job that has ended.

    Attributes
    ----------
    summary
        None if it has never succeeded.
    error
        Why the last try failed. Beside a summary, that try was a later one, and the rest describes the success.
    stamp
        Of the target's file, if it has one.
    tables
        The SHA-256 of each member table of this result, by name. Format version 1 kept none, and gives None.
    is_of_version_1
        Whether the summary was first stored in that format.
    """

    job: BatchJob
    summary: dict[str, Any] | None
    error: str = ""
    stamp: Stamp | None = None
    tables: dict[str, str | None] = field(default_factory=dict)
    is_of_version_1: bool = False

    @property
    def file_has_changed(self) -> bool:
        """Whether the target is a file that is no longer the one which gave the summary."""
        path = self.job.target.path
        return bool(self.summary and path and not (self.stamp and self.stamp.matches(path)))

    def open(self, watch: Watch | None = None) -> Stars:
        """The target's stars as they are now, with a note if they are not those of its row."""
        if self.is_of_version_1 and self.job.target.request.target == DEMO:
            return first_demo()
        stars = self.job.target.open(watch)
        if not self.file_has_changed:
            return stars
        note = "This file has changed since the batch ran, and no longer matches its row in the catalogue."
        return replace(stars, notes=(note, *stars.notes))


def job_fields(job: BatchJob) -> dict[str, Any]:
    """A job as plain data."""
    isochrones = job.isochrones and asdict(job.isochrones)
    return {**vars(job), "target": asdict(job.target), "settings": job.settings.to_toml(), "isochrones": isochrones}


def job_from(fields: dict[str, Any]) -> BatchJob:
    """The reverse of `job_fields`."""
    target = Target(**fields["target"] | {"request": Request(**fields["target"]["request"])})
    settings = _settings_from(fields["settings"])
    isochrones = IsochroneFile(**fields["isochrones"]) if fields.get("isochrones") else None
    return BatchJob(fields["label"], fields["stem"], target, settings, fields["file_format"], isochrones)


@lru_cache  # most targets of a batch have the same
def _settings_from(text: str) -> Settings:
    return Settings().updated_from_toml(text)


def record_bytes(record: Record) -> bytes:
    """A record as JSON."""
    described = {"job": job_fields(record.job), "stamp": record.stamp and asdict(record.stamp)}
    return json.dumps({"format_version": FORMAT_VERSION, **vars(record), **described}, indent=1).encode()


def check_version(fields: dict[str, Any]) -> None:
    """Raise if these stored fields are too new to be read."""
    if fields["format_version"] > FORMAT_VERSION:
        raise MlmocError("This batch was written by a later mlmoc. Upgrade it.")


def record_from(data: bytes) -> Record | None:
    """A record of this or any earlier format version, or None if it is damaged."""
    try:
        fields = json.loads(data)
        check_version(fields)
        job, summary, error = job_from(fields["job"]), fields["summary"], fields["error"]
        if fields["format_version"] > 1:
            stamp = fields["stamp"] and Stamp(**fields["stamp"])
            return Record(job, summary, error, stamp, fields["tables"], fields.get("is_of_version_1", False))
        if summary is None:
            return Record(job, None, error)
        return Record(job, summary, error, stamp_from(job, fields), {job.members_name: None}, is_of_version_1=True)
    except (ValueError, KeyError, TypeError):
        return None
