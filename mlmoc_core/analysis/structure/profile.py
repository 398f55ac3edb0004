"""How the density of members falls with radius (section 4.2 of the ML-MOC paper)."""

from dataclasses import dataclass, replace

import numpy as np

from mlmoc_core.detection.clump import Clump
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.limits import Limits
from mlmoc_core.pipeline.result import Result
from mlmoc_core.sky.footprint import ring_probes_deg
from mlmoc_core.sky.geometry import SkyPoint

_THIN_RINGS = 60
# Rings are of even width out to this share of the stars' median radius, and widen beyond it.
_EVEN_RINGS_PER_MEDIAN = 0.3
# The profile ends where the field covers less than this share of a ring.
_LEAST_COVERED = 0.15
# The outline of a whole list with this many stars covers this share of the circle that holds half of them.
_FEWEST_FOR_OUTLINE, _LEAST_COVERED_BY_WHOLE_LIST = 40, 0.72
_THIN_PER_RING = 4
# Rings reach at least this far, so that those around a single star have an area.
_LEAST_REACH_DEG = 1e-4
# What hides a cluster is judged in rings that each hold an equal share of a Plummer sphere. These are their edges, in
# half-number radii.
_PLUMMER_SHARES = np.linspace(0, 0.99, 100)
_PLUMMER_EDGES = np.sqrt(_PLUMMER_SHARES / (1 - _PLUMMER_SHARES))


@dataclass(frozen=True, eq=False)
class Rings:
    """Counts of stars in rings around a cluster's centre. ``areas_arcmin2`` counts only the sky that was searched.

    A list does not say what sky that was. Its rings are taken to be whole, and ``end_with_list`` is true, unless the
    user's radius or the list's own outline cuts it shorter. ``boundary`` names what hides most of the cluster that was
    not searched, such as "the field" or "the radius limit of 8′".
    """

    edges_arcmin: np.ndarray
    counts: np.ndarray
    areas_arcmin2: np.ndarray
    boundary: str
    end_with_list: bool = False

    @property
    def radii_arcmin(self) -> np.ndarray:
        """The radius that halves each ring's area."""
        return np.sqrt((self.edges_arcmin[1:] ** 2 + self.edges_arcmin[:-1] ** 2) / 2)

    @property
    def covered(self) -> np.ndarray:
        """The share of each ring that was searched."""
        return self.areas_arcmin2 / (np.pi * np.diff(self.edges_arcmin**2))

    @property
    def density_per_arcmin2(self) -> np.ndarray:
        """The number of stars in each ring for a square arcminute of searched sky."""
        return self.counts / self.areas_arcmin2

    @property
    def error_per_arcmin2(self) -> np.ndarray:
        """The one-sigma Poisson error of each ring's density."""
        return np.sqrt(np.maximum(self.counts, 1)) / self.areas_arcmin2

    def widened(self) -> "Rings":
        """Merge the thin rings, which the fit uses, into wider ones for a plot."""
        starts = np.arange(0, max(len(self.counts) - _THIN_PER_RING // 2, 1), _THIN_PER_RING)
        counts, areas_arcmin2 = (np.add.reduceat(values, starts) for values in (self.counts, self.areas_arcmin2))
        return replace(self, edges_arcmin=self.edges_arcmin[[*starts, -1]], counts=counts, areas_arcmin2=areas_arcmin2)


def member_rings(result: Result, centre: SkyPoint) -> Rings:
    """Count the members in rings. Where the list favours the centre, as many stars are chosen without regard to it."""
    fit, rows = result.fit, result.member_rows
    circle = fit.centre or centre, Limits.used_by(fit).radius_deg
    if not result.method_class.searches:
        return _count_list_in_rings(result, centre, circle)
    if fit.probability_no_position is not None and fit.cluster is not None:
        ranked = fit.rows[fit.candidates[np.argsort(-fit.probability_no_position[fit.candidates], kind="stable")]]
        added, removed = result.edited_rows
        rows = np.setdiff1d(
            np.union1d(fit.cluster.own_side(result.stars, ranked)[: result.n_before_edits], added), removed
        )
    return _count_in_rings(result.stars, rows, centre, circle, fit.cluster)


def _count_in_rings(
    stars: Stars, rows: np.ndarray, centre: SkyPoint, circle: tuple[SkyPoint, float], cluster: Clump | None
) -> Rings:
    """Count these rows in rings, on the footprint inside ``circle`` (its radius in degrees) and the cluster's side."""
    to_field_edge_deg = centre.apart_deg(stars.centre) + stars.radius_deg
    outermost_deg = max(min(to_field_edge_deg, centre.apart_deg(circle[0]) + circle[1]), _LEAST_REACH_DEG)
    apart_deg = centre.separation_deg(*stars.positions_deg(cluster.own_side(stars, rows) if cluster else rows))
    edges_deg = _ring_edges_deg(apart_deg, outermost_deg)

    def inside_boundaries(edges_deg: np.ndarray) -> dict[str, np.ndarray]:
        """Say for each boundary, by its name, which probes of these rings lie inside it."""
        probes = centre.positions_deg(ring_probes_deg(edges_deg))
        inside = {
            "the field": stars.selection.covers(*probes),
            _radius_limit(circle[1]): circle[0].separation_deg(*probes) <= circle[1],
        }
        return inside | ({"its border with a neighbouring cluster": cluster.is_own_side(*probes)} if cluster else {})

    searched = np.logical_and.reduce(list(inside_boundaries(edges_deg).values()))
    # However compact the members are, the probes must reach a boundary.
    half_deg = max(float(np.median(apart_deg)) if len(apart_deg) else 0.0, 2 * outermost_deg / _PLUMMER_EDGES[-1])
    held = inside_boundaries(half_deg * _PLUMMER_EDGES)
    return _rings(apart_deg, edges_deg, searched, min(held, key=lambda name: held[name].mean()))


def _radius_limit(radius_deg: float) -> str:
    return f"the radius limit of {60 * radius_deg:g}′"


def _count_list_in_rings(result: Result, centre: SkyPoint, circle: tuple[SkyPoint, float]) -> Rings:
    """Count a list's members in rings, out to the farthest.

    A list's footprint is drawn by its own outermost stars, so it is used only if it cuts through the cluster's body.
    """
    stars = result.stars
    apart_deg = centre.separation_deg(*stars.positions_deg(result.member_rows))
    edges_deg = _ring_edges_deg(apart_deg, float(apart_deg.max()) + _LEAST_REACH_DEG)
    probes = centre.positions_deg(ring_probes_deg(edges_deg))
    searched, covered = circle[0].separation_deg(*probes) <= circle[1], result.selection.covers(*probes)
    half_number_ring = np.searchsorted(edges_deg[1:], np.median(apart_deg))
    if len(apart_deg) >= _FEWEST_FOR_OUTLINE and covered[half_number_ring].mean() < _LEAST_COVERED_BY_WHOLE_LIST:
        return _rings(apart_deg, edges_deg, searched & covered, "the outline of the list")
    is_uncut = circle[0].separation_deg(*stars.positions_deg(stars.usable_rows)).max() <= circle[1]
    boundary = "the list" if is_uncut else _radius_limit(circle[1])
    return replace(_rings(apart_deg, edges_deg, searched, boundary), end_with_list=bool(is_uncut))


def _ring_edges_deg(apart_deg: np.ndarray, outermost_deg: float) -> np.ndarray:
    median_deg = float(np.median(apart_deg)) if len(apart_deg) else 0.0
    scale_deg = max(_EVEN_RINGS_PER_MEDIAN * median_deg, 1e-3 * outermost_deg)
    return scale_deg * np.sinh(np.linspace(0, np.arcsinh(outermost_deg / scale_deg), _THIN_RINGS + 1))


def _rings(apart_deg: np.ndarray, edges_deg: np.ndarray, searched: np.ndarray, boundary: str) -> Rings:
    """Count stars in these rings. ``searched`` says which of the `ring_probes_deg` lie on sky that was searched."""
    covered = searched.mean(axis=1)
    n_rings = max(np.flatnonzero(covered >= _LEAST_COVERED), default=0) + 1
    edges_arcmin = 60 * edges_deg[: n_rings + 1]
    areas_arcmin2 = np.maximum(covered[:n_rings], 1 / searched.shape[1]) * np.pi * np.diff(edges_arcmin**2)
    return Rings(edges_arcmin, np.histogram(60 * apart_deg, edges_arcmin)[0], areas_arcmin2, boundary)
