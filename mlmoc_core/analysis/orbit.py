"""A cluster's orbit in the Galaxy, integrated with gala."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from mlmoc_core.analysis.galactic_motion import GalacticMotion
from mlmoc_core.analysis.quantity import ONE_SIGMA_QUANTILES, Estimate, Quantity, on_topic
from mlmoc_core.sky.galaxy import SUN_VELOCITY_KM_S, galactocentric_position_pc, galactocentric_velocity_km_s
from mlmoc_core.support.citations import Citation

# About six swings between pericentre and apocentre, for an orbit like the Sun's.
DURATION_MYR = 1000
_STEP_MYR = 0.5
# gala works in kpc and Myr.
_KPC_MYR_PER_KM_S = 1.02271217e-3
# An orbit is sound if it passes both turning points, and its energy drifts by less than this, which is about 1% of the
# kinetic energy of a circular one. One that plunges through the nucleus does not. This share of the draws must be.
_LARGEST_DRIFT_KM2_S2, _LEAST_SOUND_SHARE = 250.0, 0.95


@dataclass(frozen=True, eq=False)
class Orbit:
    """Over the past `DURATION_MYR`. Each estimate is the median of the draws, with a 68% interval.

    Attributes
    ----------
    pericentre_pc, apocentre_pc
        The least and the greatest distance from the Galactic centre.
    max_height_pc
        The greatest distance from the plane.
    eccentricity
        The difference of apocentre and pericentre, over their sum.
    track_pc
        Rows of Galactocentric X, Y and Z for the measured values, from now backwards.
    """

    pericentre_pc: Estimate
    apocentre_pc: Estimate
    max_height_pc: Estimate
    eccentricity: Estimate
    track_pc: np.ndarray


def integrate_orbit(motion: GalacticMotion) -> Orbit | None:
    """None without a radial velocity, or if the orbit is unbound, too long or too near the centre to follow."""
    if (velocity_km_s := motion.velocity_km_s) is None:
        return None
    position_kpc = galactocentric_position_pc(motion.centre, motion.distance_pc) / 1000
    start = np.hstack([position_kpc, galactocentric_velocity_km_s(velocity_km_s) * _KPC_MYR_PER_KM_S]).T
    orbits = _milky_way().integrate_orbit(start, dt=-_STEP_MYR, n_steps=round(DURATION_MYR / _STEP_MYR))
    tracks_pc = 1000 * orbits.xyz.value  # axes x times x draws
    radii_pc = np.sqrt(np.einsum("itn,itn->tn", tracks_pc, tracks_pc))

    n_turns = np.diff(np.diff(radii_pc, axis=0) > 0, axis=0).sum(axis=0)
    drift = _milky_way().energy(orbits[-1]).value - _milky_way().energy(start).value
    sound = (n_turns >= 2) & (np.abs(drift) < _LARGEST_DRIFT_KM2_S2 * _KPC_MYR_PER_KM_S**2)
    if not sound[0] or sound.mean() < _LEAST_SOUND_SHARE:
        return None
    nearest_pc, farthest_pc = radii_pc.min(axis=0), radii_pc.max(axis=0)
    return Orbit(
        _of_draws(nearest_pc),
        _of_draws(farthest_pc),
        _of_draws(np.abs(tracks_pc[2]).max(axis=0)),
        _of_draws((farthest_pc - nearest_pc) / (farthest_pc + nearest_pc)),
        tracks_pc[:, :, 0].T.copy(),
    )


def _of_draws(values: np.ndarray) -> Estimate:
    return Estimate(*np.quantile(values, ONE_SIGMA_QUANTILES).tolist())


@cache
def _milky_way() -> Any:
    from gala.potential import Hamiltonian, MilkyWayPotential  # slow to load

    return Hamiltonian(MilkyWayPotential(version="v2"))


_GALA = Citation("Price-Whelan 2017", "JOSS, 2, 388 (gala)")
_ROTATION = Citation("Eilers et al. 2019", "ApJ, 871, 120 (rotation curve)")
_SOLAR_MOTION = Citation("Drimmel & Poggio 2018", "RNAAS, 2, 210 (the Sun's velocity)")
QUANTITIES = on_topic(
    "galaxy",
    Quantity(
        "pericentre_pc",
        "Pericentre",
        "pc",
        lambda study: study.orbit.pericentre_pc if study.orbit else None,
        "range",
        decimals=0,
        methods_text=(
            f"The orbit was integrated {DURATION_MYR / 1000:g} Gyr back with gala ({_GALA}) in its MilkyWayPotential"
            f" (version 2), which is fitted to the rotation curve of {_ROTATION}, for a solar velocity of"
            f" {tuple(SUN_VELOCITY_KM_S.tolist())} km/s ({_SOLAR_MOTION}). Its intervals are from draws of the"
            " distance, proper motion and radial velocity, and leave out the error of the potential."
        ),
        citations=(_GALA, _ROTATION, _SOLAR_MOTION),
    ),
    Quantity(
        "apocentre_pc",
        "Apocentre",
        "pc",
        lambda study: study.orbit.apocentre_pc if study.orbit else None,
        "range",
        decimals=0,
    ),
    Quantity(
        "max_height_pc",
        "Greatest height",
        "pc",
        lambda study: study.orbit.max_height_pc if study.orbit else None,
        "range",
        decimals=0,
    ),
    Quantity(
        "eccentricity",
        "Eccentricity",
        "",
        lambda study: study.orbit.eccentricity if study.orbit else None,
        "range",
    ),
)
