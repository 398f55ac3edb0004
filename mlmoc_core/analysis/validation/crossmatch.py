"""Match a cluster with the entries of a catalogue (section 4.1 of the HDBSCAN paper)."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.archive.catalogues import hunt_reffert, hunt_reffert_members
from mlmoc_core.io.catalogues.catalogue import Catalogue, Published
from mlmoc_core.io.catalogues.member_lists import MemberList, member_list
from mlmoc_core.pipeline.means import Means
from mlmoc_core.pipeline.result import Result
from mlmoc_core.sky.geometry import SkyPoint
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


def identify(catalogue: Catalogue, stars: Stars, rows: np.ndarray, means: Means) -> tuple[Match | None, str]:
    """Find the entry that agrees with these stars in place, motion, parallax and size, and what to call them.

    By place alone, any group would match its neighbour. Without a match they are "near" an entry, or a "candidate".
    """
    half_radius_deg = float(np.median(means.centre.separation_deg(*stars.positions_deg(rows))))
    agreeing, near = entries_like(
        catalogue, Shape(means.centre, tuple(means.median), half_radius_deg, stars.radius_deg)
    )
    if agreeing:
        published = catalogue[next(iter(agreeing))]
        return Match(published, means.centre.apart_deg(published.centre), means.median), published.label
    return None, f"near {catalogue[next(iter(near))].label}" if near else "candidate"


def entries_like(catalogue: Catalogue, shape: Shape) -> tuple[dict[int, float], dict[int, float]]:
    """Find the rows that agree with a cluster, and those near it. Each has its misfit, the least first."""
    tidal_deg, published = catalogue.values[:, 2], catalogue.values[:, 3:]
    separation_deg, parallax_mas = (
        shape.centre.separation_deg(*catalogue.values[:, :2].T),
        np.maximum(published[:, 2], 0),
    )
    perspective_mas_yr = np.hypot(*published[:, :2].T) + _USUAL_RADIAL_KM_S * parallax_mas / KM_S_PER_AU_YR
    pm_tolerance_mas_yr = _PM_TOLERANCE_MAS_YR + _SPEED_TOLERANCE_KM_S * parallax_mas / KM_S_PER_AU_YR
    pm_tolerance_mas_yr += perspective_mas_yr * np.radians(separation_deg)
    residual = np.array(shape.median) - published
    misses = np.array(
        [
            np.hypot(*residual[:, :2].T) / pm_tolerance_mas_yr,
            np.abs(residual[:, 2]) / (_PARALLAX_TOLERANCE_MAS + _PARALLAX_TOLERANCE_SHARE * parallax_mas),
            separation_deg / np.maximum(_PLACE_TOLERANCE_SHARE * tidal_deg, _PLACE_TOLERANCE_DEG),
        ]
    )
    smallest, largest = _SIZE_RANGE_TIDAL_RADII
    size_agrees = shape.half_radius_deg >= smallest * np.minimum(tidal_deg, shape.field_radius_deg)
    size_agrees &= shape.half_radius_deg <= largest * tidal_deg

    worst, misfit = np.max(misses, axis=0), np.sum(misses**2, axis=0)

    def best_first(is_like: np.ndarray) -> dict[int, float]:
        return {row: float(misfit[row]) for row in sorted(np.flatnonzero(is_like).tolist(), key=misfit.__getitem__)}

    return best_first((worst <= 1) & size_agrees), best_first(worst <= _NEAR_TOLERANCES)


def identify_members(catalogue: Catalogue, result: Result) -> Match | None:
    """Find the entry that a result's members agree with, or give None."""
    return None if result.means is None else identify(catalogue, result.stars, result.member_rows, result.means)[0]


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
