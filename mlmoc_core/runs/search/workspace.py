"""A search's folder of work: its copy of the stars, and what each task gave, so that a stopped search can resume.

A file's name is a digest of all that went into it. So a changed input gives a new name, and no stale result is read.
"""

import hashlib
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mlmoc_core.gaia.sighting import Sighting
from mlmoc_core.regions.detection import Detection
from mlmoc_core.regions.store import write_part
from mlmoc_core.runs.ledger import Ledger
from mlmoc_core.runs.lock import holding
from mlmoc_core.runs.search.region import Region
from mlmoc_core.runs.search.sources import FileLeftOut, Source
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.version import VERSION
from mlmoc_core.support.watch import Progress, Watch

FORMAT_VERSION = 1
_WORK = "search_work"


def digest(key: object) -> str:
    """Of plain data, and of mlmoc's version."""
    return hashlib.sha256(json.dumps([key, VERSION], sort_keys=True).encode()).hexdigest()[:20]


class Workspace:
    """Write to it only while it is `locked`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.work = folder, folder / _WORK
        self.stars, self.tiles, self.clusters = (self.work / name for name in ("stars", "tiles", "clusters"))
        self._plan = self.work / "region.json"

    @contextmanager
    def locked(self, region: Region, watch: Watch) -> Iterator[None]:
        """Wait for any other search here to end, and refuse to replace that of another region."""
        try:
            self.work.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MlmocError(f"Cannot write {self.folder}: {error.strerror}.") from error
        waiting = Progress(f"Another search is working in {self.folder}. Waiting for it to end")
        with holding(self.work / "lock", partial(watch.report, waiting), watch.check):
            self._claim(region)
            yield

    def _claim(self, region: Region) -> None:
        plan = json.loads(json.dumps({"format_version": FORMAT_VERSION, "label": region.label, "is": region.identity}))
        if earlier := read_json(self._plan):
            check_version(earlier)
            # A search that never got as far as results, as after a mistyped name, leaves nothing to lose.
            if earlier["is"] != plan["is"] and self.results.exists():
                raise MlmocError(
                    f"{self.folder} holds the search of another region, {earlier['label']}. Use another folder."
                )
        write_atomically(self._plan, json.dumps(plan).encode())

    @property
    def results(self) -> Path:
        """The catalogue as mlmoc reads it back, which no spreadsheet has saved over."""
        return self.work / "results.parquet"

    @property
    def ledger(self) -> Ledger:
        """Of the files in the folder that mlmoc may replace."""
        return Ledger(self.work / "written")

    def source_path(self, source: Source) -> Path:
        """Lists the parts that a source was stored as, once it is done."""
        return self.stars / f"{digest(source.key)}.json"

    def parts_of(self, source: Source) -> list[Path] | None:
        """None if it has not been stored, or if some of it has been deleted."""
        if (names := read_json(self.source_path(source))) is None:
            return None
        parts = [] if isinstance(names, str) else [self.stars / name for name in names]
        return parts if all(part.with_suffix(end).exists() for part in parts for end in (".arrow", ".npz")) else None

    def why_left_out(self, source: Source) -> str:
        """Give the reason why a source proved to be no table of stars, or else empty text."""
        return stored if isinstance(stored := read_json(self.source_path(source)), str) else ""

    def keep_only(self, digests: Iterable[str]) -> None:
        """Delete the work on inputs that have since changed."""
        wanted = set(digests)
        for file in (file for folder in (self.stars, self.tiles, self.clusters) for file in folder.glob("*")):
            if file.stem.partition("-")[0] not in wanted:
                file.unlink(missing_ok=True)


def check_version(stored: dict[str, Any]) -> None:
    """Raise if this is too new to be read."""
    if stored["format_version"] > FORMAT_VERSION:
        raise MlmocError("This search was written by a later mlmoc. Upgrade it.")


def read_json(path: Path) -> Any:
    """None if it is absent or damaged."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def store_source(source: Source, path: Path) -> None:
    """For a worker: copy a source's stars into the store. ``path`` is its `source_path`."""
    names: list[str] = []
    reason = ""
    try:
        for stars, rows in source.pieces():
            if len(rows):
                names.append(f"{path.stem}-{len(names)}")
                write_part(stars, rows, path.with_name(names[-1]))
    except FileLeftOut as error:
        reason = str(error)
    write_atomically(path, json.dumps(reason or names).encode(), make_folder=True)


def write_detections(path: Path, detections: list[Detection]) -> None:
    """As `read_detections` reads them."""
    plain = [[each.tile, each.layer, vars(each.sighting), each.star_keys.tolist()] for each in detections]
    write_atomically(path, json.dumps(plain).encode(), make_folder=True)


def read_detections(path: Path) -> list[Detection] | None:
    """None if that tile is yet to be done."""
    if (plain := read_json(path)) is None:
        return None
    return [Detection(tile, layer, Sighting(**seen), np.array(keys)) for tile, layer, seen, keys in plain]


def write_measured(path: Path, measured: tuple[dict[str, Any], pd.DataFrame]) -> None:
    """A cluster's values at ``path``, after its members beside them."""
    values, members = measured
    members.to_parquet(file := io.BytesIO(), index=False)
    write_atomically(path.with_suffix(".parquet"), file.getvalue(), make_folder=True)
    write_atomically(path, json.dumps(values).encode())


def read_measured(path: Path) -> dict[str, Any] | None:
    """Its values; or None if that cluster is yet to be done."""
    return read_json(path) if path.with_suffix(".parquet").exists() else None
