"""Stars in space around a cluster, and the cluster's own place and velocity in the Galaxy."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import CALIBRATION_FLOOR
from mlmoc_core.io.spectra import with_errors
from mlmoc_core.methods.error_aware.sample import adjugate, determinant, sample_of
from mlmoc_core.models.tails import MSUN_PER_MEMBER, Progenitor, circular_velocity_km_s
from mlmoc_core.sky.galaxy import (
    SUN_POSITION_PC,
    SUN_VELOCITY_KM_S,
    along_galactocentric_axes,
    along_icrs_axes,
    galactocentric_position_pc,
)
from mlmoc_core.sky.geometry import SkyPoint, local_axes, median_position
from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR, SpaceMotion
from mlmoc_core.support.robust import clipped_mean

SUN = np.r_[SUN_POSITION_PC, SUN_VELOCITY_KM_S]
PLACE, VELOCITY = slice(0, 3), slice(3, 6)

# Open clusters keep to circular orbits within about this speed.
_FROM_CIRCULAR_KM_S = 12.0
# A cluster's stars scatter by about this speed. Its own expansion or shear can pass for the second, in perspective.
_DISPERSION_KM_S, _PERSPECTIVE_FLOOR_KM_S = 0.7, 2.0
_FEWEST_VELOCITIES = 3


def progenitor_of(stars: Stars, rows: np.ndarray) -> Progenitor:
    """Measure a cluster's place and velocity in the Galaxy from its members, whose median parallax is positive.

    Its radial velocity is the weighted mean of what the spectra, the perspective and a circular orbit each suggest.
    """
    centre = median_position(*stars.positions_deg(rows))
    motion = stars.space_motion(rows, centre)
    position_pc = galactocentric_position_pc(centre, 1000 / motion.parallax_mas)
    circular_km_s = along_icrs_axes(circular_velocity_km_s(position_pc) - SUN_VELOCITY_KM_S)
    leverage = np.linalg.norm(np.radians(centre.separation_deg(*stars.positions_deg(rows)))) + 1e-9
    estimates = [
        (circular_km_s @ motion.outward, _FROM_CIRCULAR_KM_S),
        (motion.velocity_km_s @ motion.outward, np.hypot(2 * _DISPERSION_KM_S / leverage, _PERSPECTIVE_FLOOR_KM_S)),
        *_from_spectra(stars, rows, motion),
    ]
    values_km_s, errors_km_s = np.transpose(estimates)
    radial_km_s, error_km_s = np.average(values_km_s, weights=errors_km_s**-2), (errors_km_s**-2).sum() ** -0.5
    kinematics = np.r_[motion.proper_motions(centre.axes[:2]), motion.parallax_mas]
    return Progenitor.seen_as(centre, kinematics, radial_km_s, MSUN_PER_MEMBER * len(rows), error_km_s)


def _from_spectra(stars: Stars, rows: np.ndarray, motion: SpaceMotion) -> list[tuple[float, float]]:
    """Give the members' mean radial velocity at the centre with its error, or nothing if too few have one."""
    rows = rows[np.isfinite(stars["radial_velocity"][rows])]
    if len(rows) < _FEWEST_VELOCITIES:
        return []
    measured_km_s, errors_km_s = with_errors(stars, "radial_velocity", rows)
    at_centre_km_s = motion.radial_at_centre_km_s(stars.positions_deg(rows), measured_km_s)
    return [clipped_mean(at_centre_km_s, np.hypot(errors_km_s, _DISPERSION_KM_S), 0)[:2]]


def measured_states(stars: Stars, rows: np.ndarray, progenitor: Progenitor) -> tuple[np.ndarray, np.ndarray]:
    """Give rows of position and velocity relative to a cluster, and each star's drift from moving along with it.

    A star is put at the distance of its parallax, and is given the radial velocity of a member there. Its drift is the
    part of its velocity, across the sky, that such a member would not have.
    """
    east, north, outward = along_galactocentric_axes(np.moveaxis(local_axes(*stars.positions_deg(rows)), 1, -1))
    pmra, pmdec, parallax = stars.kinematics(rows).T[..., None]
    offsets_pc = SUN_POSITION_PC - progenitor.position_pc + outward * 1000 / parallax
    comoving_km_s = progenitor.comoving_km_s(offsets_pc)
    expected_km_s = comoving_km_s + progenitor.velocity_km_s - SUN_VELOCITY_KM_S
    expected_km_s -= outward * np.einsum("ni,ni->n", expected_km_s, outward)[:, None]
    drifts_km_s = KM_S_PER_AU_YR / parallax * (pmra * east + pmdec * north) - expected_km_s
    return np.hstack([offsets_pc, comoving_km_s + drifts_km_s]), drifts_km_s


@dataclass(frozen=True, eq=False)
class SpaceSample:
    """Some stars in space, with a row for each, and the four ways in which each one's true state may differ.

    Attributes
    ----------
    states
        n x 6, from `measured_states`.
    jacobian
        n x 6 x 4: the change of state with pmra, pmdec, parallax and radial velocity.
    precision, log_volume
        The inverse covariance of those four, which is 0 for the radial velocity; and half the logarithm of the
        determinant of the first three's covariance.
    radial_gap_km_s, radial_error_km_s
        The measured radial velocity less that in ``states``, or NaN; and its error.
    """

    states: np.ndarray
    jacobian: np.ndarray
    precision: np.ndarray
    log_volume: np.ndarray
    radial_gap_km_s: np.ndarray
    radial_error_km_s: np.ndarray

    @classmethod
    def of(cls, stars: Stars, rows: np.ndarray, progenitor: Progenitor, centre: SkyPoint) -> "SpaceSample":
        """Collect these rows' states and errors around a cluster, which is seen at ``centre``."""
        sample, (states, _) = sample_of(stars, rows, centre), measured_states(stars, rows, progenitor)
        parallax_mas, from_sun = sample.values[2][:, None], states + progenitor.state - SUN
        outward = from_sun[:, PLACE] * parallax_mas / 1000
        radial_km_s = np.einsum("ni,ni->n", from_sun[:, VELOCITY], outward)
        from_sun[:, VELOCITY] -= radial_km_s[:, None] * outward

        jacobian = np.zeros((len(rows), 6, 4))
        axes = along_galactocentric_axes(np.moveaxis(sample.axes, -1, 0))
        jacobian[:, VELOCITY, :2] = axes.swapaxes(1, 2) * KM_S_PER_AU_YR / parallax_mas[..., None]
        jacobian[:, :, 2], jacobian[:, VELOCITY, 3] = -from_sun / parallax_mas, outward
        covariance = sample.covariance + np.diag(CALIBRATION_FLOOR**2)[..., None]
        volume, precision = determinant(covariance), np.zeros((len(rows), 4, 4))
        precision[:, :3, :3] = np.moveaxis(adjugate(covariance) / volume, -1, 0)
        measured_km_s, errors_km_s = with_errors(stars, "radial_velocity", rows)
        return cls(states, jacobian, precision, np.log(volume) / 2, measured_km_s - radial_km_s, errors_km_s)

    def take(self, places: np.ndarray) -> "SpaceSample":
        """Select the stars at these indices."""
        return SpaceSample(*(array[places] for array in vars(self).values()))
