"""A search's copy of the stars and what each of its tasks gave, from which a stopped search resumes.

Each file is named by a digest of all that went into it, so a changed input never meets a stale result.
"""

import hashlib
import json
from collections.abc import Container
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from mlmoc_core.detection.clump import Clump, clumps_from, clumps_json
from mlmoc_core.runs.search.sources import FileLeftOut, Source
from mlmoc_core.runs.stamps import read_json
from mlmoc_core.runs.store.stars import is_whole, write_part
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.version import VERSION


def digest(key: object) -> str:
    """Hash a task's inputs together with mlmoc's version, so that a change in either reruns it."""
    return hashlib.sha256(json.dumps([key, VERSION], sort_keys=True).encode()).hexdigest()[:20]


class StoredWork:
    """The subfolders with the stars, each tile's clumps, each cluster's measurements and each injection's outcome."""

    def __init__(self, folder: Path) -> None:
        self.stars, self.tiles, self.clusters = (folder / name for name in ("stars", "tiles", "clusters"))
        self.injections = folder / "injections"

    def source_path(self, source: Source) -> Path:
        """Name the file that lists the parts that a source was stored as, or says why it was left out."""
        return self.stars / f"{digest(source.key)}.json"

    def parts_of(self, source: Source) -> list[Path] | None:
        """List the parts that a source was stored as, or give None if any is missing or damaged."""
        if (names := read_json(self.source_path(source))) is None:
            return None
        parts = [] if isinstance(names, str) else [self.stars / name for name in names]
        return parts if all(map(is_whole, parts)) else None

    def why_left_out(self, source: Source) -> str:
        """Give the reason why a source proved to be no table of stars, or else empty text."""
        return stored if isinstance(stored := read_json(self.source_path(source)), str) else ""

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
        return [
            file for folder in (self.stars, self.tiles, self.clusters, self.injections) for file in folder.glob("*")
        ]


def _digest_in(file: Path) -> str:
    return file.stem.partition("-")[0]


def store_source(source: Source, path: Path) -> None:
    """Copy a source's stars into the store, on a worker. ``path`` is the source's `source_path`."""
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


def write_clumps(path: Path, clumps: list[Clump]) -> None:
    """Store the clumps that one tile gave."""
    write_atomically(path, clumps_json(clumps).encode(), make_folder=True)


def read_clumps(path: Path) -> list[Clump] | None:
    """Read the clumps that one tile gave, or give None if that tile is yet to be done."""
    return None if read_json(path) is None else clumps_from(path.read_text("utf-8"))


def write_outcome(path: Path, row: dict[str, Any]) -> None:
    """Store what became of one planted cluster."""
    write_atomically(path, json.dumps(row).encode(), make_folder=True)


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
