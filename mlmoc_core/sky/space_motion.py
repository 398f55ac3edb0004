"""One space velocity for a cluster, and what it makes of the motions seen across the sky."""

from dataclasses import dataclass, replace

import numpy as np

from mlmoc_core.sky.geometry import SkyPoint, local_axes, unit_vectors
from mlmoc_core.support.robust import SIGMA_PER_MAD, median_and_dispersion

# Speed across the sky of a star with proper motion 1 mas/yr and parallax 1 mas.
KM_S_PER_AU_YR = 4.74047

# A small field says nothing of the radial velocity, which then stays near zero and has no effect.
_RADIAL_VELOCITY_PRIOR_KM_S = 50.0
# A smaller parallax is taken as this one, to keep velocities finite.
_LEAST_PARALLAX_MAS = 0.05
# A cluster is about this deep, and its stars' parallaxes are about this noisy.
_DEPTH_PC, _PARALLAX_NOISE_MAS = 3.0, 0.08
# The robust fit reweights its stars this many times, as by a Cauchy distribution of this many standard deviations.
_ROUNDS, _CAUCHY_SIGMAS = 4, 2.0
_LEAST_SPREAD_MAS_YR = 0.01


def sky_axes(ra_deg: np.ndarray | float, dec_deg: np.ndarray | float) -> np.ndarray:
    """Give the unit vectors to the east and north as 2 x 3 (x n), which project a velocity on to the sky."""
    return local_axes(ra_deg, dec_deg)[:2]


@dataclass(frozen=True, eq=False)
class SpaceMotion:
    """A cluster that moves as one. Arrays of stars have the stars on their last axis.

    Attributes
    ----------
    centre : SkyPoint
    parallax_mas : float
    velocity_mas_yr : numpy.ndarray
        The ICRS velocity, as the proper motion that each component would give at the cluster's distance. Unlike km/s,
        that stays finite for a parallax near zero.
    """

    centre: SkyPoint
    parallax_mas: float
    velocity_mas_yr: np.ndarray

    @classmethod
    def seen_as(cls, centre: SkyPoint, kinematics: np.ndarray, radial_km_s: float = 0.0) -> "SpaceMotion":
        """Build the motion from pmra and pmdec in mas/yr and parallax in mas at the centre, and a radial velocity."""
        across = cls(centre, float(kinematics[2]), kinematics[:2] @ sky_axes(centre.ra_deg, centre.dec_deg))
        radial_mas_yr = radial_km_s * across.mas_yr_per_km_s * across.outward
        return replace(across, velocity_mas_yr=across.velocity_mas_yr + radial_mas_yr)

    @classmethod
    def fit(
        cls, centre: SkyPoint, positions_deg: tuple[np.ndarray, np.ndarray], kinematics: np.ndarray
    ) -> "SpaceMotion":
        """Fit the velocity that best explains rows of pmra, pmdec and parallax, with outliers weighted down."""
        median, spread = median_and_dispersion(kinematics)
        motion = cls(centre, float(median[2]), np.zeros(3))
        axes = sky_axes(*positions_deg) * motion._nearness(kinematics[:, 2])
        # The parallax stays at the median, as its residuals are left at zero.
        residual, weights = np.zeros((3, len(kinematics))), np.ones((3, len(kinematics)))
        residual[:2], weights[:2] = kinematics[:, :2].T, max(spread[:2].mean(), _LEAST_SPREAD_MAS_YR) ** -2
        for _ in range(_ROUNDS):
            motion = motion.refitted(axes, residual, np.eye(3)[..., None] * weights)
            residual[:2] = kinematics[:, :2].T - motion.proper_motions(axes)
            sigma = max(SIGMA_PER_MAD * float(np.median(np.abs(residual[:2]))), _LEAST_SPREAD_MAS_YR)
            weights[:2] = 1 / (sigma**2 + (residual[:2] / _CAUCHY_SIGMAS) ** 2)
        return motion

    @property
    def outward(self) -> np.ndarray:
        """The unit vector from the Sun to the centre."""
        return self.centre.axes[2]

    @property
    def mas_yr_per_km_s(self) -> float:
        """The proper motion that 1 km/s gives at the cluster's distance."""
        return max(self.parallax_mas, _LEAST_PARALLAX_MAS) / KM_S_PER_AU_YR

    @property
    def velocity_km_s(self) -> np.ndarray:
        """The ICRS velocity relative to the Sun."""
        return self.velocity_mas_yr / self.mas_yr_per_km_s

    def proper_motions(self, axes: np.ndarray) -> np.ndarray:
        """Predict pmra and pmdec in mas/yr, as 2 (x n), at the cluster's distance and along these `sky_axes`."""
        return np.einsum("ik...,k->i...", axes, self.velocity_mas_yr)

    def refitted(self, axes: np.ndarray, residual: np.ndarray, precision: np.ndarray) -> "SpaceMotion":
        """Improve the velocity and the parallax by one step of weighted least squares.

        Parameters
        ----------
        axes
            The stars' directions to the east and north, as 2 x 3 x n from `sky_axes`.
        residual, precision
            3 x n and 3 x 3 x n: each star's pmra, pmdec and parallax less this model's, and their weight matrix.
        """
        design = np.zeros((3, 4, residual.shape[1]))
        design[:2, :3], design[2, 3] = axes, 1
        weighted = np.einsum("ijn,jkn->ikn", precision, design)
        prior = np.r_[self.outward / (_RADIAL_VELOCITY_PRIOR_KM_S * self.mas_yr_per_km_s), 0]
        normal = (design @ weighted.transpose(0, 2, 1)).sum(axis=0) + np.outer(prior, prior) + 1e-9 * np.eye(4)
        now = np.r_[self.velocity_mas_yr, self.parallax_mas]
        best = now + np.linalg.solve(normal, np.einsum("ikn,in->k", weighted, residual) - prior * (prior @ now))
        return replace(self, velocity_mas_yr=best[:3], parallax_mas=float(best[3]))

    def seen_at_centre(self, positions_deg: tuple[np.ndarray, np.ndarray], kinematics: np.ndarray) -> np.ndarray:
        """Remove perspective from rows of pmra, pmdec and parallax, as if each star were a member at the centre."""
        at_centre = self.proper_motions(sky_axes(self.centre.ra_deg, self.centre.dec_deg))
        change = self.proper_motions(sky_axes(*positions_deg)).T - at_centre
        return np.column_stack(
            [kinematics[:, :2] - change * self._nearness(kinematics[:, 2])[:, None], kinematics[:, 2]]
        )

    def radial_at_centre_km_s(
        self, positions_deg: tuple[np.ndarray, np.ndarray], radial_km_s: np.ndarray
    ) -> np.ndarray:
        """Remove perspective from radial velocities, which away from the centre hold some of the sideways motion."""
        sight = unit_vectors(*positions_deg)
        own_km_s = self.velocity_km_s @ self.outward
        return own_km_s + (radial_km_s - sight @ self.velocity_km_s) / (sight @ self.outward)

    def residuals(self, positions_deg: tuple[np.ndarray, np.ndarray], kinematics: np.ndarray) -> np.ndarray:
        """Subtract from rows of pmra, pmdec and parallax those of a member at each star's place and likely distance."""
        expected = self.proper_motions(sky_axes(*positions_deg)) * self._nearness(kinematics[:, 2])
        return np.column_stack([kinematics[:, :2] - expected.T, kinematics[:, 2] - self.parallax_mas])

    def _nearness(self, parallax_mas: np.ndarray) -> np.ndarray:
        """Estimate a member's true parallax over its cluster's. An offset is depth if near, and noise if far."""
        depth_mas = _DEPTH_PC / 1000 * max(self.parallax_mas, 0) ** 2
        trust = depth_mas**2 / (depth_mas**2 + _PARALLAX_NOISE_MAS**2)
        return 1 + trust * (parallax_mas - self.parallax_mas) / max(self.parallax_mas, _LEAST_PARALLAX_MAS)
