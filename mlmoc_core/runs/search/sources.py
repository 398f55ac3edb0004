"""Where a region's stars come from, in pieces that each fit in one worker's memory."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.archive import cache
from mlmoc_core.io.archive.cone import Rectangle
from mlmoc_core.io.files import read_stars, stars_from_bytes
from mlmoc_core.io.formats.parquet import raw_from_arrow
from mlmoc_core.io.formats.pieces import text_pieces
from mlmoc_core.io.raw import RawTable
from mlmoc_core.io.tables import stars_from_raw
from mlmoc_core.models.region import simulate_region
from mlmoc_core.runs.search.areas import Area
from mlmoc_core.support.errors import MlmocError, naming
from mlmoc_core.support.watch import Watch

# Parquet is read this many rows at a time, or as many as hold this many cells.
_BATCH_ROWS, _BATCH_CELLS = 500_000, 25_000_000
# In a folder, the files with one of these endings, packed or not, are taken for tables of stars.
_TABLE_SUFFIXES = {".parquet", ".pq", ".csv", ".ecsv", ".tsv", ".dat", ".fits", ".fit", ".vot", ".xml"}
_CACHE_KIND = "rectangles"


class Source(Protocol):
    """One source of a region's stars, described briefly enough to send to a worker."""

    @property
    def label(self) -> str:
        """What to call the source in a message."""

    @property
    def key(self) -> object:
        """Plain data that change when the source's stars do."""

    def pieces(self) -> Iterator[tuple[Stars, np.ndarray]]:
        """Read the stars a table at a time, each with the numbers of its rows that belong to the region."""


class Simulated:
    """The simulated region that ``demo`` stands for."""

    label = key = "demo"

    def pieces(self) -> Iterator[tuple[Stars, np.ndarray]]:
        yield (stars := simulate_region()), np.flatnonzero(stars.is_usable)


@dataclass(frozen=True)
class FileSource:
    """A file of stars: the whole of it or, if it is Parquet, some of its row groups."""

    path: Path
    size_and_date: tuple[int, int]
    columns: Mapping[str, str]
    row_groups: tuple[int, ...] | None = None

    @property
    def label(self) -> str:
        return self.path.name

    @property
    def key(self) -> object:
        return [str(self.path), self.size_and_date, dict(self.columns), self.row_groups]

    def pieces(self) -> Iterator[tuple[Stars, np.ndarray]]:
        for stars in self._tables() if self.row_groups is None else self._batches():
            yield stars, np.flatnonzero(stars.is_usable)

    def _tables(self) -> Iterator[Stars]:
        if (pieces := text_pieces(self.path)) is None:
            yield read_stars(self.path, self.columns)
        for number, piece in enumerate(pieces or (), start=1):
            yield stars_from_bytes(piece, f"piece {number} of {self.label}", self.columns)

    def _batches(self) -> Iterator[Stars]:
        with naming(self.label):
            try:
                file = pyarrow.parquet.ParquetFile(self.path, pre_buffer=False, buffer_size=2**20)
                n_rows = min(_BATCH_ROWS, _BATCH_CELLS // file.metadata.num_columns)
                for batch in file.iter_batches(n_rows, self.row_groups, use_threads=False):
                    table = pa.Table.from_batches([batch]).replace_schema_metadata(file.schema_arrow.metadata)
                    yield stars_from_raw(raw_from_arrow(table), self.label, self.columns)
            except (OSError, pa.ArrowException) as error:
                raise MlmocError("It is damaged, or cannot be read.") from error


def file_sources(path: Path, columns: Mapping[str, str], output: Path) -> list[FileSource]:
    """List the sources in a file, or in every table under a folder that is not in the search's own ``output``."""
    if not path.is_dir():
        return list(_sources_in(path, columns))
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and Path(file.name.lower().removesuffix(".gz")).suffix in _TABLE_SUFFIXES
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
        and not file.is_relative_to(output)
    ]
    if not files:
        raise MlmocError(f"The folder {path} holds no table: no file ends in {', '.join(sorted(_TABLE_SUFFIXES))}.")
    return [source for file in files for source in _sources_in(file, columns)]


def _sources_in(path: Path, columns: Mapping[str, str]) -> Iterator[FileSource]:
    try:
        status = path.stat()
        whole = FileSource(path, (status.st_size, status.st_mtime_ns), columns)
        layout = pyarrow.parquet.read_metadata(path)
    except pa.ArrowInvalid:  # any other format
        yield whole
        return
    except OSError as error:
        raise MlmocError(f"Cannot use {path.name}. {error.strerror or 'It cannot be read'}.") from error
    sizes = np.array([layout.row_group(group).num_rows for group in range(layout.num_row_groups)], int)
    batch_of_group = (np.cumsum(sizes) - sizes) // _BATCH_ROWS
    for batch in np.unique(batch_of_group[sizes > 0]):
        yield replace(whole, row_groups=tuple(np.flatnonzero(batch_of_group == batch).tolist()))


@dataclass(frozen=True)
class ArchiveSource:
    """The archive's stars in one rectangle that lie in the area. The cache keeps the whole rectangle."""

    rectangle: Rectangle
    area: Area
    tap_url: str | None
    deadline_s: float

    @property
    def label(self) -> str:
        centre = self.rectangle.centre
        return f"the archive's stars near RA {centre.ra_deg:.1f}, Dec {centre.dec_deg:.1f}"

    @property
    def key(self) -> object:
        return [self._cache_key, asdict(self.area)]

    @property
    def _cache_key(self) -> object:
        return [asdict(self.rectangle), self.tap_url]

    @property
    def is_cached(self) -> bool:
        """Whether the cache holds the rectangle, so that it needs no network."""
        return cache.is_kept(_CACHE_KIND, self._cache_key)

    def count(self, watch: Watch) -> int:
        """Ask the archive how many stars the rectangle holds."""
        from mlmoc_core.io.archive import download  # pyvo is slow to load

        urls, quiet = download.servers_for(self.tap_url), Watch(deadline_s=self.deadline_s)
        try:
            return watch.call(lambda: download.count_stars(self.rectangle, urls, quiet))
        finally:
            quiet.cancel()

    def pieces(self) -> Iterator[tuple[Stars, np.ndarray]]:
        if len((raw := cache.cached(_CACHE_KIND, self._cache_key, self._download)).frame):
            stars = stars_from_raw(raw, self.label)
            yield stars, np.flatnonzero(stars.is_usable & self.area.holds(stars["ra"], stars["dec"]))

    def _download(self) -> RawTable:
        from mlmoc_core.io.archive import download

        urls = download.servers_for(self.tap_url)
        try:
            return download.download(self.rectangle, urls, Watch(deadline_s=self.deadline_s))
        except download.NoStars:
            return RawTable(pd.DataFrame({"ra": []}))
