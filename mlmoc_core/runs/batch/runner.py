"""Run a batch on Dask. Workers get descriptions of targets, and send back a summary and a member table."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from distributed import Client, as_completed, secede

from mlmoc_core.analysis.stored import stored_in
from mlmoc_core.analysis.study import Study
from mlmoc_core.export.members import members_export
from mlmoc_core.export.summary import summarise
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.formats.names import FORMATS
from mlmoc_core.io.request import Request
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.pipeline.stages import find_members
from mlmoc_core.runs.batch.catalogue import catalogue_of
from mlmoc_core.runs.batch.folder import Folder
from mlmoc_core.runs.batch.jobs import BatchJob, jobs_for
from mlmoc_core.runs.batch.records import Record
from mlmoc_core.runs.batch.targets import Target
from mlmoc_core.runs.isochrones import IsochroneFile
from mlmoc_core.runs.stamps import Stamp
from mlmoc_core.runs.workers import DEFAULT_DOWNLOADS, check_workers, connect, result_of, uninterrupted
from mlmoc_core.support.errors import MlmocError, as_sentence
from mlmoc_core.support.watch import DEADLINE_S, Progress, Watch

_CATALOGUE_EVERY_S = 10.0

# A job's record, and its member table if it succeeded.
Outcome = tuple[Record, bytes | None]


def run_batch(
    targets: Sequence[str | Path | Request],
    out: str | Path,
    settings: Settings | Callable[[Settings | None], Settings] | None = None,
    *,
    isochrones: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    file_format: str = "csv",
    columns: Mapping[str, str] | None = None,
    tap_url: str | None = None,
    downloads: int = DEFAULT_DOWNLOADS,
    deadline_s: float = DEADLINE_S,
    report: Callable[[Progress], None] = lambda progress: None,
) -> pd.DataFrame:
    """Find the members in many fields. Call it again to resume.

    Workers are processes, so a script must call this under ``if __name__ == "__main__":``.

    Parameters
    ----------
    targets : sequence of str, pathlib.Path or Request
        Files, names of clusters, positions, or tables of targets.
    out : str or pathlib.Path
        The folder for the member tables and ``catalogue.csv``. What earlier batches left there is kept.
    settings : Settings or callable, optional
        By default each target's saved settings, or else the defaults. A function is given a target's saved settings,
        or None, and gives those to use.
    isochrones : str or pathlib.Path, optional
        A file for `read_isochrones`, to fit in place of the built-in grid or of those that a saved analysis stores.
    workers : int, optional
        The number of local processes. By default one for each core, up to 8.
    scheduler : str, optional
        The address of a running Dask scheduler, to use in place of local processes.
    file_format : str
        Of the member tables: ``"csv"``, ``"ecsv"``, ``"fits"``, ``"vot"`` or ``"parquet"``.
    columns : mapping, optional
        Columns of the files that have other names, as for `read_stars`.
    tap_url : str, optional
        A server to use in place of ESA's and its mirrors.
    downloads : int
        The number of archive queries at once.
    deadline_s : float
        For each download, in seconds.
    report : callable
        Called with a `Progress` as each target ends.

    Returns
    -------
    pandas.DataFrame
        The catalogue's row for each of these targets, in their order. One that fails has the ``status`` "failed",
        and raises nothing.
    """
    if isinstance(targets, str | Path):
        raise MlmocError("Give the targets as a list, even if there is only one.")
    if len(targets) == 0:
        raise MlmocError("Give at least one target.")
    check_workers(workers, scheduler, downloads)
    if file_format not in FORMATS:
        raise MlmocError(f"The format of the member tables is one of {', '.join(FORMATS)}.")
    requests = [each if isinstance(each, Request) else Request(str(each)) for each in targets]
    choose = settings if callable(settings) else lambda saved: settings or saved or Settings()
    grid = None if isochrones is None else IsochroneFile.at(isochrones)
    jobs = jobs_for([Target(request, columns or {}, tap_url) for request in requests], choose, file_format, grid)
    if grid and not any(job.isochrones for job in jobs):
        raise MlmocError("The isochrones have no effect, as the fit is off for every target.")
    if not any(job.target.is_remote for job in jobs) and any(each != Request(each.target) for each in requests):
        raise MlmocError("A radius, a release and query cuts apply to downloads, and this batch has none.")
    if tap_url and not any(job.target.is_remote for job in jobs):
        raise MlmocError("A server (tap_url) applies to downloads, and this batch has none.")
    if columns and not any(job.target.path for job in jobs):
        raise MlmocError("Names of columns apply to files, and this batch has none.")
    client = partial(connect, scheduler, workers)
    folder = Folder(Path(out))
    with folder.locked(report):
        return _run_jobs(jobs, folder, client, _Downloads(downloads, deadline_s), report)


@dataclass(frozen=True)
class _Downloads:
    at_once: int
    deadline_s: float


def _run_jobs(
    jobs: Sequence[BatchJob],
    folder: Folder,
    client: Callable[[], AbstractContextManager[Client]],
    downloads: _Downloads,
    report: Callable[[Progress], None],
) -> pd.DataFrame:
    """Do the jobs that the folder does not yet hold. The client is connected only if there are any."""
    jobs, waiting = folder.enter(jobs)
    stems = {job.stem for job in jobs}
    records = {stem: folder.records[stem] for stem in stems - {job.stem for job in waiting}}
    if records:
        report(Progress(f"{len(records):,} of {len(stems):,} targets are done already"))
    folder.write_catalogue()
    if not waiting:
        return catalogue_of(jobs, records)
    written_s = time.monotonic()
    try:
        with client() as connected:
            for outcome, members in _outcomes(connected, waiting, downloads):
                with uninterrupted():
                    record = records[outcome.job.stem] = _kept(folder, outcome, members)
                report(Progress(f"[{len(records)}/{len(stems)}] {_told(record)}", len(records) / len(stems)))
                if time.monotonic() - written_s > _CATALOGUE_EVERY_S:
                    with suppress(MlmocError):  # it may be open in a spreadsheet; the last write says so if it still is
                        folder.write_catalogue()
                    written_s = time.monotonic()
    except BaseException:
        with uninterrupted(), suppress(MlmocError):  # the first error is the one to tell
            folder.write_catalogue()
        raise
    folder.write_catalogue()
    return catalogue_of(jobs, records)


def _kept(folder: Folder, record: Record, members: bytes | None) -> Record:
    try:
        return folder.keep(record, members)
    except MlmocError as error:
        raise MlmocError(f"{error} What was finished is kept. Put that right, and run again to resume.") from error


def _told(record: Record) -> str:
    if record.summary is None:
        return f"{record.job.label}: {record.error}"
    return f"{record.job.label}: {record.summary['verdict']} Members: {record.summary['n_members']:,}."


def _outcomes(client: Client, jobs: Sequence[BatchJob], downloads: _Downloads) -> Iterator[Outcome]:
    """Files all go at once. A download starts only when another ends, and holds no worker's CPU slot."""
    remote, running, ended = deque(job for job in jobs if job.target.is_remote), {}, as_completed(loop=client.loop)

    def submit(task: Callable[..., object], job: BatchJob, *more: object) -> None:
        future = client.submit(task, job, *more, key=f"{task.__name__.strip('_')}-{uuid.uuid4().hex}")
        running[future] = task, job
        ended.add(future)

    for _ in range(min(downloads.at_once, len(remote))):
        submit(_download, remote.popleft(), downloads.deadline_s)
    for job in jobs:
        if not job.target.is_remote:
            submit(_analyse, job)
    for future in ended:
        task, job = running.pop(future)
        if task is _download:
            submit(_analyse, job, future)
            if remote:
                submit(_download, remote.popleft(), downloads.deadline_s)
            continue
        outcome = result_of(future)
        yield (Record(job, None, str(outcome)), None) if isinstance(outcome, MlmocError) else outcome


def _download(job: BatchJob, deadline_s: float) -> Stars | str:
    secede()
    try:
        return job.target.open(Watch(deadline_s=deadline_s))
    except Exception as error:
        return str(as_sentence(error))


def _analyse(job: BatchJob, downloaded: Stars | str | None = None) -> Outcome:
    if isinstance(downloaded, str):
        return Record(job, None, downloaded), None
    try:
        stamp = Stamp.of(job.target.path) if job.target.path else None  # first, so that a later change is seen
        stars = job.target.open() if downloaded is None else downloaded
        stored = stored_in(stars)
        isochrones = job.isochrones.read() if job.isochrones else stored.isochrones if stored else None
        study = Study(find_members(stars, job.settings), isochrones)
        return Record(job, summarise(study), stamp=stamp), members_export(study).to_bytes(job.file_format)
    except Exception as error:
        return Record(job, None, str(as_sentence(error))), None
