"""Fit isochrones to the members of a result, with its settings."""

from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.kinematics.distance import Distance
from mlmoc_core.analysis.kinematics.relative import likely_nearness
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.population.ages.fit import IsochroneFit
from mlmoc_core.analysis.population.ages.photometry import Photometry
from mlmoc_core.analysis.population.ages.posterior import sample_posterior
from mlmoc_core.analysis.population.ages.priors import Fixed, IsochronePriors, disc_metallicity
from mlmoc_core.analysis.population.sequence import require_photometry
from mlmoc_core.analysis.validation.quality import member_weights
from mlmoc_core.models.isochrones import Isochrones
from mlmoc_core.pipeline.groups import Population
from mlmoc_core.pipeline.means import Means
from mlmoc_core.pipeline.result import Result
from mlmoc_core.sky.galaxy import galactocentric_position_pc
from mlmoc_core.sky.geometry import distance_modulus_mag
from mlmoc_core.support.watch import Watch

_FEWEST_STARS = 15
# For a rough distance, a smaller parallax is taken as this one.
_LEAST_PARALLAX_MAS = 0.05
# One zero point for all stars misses that of a cluster's members by about this much more than their own would.
_SHARED_ZERO_POINT_ERROR_MAS = 0.01
# A cluster's depth, and the choice of its members, blur its mean distance by this share.
_LEAST_PARALLAX_ERROR_SHARE = 0.002


def fit_members(
    result: Result,
    means: Means,
    distance: Distance,
    isochrones: Isochrones,
    fe_h: Estimate | None,
    watch: Watch | None = None,
) -> IsochroneFit:
    """Fit isochrones to the members, unless too few have G and BP - RP. ``fe_h`` is from their spectra.

    The last few fits are kept, as most settings do not change them.
    """
    require_photometry(result.stars)
    rows, rough_pc = result.member_rows, 1000 / max(distance.parallax_mas, _LEAST_PARALLAX_MAS)
    colour, g_mag = result.stars["bp_rp"][rows], at_mean_distance_mag(result, rows, means, distance)
    if (n_with_both := np.isfinite(colour + g_mag).sum()) < _FEWEST_STARS:
        raise LeftOut(f"an isochrone needs {_FEWEST_STARS} members with G and BP − RP, and there are {n_with_both}")
    modulus_mag = float(distance_modulus_mag(rough_pc))
    photometry = Photometry.of(rows, colour, g_mag, member_weights(result), modulus_mag, result.selection)
    if (n_fitted := photometry.is_fitted.sum()) < _FEWEST_STARS:
        raise LeftOut(
            f"an isochrone needs {_FEWEST_STARS} members with good colours, down to G = {photometry.faintest_mag:.1f},"
            f" and there are {n_fitted}"
        )
    radius_pc = float(np.hypot(*galactocentric_position_pc(means.centre, rough_pc)[:2]))
    priors = _priors(result, distance, isochrones, fe_h, radius_pc)
    stars = np.array([photometry.rows, photometry.colour, photometry.g_mag, photometry.probability]).tobytes()
    if not (kept := _kept_fits((stars, photometry.hidden_cuts, priors))):
        kept.append(
            IsochroneFit(photometry, priors, sample_posterior(photometry, priors, watch or Watch(deadline_s=np.inf)))
        )
    return kept[0]


@lru_cache(8)
def _kept_fits(inputs: Hashable) -> list[IsochroneFit]:
    """Give the list in which the fit of these inputs is cached. It stays empty if that fit is cancelled."""
    return []


def at_mean_distance_mag(result: Result, rows: np.ndarray, means: Means, distance: Distance) -> np.ndarray:
    """Give the G that these rows would have at the cluster's mean distance, which takes out a near one's depth."""
    g_mag = result.stars["phot_g_mean_mag"][rows]
    if distance.parallax_mas < _LEAST_PARALLAX_MAS:
        return g_mag
    return g_mag + 5 * np.log10(likely_nearness(result.stars, rows, means, distance))


def _priors(
    result: Result, distance: Distance, isochrones: Isochrones, fe_h: Estimate | None, galactocentric_radius_pc: float
) -> IsochronePriors:
    given, release = result.settings.group(Population), result.release
    errors_mas = [
        distance.parallax_error_mas,
        release.parallax_floor_mas,
        _SHARED_ZERO_POINT_ERROR_MAS * (not distance.per_star and not result.stars.simulated),
        _LEAST_PARALLAX_ERROR_SHARE * distance.parallax_mas,
    ]
    distance_pc = given.isochrone_distance_pc
    fixed = Fixed(
        _on_grid(given.log_age, isochrones.log_ages),
        _on_grid(given.metallicity, isochrones.metallicities),
        None if distance_pc is None else float(distance_modulus_mag(distance_pc)),
        given.extinction_av_mag,
        given.differential_av_mag,
        given.binary_fraction,
    )
    usual = disc_metallicity(galactocentric_radius_pc)
    priors = IsochronePriors(isochrones, distance.parallax_mas, float(np.linalg.norm(errors_mas)), usual, fixed=fixed)
    if given.known_metallicity is not None:
        fe_h = Estimate(given.known_metallicity, error=given.known_metallicity_error)
    if fe_h is None:
        return priors
    error = float(np.hypot(fe_h.error or 0, fe_h.systematic or 0))
    return replace(priors, metallicity=fe_h.value, metallicity_error=error, metallicity_is_known=True)


def _on_grid(given: float | None, nodes: np.ndarray) -> float | None:
    """Clip a fixed value to the grid, or give None if it is free. A grid with only one value fixes it at that."""
    if len(nodes) == 1:
        return float(nodes[0])
    return None if given is None else float(np.clip(given, nodes[0], nodes[-1]))
