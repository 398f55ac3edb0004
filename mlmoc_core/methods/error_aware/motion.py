"""The cluster's part of the mixture: a Student-t around what one space velocity and one distance predict."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from mlmoc_core.gaia.constants import KM_S_PER_AU_YR
from mlmoc_core.gaia.typical_errors import CALIBRATION_FLOOR
from mlmoc_core.methods.error_aware.sample import Sample, adjugate
from mlmoc_core.sky.space_motion import RADIAL_VELOCITY_PRIOR_KM_S
from mlmoc_core.search.clump import Clump
from mlmoc_core.sky.geometry import east_north, unit_vectors

_FLOOR = np.diag(CALIBRATION_FLOOR**2)[..., None]
_ACROSS = np.diag([1.0, 1.0, 0.0])[..., None]
_TAILS = np.array([4.0, 5.0, 6.5, 9.0, 14.0, 25.0])

# Each spread starts from a usual value, which then counts as this many stars.
_USUAL_KM_S, _USUAL_DEPTH, _USUAL_ERROR_SCALE = 0.5, 0.7, 1.1
_PRIOR_STARS = np.array([4.0, 5.0, 30.0])
_WARMEST_KM_S = 2.5


@dataclass(frozen=True, eq=False)
class Offsets:
    """How far stars lie from the model. ``parts`` are the three covariances that its variances multiply."""

    residual: np.ndarray
    variance: np.ndarray
    precision: np.ndarray
    pull: np.ndarray
    chi2: np.ndarray
    log_volume: np.ndarray
    parts: tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Motion:
    """Attributes
    ----------
    velocity_mas_yr
        The ICRS space velocity, as the proper motion that it would give at the cluster's distance.
    variances
        Of internal motion in (mas/yr)²; of depth, over the square of a star's distance from the centre on the sky;
        and the square of the factor on Gaia's errors.
    tail
        Degrees of freedom.
    """

    velocity_mas_yr: np.ndarray
    parallax_mas: float
    variances: np.ndarray
    tail: float
    outward: np.ndarray
    core_rad: float

    @classmethod
    def start(cls, clump: Clump, core: Sample) -> "Motion":
        at = clump.centre.ra_deg, clump.centre.dec_deg
        velocity = clump.mean[:2] @ np.stack(east_north(*at))
        motion = cls(velocity, clump.mean[2], np.ones(3), 6.0, unit_vectors(*at), float(np.median(core.apart_rad)))
        motion = replace(motion, variances=motion._usual)
        for _ in range(6):
            motion = motion.refit(core, motion.offsets(core), np.ones(len(core.apart_rad)))
        return motion

    @property
    def mas_yr_per_km_s(self) -> float:
        return max(self.parallax_mas, 0.05) / KM_S_PER_AU_YR

    @property
    def _usual(self) -> np.ndarray:
        return np.array([_USUAL_KM_S * self.mas_yr_per_km_s, _USUAL_DEPTH, _USUAL_ERROR_SCALE]) ** 2

    def predicted(self, sample: Sample) -> np.ndarray:
        motions = np.einsum("ikn,k->in", sample.projection, self.velocity_mas_yr)
        return np.vstack([motions, np.full(motions.shape[1], self.parallax_mas)])

    @property
    def error_scale(self) -> float:
        return float(np.sqrt(self.variances[2]))

    def _depth(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        """A nearer member has both a larger parallax and a larger motion. Stars far out on the sky lie deeper too."""
        return predicted * np.minimum(np.hypot(sample.apart_rad, self.core_rad), 0.3)

    def draw(self, rng: np.random.Generator, sample: Sample) -> np.ndarray:
        """True motions and parallaxes for simulated members at these places."""
        predicted = self.predicted(sample)
        internal, depth, _ = np.sqrt(self.variances)
        values = predicted + self._depth(sample, predicted) * rng.normal(0, depth, predicted.shape[1])
        values[:2] += rng.normal(0, internal, values[:2].shape)
        return values

    def offsets(self, sample: Sample) -> Offsets:
        predicted = self.predicted(sample)
        depth = self._depth(sample, predicted)
        parts = (_ACROSS, depth * depth[:, None], sample.covariance)
        covariance = sum((variance * part for variance, part in zip(self.variances, parts, strict=True)), _FLOOR)
        precision = adjugate(covariance)
        volume = (precision[0] * covariance[0]).sum(axis=0)
        precision /= volume
        residual = sample.values - predicted
        pull = np.einsum("ijn,jn->in", precision, residual)
        variance = np.einsum("iin->in", covariance)
        return Offsets(residual, variance, precision, pull, (pull * residual).sum(axis=0), np.log(volume) / 2, parts)

    def density(self, offsets: Offsets) -> np.ndarray:
        """Per (mas/yr)² mas."""
        return np.exp(_log_student(offsets.chi2, self.tail) - offsets.log_volume)

    def refit(
        self, sample: Sample, offsets: Offsets, probability: np.ndarray, variance_kept: np.ndarray | None = None
    ) -> "Motion":
        """One step towards the most likely model for stars with these probabilities.

        ``variance_kept`` is the share of each star's scatter, on each axis, that the file's cuts leave.
        """
        weight = probability * (self.tail + 3) / (self.tail + offsets.chi2)
        design = np.zeros((3, 4, len(weight)))
        design[:2, :3], design[2, 3] = sample.projection, 1
        weighted = np.einsum("ijn,jkn->ikn", offsets.precision * weight, design)
        prior = np.r_[self.outward / (RADIAL_VELOCITY_PRIOR_KM_S * self.mas_yr_per_km_s), 0]
        normal = (design @ weighted.transpose(0, 2, 1)).sum(axis=0) + np.outer(prior, prior) + 1e-9 * np.eye(4)
        now = np.r_[self.velocity_mas_yr, self.parallax_mas]
        mean = now + np.linalg.solve(normal, np.einsum("ikn,in->k", weighted, offsets.residual) - prior * (prior @ now))

        # Each variance moves by the scatter seen along its part over the scatter expected there.
        seen, expected = offsets.pull * offsets.pull[:, None] * weight, offsets.precision * probability
        if variance_kept is not None:
            expected *= np.sqrt(variance_kept * variance_kept[:, None])
        moments = np.array([[(part * moment).sum() for moment in (seen, expected)] for part in offsets.parts])
        seen_stars, expected_stars = self.variances * moments.T
        ratio = (seen_stars + _PRIOR_STARS * self._usual / self.variances) / (expected_stars + _PRIOR_STARS)
        highest = [(_WARMEST_KM_S * self.mas_yr_per_km_s) ** 2, 4.0, 9.0]
        variances = np.clip(self.variances * ratio, [1e-6, 0.01, 0.5], highest)

        evidence = _log_student(offsets.chi2, _TAILS[:, None]) @ probability - 2 * np.log(_TAILS / 6.5) ** 2
        odds = np.exp(evidence - evidence.max())
        tail = float(odds.sum() / (odds / _TAILS).sum())
        return replace(self, velocity_mas_yr=mean[:3], parallax_mas=mean[3], variances=variances, tail=tail)


def _log_student(chi2: np.ndarray, tail: float | np.ndarray) -> np.ndarray:
    height = gammaln((tail + 3) / 2) - gammaln(tail / 2) - 1.5 * np.log(np.pi * tail)
    return height - (tail + 3) / 2 * np.log1p(chi2 / tail)
