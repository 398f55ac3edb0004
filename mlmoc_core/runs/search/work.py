"""A search's copy of the stars and what each of its tasks gave, from which a stopped search resumes.

Each file is named by a digest of all that went into it, so a changed input never meets a stale result.
"""

import hashlib
import json
import zipfile
from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from mlmoc_core.gaia.sighting import Sighting
from mlmoc_core.regions.detection import Detection
from mlmoc_core.regions.store import write_part
from mlmoc_core.runs.search.sources import Source
from mlmoc_core.runs.stamps import read_json
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.version import VERSION


def digest(key: object) -> str:
    """Hash a task's inputs together with mlmoc's version, so that a change in either reruns it."""
    return hashlib.sha256(json.dumps([key, VERSION], sort_keys=True).encode()).hexdigest()[:20]


class StoredWork:
    """The subfolders with the stars, the clumps of each tile, and the measurements of each cluster."""

    def __init__(self, folder: Path) -> None:
        self.stars, self.tiles, self.clusters = (folder / name for name in ("stars", "tiles", "clusters"))

    def source_path(self, source: Source) -> Path:
        """Name the file that lists the parts that a source was stored as, once that is done."""
        return self.stars / f"{digest(source.key)}.json"

    def parts_of(self, source: Source) -> list[Path] | None:
        """List the parts that a source was stored as, or give None if any is missing or damaged."""
        if (names := read_json(self.source_path(source))) is None:
            return None
        parts = [self.stars / name for name in names]
        return parts if all(map(is_whole, parts)) else None

    @property
    def digests(self) -> set[str]:
        """Those of all the work that the folder holds."""
        return {_digest_in(file) for file in self._files_of_work()}

    def keep_only(self, digests: Container[str]) -> None:
        """Delete all other work, which is of inputs that have since changed."""
        for file in self._files_of_work():
            if _digest_in(file) not in digests:
                file.unlink(missing_ok=True)

    def _files_of_work(self) -> list[Path]:
        return [file for folder in (self.stars, self.tiles, self.clusters) for file in folder.glob("*")]


def _digest_in(file: Path) -> str:
    return file.stem.partition("-")[0]


def is_whole(part: Path) -> bool:
    """Tell whether both files of a part of the store are there and not cut short. Each format ends in its index."""
    try:
        pa.ipc.open_file(pa.memory_map(str(part.with_suffix(".arrow"))))
    except (OSError, pa.ArrowException):
        return False
    return zipfile.is_zipfile(part.with_suffix(".npz"))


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
    write_atomically(path.with_suffix(".parquet"), members.to_parquet(index=False), make_folder=True)
    write_atomically(path, json.dumps(values).encode())


def read_measured(path: Path) -> dict[str, Any] | None:
    """Read a cluster's values, or give None if that cluster is yet to be done, or its files are damaged."""
    try:
        pyarrow.parquet.read_metadata(path.with_suffix(".parquet"))
    except (OSError, pa.ArrowException):
        return None
    return read_json(path)
