"""A cluster's intrinsic velocity dispersion along the line of sight, from its members' radial velocities."""

import math

import numpy as np
from scipy.special import logsumexp

from mlmoc_core.analysis.estimate import ONE_SIGMA_QUANTILES, Estimate
from mlmoc_core.analysis.kinematics.dispersion import LEAST_EVIDENCE, LIMIT_CONFIDENCE, REACH_PC, posterior_quantiles
from mlmoc_core.analysis.kinematics.velocities import Velocities
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.spectra import with_errors
from mlmoc_core.pipeline.means import Means
from mlmoc_core.sky.geometry import angle_subtended_deg

_FEWEST_STARS = 15
_TRIED_KM_S = np.linspace(0, 15, 301)
# Binaries add one of these speeds, as likely each as their periods are spread evenly in the logarithm, and may be any
# of these shares of the stars. Slower orbits than the first cannot be told from the cluster's own dispersion.
_ORBITS_KM_S, _BINARY_SHARES = np.array([1.5, 4.0, 12.0, 35.0]), np.array([0.05, 0.15, 0.3, 0.45])
# Three assumptions on the noise: a factor on the stated errors, and the scatter in km/s that convection, gravitational
# redshift and slow orbits add from star to star.
_LEAST_NOISE, _LIKELY_NOISE, _MOST_NOISE = (1.0, 0.0), (1.1, 0.2), (1.4, 0.4)


def line_of_sight_dispersion(stars: Stars, velocities: Velocities, means: Means) -> Estimate:
    """Measure the dispersion in km/s, allowing for binaries: with a 68% interval, or else as a 95% upper limit."""
    apart_deg = means.centre.separation_deg(*stars.positions_deg(velocities.rows))
    is_inside = apart_deg <= (angle_subtended_deg(REACH_PC, means.parallax_mas) or np.inf)
    if is_inside.sum() < _FEWEST_STARS:
        raise LeftOut(f"fewer than {_FEWEST_STARS} members within {REACH_PC:g} pc of the centre have a radial velocity")
    rows, gaps_km_s = velocities.rows[is_inside], velocities.at_centre_km_s[is_inside] - velocities.mean_km_s
    _, errors_km_s = with_errors(stars, "radial_velocity", rows)
    is_stated = np.isfinite(stars["radial_velocity_error"][rows])

    def log_likelihood(noise: tuple[float, float], unstated_factor: float) -> np.ndarray:
        factor = np.where(is_stated, noise[0], unstated_factor)
        return _log_likelihood(gaps_km_s, np.hypot(factor * errors_km_s, np.hypot(noise[1], velocities.error_km_s)))

    # A limit must hold if the noise is at its least, and a measurement if it is at its most. An error that was only
    # assumed may be far smaller, or far larger.
    quietest, noisiest = log_likelihood(_LEAST_NOISE, 0.1), log_likelihood(_MOST_NOISE, 5.0)
    largest_km_s, limit_km_s = posterior_quantiles(_TRIED_KM_S, quietest, (0.5, LIMIT_CONFIDENCE))
    if limit_km_s > 0.9 * _TRIED_KM_S[-1]:
        raise LeftOut("the members' radial velocities spread more widely than those of any cluster")
    if noisiest.max() - noisiest[0] < LEAST_EVIDENCE:
        reason = "errors and binaries could explain all of the spread in radial velocity"
        return Estimate(limit_km_s, is_upper_limit=True, reason=reason)
    value, low, high = posterior_quantiles(_TRIED_KM_S, log_likelihood(_LIKELY_NOISE, 1.0), ONE_SIGMA_QUANTILES)
    minus, plus = (math.hypot(end - value, largest_km_s - value) for end in (low, high))
    return Estimate(value, max(value - minus, 0.0), value + plus)


def _log_likelihood(gaps_km_s: np.ndarray, noise_km_s: np.ndarray) -> np.ndarray:
    """Give the log likelihood of each dispersion that is tried, summed over the shares of binaries."""

    def density(orbit_km_s: float) -> np.ndarray:
        variance = _TRIED_KM_S[:, None] ** 2 + noise_km_s**2 + orbit_km_s**2
        return np.exp(-(gaps_km_s**2) / (2 * variance)) / np.sqrt(variance)

    # The floor keeps a star that is hundreds of km/s off from counting at all.
    single, binary = density(0.0), sum(map(density, _ORBITS_KM_S)) / len(_ORBITS_KM_S) + 1e-5
    return logsumexp([np.log((1 - share) * single + share * binary).sum(axis=1) for share in _BINARY_SHARES], axis=0)
