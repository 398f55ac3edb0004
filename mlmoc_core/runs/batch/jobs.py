"""The jobs of a batch, from targets and tables of targets."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mlmoc_core.gaia.stars import safe_stem
from mlmoc_core.io.files import read_stars
from mlmoc_core.io.request import Request
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.runs.batch.table import is_table_of_targets, read_targets
from mlmoc_core.runs.isochrones import IsochroneFile
from mlmoc_core.runs.targets import Target
from mlmoc_core.support.errors import MlmocError


@dataclass(frozen=True)
class BatchJob:
    """One target with its options. ``label`` is the target as it was typed, and ``stem`` starts its files' names."""

    label: str
    stem: str
    target: Target
    settings: Settings
    file_format: str = "csv"
    isochrones: IsochroneFile | None = None

    @property
    def members_name(self) -> str:
        """The name of the job's member table in the batch's folder."""
        return f"{self.stem}_members.{self.file_format}"

    @property
    def options(self) -> Hashable:
        """A value that is equal for two jobs that treat a target alike."""
        idle, request = self.settings.idle_settings(), self.target.request
        settings = tuple((name, value) for name, value in self.settings.as_dict().items() if name not in idle)
        settings += (("isochrones", self.isochrones.digest if self.isochrones else None),)
        joins = tuple((file.digest, file.radius_arcsec) for file in self.target.joins)
        columns = frozenset(self.target.columns.items() if self.target.path or joins else ())
        if self.target.is_remote:
            what = request.radius_deg, request.volume, request.release, frozenset(request.cuts.items())
            return settings, joins, columns, *what, self.target.tap_url
        return settings, joins, columns


def jobs_for(
    targets: Sequence[Target],
    settings: Callable[[Settings | None], Settings],
    file_format: str = "csv",
    isochrones: IsochroneFile | None = None,
) -> list[BatchJob]:
    """Make a job for each target, or for each row of a table of targets. A folder makes their stems distinct.

    Parameters
    ----------
    settings
        Gives a target's settings, from those saved with it if any.
    """
    jobs = []
    for given in targets:
        rows = read_targets(given, settings(None)) if is_table_of_targets(given) else [_alone(given, settings)]
        for label, target, own in rows:
            if target.path:  # workers may start in another folder; and options for downloads do not bind files
                target = replace(target, request=Request(str(target.path.expanduser().resolve())))
            stem = safe_stem(Path(label).name if target.path else label)
            jobs.append(BatchJob(label, stem, target, own, file_format, isochrones if own.fit_isochrone else None))
    return jobs


def _alone(target: Target, settings: Callable[[Settings | None], Settings]) -> tuple[str, Target, Settings]:
    saved = None
    with suppress(MlmocError):  # the job itself reports it
        if target.path and target.path.suffix == ".mlmoc":
            saved = Settings.saved_with(read_stars(target.path))
    (own := settings(saved)).check()
    return target.request.target, target, own
