"""Which published cluster a group is (section 4.1 of the HDBSCAN paper)."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.errors import MlmocError
from mlmoc_core.result import Result
from mlmoc_core.sky import SkyPoint
from mlmoc_core.sources.catalogue import Catalogue, Published, hunt_reffert, hunt_reffert_members
from mlmoc_core.sources.member_lists import MemberList, member_list
from mlmoc_core.watch import Watch


@dataclass(frozen=True, eq=False)
class Match:
    """``measured`` is the median pmra and pmdec in mas/yr and parallax in mas."""

    published: Published
    separation_deg: float
    measured: np.ndarray

    @property
    def residual(self) -> np.ndarray:
        return self.measured - self.published.mean


def identify(catalogue: Catalogue, centre: SkyPoint, median: np.ndarray) -> Match | None:
    """The entry that agrees in place, motion and parallax. By place alone, any group would match its neighbour."""
    tidal_deg, means = catalogue.values[:, 2], catalogue.values[:, 3:]
    pm_mas_yr = 0.25 + 0.03 * np.hypot(*means[:, :2].T) + 0.3 * np.maximum(means[:, 2], 0)
    tolerance = np.column_stack([pm_mas_yr, pm_mas_yr, 0.12 + 0.06 * np.abs(means[:, 2]), np.maximum(tidal_deg, 0.1)])
    separation_deg = catalogue.separations_deg(centre)
    misses = np.column_stack([means - median, separation_deg]) / tolerance
    if not len(fitting := np.flatnonzero((np.abs(misses) <= 1).all(axis=1))):
        return None
    row = int(fitting[(misses[fitting] ** 2).sum(axis=1).argmin()])
    return Match(catalogue[row], float(separation_deg[row]), median)


def identify_members(catalogue: Catalogue, result: Result) -> Match | None:
    return None if result.means is None else identify(catalogue, result.means.centre, result.means.median)


def published_members(result: Result, min_probability: float = 0.0, watch: Watch | None = None) -> MemberList:
    """Hunt & Reffert's members of the cluster that was found, from VizieR or the cache."""
    if (match := identify_members(hunt_reffert(watch=watch), result)) is None:
        raise MlmocError("Hunt & Reffert have no cluster with these members' place, motion and parallax.")
    table = hunt_reffert_members(match.published, watch)
    return member_list(table, f"Hunt & Reffert's {match.published.label}", min_probability)
