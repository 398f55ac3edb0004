"""Whether a cluster is bound: its mass against the Galaxy's tide, and against its members' own motion."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.estimate import LIMIT_SIGMAS, Estimate, joined_reasons
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.population.census import TotalMass
from mlmoc_core.analysis.structure.profile import Rings
from mlmoc_core.analysis.structure.radii import Radii
from mlmoc_core.analysis.structure.sizes import length_pc
from mlmoc_core.sky.galaxy import GRAVITY_PC_KM2_S2_MSUN, jacobi_radius_pc

# A cluster is bound if at least this mass lies within the Jacobi radius of that same mass (Hunt & Reffert 2024).
LEAST_BOUND_MSUN = 40.0
_TOO_LIGHT = f"under {LEAST_BOUND_MSUN:g} solar masses lie within their own Jacobi radius"
# Where an unknown share of the members is missing, the mass may be this many times as much as was counted.
_MOST_INCOMPLETENESS = 3.0
# A cluster in equilibrium has a mass of this many times σ² r / G, for the dispersion along one axis and the projected
# half-mass radius. It is the value for a Plummer sphere.
VIRIAL_FACTOR = 9.75
# Binaries and errors that were not allowed for can add this much to a measured dispersion, in quadrature.
_BINARY_KM_S = 0.5
# Without those, no bound cluster has a virial ratio above this; and no open cluster has a dispersion above this.
_MOST_VIRIAL_RATIO, _WARMEST_KM_S = 10.0, 2.5


@dataclass(frozen=True)
class Boundness:
    """Whether a cluster's mass holds it together, and the masses and the radius that say so.

    Attributes
    ----------
    is_bound : bool or None
        Whether 40 solar masses lie within their own Jacobi radius. None where the data allow either.
    bound_mass_msun : Estimate
        The greatest mass that lies within its own Jacobi radius.
    half_mass_radius_pc : Estimate
        The radius on the sky that holds half of the whole mass.
    virial_ratio : Estimate or None
        The mass that the velocity dispersion implies, over the counted one. It is 1 in equilibrium.
    is_too_warm : bool or None
        Whether the members move faster than any bound cluster of their mass and size could let them. None where the
        dispersion is not measured, or the mass could be far higher.
    reason : str
        Why ``is_bound`` is None, as part of a sentence.
    """

    is_bound: bool | None
    bound_mass_msun: Estimate
    half_mass_radius_pc: Estimate
    virial_ratio: Estimate | None
    is_too_warm: bool | None
    reason: str


def boundness_of(
    total: TotalMass,
    apart_arcmin: np.ndarray,
    rings: Rings,
    radii: Radii,
    distance_pc: Estimate,
    galactocentric_radius_pc: float,
    dispersion_km_s: Estimate | None,
) -> Boundness:
    """Judge whether a cluster is bound. ``apart_arcmin`` is how far each of ``total.rows`` lies from the centre."""
    if not total.shares.any():
        raise LeftOut("the isochrone gives none of the counted stars a mass")
    order = np.argsort(apart_arcmin, kind="stable")
    apart_arcmin, shares = apart_arcmin[order], total.shares[order]
    half_mass_pc = length_pc(_half_mass_radius_arcmin(apart_arcmin, shares, radii, total), distance_pc)

    # A star in a ring that the field covers in part stands for those in the rest of the ring too.
    covered = rings.covered.take(np.searchsorted(rings.edges_arcmin[1:], apart_arcmin), mode="clip")
    enclosed_msun = total.likely_msun * np.minimum(np.cumsum(shares / covered), 1)
    pc_per_arcmin = np.radians(1 / 60) * distance_pc.value

    def bound_msun(factor: float) -> float:
        """Find the bound mass, were the cluster this many times as heavy as it was counted to be."""
        reach_pc = jacobi_radius_pc(factor * enclosed_msun, galactocentric_radius_pc)
        return float(factor * enclosed_msun[pc_per_arcmin * apart_arcmin <= reach_pc].max(initial=0))

    widest, is_limit = total.error_factor**LIMIT_SIGMAS, total.mass_msun.is_lower_limit
    least_msun, most_msun = (
        bound_msun(1 / widest),
        bound_msun(widest * (_MOST_INCOMPLETENESS if total.is_thinned else 1)),
    )
    mass_msun = Estimate(least_msun, is_lower_limit=True, reason=total.mass_msun.reason)
    if most_msun < LEAST_BOUND_MSUN:
        mass_msun = Estimate(most_msun, is_upper_limit=True, reason=_TOO_LIGHT)
    elif not is_limit:
        mass_msun = Estimate(bound_msun(1), bound_msun(1 / total.error_factor), bound_msun(total.error_factor))

    needed_pc = float(jacobi_radius_pc(LEAST_BOUND_MSUN, galactocentric_radius_pc))
    is_cramped = radii.half_number_is_lower_limit and pc_per_arcmin * rings.edges_arcmin[-1] < needed_pc
    ratio = dispersion_km_s and _virial_ratio(dispersion_km_s, half_mass_pc, total)
    is_too_warm = _is_too_warm(dispersion_km_s, half_mass_pc, total)
    is_bound, reason = None, f"the bound mass may be more or less than {LEAST_BOUND_MSUN:g} solar masses"
    if most_msun < LEAST_BOUND_MSUN and is_cramped:
        reason = f"the Jacobi radius may reach beyond {rings.boundary}"
        mass_msun = Estimate(least_msun, is_lower_limit=True, reason=reason)
    elif most_msun < LEAST_BOUND_MSUN:
        is_bound, reason = False, ""
    elif is_too_warm:
        reason = "the members move too fast for their mass"
    elif least_msun >= LEAST_BOUND_MSUN:
        is_bound, reason = True, ""
    return Boundness(is_bound, mass_msun, half_mass_pc, ratio, is_too_warm, reason)


def _half_mass_radius_arcmin(apart_arcmin: np.ndarray, shares: np.ndarray, radii: Radii, total: TotalMass) -> Estimate:
    """Find the weighted median of these rising radii."""
    # The share of a sample that lies inside the true radius is binomial.
    error = 0.5 * np.linalg.norm(shares)
    # As with the mass, a small part that lies outside the field widens the interval upwards.
    most = (0.5 + error) / (1 - radii.missing_share * (not radii.ends_with_list))
    value, low, high = np.interp([0.5, 0.5 - error, most], np.cumsum(shares), apart_arcmin).tolist()
    is_limit = radii.half_number_is_lower_limit and total.mass_msun.is_limit
    return Estimate(value, low, high, is_lower_limit=is_limit, reason=radii.limit_reason if is_limit else "")


def _virial_mass_msun(dispersion_km_s: float, radius_pc: float) -> float:
    return VIRIAL_FACTOR * dispersion_km_s**2 * radius_pc / GRAVITY_PC_KM2_S2_MSUN


def _virial_ratio(dispersion_km_s: Estimate, radius_pc: Estimate, total: TotalMass) -> Estimate | None:
    """Give the virial ratio. It is a limit if its inputs' limits all point one way, and None if they conflict."""
    too_low = dispersion_km_s.is_lower_limit or radius_pc.is_lower_limit
    too_high = dispersion_km_s.is_upper_limit or total.mass_msun.is_lower_limit
    if too_low and too_high:
        return None
    value = _virial_mass_msun(dispersion_km_s.value, radius_pc.value) / total.likely_msun
    down, up = (
        float(np.exp(np.linalg.norm([2 * np.log1p(speed), np.log1p(size), np.log(total.error_factor)])))
        for speed, size in zip(dispersion_km_s.relative_errors, radius_pc.relative_errors, strict=True)
    )
    if too_low or too_high:
        limit = value / down**LIMIT_SIGMAS if too_low else value * up**LIMIT_SIGMAS
        reason = joined_reasons(dispersion_km_s, radius_pc, total.mass_msun)
        return Estimate(limit, is_lower_limit=too_low, is_upper_limit=too_high, reason=reason)
    return Estimate(value, value / down, value * up)


def _least_dispersion_km_s(dispersion_km_s: Estimate) -> float:
    """Give the least that the members' own dispersion can be, once binaries have had their share."""
    least_km_s = 0.0 if dispersion_km_s.is_upper_limit else dispersion_km_s.low or dispersion_km_s.value
    return float(np.sqrt(max(least_km_s**2 - _BINARY_KM_S**2, 0)))


def _is_too_warm(dispersion_km_s: Estimate | None, radius_pc: Estimate, total: TotalMass) -> bool | None:
    if dispersion_km_s is None or total.is_thinned:
        return None
    most_msun = total.likely_msun * (_MOST_INCOMPLETENESS if total.mass_msun.is_limit else total.error_factor)
    return _virial_mass_msun(_least_dispersion_km_s(dispersion_km_s), radius_pc.value) > _MOST_VIRIAL_RATIO * most_msun


def notes_on_boundness(boundness: Boundness | None, dispersion_km_s: Estimate | None) -> list[str]:
    """Say if the members are no bound cluster, or if their dispersion casts doubt on the list."""
    if boundness and boundness.is_bound is False:
        return [
            f"These stars are not a bound cluster: {_TOO_LIGHT}. They may be a moving group, what is left of a cluster,"
            " or a chance alignment."
        ]
    if dispersion_km_s is None:
        return []
    speed, doubt = f"The velocity dispersion, {dispersion_km_s.value:.1f} km/s,", "hold field stars or several groups"
    is_too_warm = boundness.is_too_warm if boundness else None
    if is_too_warm:
        return [f"{speed} is more than a cluster of this mass and size can have. The list may {doubt}."]
    if is_too_warm is None and _least_dispersion_km_s(dispersion_km_s) > _WARMEST_KM_S:
        return [f"{speed} is more than an open cluster can have. Unless it is a globular one, the list may {doubt}."]
    return []
