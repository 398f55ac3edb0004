"""A search's folder: its results, its copy of the stars, and what each task gave, so that a stopped search can resume.

Each file of work is named by a digest of all that went into it, so a changed input never meets a stale result.
"""

import hashlib
import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mlmoc_core.gaia.sighting import Sighting
from mlmoc_core.regions.detection import Detection
from mlmoc_core.regions.store import write_part
from mlmoc_core.runs.folder import CATALOGUE, RunFolder
from mlmoc_core.runs.search.region import Region
from mlmoc_core.runs.search.sources import Source
from mlmoc_core.runs.stamps import check_version, read_json
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.version import VERSION

FORMAT_VERSION = 1
MEMBERS, NEAR_MISSES, NOT_FOUND, SUMMARY = "members.parquet", "near_misses.csv", "not_found.csv", "search.json"
OUTPUTS = (CATALOGUE, MEMBERS, NEAR_MISSES, NOT_FOUND, SUMMARY)


def digest(key: object) -> str:
    """Hash a task's inputs together with mlmoc's version, so that a change in either reruns it."""
    return hashlib.sha256(json.dumps([key, VERSION], sort_keys=True).encode()).hexdigest()[:20]


class SearchFolder(RunFolder):
    """A search's folder, which need not exist yet.

    Attributes
    ----------
    results
        The catalogue as mlmoc reads it back, which no spreadsheet has saved over.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "search_work")
        self.stars, self.tiles, self.clusters = (self.work / name for name in ("stars", "tiles", "clusters"))
        self.results, self._plan = self.work / "results.parquet", self.work / "region.json"

    def enter(self, region: Region) -> None:
        """Note which region is being searched, or refuse if the folder holds the results of another."""
        plan = json.loads(json.dumps({"format_version": FORMAT_VERSION, "label": region.label, "is": region.identity}))
        if earlier := read_json(self._plan):
            check_version(earlier, FORMAT_VERSION)
            # A search that never got as far as results, as after a mistyped name, leaves nothing to lose.
            if earlier["is"] != plan["is"] and self.results.exists():
                raise MlmocError(
                    f"{self.path} holds the search of another region, {earlier['label']}. Use another folder."
                )
        write_atomically(self._plan, json.dumps(plan).encode())

    def source_path(self, source: Source) -> Path:
        """Name the file that lists the parts that a source was stored as, once that is done."""
        return self.stars / f"{digest(source.key)}.json"

    def parts_of(self, source: Source) -> list[Path] | None:
        """List the parts that a source was stored as, or give None if any is missing."""
        if (names := read_json(self.source_path(source))) is None:
            return None
        parts = [self.stars / name for name in names]
        return parts if all(part.with_suffix(end).exists() for part in parts for end in (".arrow", ".npz")) else None

    def keep_only(self, digests: Iterable[str]) -> None:
        """Delete the work on inputs that have since changed."""
        wanted = set(digests)
        for file in (file for folder in (self.stars, self.tiles, self.clusters) for file in folder.glob("*")):
            if file.stem.partition("-")[0] not in wanted:
                file.unlink(missing_ok=True)


def store_source(source: Source, path: Path) -> None:
    """Copy a source's stars into the store, on a worker. ``path`` is the source's `source_path`."""
    names: list[str] = []
    for stars, rows in source.pieces():
        if len(rows):
            names.append(f"{path.stem}-{len(names)}")
            write_part(stars, rows, path.with_name(names[-1]))
    write_atomically(path, json.dumps(names).encode(), make_folder=True)


def write_detections(path: Path, detections: list[Detection]) -> None:
    """Store the clumps that one tile gave."""
    plain = [[each.tile, each.layer, vars(each.sighting), each.star_keys.tolist()] for each in detections]
    write_atomically(path, json.dumps(plain).encode(), make_folder=True)


def read_detections(path: Path) -> list[Detection] | None:
    """Read the clumps that one tile gave, or give None if that tile is yet to be done."""
    if (plain := read_json(path)) is None:
        return None
    return [Detection(tile, layer, Sighting(**seen), np.array(keys)) for tile, layer, seen, keys in plain]


def write_measured(path: Path, measured: tuple[dict[str, Any], pd.DataFrame]) -> None:
    """Store a cluster's values at ``path``, after its members beside them."""
    values, members = measured
    members.to_parquet(file := io.BytesIO(), index=False)
    write_atomically(path.with_suffix(".parquet"), file.getvalue(), make_folder=True)
    write_atomically(path, json.dumps(values).encode())


def read_measured(path: Path) -> dict[str, Any] | None:
    """Read a cluster's values, or give None if that cluster is yet to be done."""
    return read_json(path) if path.with_suffix(".parquet").exists() else None
