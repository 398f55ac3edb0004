"""How the density of members falls with radius (section 4.2 of the ML-MOC paper)."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.sky import SkyPoint
from mlmoc_core.stars import Stars

_THIN_RINGS = 60
_BEARINGS = np.arange(48) * np.pi / 24
_LEAST_COVERED = 0.15
_THIN_PER_RING = 4


@dataclass(frozen=True, eq=False)
class Rings:
    """``areas_arcmin2`` counts only the sky that was searched."""

    edges_arcmin: np.ndarray
    counts: np.ndarray
    areas_arcmin2: np.ndarray

    @property
    def radii_arcmin(self) -> np.ndarray:
        return np.sqrt((self.edges_arcmin[1:] ** 2 + self.edges_arcmin[:-1] ** 2) / 2)

    @property
    def covered(self) -> np.ndarray:
        return self.areas_arcmin2 / (np.pi * np.diff(self.edges_arcmin**2))

    @property
    def density_per_arcmin2(self) -> np.ndarray:
        return self.counts / self.areas_arcmin2

    @property
    def error_per_arcmin2(self) -> np.ndarray:
        """Poisson's."""
        return np.sqrt(np.maximum(self.counts, 1)) / self.areas_arcmin2

    def widened(self) -> "Rings":
        """Rings for the eye. The fit uses the thin ones."""
        starts = np.arange(0, max(len(self.counts) - _THIN_PER_RING // 2, 1), _THIN_PER_RING)
        sums = (np.add.reduceat(values, starts) for values in (self.counts, self.areas_arcmin2))
        return Rings(self.edges_arcmin[[*starts, -1]], *sums)


@dataclass(frozen=True, eq=False)
class Profile:
    """Attributes
    ----------
    cluster_radius_arcmin
        Where the density meets that of the outermost rings. None if it is still falling at the edge of the field.
    half_number_radius_arcmin
        Of the stars in the field, allowing for the parts of each ring that it lacks.
    """

    rings: Rings
    cluster_radius_arcmin: float | None
    half_number_radius_arcmin: float


def radial_profile(
    stars: Stars, rows: np.ndarray, centre: SkyPoint, circle: tuple[SkyPoint, float], twin: SkyPoint | None
) -> Profile:
    """Of these rows, on the part of the footprint inside ``circle`` (a radius in degrees) and away from a twin."""
    outermost_deg = max(
        min(centre.apart_deg(stars.centre) + stars.radius_deg, centre.apart_deg(circle[0]) + circle[1]), 1e-4
    )
    apart_deg = centre.separation_deg(*stars.positions_deg(rows))
    if twin is not None:
        apart_deg = apart_deg[apart_deg <= twin.separation_deg(*stars.positions_deg(rows))]
    scale_deg = max(0.3 * float(np.median(apart_deg)) if len(apart_deg) else 0, 1e-3 * outermost_deg)
    edges_deg = scale_deg * np.sinh(np.linspace(0, np.arcsinh(outermost_deg / scale_deg), _THIN_RINGS + 1))

    radii_deg = edges_deg[:-1, None] + np.diff(edges_deg)[:, None] * np.tile([1 / 6, 1 / 2, 5 / 6], len(_BEARINGS) // 3)
    probes = centre.positions_deg(np.stack([radii_deg * np.cos(_BEARINGS), radii_deg * np.sin(_BEARINGS)], axis=-1))
    searched = stars.footprint.covers(stars.centre.offsets_deg(*probes)) & (
        circle[0].separation_deg(*probes) <= circle[1]
    )
    if twin is not None:
        searched &= radii_deg <= twin.separation_deg(*probes)
    covered = searched.mean(axis=1)
    n_rings = max(np.flatnonzero(covered >= _LEAST_COVERED), default=0) + 1
    edges_arcmin, covered = 60 * edges_deg[: n_rings + 1], np.maximum(covered[:n_rings], 0.02)
    rings = Rings(
        edges_arcmin, np.histogram(60 * apart_deg, edges_arcmin)[0], covered * np.pi * np.diff(edges_arcmin**2)
    )

    whole = np.r_[0, np.cumsum(rings.counts / covered)]
    return Profile(rings, _cluster_radius_arcmin(rings.widened()), float(np.interp(whole[-1] / 2, whole, edges_arcmin)))


def _cluster_radius_arcmin(rings: Rings) -> float | None:
    """The start of the first ring whose density is within the errors of that of all the sky beyond it."""
    for ring in range(len(rings.counts) // 3, len(rings.counts) - 1):
        count, area = rings.counts[ring + 1 :].sum(), rings.areas_arcmin2[ring + 1 :].sum()
        error = np.hypot(rings.error_per_arcmin2[ring], np.sqrt(count) / area)
        if rings.density_per_arcmin2[ring] - count / area <= 1.5 * error:
            return float(rings.edges_arcmin[ring])
    return None
