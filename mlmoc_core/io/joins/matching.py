"""Find the rows of a table among a field's stars: by id within a release, and else by position at the table's epoch.

The same star can have different ids in different releases, so an id alone decides only within one.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from mlmoc_core.gaia.joined import Matching
from mlmoc_core.gaia.releases import RELEASES, release_or_default
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.columns.ids import SMALLEST_GAIA_ID
from mlmoc_core.io.columns.rounding import rounding_step
from mlmoc_core.io.joins.identities import Identities
from mlmoc_core.io.meanings import J2000_EPOCH_YR, position_epoch_yr
from mlmoc_core.sky.geometry import ARCSEC_PER_RAD, unit_vectors
from mlmoc_core.support.errors import MlmocError

USUAL_RADIUS_ARCSEC, WIDEST_RADIUS_ARCSEC = 1.0, 60.0
# The radius widens for positions that were rounded, but by itself only this far.
_WIDEST_FOR_ROUNDING_ARCSEC = 3.0
# The nearest star is noted out to this many radii, which shows whether the radius is wide enough.
NOTED_RADII = 3
# No star but the very nearest moves this far between two epochs. The density of stars is counted as far out.
_FARTHEST_MOVE_ARCSEC = 30.0
# The epoch and the density are measured around at most this many rows, the first on this many stars near each.
_MOST_SAMPLED, _NEIGHBOURS = 5000, 4
# The gaps in epoch between Gaia's releases, and some other years: those of Hipparcos and 2MASS, and steps of five.
_GAPS_BETWEEN_RELEASES_YR = (0.0, -0.5, 0.5, -1.5, 1.5, -2.0, 2.0)
_OTHER_EPOCHS_YR = (J2000_EPOCH_YR, 1991.25, 2005.0, 2010.0, 2020.0, 2025.0)
# An epoch replaces a likelier one only if it lessens the sum of the squared separations to this share.
_CLEARLY_CLOSER = 0.8
# Two tables are of one release if they have one epoch, and this share of the matches by position have equal ids.
_SAME_RELEASE_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class MatchedRows:
    """For each row of a table: the field's row or -1, their separation or NaN, and whether another star is as near."""

    rows: np.ndarray
    separation_arcsec: np.ndarray
    is_ambiguous: np.ndarray
    matching: Matching


def check_radius(radius_arcsec: float | None) -> None:
    """Raise `MlmocError` unless this is None, or can be the radius of a match."""
    if radius_arcsec is not None and not 0 < radius_arcsec <= WIDEST_RADIUS_ARCSEC:
        raise MlmocError(f"The radius of a match is above 0 and at most {WIDEST_RADIUS_ARCSEC:g} arcseconds.")


def match_rows(stars: Stars, listed: Identities, radius_arcsec: float | None = None) -> MatchedRows:
    """Find the star of each row of a table. By default the radius is 1″, or as wide as rounded positions need."""
    check_radius(radius_arcsec)
    by_id, ids, is_one_release = _by_id(stars, listed)
    if listed.positions_deg is None:
        if ids.isna().all():
            raise MlmocError("It has no positions, and its ids are not those of this field's release.")
        how = "Matched by id."
        if not is_one_release:
            how += " If the list is from another release, a few ids will differ."
        matching = Matching(how, len(listed), 0, 0.0, 0.0, np.empty(0))
        return MatchedRows(by_id, np.full(len(listed), np.nan), np.zeros(len(listed), bool), matching)

    radius_arcsec = radius_arcsec or _radius_for(listed.positions_deg)
    sky = _Sky(stars, listed, radius_arcsec)
    (nearest_arcsec, second_arcsec), nearest = sky.two_nearest()
    by_position = np.where(nearest_arcsec <= radius_arcsec, nearest, -1)
    has_id, how = ids.notna().to_numpy(), "Matched by id."
    if not is_one_release and sky.gap_yr == 0 and (judged := has_id & (by_position >= 0)).any():
        is_one_release = bool((by_id == by_position)[judged].mean() > _SAME_RELEASE_SHARE)
        how = "Matched by id, as the positions show one release."
    if is_one_release:
        uses_id = has_id
    else:  # an id chooses between close stars, and serves where the position finds none
        is_gaias = (ids.fillna(0) >= SMALLEST_GAIA_ID).to_numpy(bool)
        uses_id = (by_id >= 0) & ((sky.separation_arcsec(by_id) <= radius_arcsec) | (is_gaias & (by_position < 0)))
    rows = np.where(uses_id, by_id, by_position)

    moved = f", with the field moved by {sky.gap_yr:+g} yr" if sky.gap_yr else ""
    by_place = f"position within {radius_arcsec:.2g}″{moved}"
    if not is_one_release:
        how = f"Matched by {by_place}{', and by id' if uses_id.any() else ''}."
    elif n_without := int((~has_id & (rows >= 0)).sum()):
        how += f" Of the rows that have none, {n_without:,} matched by {by_place}."
    is_ambiguous = ~uses_id & (second_arcsec <= radius_arcsec)
    n_by_chance = sky.n_by_chance(~(has_id & is_one_release))
    noted_arcsec = nearest_arcsec[np.isfinite(nearest_arcsec)]
    matching = Matching(how, len(listed), int(is_ambiguous.sum()), n_by_chance, radius_arcsec, noted_arcsec)
    return MatchedRows(rows, sky.separation_arcsec(rows), is_ambiguous, matching)


def _by_id(stars: Stars, listed: Identities) -> tuple[np.ndarray, pd.Series, bool]:
    """Give the field's row for each id or -1, those ids, and whether they are known to be of the field's release.

    Of several columns, the one that finds most stars is used, unless it is known to be of another release.
    """

    def epoch_yr(release: str | None) -> float | None:
        return RELEASES[release].epoch_yr if release in RELEASES else None  # EDR3 and DR3 share theirs, and their ids

    own_yr = epoch_yr(stars.release)
    possible = [each for each in listed.id_columns if own_yr is None or epoch_yr(each.release) in (None, own_yr)]
    if stars.source_id is None or not possible:
        return np.full(len(listed), -1), pd.Series(pd.NA, range(len(listed)), "Int64"), False
    own = stars.source_id[~stars.repeated].dropna().drop_duplicates()
    index, rows = pd.Index(own.to_numpy("int64")), np.r_[own.index, -1]
    tried = [(rows[index.get_indexer(each.ids.to_numpy("int64", na_value=0))], each) for each in possible]
    found, column = max(tried, key=lambda pair: (pair[0] >= 0).sum())
    return found, column.ids, own_yr is not None and epoch_yr(column.release) == own_yr


def _radius_for(positions_deg: tuple[np.ndarray, np.ndarray]) -> float:
    """Widen the usual radius by the most that the rounding of these positions can have moved them."""
    known = [each[np.isfinite(each)][:_MOST_SAMPLED] for each in positions_deg]
    steps_arcsec = [3600 * np.median(rounding_step(each)) for each in known]
    radius_arcsec = np.hypot(USUAL_RADIUS_ARCSEC, np.hypot(*steps_arcsec) / 2)
    return round(min(float(radius_arcsec), _WIDEST_FOR_ROUNDING_ARCSEC), 1)


class _Sky:
    """A field's stars and a table's rows as directions, with the stars moved by ``gap_yr`` to the table's epoch."""

    def __init__(self, stars: Stars, listed: Identities, radius_arcsec: float) -> None:
        self._stars, self._radius_arcsec = stars, radius_arcsec
        self._rows = np.flatnonzero(np.isfinite(stars["ra"] + stars["dec"]) & ~stars.repeated)
        self._listed = np.nan_to_num(unit_vectors(*listed.positions_deg or ()))
        self._tree = self._tree_at(0.0)
        self.gap_yr = self._best_gap_yr(listed.epoch_yr)
        if self.gap_yr:
            self._tree = self._tree_at(self.gap_yr)

    def _tree_at(self, gap_yr: float) -> KDTree:
        return KDTree(self._stars.directions(self._rows, gap_yr), balanced_tree=False, compact_nodes=False)

    def _best_gap_yr(self, stated_yr: float | None) -> float:
        """Choose the gap in epoch that brings the stars closest to the rows, as few tables state theirs truly."""
        own_yr = position_epoch_yr(self._stars, release_or_default(self._stars.release))
        stated = [] if stated_yr is None else [stated_yr - own_yr]
        gaps_yr = [*stated, *_GAPS_BETWEEN_RELEASES_YR, *(epoch_yr - own_yr for epoch_yr in _OTHER_EPOCHS_YR)]
        reach_rad = max(_FARTHEST_MOVE_ARCSEC, self._radius_arcsec) / ARCSEC_PER_RAD
        apart_rad, near = self._tree.query(self._listed, _NEIGHBOURS, distance_upper_bound=reach_rad)
        sampled = _sample(np.isfinite(apart_rad[:, 0]))
        near = np.where(np.isfinite(apart_rad[sampled]), near[sampled], near[sampled, :1])

        def nearest_arcsec(gap_yr: float) -> np.ndarray:
            directions = self._stars.directions(self._rows[near.ravel()], gap_yr).reshape(*near.shape, 3)
            return ARCSEC_PER_RAD * np.linalg.norm(directions - self._listed[sampled, None], axis=-1).min(axis=1)

        tried = np.minimum([nearest_arcsec(gap_yr) for gap_yr in gaps_yr], self._radius_arcsec)
        squares = tried[:, (tried < self._radius_arcsec).any(axis=0)] ** 2
        totals = squares.sum(axis=1)
        return gaps_yr[np.argmax(_CLEARLY_CLOSER * totals <= totals.min())]

    def two_nearest(self) -> tuple[np.ndarray, np.ndarray]:
        """Give the angles in arcseconds from each row to its two nearest stars, as 2 x n, and the nearest one's row."""
        reach_rad = NOTED_RADII * self._radius_arcsec / ARCSEC_PER_RAD
        apart_rad, near = self._tree.query(self._listed, 2, distance_upper_bound=reach_rad)
        return ARCSEC_PER_RAD * apart_rad.T, np.r_[self._rows, -1][near[:, 0]]

    def separation_arcsec(self, rows: np.ndarray) -> np.ndarray:
        """Measure the angle from each row of the table to one of the field's. It is NaN for -1, or with no position."""
        chords = np.linalg.norm(self._stars.directions(rows, self.gap_yr) - self._listed, axis=1)
        return np.where((rows >= 0) & self._listed.any(axis=1), ARCSEC_PER_RAD * chords, np.nan)

    def n_by_chance(self, is_counted: np.ndarray) -> float:
        """Estimate how many of some rows would match by chance, from the density of stars around each."""
        if not len(sampled := _sample(is_counted)):
            return 0.0
        outer_arcsec = max(_FARTHEST_MOVE_ARCSEC, NOTED_RADII * self._radius_arcsec)
        inner, outer = (
            self._tree.query_ball_point(self._listed[sampled], each / ARCSEC_PER_RAD, return_length=True)
            for each in (self._radius_arcsec, outer_arcsec)
        )
        expected = (outer - inner) / ((outer_arcsec / self._radius_arcsec) ** 2 - 1)
        return float(is_counted.sum() * np.mean(1 - np.exp(-expected)))


def _sample(is_wanted: np.ndarray) -> np.ndarray:
    """Take some of the places that a mask marks, evenly spread."""
    places = np.flatnonzero(is_wanted)
    return places[:: 1 + len(places) // _MOST_SAMPLED]
