"""Find the rows that repeat a star, as when two tables that overlap are joined end to end.

Two rows are one star if they have one id at one place. They are also one star if their proper motions and parallaxes
agree to the precision at which the coarser row was written, and either

- two real stars so close on the sky would hardly ever agree so well, or
- nothing tells the rows apart: neither their positions as written, nor their G, nor their ids.

Where every row has a Gaia id of its own, none is a copy. A user's running numbers prove nothing.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from mlmoc_core.gaia.stars import KINEMATICS, REQUIRED
from mlmoc_core.io.columns.ids import SMALLEST_GAIA_ID
from mlmoc_core.io.columns.rounding import LARGEST_SHIFT_STEPS, agree_as_written, is_rounded_to, rounding_step
from mlmoc_core.sky.geometry import unit_vectors

# Copies are sought as far apart as positions with two decimals can be.
_FARTHEST_COPY_DEG = 0.01 * LARGEST_SHIFT_STEPS
# An id alone would not do: a user's running numbers may start again in each of two joined files.
_FARTHEST_WITH_ONE_ID_DEG = 0.001
# Chance agreement is judged for the worst case: the densest field that Gaia resolves, with all its stars in one
# cluster, whose proper motions in mas/yr and parallaxes in mas spread by this much.
_DENSEST_FIELD_PER_DEG2, _CLUSTER_SPREAD = 3e6, 0.1
_LARGEST_CHANCE = 1e-4
# A proper motion or a parallax that is a whole number is taken to end in 0 by chance.
_FEWEST_DECIMALS = 1
# In sexagesimal, RA is rounded in seconds of time, and Dec in seconds of arc.
_SECONDS_PER_DEG = {"ra": 240.0, "dec": 3600.0}
# Pairs are judged this many at a time, which bounds the memory that they take.
_PAIRS_AT_ONCE = 1_000_000


def repeats(values: Mapping[str, np.ndarray], source_id: pd.Series | None) -> np.ndarray:
    """Mark every copy of a star except the best, which has the fewest gaps and then the most decimals.

    ``values`` holds columns by their Gaia archive names. Which values stay does not depend on the order of the rows.
    """
    if source_id is not None and (source_id.fillna(0) >= SMALLEST_GAIA_ID).all() and source_id.is_unique:
        return np.zeros(len(source_id), bool)
    table = pd.DataFrame(dict(values), copy=False)
    # Each id's place in the order of ids is a float that stands for it exactly.
    table["id"] = np.nan if source_id is None else np.where(source_id.isna(), np.nan, source_id.factorize(sort=True)[0])
    # Exact copies go first, as a star that is listed a thousand times would make half a million pairs.
    repeated = np.zeros(len(table), bool)
    suspects = table[table["pmra"].duplicated(keep=False) & table["pmra"].notna()]
    repeated[suspects.index[suspects.duplicated()]] = True
    table = table[~repeated] if repeated.any() else table

    pairs = np.concatenate([_pairs_with_one_id(table), *_pairs_with_one_astrometry(table)])
    rows, pairs = np.unique(pairs, return_inverse=True)
    # Only the worse row of a pair goes. So a coarse row that fits two neighbours does not make them one star.
    repeated[table.index[rows[_worse_of_each(table.iloc[rows], pairs.reshape(-1, 2))]]] = True
    return repeated


def _worse_of_each(copies: pd.DataFrame, pairs: np.ndarray) -> np.ndarray:
    """Choose the row of each pair to leave out. Their values break ties, so that their order does not choose."""
    steps = [_position_step_deg(copies[name].to_numpy(), name) for name in _SECONDS_PER_DEG]
    steps += [rounding_step(copies[name].to_numpy()) for name in copies.columns.difference(["ra", "dec", "id"])]
    is_unusable, n_gaps = copies[list(REQUIRED)].isna().any(axis=1), copies.isna().sum(axis=1)
    coarseness = np.log10(steps).round().sum(axis=0)
    first, second = pairs.T
    worse = np.maximum(first, second)
    # Each of these overrules those before it.
    for fault in map(np.asarray, [*copies.fillna(np.inf).to_numpy().T, coarseness, n_gaps, is_unusable]):
        worse = np.select([fault[first] > fault[second], fault[first] < fault[second]], [first, second], worse)
    return worse


def _directions_deg(table: pd.DataFrame) -> np.ndarray:
    """Place the rows on a sphere on which a short distance is an angle in degrees."""
    return np.degrees(unit_vectors(table["ra"].to_numpy(), table["dec"].to_numpy()))


def _pairs_with_one_id(table: pd.DataFrame) -> np.ndarray:
    """Find the pairs of rows that have the same id and nearly the same position."""
    rows = np.flatnonzero(table["id"].duplicated(keep=False) & table[["id", "ra", "dec"]].notna().all(axis=1))
    points = np.column_stack([table["id"].to_numpy()[rows], _directions_deg(table.iloc[rows])])
    return rows[_pairs_within_one(points / _FARTHEST_WITH_ONE_ID_DEG, np.ones(len(rows), bool))]


def _pairs_with_one_astrometry(table: pd.DataFrame) -> Iterator[np.ndarray]:
    """Find the pairs of rows that are one star by their five astrometric values."""
    rows = np.flatnonzero(np.isfinite(table[list(REQUIRED)]).all(axis=1))
    pairs = rows[_near_pairs(table[list(KINEMATICS)].to_numpy()[rows], _directions_deg(table)[rows])]
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        some = pairs[start : start + _PAIRS_AT_ONCE]
        yield some[_are_one_star(table.iloc[some[:, 0]], table.iloc[some[:, 1]])]


def _near_pairs(kinematics: np.ndarray, directions_deg: np.ndarray) -> np.ndarray:
    """Find every pair of rows that rounding could have parted, and few others."""

    def points(decimals: int) -> np.ndarray:
        """Scale the axes, so that copies with this many decimals differ by at most 1 on each."""
        largest_shift = LARGEST_SHIFT_STEPS * 10.0**-decimals
        return np.column_stack([kinematics / largest_shift, directions_deg / _FARTHEST_COPY_DEG])

    pairs = _pairs_within_one(points(_FEWEST_DECIMALS + 1), np.ones(len(kinematics), bool))
    # The coarsest rows need a far wider search, and most files have none or few.
    is_coarse = np.logical_or.reduce(is_rounded_to(kinematics, _FEWEST_DECIMALS), axis=1)
    return np.concatenate([pairs, _pairs_within_one(points(_FEWEST_DECIMALS), is_coarse)])


def _pairs_within_one(points: np.ndarray, is_sought: np.ndarray) -> np.ndarray:
    """Find the pairs of points that differ by less than 1 on every axis, and of which at least one is sought.

    Asking for ever more neighbours of the few points that have any is ten times faster than `KDTree.query_pairs`.
    """
    found = [np.empty((0, 2), int)]
    if not is_sought.any():
        return found[0]
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    rows, n_asked = tree.indices[is_sought[tree.indices]], 3  # the tree's own order is the quickest to search in
    while len(rows):
        distances, neighbours = tree.query(points[rows], n_asked, p=np.inf, distance_upper_bound=1)
        may_have_more = np.isfinite(distances[:, -1])
        which, place = np.nonzero(np.isfinite(distances) & ~may_have_more[:, None])
        first, second = rows[which], neighbours[which, place]
        found.append(np.column_stack([first, second])[(first < second) | ~is_sought[second]])
        rows, n_asked = rows[may_have_more], 4 * n_asked
    return np.concatenate(found)


def _are_one_star(first: pd.DataFrame, second: pd.DataFrame) -> np.ndarray:
    """Judge each row of one table against the same row of the other, by the model at the head of this module."""

    def both(name: str) -> np.ndarray:
        return np.array([first[name], second[name]])

    motions = np.stack([both(name) for name in KINEMATICS], axis=-1)
    steps = rounding_step(motions, _FEWEST_DECIMALS).max(axis=0)
    motions_agree = agree_as_written(motions[0], motions[1], steps).all(axis=1)

    positions_deg = {name: both(name) for name in _SECONDS_PER_DEG}
    # The two copies of a star at RA 0 may lie on either side of it.
    positions_deg["ra"][1] += 360 * np.round((positions_deg["ra"][0] - positions_deg["ra"][1]) / 360)
    look_alike, reach_deg = np.ones(len(first), bool), np.zeros(len(first))
    for name, (one, other) in positions_deg.items():
        step_deg = _position_step_deg(both(name), name).max(axis=0)
        look_alike &= agree_as_written(one, other, step_deg)
        reach_deg = np.max([reach_deg, np.abs(one - other), step_deg / 2], axis=0)
    if "phot_g_mean_mag" in first:
        g_mag = both("phot_g_mean_mag")
        step_mag = rounding_step(g_mag, _FEWEST_DECIMALS).max(axis=0)
        look_alike &= np.isnan(g_mag).any(axis=0) | agree_as_written(g_mag[0], g_mag[1], step_mag)
    look_alike &= ~(np.ptp(both("id"), axis=0) > 0)

    n_neighbours = _DENSEST_FIELD_PER_DEG2 * (2 * reach_deg) ** 2
    chance = n_neighbours * (steps / _CLUSTER_SPREAD).prod(axis=1)
    return motions_agree & ((chance < _LARGEST_CHANCE) | look_alike)


def _position_step_deg(angles_deg: np.ndarray, name: str) -> np.ndarray:
    """Find the step to which each RA or Dec was rounded, whether in degrees or in sexagesimal."""
    per_deg = _SECONDS_PER_DEG[name]
    return np.maximum(rounding_step(angles_deg, fewest_decimals=2), rounding_step(angles_deg * per_deg) / per_deg)
