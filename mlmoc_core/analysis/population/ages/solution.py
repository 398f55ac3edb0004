"""One set of the fit's values, and the stars that it would put on the colour-magnitude diagram."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from mlmoc_core.models.extinction import dimmed, extinction_mag
from mlmoc_core.models.isochrones import Isochrone, Isochrones
from mlmoc_core.models.population import mass_ratio_shares, stars_at_points, system_magnitudes
from mlmoc_core.models.stages import N_DWARF_POINTS
from mlmoc_core.sky.geometry import distance_from_modulus_pc

# The turn-off is the faintest dwarf within this of the bluest. The hook above it can be as blue, by a hair.
_TURN_OFF_COLOUR_MAG = 0.02
# The reddening of one more magnitude of A(V) is measured over this step.
_AV_STEP_MAG = 0.1


@dataclass(frozen=True, eq=False)
class Solution:
    """An isochrone behind dust, at a distance, with its binaries and its mass function of this ``slope``."""

    isochrones: Isochrones
    log_age: float
    metallicity: float
    modulus_mag: float
    extinction_av_mag: float
    differential_av_mag: float
    binary_fraction: float
    slope: float
    field_share: float

    @classmethod
    def of(cls, isochrones: Isochrones, draw: Mapping[str, float]) -> "Solution":
        """Make the solution that one draw from the posterior stands for."""
        return cls(isochrones, *(float(draw[each.name]) for each in fields(cls)[1:]))

    @property
    def distance_pc(self) -> float:
        """The distance that the solution's modulus stands for."""
        return float(distance_from_modulus_pc(self.modulus_mag))

    @cached_property
    def isochrone(self) -> Isochrone:
        """The isochrone, in absolute magnitudes and without dust."""
        return self.isochrones.at(self.log_age, self.metallicity)

    @cached_property
    def magnitudes(self) -> np.ndarray:
        """Rows of G, BP and RP of single stars along the isochrone, as they are seen."""
        return dimmed(self.isochrone.magnitudes, self.extinction_av_mag) + self.modulus_mag

    @cached_property
    def systems(self) -> tuple[np.ndarray, np.ndarray]:
        """The observed BP - RP and G, with a row for each of the `MASS_RATIOS` and a column for each point."""
        points = np.vstack([self.isochrone.log_mass, self.isochrone.magnitudes])
        g_mag, bp_mag, rp_mag = dimmed(system_magnitudes(points), self.extinction_av_mag)
        return bp_mag - rp_mag, g_mag + self.modulus_mag

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of each of the `systems`, relative to the others."""
        return mass_ratio_shares(self.binary_fraction)[:, None] * stars_at_points(self.isochrone.log_mass, self.slope)

    @cached_property
    def turn_off(self) -> tuple[float, float]:
        """The observed BP - RP and G of the main-sequence turn-off."""
        colour = self.isochrone.colour[:N_DWARF_POINTS]
        bluest = np.flatnonzero(colour <= colour.min() + _TURN_OFF_COLOUR_MAG)
        g_mag, bp_mag, rp_mag = self.magnitudes[:, bluest]
        return float((bp_mag - rp_mag).min()), float(g_mag.max())

    @property
    def last_dwarf_mag(self) -> float:
        """The apparent G of the brightest single dwarf."""
        return float(self.magnitudes[0, :N_DWARF_POINTS].min())

    def dwarf_mass_msun(self, g_mag: np.ndarray | float, ratio: int = 0) -> np.ndarray:
        """Give the mass of a dwarf of this G, or of the primary of a pair, or NaN if it is too faint.

        ``ratio`` is the index of the pair's mass ratio in `MASS_RATIOS`.
        """
        return 10 ** self.along_dwarfs(g_mag, self.isochrone.log_mass, ratio, beyond=np.nan)

    def along_dwarfs(
        self, g_mag: np.ndarray | float, values: np.ndarray, ratio: int = 0, beyond: float | None = None
    ) -> np.ndarray:
        """Interpolate the points' ``values`` to the dwarf of this G. One below the faintest gets ``beyond``."""
        brightening = np.maximum.accumulate(-self.systems[1][ratio, :N_DWARF_POINTS])
        return np.interp(-np.asarray(g_mag), brightening, values[:N_DWARF_POINTS], left=beyond)

    def reddening_vector(self, own_colour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give what one more magnitude of A(V) adds to BP - RP and to G, for stars of this intrinsic colour."""
        more, less = (extinction_mag(own_colour, self.extinction_av_mag + step) for step in (_AV_STEP_MAG, 0))
        in_g, in_bp, in_rp = (more - less) / _AV_STEP_MAG
        return in_bp - in_rp, in_g
