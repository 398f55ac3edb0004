"""The jobs of a batch, from targets and tables of targets."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from mlmoc_core.batch.table import is_table_of_targets, read_targets
from mlmoc_core.batch.targets import Target
from mlmoc_core.gaia.stars import safe_stem
from mlmoc_core.io.files import read_stars
from mlmoc_core.io.request import Request
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.version import VERSION


@dataclass(frozen=True)
class BatchJob:
    """``label`` is the target as it was typed, and ``stem`` starts the names of its files."""

    label: str
    stem: str
    target: Target
    settings: Settings
    file_format: str = "csv"

    @property
    def members_name(self) -> str:
        """The name of its member table in the batch's folder."""
        return f"{self.stem}_members.{self.file_format}"

    @property
    def fingerprint(self) -> str:
        """Changes if anything does that the result depends on."""
        parts: list[object] = [asdict(self.target), self.settings.to_toml(), self.file_format, VERSION]
        with suppress(OSError):
            if self.target.path:
                parts += [(status := self.target.path.stat()).st_size, status.st_mtime_ns]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def jobs_for(
    targets: Sequence[Target], settings: Callable[[Settings | None], Settings], file_format: str = "csv"
) -> list[BatchJob]:
    """One for each target, or for each row of a table of targets.

    Parameters
    ----------
    settings
        Gives a target's settings, from those saved with it if any.
    """
    jobs: dict[str, BatchJob] = {}
    for given in targets:
        rows = read_targets(given, settings(None)) if is_table_of_targets(given) else [_alone(given, settings)]
        for label, target, own in rows:
            if target.path:  # workers may start in another folder; and options for downloads do not bind files
                target = replace(target, request=Request(str(target.path.expanduser().resolve())))
            stem = base = safe_stem(Path(label).name if target.path else label)
            for copy in range(2, len(jobs) + 2):
                if stem.lower() not in jobs:
                    break
                stem = f"{base}-{copy}"
            jobs[stem.lower()] = BatchJob(label, stem, target, own, file_format)
    return list(jobs.values())


def _alone(target: Target, settings: Callable[[Settings | None], Settings]) -> tuple[str, Target, Settings]:
    saved = None
    with suppress(MlmocError):  # the job itself reports it
        if target.path and target.path.suffix == ".mlmoc":
            saved = Settings.saved_with(read_stars(target.path))
    (own := settings(saved)).check()
    return target.request.target, target, own
