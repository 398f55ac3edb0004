"""Where a run's clusters and stars lie on a map in Galactic coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlmoc_core.runs.store.stars import StarStore
from mlmoc_core.sky.galaxy import from_galactic_deg, to_galactic_deg
from mlmoc_core.sky.geometry import SkyPoint

# A view that holds more stars than this shows a sample.
_MOST_MAPPED_STARS = 2_000_000
# A view is probed on a grid of this many points a side, to find the cone that holds it.
_PROBES = 9
# A map without stars reaches this far beyond its clusters, so that even that of one cluster has a size.
_AROUND_CLUSTERS_DEG = 0.5


@dataclass(frozen=True, eq=False)
class SkyLayout:
    """The positions of some clusters and, where a ``store`` has them, of the stars between them."""

    ra_deg: np.ndarray
    dec_deg: np.ndarray
    store: StarStore | None

    @cached_property
    def galactic_deg(self) -> np.ndarray:
        """The clusters' longitudes, `unwrapped`, and their latitudes, as two rows."""
        l_deg, b_deg = to_galactic_deg(self.ra_deg, self.dec_deg)
        return np.array([self.unwrapped(l_deg), b_deg])

    def unwrapped(self, l_deg: np.ndarray) -> np.ndarray:
        """Give longitudes from -180 to 180 if the region lies across 0 or all round, and else from 0 to 360."""
        return (l_deg + 180) % 360 - 180 if self._lies_across_zero else l_deg

    @cached_property
    def _lies_across_zero(self) -> bool:
        l_deg = self._outline_deg[0]
        return bool(len(l_deg) and np.ptp((l_deg + 180) % 360) < max(np.ptp(l_deg) - 1, 360 * (np.ptp(l_deg) > 270)))

    @cached_property
    def _outline_deg(self) -> np.ndarray:
        """The longitudes and latitudes of a sample of the stars or, without those, of the clusters."""
        places = self.store.sample_deg(_MOST_MAPPED_STARS) if self.store else (self.ra_deg, self.dec_deg)
        l_b_deg = np.array(to_galactic_deg(*places))
        return l_b_deg[:, np.isfinite(l_b_deg[0])]

    @property
    def extent_deg(self) -> np.ndarray:
        """The ends of the map in longitude, `unwrapped`, and in latitude, as two rows."""
        l_deg, b_deg = self._outline_deg
        if not len(l_deg):
            return np.array([[0.0, 360], [-90, 90]])
        ends_deg = np.array([[each.min(), each.max()] for each in (self.unwrapped(l_deg), b_deg)], float)
        if self.store is None:
            return ends_deg + _AROUND_CLUSTERS_DEG * np.array([-1, 1])
        # A sample stops short of the edges by about the gap between its points.
        return ends_deg + np.outer(np.ptp(ends_deg, axis=1), [-1, 1]) / np.sqrt(len(l_deg))

    def stars_in_view(
        self, l_range_deg: Sequence[float], b_range_deg: Sequence[float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give the longitudes, `unwrapped`, and latitudes of the stars in and around a view, or of a sample of many."""
        if self.store is None:
            return np.empty(0), np.empty(0)
        probes = np.meshgrid(*(np.linspace(low, high, _PROBES) for low, high in (l_range_deg, b_range_deg)))
        ra_deg, dec_deg = from_galactic_deg(*(each.ravel() for each in probes))
        middle = SkyPoint(ra_deg[len(ra_deg) // 2], dec_deg[len(ra_deg) // 2])
        radius_deg = min(1.05 * float(middle.separation_deg(ra_deg, dec_deg).max()), 179)
        patch = self.store.patch(middle, radius_deg, -np.inf, with_faint=True)
        l_deg, b_deg = (
            self._outline_deg if patch.n_rows > _MOST_MAPPED_STARS else to_galactic_deg(*patch.positions_deg())
        )
        return self.unwrapped(l_deg), b_deg
