"""How a cluster moves through the Galaxy: its space velocity, and the direction of its orbit on the sky."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from scipy.special import ndtri

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.kinematics.distance import Distance, interval_pc
from mlmoc_core.analysis.kinematics.velocities import LINE_SHIFT_KM_S, Velocities
from mlmoc_core.analysis.left_out import LeftOut, Measurements, measurement
from mlmoc_core.gaia.releases import Release
from mlmoc_core.io.catalogues.catalogue import Published
from mlmoc_core.io.catalogues.credit import Credit
from mlmoc_core.pipeline.groups import KnownMotion
from mlmoc_core.pipeline.means import Means
from mlmoc_core.sky.galaxy import uvw_km_s, without_solar_reflex_km_s
from mlmoc_core.sky.geometry import SkyPoint, unit_vectors
from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR, sky_axes

_DRAWS, _SEED = 200, 0
# Below this, the inverse of a parallax depends more on a prior than on the data.
_LEAST_PARALLAX_OVER_ERROR = 5.0
# A mean radial velocity is used if this many stars agree with it, they are the majority, and its error is this small.
_FEWEST_AGREEING, _LARGEST_VELOCITY_ERROR_KM_S = 3, 5.0
# The Sun's own motion is known about this well, which matters where an orbit runs nearly along the line of sight.
_SOLAR_MOTION_ERROR_KM_S = 3.0
_LARGEST_DIRECTION_ERROR_DEG = 10.0


@dataclass(frozen=True, eq=False)
class GalacticMotion(Measurements):
    """Distances and velocities that a cluster's errors allow. Each array has the measured value, then seeded draws.

    Attributes
    ----------
    distance_pc
        The distance from the Sun.
    across_km_s
        The velocity across the sky relative to the Sun, to the east and to the north.
    radial_km_s
        The radial velocity, or None where there is none to be trusted.
    """

    centre: SkyPoint
    distance_pc: np.ndarray
    across_km_s: np.ndarray
    radial_km_s: np.ndarray | None

    @property
    def velocity_km_s(self) -> np.ndarray | None:
        """The ICRS velocity relative to the Sun."""
        if self.radial_km_s is None:
            return None
        at = self.centre.ra_deg, self.centre.dec_deg
        return self.across_km_s @ sky_axes(*at) + np.outer(self.radial_km_s, unit_vectors(*at))

    @property
    def uvw_km_s(self) -> tuple[Estimate, ...] | None:
        """The velocities U (towards the Galactic centre), V and W, relative to the Sun."""
        if (velocity_km_s := self.velocity_km_s) is None:
            return None
        return tuple(Estimate(float(each[0]), error=float(each[1:].std())) for each in uvw_km_s(velocity_km_s).T)

    @measurement
    def direction_deg(self) -> Estimate | None:
        """The position angle, from north through east, of the motion around the Galaxy. It needs no radial velocity."""
        axes = sky_axes(self.centre.ra_deg, self.centre.dec_deg)
        east_km_s, north_km_s = axes @ without_solar_reflex_km_s(self.across_km_s @ axes).T
        heading = north_km_s + 1j * east_km_s
        turns_rad = np.angle(heading[1:] / heading[0])
        error_deg = float(np.degrees(np.hypot(turns_rad.std(), _SOLAR_MOTION_ERROR_KM_S / abs(heading[0]))))
        if error_deg > _LARGEST_DIRECTION_ERROR_DEG:
            raise LeftOut(
                f"the direction of the orbit on the sky is uncertain by over {_LARGEST_DIRECTION_ERROR_DEG:g}°"
            )
        return Estimate(float(np.degrees(np.angle(heading[0])) % 360), error=error_deg)


def galactic_motion(means: Means, distance: Distance, radial: Estimate | None, release: Release) -> GalacticMotion:
    """Draw the motion, with the release's systematic floors. It is left out if the distance is too poorly known."""
    nearest_pc, farthest_pc = interval_pc(distance.known_pc())
    parallax_error_mas = (1000 / nearest_pc - 1000 / farthest_pc) / 2
    if distance.parallax_mas < _LEAST_PARALLAX_OVER_ERROR * parallax_error_mas:
        raise LeftOut(
            f"the distance is uncertain by {parallax_error_mas / distance.parallax_mas:.0%}, and a velocity needs it to"
            f" better than {1 / _LEAST_PARALLAX_OVER_ERROR:.0%}"
        )
    deviates = _normal_deviates()
    parallax_mas = distance.parallax_mas + parallax_error_mas * deviates[:, 2]
    motion_mas_yr = means.mean[:2] + np.hypot(means.error[:2], release.pm_floor_mas_yr) * deviates[:, :2]
    radial_km_s = None if radial is None else radial.value + (radial.error or 0) * deviates[:, 3]
    across_km_s = KM_S_PER_AU_YR * motion_mas_yr / parallax_mas[:, None]
    return GalacticMotion(means.centre, 1000 / parallax_mas, across_km_s, radial_km_s)


@dataclass(frozen=True)
class AdoptedVelocity:
    """The radial velocity that the space velocity uses, with its whole error in km/s, and whose it is."""

    km_s: Estimate
    source: Literal["given", "members", "catalogue"]
    credit: Credit | None = None


def adopted_velocity(given: KnownMotion, own: Velocities | str, published: Published | None) -> AdoptedVelocity:
    """Take the user's radial velocity, or else the members' if it can be trusted, or else a catalogue's.

    ``own`` is the members' velocities, or the reason why they have no mean.
    """
    if given.known_radial_velocity is not None:
        return AdoptedVelocity(Estimate(given.known_radial_velocity, error=given.known_radial_velocity_error), "given")
    if isinstance(own, Velocities) and not why_untrusted(own):
        return AdoptedVelocity(Estimate(own.mean_km_s, error=math.hypot(own.error_km_s, LINE_SHIFT_KM_S)), "members")
    listed = published and published.velocity
    if listed and listed.n_stars >= _FEWEST_AGREEING and listed.error_km_s <= _LARGEST_VELOCITY_ERROR_KM_S:
        estimate = Estimate(listed.km_s, error=math.hypot(listed.error_km_s, LINE_SHIFT_KM_S))
        return AdoptedVelocity(estimate, "catalogue", listed.credit)
    raise LeftOut(own if isinstance(own, str) else why_untrusted(own))


def why_untrusted(velocities: Velocities) -> str:
    """Say in part of a sentence why a mean radial velocity is too doubtful for a space velocity; empty if it is not."""
    n_agreeing = int(velocities.agrees.sum())
    if n_agreeing < _FEWEST_AGREEING or velocities.agreeing_share <= 0.5:
        return (
            f"the members' radial velocities disagree: the mean fits {n_agreeing:,} of {len(velocities.rows):,}, and"
            f" must fit most of them and at least {_FEWEST_AGREEING}"
        )
    if not velocities.error_km_s <= _LARGEST_VELOCITY_ERROR_KM_S:
        return (
            f"the mean radial velocity is uncertain by {velocities.error_km_s:.1f} km/s, which is more than"
            f" {_LARGEST_VELOCITY_ERROR_KM_S:g}"
        )
    return ""


@cache
def _normal_deviates() -> np.ndarray:
    """Make a row of zeros, then a Latin hypercube: four columns of evenly spaced normal quantiles, each shuffled."""
    quantiles = ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS)
    shuffled = np.random.default_rng(_SEED).permuted(np.tile(quantiles, (4, 1)), axis=1)
    return np.vstack([np.zeros(4), shuffled.T])
