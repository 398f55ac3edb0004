"""Take the repeated stars out of a region's store, where its files overlap.

The reader has done so within each part. Here the same rule, `repeats`, is applied across parts, a piece of sky at a
time, and only where two parts meet. A part that loses rows is written again, so every later count is of distinct stars.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.gaia.stars import UNITS
from mlmoc_core.io.columns.ids import SMALLEST_GAIA_ID
from mlmoc_core.io.columns.repeats import repeats
from mlmoc_core.runs.store.stars import BIN_LEVEL, Slice, StarStore, copy_part_without, is_whole, read_slices
from mlmoc_core.sky.healpix import n_pixels, pixels_at
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.watch import Progress, Watch

# About this many stars are compared at a time, which bounds the memory.
_STARS_AT_ONCE = 300_000
# Rounding may put a star's copy across a pixel's edge, but not beyond the next pixel of this level, 0.03° wide.
_MARGIN_LEVEL = 11


def distinct_parts(parts: Sequence[Path], listing: Path, watch: Watch) -> list[Path]:
    """Give parts that hold each star of these once: each part itself, or a copy beside it that lacks its repeats.

    The answer is kept in the file ``listing``, whose name must change whenever the parts do.
    """
    if len(parts) < 2:
        return list(parts)
    with suppress(OSError, ValueError):
        listed = [listing.with_name(name) for name in json.loads(listing.read_bytes())]
        if all(map(is_whole, set(listed) - set(parts))):
            return listed
    store, repeated = StarStore(parts), defaultdict(list)
    groups = _where_parts_meet(store)
    for number, pixels in enumerate(groups):
        watch.advance(Progress(f"Looking for repeated stars: {number:,} of {len(groups):,}", number / len(groups)))
        # Pairs with an earlier pixel were seen with that pixel's group.
        around = np.unique(_with_neighbours(pixels, BIN_LEVEL))
        for file, rows in _repeats_in(store.slices_in(around[around >= pixels[0]]), pixels):
            repeated[Path(file).stem].append(rows)
    listed = [_without(part, np.concatenate(repeated[part.name])) if part.name in repeated else part for part in parts]
    write_atomically(listing, json.dumps([part.name for part in listed]).encode())
    return listed


def _with_neighbours(pixels: np.ndarray, level: int) -> np.ndarray:
    """Give a column for each pixel, which holds it and the pixels that touch it."""
    from astropy_healpix import neighbours  # astropy is slow to load

    with np.errstate(invalid="ignore"):  # a few pixels have seven neighbours, and -1 for the eighth
        around = neighbours(pixels, 2**level, order="nested")
    return np.vstack([pixels, np.where(around < 0, pixels, around)])


def _where_parts_meet(store: StarStore) -> list[np.ndarray]:
    """List the pixels that have stars of two parts in or next to them, in groups small enough to compare at once."""
    occupied = store.occupancy()
    sky = occupied.reindex(range(n_pixels(BIN_LEVEL)))
    around = _with_neighbours(occupied.index.to_numpy(), BIN_LEVEL)
    first, last = (sky[name].to_numpy()[around] for name in ("first_part", "last_part"))
    shared = occupied["n_stars"][np.nanmin(first, axis=0) < np.nanmax(last, axis=0)]
    return [group.index.to_numpy() for _, group in shared.groupby(shared.cumsum() // _STARS_AT_ONCE)]


def _repeats_in(slices: Sequence[Slice], pixels: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """Find the rows of each file that repeat a star, among the slices' stars in these pixels or just outside them."""
    table = read_slices(slices, ("source_id", *UNITS))
    if "source_id" in table.column_names and not table["source_id"].null_count:
        ids = np.sort(table["source_id"].to_numpy())
        if ids[0] >= SMALLEST_GAIA_ID and np.diff(ids).all():  # a user's running numbers would prove nothing
            return []
    ra_deg, dec_deg = (table[name].to_numpy() for name in ("ra", "dec"))
    fine, of_star = np.unique(pixels_at(ra_deg, dec_deg, _MARGIN_LEVEL), return_inverse=True)
    touched = _with_neighbours(fine, _MARGIN_LEVEL) // 4 ** (_MARGIN_LEVEL - BIN_LEVEL)
    near = np.flatnonzero(np.logical_or.reduce(np.isin(touched, pixels))[of_star])

    # The order of the columns breaks ties, so it is the same in every group, and two copies never both go.
    values = {name: table[name].to_numpy()[near].astype(float) for name in UNITS if name in table.column_names}
    has_ids = "source_id" in table.column_names
    source_id = table["source_id"].take(near).to_pandas(types_mapper=lambda _: pd.Int64Dtype()) if has_ids else None
    repeated = near[repeats(values, source_id)]

    ends = np.cumsum([count for *_, count in slices])
    by_slice = zip(slices, ends, np.split(repeated, np.searchsorted(repeated, ends[:-1])), strict=True)
    return [
        (file, (rows - end + count + start).astype("i4")) for (file, start, count), end, rows in by_slice if len(rows)
    ]


def _without(part: Path, rows: np.ndarray) -> Path:
    """Copy a part without some rows. The copy is named for what it holds, so that work done on it stays valid."""
    rows = np.unique(rows)
    copy = part.with_name(hashlib.sha256(part.name.encode() + rows.tobytes()).hexdigest()[:20])
    if not is_whole(copy):
        copy_part_without(part, rows, copy)
    return copy
