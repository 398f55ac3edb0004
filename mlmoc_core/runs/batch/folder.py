"""A batch's folder: a member table and a record for each target, and the catalogue of them all."""

import json
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from mlmoc_core.io.formats.writers import table_bytes
from mlmoc_core.runs.batch import version_1
from mlmoc_core.runs.batch.jobs import BatchJob
from mlmoc_core.runs.batch.names import named
from mlmoc_core.runs.batch.records import FORMAT_VERSION, Record, job_fields, job_from, read_record, record_bytes
from mlmoc_core.runs.batch.results import catalogue_of
from mlmoc_core.runs.catalogue import with_marks
from mlmoc_core.runs.folder import CATALOGUE, RunFolder, in_the_way
from mlmoc_core.runs.stamps import check_version
from mlmoc_core.support.atomic import check_outputs, write_atomically
from mlmoc_core.support.digests import digest_of
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch

_CATALOGUE_EVERY_S = 10.0


class BatchFolder(RunFolder):
    """A batch's folder, which need not exist yet.

    Attributes
    ----------
    jobs, records
        By stem, the job of each row of the catalogue, and the record of each that is not pending. `load` fills them.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "records")
        self.jobs: dict[str, BatchJob] = {}
        self.records: dict[str, Record] = {}
        self.order = self.work / "order"
        self._catalogue_written_s = 0.0

    def load(self) -> None:
        """Read the jobs and the records. A damaged record is left out, so that its job is done again."""
        self.jobs = self._listed_jobs() or {}
        records = {file.stem: read_record(file) for file in sorted(self.work.glob("*.json"))}
        self.records = {stem: record for stem, record in records.items() if record and record.job.stem == stem}
        self.jobs |= {stem: record.job for stem, record in self.records.items()}  # the list may be damaged, or short

    def _listed_jobs(self) -> dict[str, BatchJob] | None:
        """Read the job of each row, or give None if that list is missing or damaged."""
        with suppress(KeyError, TypeError):
            check_version(order := version_1.read_order(self.order), FORMAT_VERSION)
            return {fields["stem"]: job_from(fields) for fields in order["jobs"]}
        return None

    @contextmanager
    def locked(self, watch: Watch) -> Iterator[None]:
        """Lock and `load` the folder. One that has something else under the names that a batch needs is refused."""
        # These are looked at before the ledger, which another batch that is starting here makes first.
        has_catalogue, has_work = os.path.lexists(self.path / CATALOGUE), any(self.work.glob("*"))
        if (has_catalogue or has_work) and not self.ledger.exists() and self._listed_jobs() is None:
            raise in_the_way(self.path / CATALOGUE if has_catalogue else self.work)
        with super().locked(watch):
            with self.writing():
                version_1.adopt_files(self, self.order)
            self.load()
            yield

    def enter(
        self, jobs: Sequence[BatchJob], name: Callable[[Record], Record]
    ) -> tuple[list[BatchJob], list[BatchJob]]:
        """Give each job a row, or refuse if a file of the user's is in the way.

        The record of a job that is done already is put through ``name``, as the catalogues may be new.

        Returns
        -------
        tuple
            The jobs under their stems in this folder; and those that are still to do, each once.
        """
        with self.writing():
            taken = [file.name.rpartition("_members.")[0] for file in self.path.iterdir()]
        self._follow_moved_files(jobs)
        jobs = named(jobs, self.jobs.values(), [*taken, *(file.stem for file in self.work.glob("*.json"))])
        distinct = {job.stem: job for job in jobs}
        waiting = [job for job in distinct.values() if not self._is_done(job)]
        outputs = [CATALOGUE, *(job.members_name for job in waiting)]
        inputs = [path for job in jobs for path in (job.target.path, *(file.path for file in job.target.joins))]
        check_outputs([self.path / name for name in outputs], inputs)
        self.check_replaceable(*outputs)

        for stem in distinct.keys() - {job.stem for job in waiting}:
            # Any failure was of other inputs than those now asked for.
            if (record := name(replace(self.records[stem], error=""))) != self.records[stem]:
                self._keep_record(record)
        self.jobs |= {job.stem: job for job in jobs if job.stem not in self.records}
        order = {"format_version": FORMAT_VERSION, "jobs": [job_fields(job) for job in self.jobs.values()]}
        write_atomically(self.order, json.dumps(order).encode())
        self.write_catalogue()
        return jobs, waiting

    def keep(self, record: Record, members: bytes = b"") -> Record:
        """Store how a job ended, and give the record of that. A failure leaves any earlier result in place."""
        job, earlier = record.job, self.records.get(record.job.stem)
        try:
            self.check_replaceable(job.members_name)
        except MlmocError as error:  # a file came, or was edited, while the job ran
            record = Record(job, None, record.error or str(error))
        if record.summary:
            record = self._keep_result(record, members, earlier)
        else:
            self._keep_record(replace(earlier, error=record.error) if earlier and earlier.summary else record)
        if time.monotonic() - self._catalogue_written_s > _CATALOGUE_EVERY_S:
            with suppress(MlmocError):  # it may be open in a spreadsheet; the last write says so if it still is
                self.write_catalogue()
        return record

    def write_catalogue(self) -> None:
        """Write a row for every job that the folder has had."""
        self._catalogue_written_s = time.monotonic()
        table = with_marks(catalogue_of(self.jobs.values(), self.records), self.path, after="name")
        self.write(CATALOGUE, table_bytes(table, {}, {}, "csv"))

    def _follow_moved_files(self, jobs: Sequence[BatchJob]) -> None:
        """Point a row whose file has gone at the same content among the jobs, lest its cluster get a second row."""
        targets_by_size = defaultdict(list)
        for job in jobs:
            if job.target.path and os.path.isfile(job.target.path):  # noqa: PTH113
                targets_by_size[job.target.path.stat().st_size].append((job.target.path, job))
        for record in list(self.records.values()):
            if record.stamp and not os.path.exists(record.job.target.request.target):  # noqa: PTH110
                for path, job in targets_by_size[record.stamp.size_bytes]:
                    if digest_of(path) == record.stamp.digest:
                        target = replace(record.job.target, request=job.target.request)
                        self._keep_record(replace(record, job=replace(record.job, label=job.label, target=target)))
                        break

    def _is_done(self, job: BatchJob) -> bool:
        record, name = self.records.get(job.stem), job.members_name
        if record is None or record.job.file_format != job.file_format or not record.still_holds_for(job):
            return False
        if (digest := digest_of(self.path / name)) is None:
            return False
        # A table that the user has edited stays. One of mlmoc's that is not the record's was left by a kill.
        return digest == record.tables.get(name) or not self.owns(name)

    def _keep_record(self, record: Record) -> None:
        write_atomically(self.work / f"{record.job.stem}.json", record_bytes(record))
        self.jobs[record.job.stem], self.records[record.job.stem] = record.job, record

    def _keep_result(self, record: Record, members: bytes, earlier: Record | None) -> Record:
        job, name = record.job, record.job.members_name
        other_formats = earlier.tables if earlier and earlier.still_holds_for(job) else {}
        record = replace(record, tables={**other_formats, name: self.claim(name, members)})
        # Both are written in full before either takes its place, so that a full disk leaves the earlier result whole.
        next_table, next_record = self.work / "next_table", self.work / "next_record"
        with self.writing():
            try:
                next_table.write_bytes(members)
                next_record.write_bytes(record_bytes(record))
                next_table.replace(self.path / name)
                next_record.replace(self.work / f"{job.stem}.json")
            finally:
                next_table.unlink(missing_ok=True)
                next_record.unlink(missing_ok=True)
            self.jobs[job.stem], self.records[job.stem] = job, record
            for outdated in filter(self.owns, earlier.tables.keys() - record.tables.keys() if earlier else ()):
                (self.path / outdated).unlink()  # in another format, it would pass for the new result
        return record
