"""Orbits of test particles in the Milky Way's potential, integrated by the leapfrog method."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mlmoc_core.sky.potential import acceleration_km2_s2_pc, potential_km2_s2

# At 1 km/s, a particle moves this many parsecs in a million years.
PC_MYR_PER_KM_S = 1.02271217
# A star near the Sun takes about 80 Myr to swing through the disc and back, so this step resolves that well.
STEP_MYR = 0.5


@dataclass(frozen=True, eq=False)
class Particles:
    """Test particles at one moment. They feel the Galaxy, and not each other.

    Attributes
    ----------
    position_pc, velocity_km_s : numpy.ndarray
        A row for each particle, along Galactocentric X, Y and Z.
    """

    position_pc: np.ndarray
    velocity_km_s: np.ndarray

    @property
    def energy_km2_s2(self) -> np.ndarray:
        """Each particle's kinetic and potential energy per unit mass, which a true orbit keeps."""
        return (self.velocity_km_s**2).sum(axis=1) / 2 + potential_km2_s2(self.position_pc)


def leapfrog(start: Particles, duration_myr: ArrayLike, max_step_myr: float = STEP_MYR) -> Iterator[Particles]:
    """Follow particles through the Galaxy, one step of kick, drift and kick at a time.

    No step is kept, so the caller takes from each what it needs. The error falls as the square of the step. An orbit
    that passes through the nucleus is not resolved, which shows as a change in its energy.

    Parameters
    ----------
    start : Particles
    duration_myr : array_like
        How long to follow them, which is negative for the past. Give one value for all, or one for each particle, as
        for stars that left a cluster at different times. All take the same number of steps.
    max_step_myr : float
        No step is longer than this.

    Yields
    ------
    Particles
        Those at the start, and then those after each step.
    """
    durations_myr = np.asarray(duration_myr, float).reshape(-1, 1)
    n_steps = max(int(np.ceil(np.abs(durations_myr).max(initial=0) / max_step_myr)), 1)
    # In pc per km/s, a time turns a velocity into a distance and an acceleration into a velocity.
    step = PC_MYR_PER_KM_S * durations_myr / n_steps
    half_step = step / 2

    # With each coordinate contiguous in memory, NumPy's loops run over the particles and are much faster.
    position_pc, velocity_km_s = (np.asfortranarray(each, float) for each in (start.position_pc, start.velocity_km_s))
    kick_km_s = half_step * acceleration_km2_s2_pc(position_pc)
    yield start
    for _ in range(n_steps):
        midway_km_s = velocity_km_s + kick_km_s
        position_pc = position_pc + step * midway_km_s
        kick_km_s = half_step * acceleration_km2_s2_pc(position_pc)
        velocity_km_s = midway_km_s + kick_km_s
        yield Particles(position_pc, velocity_km_s)


def advance(start: Particles, duration_myr: ArrayLike, max_step_myr: float = STEP_MYR) -> Particles:
    """Give the particles as they are after a duration, or before it if it is negative. `leapfrog` has the arguments."""
    return deque(leapfrog(start, duration_myr, max_step_myr), maxlen=1).pop()
