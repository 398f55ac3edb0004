"""Run a batch on Dask. Workers get descriptions of targets, and send back a summary and a member table."""

import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from distributed import Client, KilledWorker, LocalCluster, as_completed, secede

from mlmoc_core.batch.folder import Folder, Record
from mlmoc_core.batch.jobs import BatchJob
from mlmoc_app.cli.terminal import check_outputs
from mlmoc_app.state.jobs import as_sentence
from mlmoc_core import MlmocError, Stars, Study, find_members, summarise
from mlmoc_core.export.members import members_export
from mlmoc_core.support.watch import Progress

_CATALOGUE_EVERY_S = 10.0

Outcome = tuple[dict[str, Any] | None, bytes | None, str]


@contextmanager
def connect(scheduler: str | None, workers: int) -> Iterator[Client]:
    """To a running scheduler, or to this many processes that listen on loopback alone."""
    if scheduler:
        try:
            client = Client(scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise MlmocError(f"Cannot reach a Dask scheduler at {scheduler}.") from error
        with client:
            yield client
        return
    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(
            n_workers=workers, threads_per_worker=1, memory_limit=0, silence_logs=logging.CRITICAL, **private
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def run_batch(
    jobs: Sequence[BatchJob],
    out: str | Path,
    client: Callable[[], AbstractContextManager[Client]],
    most_downloads: int = 2,
    report: Callable[[Progress], None] = lambda progress: None,
) -> pd.DataFrame:
    """Do the jobs that the folder does not yet hold, and give the catalogue. A failure is recorded, not raised.

    Parameters
    ----------
    client
        Called only if there is work to do.
    """
    folder = Folder(Path(out))
    if folder.path.is_dir():
        check_outputs(folder.outputs(jobs), [job.target.path for job in jobs])
    records = {job.stem: record for job in jobs if (record := folder.done(job))}
    if records:
        report(Progress(f"{len(records):,} of {len(jobs):,} targets are done already"))
    table, written_s = folder.write_catalogue(jobs, records), time.monotonic()
    if not (waiting := [job for job in jobs if job.stem not in records]):
        return table
    fingerprints = {job.stem: job.fingerprint for job in waiting}
    try:
        with client() as connected:
            for job, (summary, members, error) in _outcomes(connected, waiting, most_downloads):
                records[job.stem] = Record(job, fingerprints[job.stem], summary, error)
                folder.keep(records[job.stem], members)
                told = error if summary is None else f"{summary['verdict']} Members: {summary['n_members']:,}."
                report(Progress(f"[{len(records)}/{len(jobs)}] {job.label}: {told}", len(records) / len(jobs)))
                if time.monotonic() - written_s > _CATALOGUE_EVERY_S:
                    folder.write_catalogue(jobs, records)
                    written_s = time.monotonic()
    finally:
        table = folder.write_catalogue(jobs, records)
    return table


def _outcomes(client: Client, jobs: Sequence[BatchJob], most_downloads: int) -> Iterator[tuple[BatchJob, Outcome]]:
    """Files all go at once. A download starts only when another ends, and holds no worker's CPU slot."""
    remote, running, ended = deque(job for job in jobs if job.target.is_remote), {}, as_completed(loop=client.loop)

    def submit(task: Callable[..., object], job: BatchJob, *stars: object) -> None:
        future = client.submit(task, job, *stars, key=f"{task.__name__.strip('_')}-{uuid.uuid4().hex}")
        running[future] = task, job
        ended.add(future)

    for _ in range(min(most_downloads, len(remote))):
        submit(_download, remote.popleft())
    for job in jobs:
        if not job.target.is_remote:
            submit(_analyse, job)
    for future in ended:
        task, job = running.pop(future)
        if task is _download:
            submit(_analyse, job, future)
            if remote:
                submit(_download, remote.popleft())
            continue
        try:
            yield job, future.result()
        except KilledWorker:
            yield job, (None, None, "Every worker that tried it died. It may need more memory.")
        except Exception as error:  # what Dask raises for a lost scheduler, or a worker without mlmoc
            raise MlmocError(f"The Dask cluster failed ({type(error).__name__}). Run again to resume.") from error


def _download(job: BatchJob) -> Stars | str:
    secede()
    try:
        return job.target.open()
    except Exception as error:
        return str(as_sentence(error))


def _analyse(job: BatchJob, downloaded: Stars | str | None = None) -> Outcome:
    if isinstance(downloaded, str):
        return None, None, downloaded
    try:
        study = Study(find_members(job.target.open() if downloaded is None else downloaded, job.settings))
        return summarise(study), members_export(study).to_bytes(job.file_format), ""
    except Exception as error:
        return None, None, str(as_sentence(error))
