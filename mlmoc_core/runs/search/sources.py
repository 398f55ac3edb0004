"""Where a region's stars come from, in pieces that each fit in one worker's memory."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.archive import cache
from mlmoc_core.io.archive.cone import Rectangle
from mlmoc_core.io.files import read_file, stars_from_bytes
from mlmoc_core.io.formats.parquet import raw_from_arrow
from mlmoc_core.io.formats.pieces import text_pieces
from mlmoc_core.io.raw import LAST_ROW_CUT, OVERFLOWED, NoStarTable, RawTable
from mlmoc_core.io.sifting import OWN_RESULT, why_no_star_table, why_not_a_field
from mlmoc_core.io.tables import stars_from_raw
from mlmoc_core.models.region import simulate_region
from mlmoc_core.runs.search.areas import Area
from mlmoc_core.runs.search.listing import content_digest, files_under
from mlmoc_core.support.errors import MlmocError, naming
from mlmoc_core.support.watch import Watch

# Parquet is read this many rows at a time, or as many as hold this many cells.
_BATCH_ROWS, _BATCH_CELLS = 500_000, 25_000_000
_CACHE_KIND = "rectangles"
_WITHOUT_IT = "To search without it, move it out of the folder."
_MOST_REASONS = 3


class FileLeftOut(Exception):
    """A file in a folder is no table of stars, so the search goes on without it. The message is the reason."""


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
    """A file of stars: the whole of it or, if it is Parquet, some of its row groups.

    Its key holds the ``digest`` of the file's content, and neither its path nor its date, so that a moved or copied
    input resumes. One that was found ``in_folder`` may prove to be something else: `pieces` then raises `FileLeftOut`.
    """

    path: Path
    label: str
    digest: str
    columns: Mapping[str, str]
    in_folder: bool = False
    row_groups: tuple[int, ...] | None = None

    @property
    def key(self) -> object:
        return [self.digest, dict(self.columns), self.in_folder, self.row_groups]

    def pieces(self) -> Iterator[tuple[Stars, np.ndarray]]:
        for stars in self._sifted() if self.in_folder else (read() for read in self._readers()):
            yield stars, np.flatnonzero(stars.is_usable)

    def _sifted(self) -> Iterator[Stars]:
        """Read a file that the user did not name. It is left out if it is no table of stars, but never if damaged."""
        reason, has_stars = "", False
        for read in self._readers():
            try:
                stars = read()
            except NoStarTable as error:  # the file's other pieces may still have stars
                reason = error.reason
                continue
            except MlmocError as error:
                if not has_stars and (reason := why_no_star_table(self.path, self.columns)):
                    break
                error.args = (f"{error} {_WITHOUT_IT}",)
                raise
            if reason := OWN_RESULT if stars.saved else why_not_a_field(stars.table.columns):
                break
            if LAST_ROW_CUT in stars.notes or OVERFLOWED in stars.notes:
                cause = "its last row is incomplete" if LAST_ROW_CUT in stars.notes else "the server marked it OVERFLOW"
                raise MlmocError(f"Cannot use {self.label}. It is cut off: {cause}. {_WITHOUT_IT}")
            has_stars = True
            yield stars
        if not has_stars:
            raise FileLeftOut(reason)

    def _readers(self) -> Iterator[Callable[[], Stars]]:
        """Give a function that reads each piece of the file in turn, so that one piece's error ends no other."""
        if self.row_groups is not None:
            yield from (partial(self._from_arrow, table) for table in self._batches())
        elif (pieces := text_pieces(self.path)) is None:
            yield lambda: stars_from_bytes(read_file(self.path), self.label, self.columns)
        else:
            for number, piece in enumerate(pieces, start=1):
                yield partial(stars_from_bytes, piece, f"piece {number} of {self.label}", self.columns)

    def _batches(self) -> Iterator[pa.Table]:
        try:
            file = pyarrow.parquet.ParquetFile(self.path, pre_buffer=False, buffer_size=2**20)
            n_rows = min(_BATCH_ROWS, _BATCH_CELLS // file.metadata.num_columns)
            for batch in file.iter_batches(n_rows, self.row_groups, use_threads=False):
                yield pa.Table.from_batches([batch]).replace_schema_metadata(file.schema_arrow.metadata)
        except (OSError, pa.ArrowException) as error:
            raise MlmocError(f"Cannot use {self.label}. It is damaged, or cannot be read.") from error

    def _from_arrow(self, table: pa.Table) -> Stars:
        with naming(self.label):
            try:
                return stars_from_raw(raw_from_arrow(table), self.label, self.columns)
            except pa.ArrowException as error:
                raise MlmocError("It is damaged, or cannot be read.") from error


def file_sources(
    path: Path, columns: Mapping[str, str], output: Path, watch: Watch
) -> tuple[list[FileSource], dict[str, str]]:
    """List the sources in a file or under a folder, and by relative path the reason for each file that is passed over.

    Which of a folder's other files are tables of stars shows only when their sources are read.
    """
    if not path.is_dir():
        return _sources_in(path, path.name, columns, False, watch), {}
    sources, left_out, labels = [], {}, dict[str, str]()
    for file, reason in files_under(path, output):
        label = file.relative_to(path).as_posix().encode(errors="backslashreplace").decode()
        if reason:
            left_out[label] = reason
            continue
        found = _sources_in(file, label, columns, True, watch)
        if (first := labels.setdefault(found[0].digest, label)) == label:
            sources += found
        else:
            left_out[label] = f"It is the same as {first}."
    if not sources:
        raise no_table_in(path.name, left_out)
    return sources, left_out


def no_table_in(folder_name: str, left_out: Mapping[str, str]) -> MlmocError:
    """Make the error for a folder in which every file was left out, with the reasons for the first few."""
    reasons = "".join(f" {label}: {reason}" for label, reason in list(left_out.items())[:_MOST_REASONS])
    return MlmocError(f"The folder {folder_name} holds no table of stars.{reasons}")


def _sources_in(path: Path, label: str, columns: Mapping[str, str], in_folder: bool, watch: Watch) -> list[FileSource]:
    """List one file's sources: one for each batch of row groups if it is Parquet, and else one for the whole file."""
    try:
        whole = FileSource(path, label, content_digest(path, watch), columns, in_folder)
        with path.open("rb") as file:
            layout = pyarrow.parquet.read_metadata(file)
    except pa.ArrowInvalid:  # any other format
        return [whole]
    except OSError as error:
        raise MlmocError(f"Cannot use {label}. {error.strerror or 'It is damaged, or cannot be read'}.") from error
    sizes = np.array([layout.row_group(group).num_rows for group in range(layout.num_row_groups)], int)
    batch_of_group = (np.cumsum(sizes) - sizes) // _BATCH_ROWS
    batches = (np.flatnonzero(batch_of_group == batch).tolist() for batch in np.unique(batch_of_group[sizes > 0]))
    return [replace(whole, row_groups=tuple(groups)) for groups in batches] or [whole]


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
