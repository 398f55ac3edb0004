"""What a batch remembers of each job, and its stored form."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from mlmoc_core.gaia.stars import KINEMATICS, Stars
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.io.request import Request
from mlmoc_core.models.version_1 import first_demo
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.runs.batch.jobs import BatchJob
from mlmoc_core.runs.batch.version_1 import upgraded_record
from mlmoc_core.runs.isochrones import IsochroneFile
from mlmoc_core.runs.joins import JoinFile
from mlmoc_core.runs.naming import Names, Shape
from mlmoc_core.runs.stamps import Stamp, check_version, read_json
from mlmoc_core.runs.targets import Target
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.version import VERSION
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
        The SHA-256 of each member table of this result, by name.
    is_first_demo
        Whether the target is the demo as the first release simulated it.
    naming
        What the catalogues of known clusters say of it, as `Names.columns` gives that. Empty if none was checked.
    """

    job: BatchJob
    summary: dict[str, Any] | None
    error: str = ""
    stamp: Stamp | None = None
    tables: dict[str, str] = field(default_factory=dict)
    is_first_demo: bool = False
    naming: dict[str, Any] = field(default_factory=dict)

    @property
    def file_has_changed(self) -> bool:
        """Whether the target is a file that is no longer the one which gave the summary."""
        path = self.job.target.path
        return bool(self.summary and path and not (self.stamp and self.stamp.matches(path)))

    def named_by(self, catalogues: Sequence[Catalogue]) -> "Record":
        """Look the cluster up in some catalogues. With none, or with no cluster, the record stays as it is."""
        if not (catalogues and (summary := self.summary) and summary["detected"] and summary["n_members"]):
            return self
        centre, median = SkyPoint(summary["ra"], summary["dec"]), tuple(summary[f"{n}_median"] for n in KINEMATICS)
        field_radius_deg = summary["selection"]["radius_deg"]
        shape = Shape(centre, median, summary["half_number_radius_arcmin"] / 60, field_radius_deg)
        return replace(self, naming=Names([shape], catalogues).columns(0, bool(summary.get("is_beyond_galaxy"))))

    def still_holds_for(self, job: BatchJob) -> bool:
        """Tell whether a job would give the result that is recorded here."""
        is_current = self.summary is not None and self.summary["mlmoc_version"] == VERSION
        return is_current and self.job.options == job.options and not self.file_has_changed

    def open(self, watch: Watch | None = None) -> Stars:
        """Read the target's stars as they are now, with a note if they are not those of its row."""
        if self.is_first_demo:
            return first_demo()
        stars = self.job.target.for_settings(self.job.settings, watch).open(watch)
        if not self.file_has_changed:
            return stars
        note = "This file has changed since the batch ran, and no longer matches its row in the catalogue."
        return replace(stars, notes=(note, *stars.notes))


def job_fields(job: BatchJob) -> dict[str, Any]:
    """Turn a job into plain data."""
    isochrones = job.isochrones and asdict(job.isochrones)
    return {**vars(job), "target": asdict(job.target), "settings": job.settings.to_toml(), "isochrones": isochrones}


def job_from(fields: dict[str, Any]) -> BatchJob:
    """Make a job from the plain data that `job_fields` gave."""
    joins = tuple(JoinFile(**each) for each in fields["target"].get("joins", ()))
    target = Target(**fields["target"] | {"request": Request(**fields["target"]["request"]), "joins": joins})
    settings = _settings_from(fields["settings"])
    isochrones = IsochroneFile(**fields["isochrones"]) if fields.get("isochrones") else None
    return BatchJob(fields["label"], fields["stem"], target, settings, fields["file_format"], isochrones)


@lru_cache  # most targets of a batch have the same
def _settings_from(text: str) -> Settings:
    return Settings().updated_from_toml(text)


def record_bytes(record: Record) -> bytes:
    """Write a record as JSON."""
    described = {"job": job_fields(record.job), "stamp": record.stamp and asdict(record.stamp)}
    return json.dumps({"format_version": FORMAT_VERSION, **vars(record), **described}, indent=1).encode()


def read_record(file: Path) -> Record | None:
    """Read a record of this or any earlier format version, or give None if it is damaged."""
    try:
        check_version(fields := read_json(file), FORMAT_VERSION)
        fields = upgraded_record(fields)
        job, stamp = job_from(fields["job"]), fields["stamp"] and Stamp(**fields["stamp"])
        plain = {name: fields[name] for name in ("summary", "error", "tables", "is_first_demo", "naming")}
        return Record(job, stamp=stamp, **plain)
    except (ValueError, KeyError, TypeError):
        return None
