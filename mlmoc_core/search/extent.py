"""Find a clump's extent, which is all the stars that may be part of it, and the peaks of their density."""

import numpy as np

from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.search.ball import Ball
from mlmoc_core.search.clump import CLIP_SIGMAS, Clump
from mlmoc_core.search.peaks import Peak, density_peaks
from mlmoc_core.search.sample import SearchSample, neighbourhood_radius_deg
from mlmoc_core.search.settings import DEFAULT_SIGNIFICANCE_SIGMA
from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR

# A clump's extent reaches this many of its standard deviations, or radii of its ball, and radii of its circle.
_PM_SIGMAS, _PARALLAX_SIGMAS, _BALL_RADII = 5.0, 6.0, 1.5
_SKY_RADII = 5.0
# A usual speed of a cluster past the Sun, which perspective turns into a gradient of proper motion.
_USUAL_SPEED_KM_S = 45.0

# Peaks are sought in units of this many times a cluster's width: its errors, and a usual internal motion.
_WIDTHS_PER_UNIT = 2.0
_LEAST_ERROR_MAS_YR = 0.03
_USUAL_DISPERSION_KM_S = 0.5


def extent_of(sample: SearchSample, ball: Ball, clump: Clump) -> np.ndarray:
    """Mark every star of the sample that may be part of a clump, whether or not it has been claimed."""
    apart_deg = sample.apart_deg(ball.centre)
    perspective_mas_yr = _perspective_mas_yr(ball.mean[2], apart_deg)
    pm_radius = max(_BALL_RADII * ball.pm_radius_mas_yr, _PM_SIGMAS * clump.spread[:2].max())
    reach = max(_BALL_RADII * ball.parallax_reach_mas, _PARALLAX_SIGMAS * clump.spread[2])
    gap = sample.kinematics - ball.mean
    alike = (np.hypot(gap[:, 0], gap[:, 1]) <= pm_radius + perspective_mas_yr) & (np.abs(gap[:, 2]) <= reach)
    return alike & (apart_deg <= _SKY_RADII * ball.sky_radius_deg)


def is_part_of(clump: Clump, cluster: Clump) -> bool:
    """Say whether a clump moves as a known cluster does, and lies in its extent or is only spread around it.

    The search that found the cluster tried every peak in that extent, so such a clump is the cluster's own stars.
    """
    apart_deg = clump.centre.apart_deg(cluster.centre)
    perspective_mas_yr = _perspective_mas_yr(cluster.mean[2], apart_deg)
    spread = np.hypot(np.maximum(cluster.spread, clump.spread), perspective_mas_yr * np.array([1, 1, 0]))
    moves_alike = np.linalg.norm((clump.mean - cluster.mean) / spread) <= CLIP_SIGMAS
    is_in_extent = apart_deg <= _SKY_RADII * cluster.radius_deg + clump.radius_deg
    is_near = apart_deg <= neighbourhood_radius_deg(cluster.mean[2])
    is_halo = is_near and clump.evidence.spatial_sigma < DEFAULT_SIGNIFICANCE_SIGMA
    return bool(moves_alike and (is_in_extent or is_halo))


def _perspective_mas_yr(parallax_mas: float, apart_deg: np.ndarray | float) -> np.ndarray:
    """Estimate how much a member's proper motion differs from its cluster's, this far from the centre."""
    return _USUAL_SPEED_KM_S / KM_S_PER_AU_YR * max(parallax_mas, 0) * np.radians(apart_deg)


def peaks_among(sample: SearchSample, alike: np.ndarray, ball: Ball, clump: Clump) -> list[Peak]:
    """Find the peaks of density among a mask of stars that move much as a clump does, as indices of the sample."""
    places = np.flatnonzero(alike)
    error_mas_yr = max(np.median(stated_or_typical_errors(sample.stars, clump.rows)[:, :2]), _LEAST_ERROR_MAS_YR)
    width_mas_yr = np.hypot(error_mas_yr, _USUAL_DISPERSION_KM_S * clump.mean[2] / KM_S_PER_AU_YR)
    motions = sample.kinematics[places, :2] / (_WIDTHS_PER_UNIT * width_mas_yr)
    others = ~alike & sample.unclaimed & ball.covers(sample, _SKY_RADII)
    peaks = density_peaks(sample.offsets_deg(ball.centre, places), motions, sample.offsets_deg(ball.centre, others))
    return [Peak(places[peak.summit], places[peak.basin]) for peak in peaks]
