"""A batch's folder: a member table and a record for each target, and the catalogue of them all."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from mlmoc_core.io.formats.writers import table_bytes
from mlmoc_core.runs.batch.catalogue import catalogue_of
from mlmoc_core.runs.batch.jobs import BatchJob
from mlmoc_core.runs.batch.names import named
from mlmoc_core.runs.batch.records import (
    FORMAT_VERSION,
    Record,
    check_version,
    job_fields,
    job_from,
    record_bytes,
    record_from,
)
from mlmoc_core.runs.batch.version_1 import adopt, is_catalogue, seems_unedited
from mlmoc_core.runs.ledger import Ledger, in_the_way
from mlmoc_core.runs.lock import holding
from mlmoc_core.runs.stamps import digest_of
from mlmoc_core.support.atomic import check_outputs, write_atomically
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.version import VERSION
from mlmoc_core.support.watch import Progress

CATALOGUE = "catalogue.csv"


class Folder:
    """A batch's folder, which need not exist yet. Write to it only while it is `locked`.

    Attributes
    ----------
    jobs
        The job of each row of the catalogue, by stem.
    records
        Those of the rows that are not pending.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser()
        self.jobs: dict[str, BatchJob] = {}
        self.records: dict[str, Record] = {}
        self._catalogue = self.path / CATALOGUE
        self._state = self.path / "records"
        self._order, self._written, self._lock = (self._state / name for name in ("order", "written", "lock"))

    @property
    def holds_a_batch(self) -> bool:
        """Whether a batch has been started in it."""
        return os.path.isfile(self._order)  # noqa: PTH113

    def finished(self) -> tuple[Record, ...]:
        """The records of the catalogue's rows: clusters first, then fields with none, then failures."""
        self._load()
        records = [self.records[stem] for stem in self.jobs if stem in self.records]
        if not any(record.summary for record in records):
            raise MlmocError(f"The folder {self.path} holds no finished target of mlmoc batch.")
        return tuple(sorted(records, key=lambda r: 2 if r.summary is None else not r.summary["detected"]))

    @contextmanager
    def locked(self, report: Callable[[Progress], None]) -> Iterator[None]:
        """Wait for any other batch here to end."""
        waiting = Progress(f"Another batch is working in {self.path}. Waiting for it to end")
        with ExitStack() as stack:
            with self._writing():
                self._claim()
                stack.enter_context(holding(self._lock, partial(report, waiting)))
            self._load()
            yield

    def enter(self, jobs: Sequence[BatchJob]) -> tuple[list[BatchJob], list[BatchJob]]:
        """Give each job a row, or refuse if a file of the user's is in the way.

        Returns
        -------
        tuple
            The jobs under their stems in this folder; and those that are still to do, each once.
        """
        with self._writing():
            taken = [file.name.rpartition("_members.")[0] for file in self.path.iterdir()]
            jobs = named(jobs, self.jobs.values(), [*taken, *(file.stem for file in self._state.glob("*.json"))])
            distinct = {job.stem: job for job in jobs}
            waiting = [job for job in distinct.values() if not self._is_done(job)]
            tables = [self.path / job.members_name for job in waiting]
            check_outputs([self._catalogue, *tables], [job.target.path for job in jobs])
            if isinstance(self._stored_order(), list) and is_catalogue(self._catalogue, self._order):
                adopt(self._catalogue, self._state, self._ledger)
            self._ledger.check_replaceable(self._catalogue)
            for job, table in zip(waiting, tables, strict=True):
                if not self._is_from_version_1(job):
                    self._ledger.check_replaceable(table)

            for stem in distinct.keys() - {job.stem for job in waiting}:
                if self.records[stem].error:  # the failure was of other inputs than those now asked for
                    self._keep_record(replace(self.records[stem], error=""))
            self.jobs |= {job.stem: job for job in jobs if job.stem not in self.records}
            order = {"format_version": FORMAT_VERSION, "jobs": [job_fields(job) for job in self.jobs.values()]}
            write_atomically(self._order, json.dumps(order).encode())
        return jobs, waiting

    def keep(self, record: Record, members: bytes | None) -> Record:
        """Store how a job ended, and give the record of that. A failure leaves any earlier result in place."""
        job, earlier = record.job, self.records.get(record.job.stem)
        with self._writing():
            if members is not None:
                table = self.path / job.members_name
                if self._is_from_version_1(job):
                    adopt(table, self._state, self._ledger)
                if not os.path.lexists(table) or self._ledger.owns(table):
                    return self._keep_result(record, members, earlier)
                record = Record(job, None, str(in_the_way(table)))  # it came, or was edited, while the job ran
            self._keep_record(replace(earlier, error=record.error) if earlier and earlier.summary else record)
        return record

    def write_catalogue(self) -> None:
        """Write a row for every job that the folder has had."""
        data = table_bytes(catalogue_of(self.jobs.values(), self.records), {}, {}, "csv")
        self._ledger.check_replaceable(self._catalogue)
        with self._writing():
            self._ledger.add(self._catalogue, data)
            write_atomically(self._catalogue, data)

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self._written)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise MlmocError(f"Cannot write in {self.path}: {error.strerror}.") from error

    def _claim(self) -> None:
        """Mark the folder as a batch's, unless it has something else under the names that a batch needs."""
        # Looked at before the mark, which another batch that is starting here writes first.
        has_catalogue, has_state = os.path.lexists(self._catalogue), any(self._state.glob("*"))
        if not self._written.exists() and self._stored_order() is None:
            if has_catalogue or has_state:
                raise in_the_way(self._catalogue if has_catalogue else self._state)
            self._state.mkdir(parents=True, exist_ok=True)
        self._written.touch()

    def _stored_order(self) -> list[str] | dict[str, Any] | None:
        """Version 1 listed stems alone. None if the file is missing or damaged."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            order = json.loads(self._order.read_bytes())
            if not (isinstance(order, list) and all(isinstance(stem, str) for stem in order)):
                check_version(order)
            return order
        return None

    def _load(self) -> None:
        order, self.jobs, self.records = self._stored_order(), {}, {}
        for file in sorted(self._state.glob("*.json")):
            with suppress(OSError):
                if (record := record_from(file.read_bytes())) and record.job.stem == file.stem:
                    self.records[file.stem] = record
        if isinstance(order, list):
            self.jobs = {stem: self.records[stem].job for stem in order if stem in self.records}
        elif order:
            with suppress(KeyError, TypeError):  # if it is damaged, the records still tell all that was finished
                self.jobs = {fields["stem"]: job_from(fields) for fields in order["jobs"]}
        # This also brings back the rows that a second batch dropped from a folder of version 1.
        self.jobs |= {stem: record.job for stem, record in self.records.items()}

    def _is_done(self, job: BatchJob) -> bool:
        record, table = self.records.get(job.stem), self.path / job.members_name
        if record is None or record.job.file_format != job.file_format or not _still_holds(record, job):
            return False
        if (digest := digest_of(table)) is None:
            return False
        # A table that the user has edited stays. One of mlmoc's that is not the record's was left by a kill.
        return digest == record.tables.get(table.name) or not self._ledger.owns(table)

    def _is_from_version_1(self, job: BatchJob) -> bool:
        """Whether the job's table is one that version 1 wrote, and shows no sign of an edit."""
        record = self.records.get(job.stem)
        has_no_digest = record is not None and (job.members_name, None) in record.tables.items()
        return has_no_digest and seems_unedited(self.path / job.members_name, self._record_path(job))

    def _record_path(self, job: BatchJob) -> Path:
        return self._state / f"{job.stem}.json"

    def _keep_record(self, record: Record) -> None:
        write_atomically(self._record_path(record.job), record_bytes(record))
        self.jobs[record.job.stem], self.records[record.job.stem] = record.job, record

    def _keep_result(self, record: Record, members: bytes, earlier: Record | None) -> Record:
        job, table = record.job, self.path / record.job.members_name
        other_formats = earlier.tables if earlier and _still_holds(earlier, job) else {}
        record = replace(record, tables={**other_formats, table.name: self._ledger.add(table, members)})
        # Both are written in full before either takes its place, so that a full disk leaves the earlier result whole.
        next_table, next_record = self._state / "next_table", self._state / "next_record"
        try:
            next_table.write_bytes(members)
            next_record.write_bytes(record_bytes(record))
            next_table.replace(table)
            next_record.replace(self._record_path(job))
        finally:
            next_table.unlink(missing_ok=True)
            next_record.unlink(missing_ok=True)
        self.jobs[job.stem], self.records[job.stem] = job, record
        for name in earlier.tables.keys() - record.tables.keys() if earlier else ():
            if self._ledger.owns(self.path / name):  # in another format, it would pass for the new result
                (self.path / name).unlink()
        return record


def _still_holds(record: Record, job: BatchJob) -> bool:
    """Whether the job would give the result that is recorded in its row."""
    return (
        record.summary is not None
        and record.summary["mlmoc_version"] == VERSION
        and record.job.options == job.options
        and not record.file_has_changed
    )
