"""Whole answers from servers, kept in the user's cache folder for use offline."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import platformdirs
import pyarrow as pa
import pyarrow.parquet

from mlmoc_core.io.files import read_file
from mlmoc_core.io.formats.parquet import PARQUET_METADATA_KEY
from mlmoc_core.io.formats.reading import read_tables
from mlmoc_core.io.formats.writers import provenance, table_bytes
from mlmoc_core.io.raw import RawTable
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError


@dataclass(frozen=True)
class Entry:
    """A table in the cache. Its ``request`` is what was asked for, as the code that stored it described that."""

    path: Path
    request: dict
    n_rows: int
    day: date


def cache_folder() -> Path:
    return Path(os.environ.get("MLMOC_CACHE") or platformdirs.user_cache_path("mlmoc"))


def kept(kind: str, key: object) -> RawTable | None:
    """Read the table that is cached under a key, or give None if it is absent or damaged."""
    with suppress(MlmocError):
        return read_tables(read_file(_path(kind, key)))[0]
    return None


def is_kept(kind: str, key: object) -> bool:
    """Say whether a table is cached under a key, without reading it."""
    return _path(kind, key).exists()


def _path(kind: str, key: object) -> Path:
    digest = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
    return cache_folder() / kind / f"{digest[:24]}.parquet"


def cached(kind: str, key: object, fetch: Callable[[], RawTable], request: dict | None = None) -> RawTable:
    """Read the table that is cached under a key, after fetching and storing it if need be."""
    if (table := kept(kind, key)) is not None:
        return table
    table = fetch()
    own = {"NOTES": json.dumps(table.notes), "REQUEST": json.dumps(request)}
    data = table_bytes(table.frame, table.units, provenance(table) | own, "parquet")
    try:
        write_atomically(_path(kind, key), data, make_folder=True)
    except MlmocError:
        return replace(table, notes=(*table.notes, "The download is not kept, as the cache folder cannot be written."))
    return read_tables(data)[0]


def entries(kind: str) -> list[Entry]:
    """List the cached tables of one kind, the newest first."""
    found = []
    for path in (cache_folder() / kind).glob("*.parquet"):
        with suppress(OSError, KeyError, pa.ArrowInvalid):
            layout, modified_s = pyarrow.parquet.read_metadata(path), path.stat().st_mtime
            request = json.loads(json.loads(layout.metadata[PARQUET_METADATA_KEY])["REQUEST"])
            found.append((modified_s, Entry(path, request, layout.num_rows, date.fromtimestamp(modified_s))))
    return [entry for _, entry in sorted(found, key=lambda item: -item[0])]
