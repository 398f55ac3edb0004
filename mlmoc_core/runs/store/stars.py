"""The region's stars on disk, sorted so that those of any patch of sky can be read without the rest."""

import io
import json
import zipfile
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.spatial import KDTree

from mlmoc_core.detection.settings import DEFAULT_SEARCH_G_MAG
from mlmoc_core.gaia.stars import REQUIRED, UNITS, Stars
from mlmoc_core.io.columns.repeats import repeats
from mlmoc_core.sky.geometry import SkyPoint, unit_vectors
from mlmoc_core.sky.healpix import n_pixels, pixel_area_deg2, pixel_directions, pixel_radius_deg, pixels_at
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError

# Stars are sorted into bins, by a pixel of this level and by a shell of parallax and brightness.
BIN_LEVEL = 7
SHELL_STARTS_MAS = np.array([-np.inf, 0.8, 1.8, 4.5])
# The index keeps the position of one star in this many, for a map of more sky than could be read.
SAMPLE_STEP = 64
_WHOLE_SKY_DEG = 180.0
_TRUTH_PREFIX = "simulated_"

# Some rows of a part: its file, the first row, and the count of rows.
Slice = tuple[str, int, int]


@dataclass(frozen=True)
class Origin:
    """What is known of all the stars of a region: their Gaia release, and whether they are simulated."""

    release: str | None = None
    simulated: bool = False


@dataclass(frozen=True)
class Patch:
    """The stars in a cone or in some pixels, yet to be read."""

    slices: tuple[Slice, ...]
    centre: SkyPoint
    radius_deg: float
    least_parallax_mas: float
    origin: Origin

    @property
    def n_rows(self) -> int:
        """The number of rows that are read for the cone, which is somewhat more than it holds."""
        return sum(count for _, _, count in self.slices)

    @property
    def key(self) -> list:
        """Plain data that are equal for equal stars, wherever the folder has been moved to."""
        slices = [(Path(file).name, start, count) for file, start, count in self.slices]
        return [slices, vars(self.centre), self.radius_deg, self.least_parallax_mas]

    def read(self, name: str = "patch", columns: Container[str] | None = None) -> Stars:
        """Read the cone's stars, with all their columns or with whichever they have of ``columns``."""
        frame = self._table(columns).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        return _stars_of(frame, name, self.origin)

    def positions_deg(self) -> tuple[np.ndarray, np.ndarray]:
        """Read only the RA and Dec of the cone's stars."""
        table = self._table(("ra", "dec", "parallax"))
        return table["ra"].to_numpy(), table["dec"].to_numpy()

    def _table(self, columns: Container[str] | None) -> pa.Table:
        table = read_slices(self.slices, columns)
        if self.radius_deg >= _WHOLE_SKY_DEG:
            return table
        inside = self.centre.separation_deg(table["ra"].to_numpy(), table["dec"].to_numpy()) <= self.radius_deg
        return table.filter(inside & (table["parallax"].to_numpy() >= self.least_parallax_mas))


def read_slices(slices: Sequence[Slice], columns: Container[str] | None) -> pa.Table:
    """Join some rows of some parts, with all their columns or with whichever they have of ``columns``."""
    try:
        files = {file: pa.ipc.open_file(pa.memory_map(file)).read_all() for file in {each[0] for each in slices}}
    except (OSError, pa.ArrowInvalid) as error:
        raise MlmocError("The search's copy of the stars cannot be read. Run the search again.") from error
    if columns is not None:
        files = {file: t.select([name for name in t.column_names if name in columns]) for file, t in files.items()}
    parts = [files[file].slice(start, count) for file, start, count in slices]
    return pa.concat_tables(parts, promote_options="default")


def _stars_of(frame: pd.DataFrame, name: str, origin: Origin) -> Stars:
    values = {column: frame[column].to_numpy(float) for column in frame if column in UNITS}
    values = {column: array for column, array in values.items() if column in REQUIRED or np.isfinite(array).any()}
    ids = frame.get("source_id")
    repeated = repeats(values, ids)  # the parts of a search by an earlier mlmoc may overlap
    units, columns = {column: UNITS[column] for column in values if UNITS[column]}, {each: each for each in values}
    columns |= {} if ids is None else {"source_id": "source_id"}
    return Stars(name, frame, units, values, ids, repeated, (), origin.release, None, origin.simulated, None, columns)


def write_part(stars: Stars, rows: np.ndarray, path: Path) -> None:
    """Write these rows to ``path`` with the suffix .arrow, and their index beside them."""
    # Single precision halves the size. It is far finer than Gaia's errors, but for positions.
    columns = {
        name: array[rows].astype(float if name in ("ra", "dec") else "f4") for name, array in stars.values.items()
    }
    shell = np.searchsorted(SHELL_STARTS_MAS, columns["parallax"].astype(float), "right") - 1
    shell += len(SHELL_STARTS_MAS) * (stars["phot_g_mean_mag"][rows].astype("f4") > DEFAULT_SEARCH_G_MAG)
    bins = shell * n_pixels(BIN_LEVEL) + pixels_at(columns["ra"], columns["dec"], BIN_LEVEL)
    ids = {} if stars.source_id is None else {"source_id": pa.array(stars.source_id.iloc[rows], pa.int64())}
    truth = stars.table.filter(like=_TRUTH_PREFIX).iloc[rows].to_dict("series") if stars.simulated else {}
    table = pa.table(ids | columns | truth).take(np.argsort(bins, kind="stable"))
    _write(table, bins, {"release": stars.release, "simulated": stars.simulated, "notes": stars.notes}, path)


def copy_part_without(part: Path, repeated_rows: np.ndarray, path: Path) -> None:
    """Write a part again at ``path``, without the rows that repeat another part's stars."""
    with np.load(index_path(part)) as index:
        bins, about = np.repeat(*index["bins"]), json.loads(str(index["about"]))
    kept = np.delete(np.arange(len(bins)), repeated_rows)
    table = read_slices([(str(part.with_suffix(".arrow")), 0, len(bins))], None)
    _write(table.take(kept), bins[kept], about | {"n_repeats": len(repeated_rows)}, path)


def is_whole(part: Path) -> bool:
    """Tell whether both files of a part are there, and neither is cut off."""
    try:
        pa.ipc.open_file(pa.memory_map(str(part.with_suffix(".arrow"))))
    except (OSError, pa.ArrowInvalid):
        return False
    return zipfile.is_zipfile(index_path(part))


def _write(table: pa.Table, bins: np.ndarray, about: dict[str, object], path: Path) -> None:
    """Write a part's table, which is in the order of its stars' bins, and then its index."""
    with pa.ipc.new_file(file := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    write_atomically(path.with_suffix(".arrow"), file.getvalue(), make_folder=True)
    sample = np.array([table[name].to_numpy()[::SAMPLE_STEP] for name in ("ra", "dec")], "f4")
    in_bins = np.array(np.unique(bins, return_counts=True))
    np.savez(index := io.BytesIO(), bins=in_bins, about=json.dumps(about), sample=sample)
    write_atomically(index_path(path), index.getvalue())


def index_path(path: Path) -> Path:
    """Give the path of the index that `write_part` wrote for a part."""
    return path.with_suffix(".npz")


class StarStore:
    """A region's stars, in parts on disk. Only their indices are in memory: a row for each bin of each part."""

    def __init__(self, parts: Sequence[Path]) -> None:
        self._files = [str(part.with_suffix(".arrow").resolve()) for part in parts]
        tables, self._about, self._paths = [np.empty((4, 0), int)], [], parts
        for number, part in enumerate(parts):
            with np.load(index_path(part)) as index:
                (bins, counts), about = index["bins"], index["about"]
            tables.append(np.array([bins, np.full(len(bins), number), np.cumsum(counts) - counts, counts]))
            self._about.append(json.loads(str(about)))
        rows = np.hstack(tables)
        if not rows.size:
            raise MlmocError("The region holds no star with a position, a proper motion and a parallax.")
        self._bins, self._parts, self._starts, self._counts = rows[:, np.argsort(rows[0], kind="stable")]
        self.pixels = np.unique(self._bins % n_pixels(BIN_LEVEL))
        self.n_stars = int(self._counts.sum())

    @cached_property
    def origin(self) -> Origin:
        """What is known of all the stars. Raises `MlmocError` if the parts are of different Gaia releases."""
        if len(releases := {about["release"] for about in self._about} - {None}) > 1:
            raise MlmocError(f"The files mix Gaia {' and '.join(sorted(releases))}. Search one release at a time.")
        return Origin(next(iter(releases), None), any(about["simulated"] for about in self._about))

    @property
    def notes(self) -> list[str]:
        """The notes that were made on reading the input, each once."""
        notes = list(dict.fromkeys(note for about in self._about for note in about["notes"]))
        if n_repeats := sum(about.get("n_repeats", 0) for about in self._about):
            notes.insert(0, f"Rows that repeat a star from another piece of the input, left out: {n_repeats:,}.")
        return notes

    @property
    def area_deg2(self) -> float:
        """The area of the pixels that hold stars, which reach a little beyond the region's edge."""
        return len(self.pixels) * pixel_area_deg2(BIN_LEVEL)

    def sample_deg(self, most_stars: int) -> np.ndarray:
        """Give an even sample of all the stars, as a row of RA and a row of Dec."""
        step, samples = 1 + self.n_stars // SAMPLE_STEP // most_stars, []
        for part in self._paths:
            with np.load(index_path(part)) as index:
                samples.append(index["sample"][:, ::step].copy())
        return np.hstack(samples)

    @cached_property
    def _directions(self) -> np.ndarray:
        return pixel_directions(self.pixels, BIN_LEVEL)

    def occupancy(self) -> pd.DataFrame:
        """Tabulate by pixel the number of stars, and the first and the last of the parts that hold them."""
        bins = pd.DataFrame({"count": self._counts, "part": self._parts}).groupby(self._bins % n_pixels(BIN_LEVEL))
        return bins.agg(n_stars=("count", "sum"), first_part=("part", "min"), last_part=("part", "max"))

    def patch(self, centre: SkyPoint, radius_deg: float, least_parallax_mas: float, with_faint: bool) -> Patch:
        """Find where the stars within a cone, and above a parallax, are stored."""
        reach_rad = np.radians(radius_deg + pixel_radius_deg(BIN_LEVEL))
        pixels = self.pixels[self._directions @ unit_vectors(centre.ra_deg, centre.dec_deg) >= np.cos(reach_rad)]
        slices = self.slices_in(pixels, least_parallax_mas, with_faint)
        return Patch(slices, centre, radius_deg, least_parallax_mas, self.origin)

    def random_place(self, rng: np.random.Generator) -> SkyPoint:
        """Draw the place of a star, evenly over the area. A pixel at the edge, which has few stars, counts less."""
        ra_deg, dec_deg = self.patch_of(rng.choice(self.pixels, 1, p=self._area_shares)).positions_deg()
        star = np.lexsort([dec_deg, ra_deg])[rng.integers(len(ra_deg))]
        return SkyPoint(float(ra_deg[star]), float(dec_deg[star]))

    @cached_property
    def _area_shares(self) -> np.ndarray:
        counts = self.occupancy()["n_stars"].to_numpy()
        weights = np.minimum(counts, np.median(counts) / 2)
        return weights / weights.sum()

    def patch_of(self, pixels: np.ndarray, shell_start_mas: float = -np.inf) -> Patch:
        """Find where all the stars of some pixels are stored, from one of the shells of parallax on."""
        return Patch(self.slices_in(pixels, shell_start_mas), SkyPoint(0, 0), _WHOLE_SKY_DEG, -np.inf, self.origin)

    def pixels_near(self, pixels: np.ndarray, margin_deg: float) -> np.ndarray:
        """List the pixels with stars that lie among these, or that reach to within about a margin of them."""
        tree = KDTree(self._directions[np.searchsorted(self.pixels, pixels)])
        reach_rad = np.radians(margin_deg + pixel_radius_deg(BIN_LEVEL))
        return self.pixels[tree.query(self._directions, distance_upper_bound=reach_rad)[0] <= reach_rad]

    def slices_in(
        self, pixels: np.ndarray, least_parallax_mas: float = -np.inf, with_faint: bool = True
    ) -> tuple[Slice, ...]:
        """Find where the stars of some pixels are stored, in the order of the parts and of their rows."""
        bins = (_shells(least_parallax_mas, with_faint)[:, None] * n_pixels(BIN_LEVEL) + pixels).ravel()
        first, last = (np.searchsorted(self._bins, bins, side) for side in ("left", "right"))
        rows = np.repeat(last - np.cumsum(last - first), last - first) + np.arange((last - first).sum())
        rows = rows[np.lexsort([self._starts[rows], self._parts[rows]])]
        parts, starts, counts = self._parts[rows], self._starts[rows], self._counts[rows]
        # Bins that follow each other in a file are read as one.
        heads = np.flatnonzero(np.r_[len(rows) > 0, (np.diff(parts) != 0) | (np.diff(starts) != counts[:-1])])
        runs = zip(parts[heads], starts[heads].tolist(), np.add.reduceat(counts, heads).tolist(), strict=True)
        return tuple((self._files[part], start, count) for part, start, count in runs) or ((self._files[0], 0, 0),)


def _shells(least_parallax_mas: float, with_faint: bool) -> np.ndarray:
    n_bright = len(SHELL_STARTS_MAS)
    bright = np.arange(np.searchsorted(SHELL_STARTS_MAS, least_parallax_mas, "right") - 1, n_bright)
    return np.r_[bright, bright + n_bright] if with_faint else bright
