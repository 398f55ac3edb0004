"""How many of the members are field stars."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mlmoc_core.analysis.king import King
from mlmoc_core.analysis.profile import Rings
from mlmoc_core.gaia_errors import stated_or_typical_errors
from mlmoc_core.methods.limits import Limits
from mlmoc_core.methods.perspective import space_velocity_km_s, without_perspective
from mlmoc_core.search.clump import Clump
from mlmoc_core.result import Result
from mlmoc_core.robust import median_and_dispersion

# Windows are shifted by this many times the members' own reach in proper motion.
_SHIFT = 2.2
_RISE_POWER = 0.6
_PARALLAX_REACH = 5.5
# Stars with small, middling and large errors each get windows of their own size.
_KIND_EDGES_MAS_YR = (0.2, 0.5)
_MOST_CONTROLS = 5000
_LEAST_ANNULUS_COVERED = 0.3


@dataclass(frozen=True)
class Share:
    """A fraction of the members, with its Poisson error."""

    value: float
    error: float


def by_control_windows(result: Result, clump: Clump) -> Share | None:
    """Count the stars that would be members if the cluster had a slightly different proper motion.

    A shifted star passes if the judged star most like it, in offsets, G and radius, is a member; so this works for
    any method. None where the file was cut so close to the cluster that there is no room for the windows.
    """
    stars = result.stars
    rows, _ = Limits.used_by(result.fit).apply(stars, stars.usable_rows, result.fit.centre or clump.centre)
    velocity_km_s = space_velocity_km_s(stars, clump)
    mean, spread = median_and_dispersion(without_perspective(stars, clump.rows, clump, velocity_km_s))
    core_errors = np.median(stated_or_typical_errors(stars, clump.rows), axis=0)
    intrinsic = np.sqrt(np.maximum(spread**2 - core_errors**2, (spread / 2) ** 2 + 1e-4))
    sigma = np.hypot(intrinsic, stated_or_typical_errors(stars, rows))
    offsets = (without_perspective(stars, rows, clump, velocity_km_s) - mean) / sigma

    if not result.member[rows].any() or not _has_room(stars.kinematics(stars.usable_rows), clump):
        return None

    near = np.abs(offsets[:, 2]) < _PARALLAX_REACH
    rows, offsets, kind = rows[near], offsets[near], np.digitize(sigma[near, 0], _KIND_EDGES_MAS_YR)
    apart = clump.centre.separation_deg(*stars.positions_deg(rows)) / clump.radius_deg
    g_mag = np.nan_to_num(stars["phot_g_mean_mag"][rows], nan=21)
    traits = np.column_stack([np.abs(offsets[:, 2]), 0.6 * g_mag, 1.5 * np.log(apart + 0.3)])
    motion, member = offsets[:, 0] + 1j * offsets[:, 1], result.member[rows]
    counts, variances = np.sum(
        [_passing(motion[kind == k], traits[kind == k], member[kind == k]) for k in np.unique(kind[member])]
        or [(0, 0)],
        axis=0,
    )
    return Share(float(min(counts / result.n_members, 1)), float(np.sqrt(variances) / result.n_members))


def _passing(motion: np.ndarray, traits: np.ndarray, member: np.ndarray) -> tuple[float, float]:
    """Field stars among the members, and the variance of that count. ``motion`` is complex, in sigmas."""
    reach = max(float(np.quantile(np.abs(motion[member]), 0.95)), 1.5)
    known = (np.abs(motion) < 2 * reach) | member
    likeness = KDTree(np.column_stack([np.abs(motion), traits])[known])
    others = np.flatnonzero(~member & (np.abs(motion) < 3 * _SHIFT * reach))
    counts = []
    for ring in (1, 2):  # six windows just clear of the cluster, and twelve twice as far
        shifts = ring * _SHIFT * reach * np.exp(2j * np.pi * np.arange(6 * ring) / (6 * ring))
        gaps = np.abs(motion[others, None] - shifts)
        star, window = np.nonzero(gaps < 1.3 * reach)
        step = 1 + len(star) // _MOST_CONTROLS
        _, likest = likeness.query(np.column_stack([gaps[star, window], traits[others[star]]])[::step])
        counts.append(step * member[known][likest].sum() / len(shifts))
    inner, outer = counts
    # Where the cluster sits on a peak of the field, the fall between the two rings is continued inward.
    rise = float(np.clip(((inner + 0.5) / (outer + 0.5)) ** _RISE_POWER, 1, 5))
    return rise * inner, rise**2 * max(inner, 1 / 6) / 6


def _has_room(kinematics: np.ndarray, clump: Clump) -> bool:
    low, high = kinematics[:, :2].min(axis=0), kinematics[:, :2].max(axis=0)
    return bool((np.minimum(clump.mean[:2] - low, high - clump.mean[:2]) > 3 * clump.spread[:2]).all())


def by_annulus(rings: Rings, king: King) -> Share | None:
    """Section 4.3 of the ML-MOC paper: stars in an equal area just beyond the tidal radius, over those inside it.

    None where the tidal radius is not fixed, or the field holds too little of that area.
    """
    if king.tidal_radius_arcmin is None:
        return None
    tidal_arcmin2 = king.tidal_radius_arcmin.value**2
    (inside, to_outer), (inner_area, outer_area) = (
        np.interp([tidal_arcmin2, 2 * tidal_arcmin2], rings.edges_arcmin**2, np.r_[0, np.cumsum(values)])
        for values in (rings.counts, rings.areas_arcmin2)
    )
    if outer_area - inner_area < _LEAST_ANNULUS_COVERED * np.pi * tidal_arcmin2:
        return None
    scale = inner_area / (outer_area - inner_area) / max(inside, 1)
    return Share(float(min(scale * (to_outer - inside), 1)), float(scale * np.sqrt(max(to_outer - inside, 1))))
