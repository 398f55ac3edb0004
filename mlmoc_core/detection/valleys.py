"""Tell two clusters from one. A cluster thins outwards, and alike on its two sides, so a second one stands out.

The same holds for a cluster's tidal tails, and for the badly measured stars of its crowded core. So this one test
splits a window that holds several clusters, and drops a clump that is only the wing of another.
"""

import numpy as np
from scipy.spatial import KDTree

from mlmoc_core.detection.clump import Clump
from mlmoc_core.detection.evidence import binomial_excess
from mlmoc_core.detection.sample import KINEMATICS, SKY, SearchSample, lengths
from mlmoc_core.sky.geometry import angle_subtended_deg, carry_matrices
from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR

# Stars are counted in tubes of these radii, in standard deviations of a clump. The narrow one is for a window that
# holds much besides its cluster.
_TUBE_RADII = (2.5, 1.5)
# Each side is cut at these shares of its length, and a run of bins may reach from any cut back to any other.
_CUTS = np.linspace(0, 1, 9)
_RUNS = np.array(np.tril_indices(len(_CUTS), -1))
_LEAST_EVIDENCE = 4.5
# One cluster may be this many times as dense on one side as on the other.
_LOPSIDED = 1.7
# A cluster's standard deviations are taken to be at least these. Two peaks within three of them are knots of one.
_LEAST_PC, _LEAST_KM_S, _NEAREST_SIGMAS = 1.1, 1.2, 3.0
# Where the other stars are missing too, with this evidence, a valley is a dust lane or the edge of the file.
_HOLE_EVIDENCE = 2.0
# A summit is denser than this many neighbours, among at most this many of a clump's stars.
_SUMMIT_STARS, _MOST_STARS = 12, 600
_MEAN_SHIFTS, _SHIFT_SIGMAS = 4, 1.0
# Half of a round normal distribution lies within this many standard deviations.
_HALF_RADIUS_SIGMAS = 1.18


def stands_out(points: np.ndarray, peak: np.ndarray, other: np.ndarray, controls: np.ndarray, depth: float) -> bool:
    """Say whether a peak is significantly over ``depth`` times as dense as some place that is no farther from another.

    The places lie on the line through the two: on the way there, where that is a valley, or on the other's far side.
    All are in units of a cluster's standard deviations. ``controls`` are the places on the sky of unrelated stars.
    """
    if (distance := float(np.linalg.norm(other - peak))) < _NEAREST_SIGMAS:
        return False
    way, gaps = (other - peak) / distance, points - peak[:, None]
    along = way @ gaps
    aside = np.sqrt(np.abs(lengths(gaps) ** 2 - along**2))
    for radius in _TUBE_RADII:
        half_width, in_tube = min(distance / 6, 0.6 * radius), np.sort(along[aside <= radius])
        on_peak = int(np.ptp(np.searchsorted(in_tube, [-half_width, half_width])))
        for first, last in ((half_width, distance - half_width), (distance + half_width, 2 * distance + half_width)):
            cuts = first + _CUTS * (last - first)
            counts, widths = np.diff(np.searchsorted(in_tube, cuts)), np.diff(cuts) / (2 * half_width * depth)
            if _is_emptier(on_peak, counts, widths):
                places = peak[SKY] + np.r_[0, (cuts[1:] + cuts[:-1]) / 2][:, None] * way[SKY]
                if _is_emptier(on_peak, counts, widths * _open_shares(controls, places, radius, first > distance)):
                    return True
    return False


def _is_emptier(on_peak: int, counts: np.ndarray, widths: np.ndarray) -> bool:
    """Say whether some run of bins, with these widths in units of the peak's, is significantly emptier than it."""
    counts, widths = (np.subtract(*np.concatenate([[0], np.cumsum(each)])[_RUNS]) for each in (counts, widths))
    return bool(binomial_excess(on_peak, on_peak + counts, 1 / (1 + widths)).max() >= _LEAST_EVIDENCE)


def _open_shares(controls: np.ndarray, places: np.ndarray, radius: float, may_be_outside: bool) -> np.ndarray:
    """Give the density of unrelated stars at each later place over that at the first, or 1 if it is not lower.

    Between two peaks the file is taken to be whole unless those stars show a hole. Elsewhere they must show none.
    """
    east, north = (axis.astype("f4") - at[:, None].astype("f4") for axis, at in zip(controls, places.T, strict=True))
    first, seen = np.split(np.count_nonzero(east**2 + north**2 < (radius / 2) ** 2, axis=1), [1])
    if may_be_outside:
        return np.minimum(seen / (first + 1), 1) / _LOPSIDED
    return np.where(binomial_excess(first, first + seen, 0.5) > _HOLE_EVIDENCE, (seen + 1) / (first + 1), 1)


def _units(sky_deg: float, clump: Clump) -> np.ndarray:
    """Give a cluster's standard deviation on each of the five axes, as a column."""
    least_mas_yr = _LEAST_KM_S * clump.mean[2] / KM_S_PER_AU_YR
    sky_deg = max(sky_deg, float(angle_subtended_deg(_LEAST_PC, clump.mean[2])), 1e-6)
    return np.array([sky_deg, sky_deg, *np.maximum(clump.spread[:2], least_mas_yr), clump.spread[2]])[:, None]


def summits(points: np.ndarray, controls: np.ndarray, clump: Clump, depth: float) -> tuple[np.ndarray, np.ndarray]:
    """Find the peaks among a clump's stars that valleys separate, as five rows, and the peak that each star is nearest.

    ``points`` are the stars' five rows, and ``controls`` the two of unrelated stars on the same map.
    """
    thinned = points[:, :: 1 + points.shape[1] // _MOST_STARS]
    if thinned.shape[1] < 2 * _SUMMIT_STARS:
        return points[:, :0], np.zeros(points.shape[1], int)
    # The clump's own radius may span several clusters, so the unit on the sky is the radius of its densest part.
    probes = thinned[SKY, :: 1 + thinned.shape[1] // 60]
    apart_deg2 = sum((axis[:, None] - every) ** 2 for axis, every in zip(probes, thinned[SKY], strict=True))
    n_core = max(_SUMMIT_STARS, thinned.shape[1] // 8)
    core_deg = float(np.partition(apart_deg2, n_core)[:, n_core].min()) ** 0.5
    units = _units(core_deg, clump)
    points, thinned, controls = points / units, (thinned / units).T, controls / units[SKY]
    distances, nearest = KDTree(thinned, 32, balanced_tree=False).query(thinned, _SUMMIT_STARS + 1)
    sparseness = distances[:, -1]
    tops = np.flatnonzero(sparseness <= sparseness[nearest].min(axis=1))
    peaks: list[np.ndarray] = []
    for top in tops[np.argsort(sparseness[tops], kind="stable")]:
        peak = thinned[nearest[top]].mean(axis=0)
        for _ in range(_MEAN_SHIFTS):  # a summit of so few stars is only near the middle of its cluster
            weights = np.exp(-0.5 * ((thinned - peak) ** 2).sum(axis=1) / _SHIFT_SIGMAS**2)
            peak = weights @ thinned / weights.sum()
        if all(stands_out(points, peak, higher, controls, depth) for higher in peaks):
            peaks.append(peak)
    return np.transpose(peaks) * units, np.argmin([lengths(points - peak[:, None]) for peak in peaks], axis=0)


def reach_for_wing_deg(clump: Clump, stronger: Clump) -> float:
    """Give the radius around a clump whose stars `is_wing_of` needs."""
    return (
        2 * clump.centre.apart_deg(stronger.centre)
        + 1.5 * max(_TUBE_RADII) * _units(clump.half_radius_deg, clump)[0, 0]
    )


def is_wing_of(clump: Clump, stronger: Clump, sample: SearchSample) -> bool:
    """Say whether a clump is only a part of a stronger one, or the same one found again."""
    points = sample.points(clump.centre, sample.within(clump.centre, reach_for_wing_deg(clump, stronger)))
    ra_deg, dec_deg = np.array([[stronger.centre.ra_deg], [stronger.centre.dec_deg]])
    (turn,) = carry_matrices(ra_deg, dec_deg, clump.centre)
    other = np.r_[clump.centre.offsets_deg(ra_deg, dec_deg)[0], turn @ stronger.mean[:2], stronger.mean[2]]
    units, others = (_units(each.half_radius_deg / _HALF_RADIUS_SIGMAS, each)[:, 0] for each in (clump, stronger))
    # In a loose clump's own units, any compact neighbour would be too near to tell apart.
    units, own = np.minimum(units, np.sqrt(units * others)), np.r_[0, 0, clump.mean]
    points, own, other = points / units[:, None], own / units, other / units
    is_unrelated = np.minimum(*(lengths((points - each[:, None])[KINEMATICS]) for each in (own, other))) > 2 * max(
        _TUBE_RADII
    )
    return not stands_out(points, own, other, points[SKY, is_unrelated], sample.detector.valley_depth)
