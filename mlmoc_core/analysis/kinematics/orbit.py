"""A cluster's orbit in the Galaxy, with intervals from draws of its distance and velocity."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.estimate import ONE_SIGMA_QUANTILES, Estimate
from mlmoc_core.analysis.kinematics.galactic_motion import GalacticMotion
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.sky.galaxy import galactocentric_position_pc, galactocentric_velocity_km_s
from mlmoc_core.sky.leapfrog import Particles, leapfrog

# About six swings between pericentre and apocentre, for an orbit like the Sun's.
DURATION_MYR = 1000
# An orbit is sound if it passes both turning points, and its energy drifts by less than this, which is about 1% of the
# kinetic energy of a circular one. One that plunges through the nucleus does not. This share of the draws must be.
_LARGEST_DRIFT_KM2_S2, _LEAST_SOUND_SHARE = 250.0, 0.95


@dataclass(frozen=True, eq=False)
class Orbit:
    """A cluster's orbit over the past `DURATION_MYR`. Each estimate is the draws' median, with a 68% interval.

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


def integrate_orbit(motion: GalacticMotion) -> Orbit:
    """Follow a cluster's measured motion, and each draw of it, back through the Galaxy.

    It is left out without a radial velocity, or if it is unbound, too long or too near the centre to follow.
    """
    if (velocity_km_s := motion.velocity_km_s) is None:
        raise LeftOut("there is no radial velocity")
    position_pc = galactocentric_position_pc(motion.centre, motion.distance_pc)
    steps = list(leapfrog(Particles(position_pc, galactocentric_velocity_km_s(velocity_km_s)), -DURATION_MYR))
    tracks_pc = np.array([step.position_pc.T for step in steps])  # times x axes x draws
    radii_pc = np.sqrt(np.einsum("tin,tin->tn", tracks_pc, tracks_pc))

    n_turns = np.diff(np.diff(radii_pc, axis=0) > 0, axis=0).sum(axis=0)
    drift_km2_s2 = steps[-1].energy_km2_s2 - steps[0].energy_km2_s2
    turns, is_steady = n_turns >= 2, np.abs(drift_km2_s2) < _LARGEST_DRIFT_KM2_S2
    sound = turns & is_steady
    if not sound[0] or sound.mean() < _LEAST_SOUND_SHARE:
        orbit = "within its errors, the orbit" if sound[0] else "the orbit"
        is_too_long = turns.sum() <= is_steady.sum() if sound[0] else not turns[0]
        if is_too_long:
            raise LeftOut(f"{orbit} is unbound, or too long to pass both turning points in {DURATION_MYR / 1000:g} Gyr")
        raise LeftOut(f"{orbit} passes too near the Galactic centre to be followed")
    nearest_pc, farthest_pc = radii_pc.min(axis=0), radii_pc.max(axis=0)
    return Orbit(
        _of_draws(nearest_pc),
        _of_draws(farthest_pc),
        _of_draws(np.abs(tracks_pc[:, 2]).max(axis=0)),
        _of_draws((farthest_pc - nearest_pc) / (farthest_pc + nearest_pc)),
        tracks_pc[:, :, 0].copy(),
    )


def _of_draws(values: np.ndarray) -> Estimate:
    return Estimate(*np.quantile(values, ONE_SIGMA_QUANTILES).tolist())
