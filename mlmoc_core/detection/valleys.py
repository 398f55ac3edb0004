"""Tell two clusters from one: on the way from one cluster to another, the density of stars dips.

It does not on the way to a cluster from its own outskirts, from its tidal tails, or from the badly measured stars of
its crowded core. So this one test splits a window that holds several clusters, and drops a clump that is only a wing.
"""

import numpy as np
from scipy.spatial import KDTree

from mlmoc_core.detection.clump import Clump
from mlmoc_core.detection.evidence import binomial_excess
from mlmoc_core.detection.sample import KINEMATICS, SKY, SearchSample, lengths
from mlmoc_core.sky.geometry import carry_matrices

# Stars are counted in a tube of this radius, in standard deviations of a cluster.
_TUBE_SIGMAS = 2.5
# The way is cut at this many places, and a valley may reach from any of them to any other.
_N_CUTS = 9
_VALLEY_STARTS, _VALLEY_ENDS = np.triu_indices(_N_CUTS, 1)
_VALLEY_EVIDENCE = 4.5
# The other stars show where dust or the file's edge makes a hole. This many are imagined everywhere, to damp the noise.
_PSEUDO_STARS = 20
# A summit is denser than this many neighbours, among at most this many of a clump's stars.
_SUMMIT_STARS, _MOST_STARS = 12, 600
# Half of a round normal distribution lies within this many standard deviations.
_HALF_RADIUS_SIGMAS = 1.18


def has_valley(points: np.ndarray, peak: np.ndarray, other: np.ndarray, controls: np.ndarray, depth: float) -> bool:
    """Say whether a peak is significantly over ``depth`` times as dense as some stretch of the way to another.

    All are in units of the peak's standard deviations. ``controls`` are the places on the sky of unrelated stars.
    """
    distance = float(np.linalg.norm(other - peak))
    if distance < _TUBE_SIGMAS:
        return False
    way, gaps = (other - peak) / distance, points - peak[:, None]
    along = way @ gaps
    along = np.sort(along[lengths(gaps) ** 2 - along**2 <= _TUBE_SIGMAS**2])
    half_width = min(distance / 6, _TUBE_SIGMAS * 0.6)
    cuts = np.linspace(half_width, distance - half_width, _N_CUTS)
    on_peak = np.diff(np.searchsorted(along, [-half_width, half_width]))[0]
    before = np.searchsorted(along, cuts)
    in_valley = before[_VALLEY_ENDS] - before[_VALLEY_STARTS]

    def evidence(widths: np.ndarray) -> float:
        chance = 2 * half_width / (2 * half_width + widths / depth)
        return float(binomial_excess(on_peak, on_peak + in_valley, chance).max())

    if evidence(cuts[_VALLEY_ENDS] - cuts[_VALLEY_STARTS]) < _VALLEY_EVIDENCE:
        return False
    places = peak[SKY] + np.r_[0, (cuts[1:] + cuts[:-1]) / 2][:, None] * way[SKY]
    seen = np.array([np.count_nonzero(lengths(controls - at[:, None]) < _TUBE_SIGMAS / 2) for at in places])
    is_hole = binomial_excess(seen[0], seen[0] + seen[1:], 0.5) > 2
    open_cuts = np.r_[0, np.cumsum(np.diff(cuts) * np.where(is_hole, (seen[1:] + 1) / (seen[0] + 1), 1))]
    return evidence(open_cuts[_VALLEY_ENDS] - open_cuts[_VALLEY_STARTS]) >= _VALLEY_EVIDENCE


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
    core_deg = max(float(np.partition(apart_deg2, n_core)[:, n_core].min()) ** 0.5, 1e-6)
    units = np.r_[core_deg, core_deg, clump.spread][:, None]
    points, thinned, controls = points / units, (thinned / units).T, controls / core_deg
    distances, nearest = KDTree(thinned, 32, balanced_tree=False).query(thinned, _SUMMIT_STARS + 1)
    sparseness = distances[:, -1]
    tops = np.flatnonzero(sparseness <= sparseness[nearest].min(axis=1))
    peaks: list[np.ndarray] = []
    for top in tops[np.argsort(sparseness[tops], kind="stable")]:
        peak = thinned[nearest[top]].mean(axis=0)
        if all(has_valley(points, peak, higher, controls, depth) for higher in peaks):
            peaks.append(peak)
    return np.transpose(peaks) * units, np.argmin([lengths(points - peak[:, None]) for peak in peaks], axis=0)


def reach_for_wing_deg(clump: Clump, stronger: Clump) -> float:
    """Give the radius around a clump whose stars `is_wing_of` needs."""
    return clump.centre.apart_deg(stronger.centre) + _TUBE_SIGMAS * clump.half_radius_deg


def is_wing_of(clump: Clump, stronger: Clump, sample: SearchSample) -> bool:
    """Say whether a clump is only a part of a stronger one, or the same one found again."""
    points = sample.points(clump.centre, sample.within(clump.centre, reach_for_wing_deg(clump, stronger)))
    ra_deg, dec_deg = np.array([[stronger.centre.ra_deg], [stronger.centre.dec_deg]])
    (turn,) = carry_matrices(ra_deg, dec_deg, clump.centre)
    other = np.r_[clump.centre.offsets_deg(ra_deg, dec_deg)[0], turn @ stronger.mean[:2], stronger.mean[2]]
    sky_sigma_deg = max(clump.half_radius_deg, 1e-6) / _HALF_RADIUS_SIGMAS
    units, own = np.r_[sky_sigma_deg, sky_sigma_deg, clump.spread], np.r_[0, 0, clump.mean]
    points, own, other = points / units[:, None], own / units, other / units
    is_unrelated = (
        np.minimum(*(lengths((points - each[:, None])[KINEMATICS]) for each in (own, other))) > 2 * _TUBE_SIGMAS
    )
    return not has_valley(points, own, other, points[SKY, is_unrelated], sample.detector.valley_depth)
