"""List the tasks of a batch. Workers get descriptions of targets, and send back a summary and a member table."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from mlmoc_core.analysis.stored import stored_in
from mlmoc_core.analysis.study import Study
from mlmoc_core.export.members import members_export
from mlmoc_core.export.summary import summarise
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.io.formats.names import FORMATS
from mlmoc_core.io.request import Request
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.pipeline.stages import find_members
from mlmoc_core.runs.batch.folder import BatchFolder
from mlmoc_core.runs.batch.jobs import BatchJob, jobs_for
from mlmoc_core.runs.batch.records import Record
from mlmoc_core.runs.batch.results import catalogue_of
from mlmoc_core.runs.isochrones import IsochroneFile
from mlmoc_core.runs.joins import join_files
from mlmoc_core.runs.naming import cluster_lists
from mlmoc_core.runs.stamps import Stamp
from mlmoc_core.runs.targets import Target
from mlmoc_core.runs.tasks import Workers, WorkerTask
from mlmoc_core.runs.workers import DEFAULT_DOWNLOADS, uninterrupted
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import DEADLINE_S, Progress, Watch


def run_batch(
    targets: Sequence[str | Path | Request],
    out: str | Path,
    settings: Settings | Callable[[Settings | None], Settings] | None = None,
    *,
    catalogues: Sequence[str | Path] | None = None,
    isochrones: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    file_format: str = "csv",
    columns: Mapping[str, str] | None = None,
    joins: Sequence[str | Path] = (),
    join_radius_arcsec: float | None = None,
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
    catalogues : sequence of str or pathlib.Path, optional
        Files of known clusters, or ``"vizier"`` for Hunt & Reffert's, to name what is found. By default that one, if
        it is in the cache.
    isochrones : str or pathlib.Path, optional
        A file for `read_isochrones`, to fit in place of the built-in grid or of those that a saved analysis stores.
    workers : int, optional
        The number of local processes. By default one for each core, up to 8.
    scheduler : str, optional
        The address of a running Dask scheduler, to use in place of local processes.
    file_format : str
        Of the member tables: ``"csv"``, ``"ecsv"``, ``"fits"``, ``"vot"`` or ``"parquet"``.
    columns : mapping, optional
        Columns of the files or of the joined tables that have other names, as for `read_stars`.
    joins : sequence of str or pathlib.Path
        Files to `join` to every target.
    join_radius_arcsec : float, optional
        The radius of their matches by position.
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
    watch = Watch(report, deadline_s=float("inf"))
    pool = Workers(workers, scheduler, downloads, watch)
    if file_format not in FORMATS:
        raise MlmocError(f"The format of the member tables is one of {', '.join(FORMATS)}.")
    requests = [each if isinstance(each, Request) else Request(str(each)) for each in targets]
    choose = settings if callable(settings) else lambda saved: settings or saved or Settings()
    grid = None if isochrones is None else IsochroneFile.at(isochrones)
    files = join_files(joins, join_radius_arcsec)
    jobs = jobs_for([Target(each, columns or {}, tap_url, files) for each in requests], choose, file_format, grid)
    if grid and not any(job.isochrones for job in jobs):
        raise MlmocError("The isochrones have no effect, as the fit is off for every target.")
    if not any(job.target.is_remote for job in jobs) and any(each != Request(each.target) for each in requests):
        raise MlmocError("A radius, a release and query cuts apply to downloads, and this batch has none.")
    if tap_url and not any(job.target.is_remote for job in jobs):
        raise MlmocError("A server (tap_url) applies to downloads, and this batch has none.")
    if columns and not any(job.target.path or job.target.joins for job in jobs):
        raise MlmocError("Names of columns apply to files, and this batch has none.")
    folder, ended, known = BatchFolder(Path(out)), {}, cluster_lists(catalogues, False, watch)
    catalogue = Catalogue.joined(known) if known else None

    def name(record: Record) -> Record:
        # Unasked, the cache neither gives a simulated cluster the name of a real one, nor replaces a name.
        is_left = catalogues is None and record.summary and (record.summary["simulated"] or record.naming)
        return record if is_left else record.named_by(known)

    def keep(outcome: tuple[Record, bytes]) -> str:
        try:
            ended[outcome[0].job.stem] = record = folder.keep(name(outcome[0]), outcome[1])
        except MlmocError as error:
            raise MlmocError(f"{error} What was finished is kept. Put that right, and run again to resume.") from error
        told = record.summary and f"{record.summary['verdict']} Members: {record.summary['n_members']:,}."
        return f"{record.job.label}: {told or record.error}"

    with folder.locked(watch):
        jobs, waiting = folder.enter(jobs, name)
        tasks = [_task(job, keep, deadline_s, catalogue) for job in waiting]
        try:
            with pool:
                pool.run("Targets", tasks, len({job.stem for job in jobs}) - len(tasks))
        except BaseException:
            with uninterrupted(), suppress(MlmocError):  # the first error is the one to tell
                folder.write_catalogue()
            raise
        folder.write_catalogue()
    return catalogue_of(jobs, folder.records | ended)


def _task(
    job: BatchJob, keep: Callable[[tuple[Record, bytes]], str], deadline_s: float, catalogue: Catalogue | None
) -> WorkerTask:
    def fail(error: MlmocError) -> str:
        return keep((Record(job, None, str(error)), b""))

    download = partial(_download, job, deadline_s) if job.target.is_remote else None
    return WorkerTask(job.stem, partial(_analyse, job, catalogue), keep, fail, download)


def _download(job: BatchJob, deadline_s: float) -> Stars:
    return job.target.for_settings(job.settings, Watch(deadline_s=deadline_s)).open(Watch(deadline_s=deadline_s))


def _analyse(job: BatchJob, catalogue: Catalogue | None, downloaded: Stars | None = None) -> tuple[Record, bytes]:
    """Run on a worker, and give a job's record and its member table. The catalogue lends a missing radial velocity."""
    stamp = Stamp.of(job.target.path) if job.target.path else None  # first, so that a later change is seen
    stars = job.target.open() if downloaded is None else downloaded
    stored = stored_in(stars)
    isochrones = job.isochrones.read() if job.isochrones else stored.isochrones if stored else None
    study = Study(find_members(stars, job.settings), isochrones, stored.catalogue if stored else None)
    if study.result.detected and not (study.adopted_velocity or study.catalogue or stars.simulated):
        with_catalogue = replace(study, catalogue=catalogue)
        study = with_catalogue if with_catalogue.adopted_velocity else study
    return Record(job, summarise(study), stamp=stamp), members_export(study).to_bytes(job.file_format)
