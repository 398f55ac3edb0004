"""Match a cluster with the entries of a catalogue (section 4.1 of the HDBSCAN paper)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.archive.catalogues import hunt_reffert, hunt_reffert_members
from mlmoc_core.io.catalogues.catalogue import TIDAL_PER_HALF_RADIUS, Catalogue, Published
from mlmoc_core.io.catalogues.member_lists import MemberList, member_list
from mlmoc_core.pipeline.means import Means
from mlmoc_core.pipeline.result import Result
from mlmoc_core.sky.geometry import SkyPoint, unit_vectors
from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch

# The name of a member list starts with this if the list is Hunt & Reffert's.
PUBLISHED_LIST_PREFIX = "Hunt & Reffert's "

# Two lists of one cluster agree in proper motion to this much, which allows for another release; and to this speed.
_PM_TOLERANCE_MAS_YR, _SPEED_TOLERANCE_KM_S = 0.2, 0.7
# Away from the published centre, perspective adds to that. This is a usual radial velocity.
_USUAL_RADIAL_KM_S = 20.0
_PARALLAX_TOLERANCE_MAS, _PARALLAX_TOLERANCE_SHARE = 0.07, 0.04
# The centres agree to this share of the published tidal radius, or to this much.
_PLACE_TOLERANCE_SHARE, _PLACE_TOLERANCE_DEG = 0.5, 0.05
# The half-number radius is below this many published tidal radii and, unless the field is smaller, above this many.
_SIZE_RANGE_TIDAL_RADII = (0.04, 1.25)
# An entry within this many tolerances is "near".
_NEAR_TOLERANCES = 2.5


@dataclass(frozen=True)
class Shape:
    """The place, size and motion by which a cluster is matched. ``median`` is of pmra, pmdec and parallax."""

    centre: SkyPoint
    median: tuple[float, ...]
    half_radius_deg: float
    field_radius_deg: float

    @classmethod
    def of(cls, stars: Stars, rows: np.ndarray, means: Means) -> "Shape":
        """Measure the shape of the cluster that has these rows and these means."""
        half_radius_deg = float(np.median(means.centre.separation_deg(*stars.positions_deg(rows))))
        return cls(means.centre, tuple(means.median), half_radius_deg, stars.radius_deg)


@dataclass(frozen=True, eq=False)
class Match:
    """A cluster's entry in a catalogue. ``measured`` is the median pmra and pmdec in mas/yr and parallax in mas."""

    published: Published
    separation_deg: float
    measured: np.ndarray

    @property
    def residual(self) -> np.ndarray:
        """The measured pmra, pmdec and parallax less the published ones."""
        return self.measured - self.published.mean


class Identities:
    """The entries of a catalogue that agree with some clusters in place, motion, parallax and size.

    By place alone, any group would match its neighbour. An entry names only the cluster that fits it best.

    Parameters
    ----------
    first
        The number of a shape that keeps every entry that it agrees with, as it may have been named on its own.

    Attributes
    ----------
    owners : dict
        For each row of the catalogue that names one of the shapes, the number of that shape.
    """

    def __init__(self, catalogue: Catalogue, shapes: Sequence[Shape], first: int | None = None) -> None:
        self.catalogue, self.shapes = catalogue, shapes
        self._like = [entries_like(catalogue, shape) for shape in shapes]
        fits = [
            (number != first, misfit, number, row)
            for number, (agreeing, _) in enumerate(self._like)
            for row, misfit in agreeing.items()
        ]
        self.owners = {row: number for *_, number, row in sorted(fits, reverse=True)}

    def rows(self, number: int) -> list[int]:
        """List the rows of the catalogue that name one of the shapes, the preferred one first."""
        return [row for row in self._like[number][0] if self.owners[row] == number]

    def match(self, number: int) -> Match | None:
        """Give the entry that names one of the shapes, or None."""
        if not (rows := self.rows(number)):
            return None
        published, shape = self.catalogue.merged(rows), self.shapes[number]
        return Match(published, shape.centre.apart_deg(published.centre), np.array(shape.median))

    def near(self, number: int) -> str | None:
        """Give the name of the entry that comes closest to one of the shapes, or None if all are far off."""
        return next((self.catalogue[row].label for row in self._like[number][1]), None)


def entries_like(catalogue: Catalogue, shape: Shape) -> tuple[dict[int, float], dict[int, float]]:
    """Find the rows that agree with a cluster, and those near it, each with its misfit.

    They are in order of preference: by catalogue, with each one's duplicates last, and then by misfit.
    """
    separation_deg = shape.centre.separation_deg(*catalogue.values[:, :2].T)
    misses = _misses(catalogue.values, np.array(shape.median), separation_deg)
    worst, misfit = np.max(misses, axis=0), np.sum(misses**2, axis=0)

    def best_first(is_like: np.ndarray) -> dict[int, float]:
        rows = np.flatnonzero(is_like)
        rows = rows[np.lexsort([misfit[rows], catalogue.is_duplicate[rows], catalogue.numbers[rows]])]
        return {row: float(misfit[row]) for row in rows.tolist()}

    size_agrees = _size_agrees(catalogue.values[:, 2], shape.half_radius_deg, shape.field_radius_deg)
    return best_first((worst <= 1) & size_agrees), best_first(worst <= _NEAR_TOLERANCES)


def nearest_entry(catalogue: Catalogue, shape: Shape) -> Published:
    """Find the entry that misses a cluster by the fewest tolerances, in place, motion and parallax together."""
    misses = _misses(catalogue.values, np.array(shape.median), shape.centre.separation_deg(*catalogue.values[:, :2].T))
    return catalogue[int(np.lexsort([np.sum(misses**2, axis=0), catalogue.is_duplicate])[0])]


def agreeing_entries(catalogue: Catalogue) -> dict[int, list[int]]:
    """Find for each row the rows that would name a cluster which was just as that row describes it."""
    values = catalogue.values
    directions = unit_vectors(values[:, 0], values[:, 1])
    # Distances in the tree are chords of the unit sphere, which are nearly angles in radians.
    within = KDTree(directions).query_ball_point(directions, np.radians(_place_tolerance_deg(values[:, 2])))
    rows, entries = np.concatenate(within), np.repeat(np.arange(len(values)), list(map(len, within)))
    separation_deg = np.degrees(np.linalg.norm(directions[rows] - directions[entries], axis=1))
    agrees = _misses(values[entries], values[rows, 3:], separation_deg).max(axis=0) <= 1
    agrees &= _size_agrees(values[entries, 2], values[rows, 2] / TIDAL_PER_HALF_RADIUS, np.inf)
    agreeing: dict[int, list[int]] = {row: [] for row in range(len(values))}
    for row, entry in zip(rows[agrees].tolist(), entries[agrees].tolist(), strict=True):
        agreeing[row].append(entry)
    return agreeing


def _misses(entries: np.ndarray, median: np.ndarray, separation_deg: np.ndarray) -> np.ndarray:
    """Measure by how many tolerances rows of `Catalogue.values` miss a cluster in motion, parallax and place."""
    published = entries[:, 3:]
    residual, parallax_mas = median - published, np.maximum(published[:, 2], 0)
    perspective_mas_yr = np.hypot(*published[:, :2].T) + _USUAL_RADIAL_KM_S * parallax_mas / KM_S_PER_AU_YR
    pm_tolerance_mas_yr = _PM_TOLERANCE_MAS_YR + _SPEED_TOLERANCE_KM_S * parallax_mas / KM_S_PER_AU_YR
    pm_tolerance_mas_yr += perspective_mas_yr * np.radians(separation_deg)
    return np.array(
        [
            np.hypot(*residual[:, :2].T) / pm_tolerance_mas_yr,
            np.abs(residual[:, 2]) / (_PARALLAX_TOLERANCE_MAS + _PARALLAX_TOLERANCE_SHARE * parallax_mas),
            separation_deg / _place_tolerance_deg(entries[:, 2]),
        ]
    )


def _place_tolerance_deg(tidal_deg: np.ndarray) -> np.ndarray:
    return np.maximum(_PLACE_TOLERANCE_SHARE * tidal_deg, _PLACE_TOLERANCE_DEG)


def _size_agrees(tidal_deg: np.ndarray, half_radius_deg: np.ndarray | float, field_radius_deg: float) -> np.ndarray:
    smallest, largest = _SIZE_RANGE_TIDAL_RADII
    is_large_enough = half_radius_deg >= smallest * np.minimum(tidal_deg, field_radius_deg)
    return is_large_enough & (half_radius_deg <= largest * tidal_deg)


def identify_members(catalogue: Catalogue, result: Result) -> Match | None:
    """Find the entry that a result's members agree with, or give None."""
    if (result := result.without_tails).means is None:
        return None
    return Identities(catalogue, [Shape.of(result.stars, result.member_rows, result.means)]).match(0)


def published_members(result: Result, min_probability: float = 0.0, watch: Watch | None = None) -> MemberList:
    """Fetch Hunt & Reffert's members of the cluster that was found, from VizieR or the cache.

    Parameters
    ----------
    result : Result
    min_probability : float
        Their stars below this are undecided.
    watch : Watch, optional
        For the download.

    Returns
    -------
    MemberList
        For `compare`.
    """
    if (match := identify_members(hunt_reffert(watch=watch), result)) is None:
        raise MlmocError("Hunt & Reffert have no cluster with these members' place, motion, parallax and size.")
    table = hunt_reffert_members(match.published, watch)
    return member_list(table, PUBLISHED_LIST_PREFIX + match.published.label, min_probability)
