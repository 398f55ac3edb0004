"""The cluster's part of the mixture: a Student-t around what one space velocity and one distance predict."""

from dataclasses import dataclass, replace

import numpy as np

from mlmoc_core.detection.clump import Clump
from mlmoc_core.gaia.typical_errors import CALIBRATION_FLOOR
from mlmoc_core.methods.error_aware.sample import Sample, adjugate
from mlmoc_core.methods.error_aware.student import log_student
from mlmoc_core.sky.space_motion import SpaceMotion

_DIMENSIONS = 3  # pmra, pmdec and parallax
_FLOOR = np.diag(CALIBRATION_FLOOR**2)[..., None]
# Internal motion spreads the two proper motions, and not the parallax.
_ACROSS = np.diag([1.0, 1.0, 0.0])[..., None]

# The degrees of freedom that are tried. Their prior is log-normal about a value that suits Gaia's binaries.
_DOFS = np.array([4.0, 5.0, 6.5, 9.0, 14.0, 25.0])
_USUAL_DOF, _DOF_PRIOR_LOG_SIGMA, _STARTING_DOF = 6.5, 0.5, 6.0

# Each of the three variances starts from a usual value, which then counts as this many stars. All were tuned on
# simulated clusters planted among real field stars.
_USUAL_KM_S, _USUAL_DEPTH, _USUAL_ERROR_SCALE = 0.5, 0.7, 1.1
_PRIOR_STARS = np.array([4.0, 5.0, 30.0])
# Their bounds: the internal motion of the richest open clusters, twice a sphere's depth, and three times the errors.
_WARMEST_KM_S, _MOST_DEPTH, _MOST_ERROR_SCALE = 2.5, 2.0, 3.0
_LEAST_VARIANCES = (1e-6, 0.01, 0.5)
# However far out on the sky, a member lies no deeper than this share of the distance.
_DEEPEST_SHARE = 0.3
_STARTING_STEPS = 4


@dataclass(frozen=True, eq=False)
class Offsets:
    """How far stars lie from the model, with the stars on the last axis.

    Attributes
    ----------
    residual, variance
        The offsets in pmra, pmdec and parallax, and their variances, each as 3 x n.
    precision, pull
        The inverse of each star's covariance, and that times its residual.
    chi2, log_volume
        The squared Mahalanobis distance, and half the logarithm of the covariance's determinant.
    parts
        The three covariances that the model's variances multiply.
    """

    residual: np.ndarray
    variance: np.ndarray
    precision: np.ndarray
    pull: np.ndarray
    chi2: np.ndarray
    log_volume: np.ndarray
    parts: tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class ClusterModel:
    """The distribution of a cluster's members in proper motion and parallax.

    Attributes
    ----------
    variances
        The variance of internal motion in (mas/yr)²; that of depth, over the square of a star's distance from the
        centre on the sky; and the square of the factor on Gaia's errors.
    dof
        The Student-t's degrees of freedom.
    core_rad
        The median radius of the stars that located the cluster.
    """

    motion: SpaceMotion
    variances: np.ndarray
    dof: float
    core_rad: float

    @classmethod
    def start(cls, clump: Clump, core: Sample) -> "ClusterModel":
        """Fit a first model to the stars that located a clump, as if all were members."""
        motion = SpaceMotion.seen_as(clump.centre, clump.mean)
        model = cls(motion, _usual_variances(motion), _STARTING_DOF, float(np.median(core.apart_rad)))
        for _ in range(_STARTING_STEPS):
            model = model.refit(core, model.offsets(core), np.ones(len(core.apart_rad)))
        return model

    @property
    def error_scale(self) -> float:
        """The fitted factor on Gaia's errors."""
        return float(np.sqrt(self.variances[2]))

    def predicted(self, sample: Sample) -> np.ndarray:
        """Predict the pmra, pmdec and parallax of a member at each star's place, as 3 x n."""
        motions = self.motion.proper_motions(sample.axes)
        return np.vstack([motions, np.full(motions.shape[1], self.motion.parallax_mas)])

    def _depth(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        """Give the change in a member's motion and parallax for one unit of depth, which grows outwards on the sky."""
        return predicted * np.minimum(np.sqrt(sample.apart_rad**2 + self.core_rad**2), _DEEPEST_SHARE)

    def draw(self, rng: np.random.Generator, sample: Sample) -> np.ndarray:
        """Draw true motions and parallaxes, as 3 x n, for simulated members at these places."""
        predicted = self.predicted(sample)
        internal, depth, _ = np.sqrt(self.variances)
        values = predicted + self._depth(sample, predicted) * rng.normal(0, depth, predicted.shape[1])
        values[:2] += rng.normal(0, internal, values[:2].shape)
        return values

    def offsets(self, sample: Sample) -> Offsets:
        """Measure how far these stars lie from the model, given their covariances."""
        predicted = self.predicted(sample)
        depth = self._depth(sample, predicted)
        parts = (_ACROSS, depth * depth[:, None], sample.covariance)
        covariance = sum((variance * part for variance, part in zip(self.variances, parts, strict=True)), _FLOOR)
        precision = adjugate(covariance)
        determinant = (precision[0] * covariance[0]).sum(axis=0)
        precision /= determinant
        residual = sample.values - predicted
        pull = np.einsum("ijn,jn->in", precision, residual)
        variance, chi2 = np.einsum("iin->in", covariance), (pull * residual).sum(axis=0)
        return Offsets(residual, variance, precision, pull, chi2, np.log(determinant) / 2, parts)

    def density(self, offsets: Offsets) -> np.ndarray:
        """Give the probability density of a member at these offsets, per (mas/yr)² mas."""
        return np.exp(log_student(offsets.chi2, self.dof, _DIMENSIONS) - offsets.log_volume)

    def refit(
        self, sample: Sample, offsets: Offsets, probability: np.ndarray, variance_kept: np.ndarray | None = None
    ) -> "ClusterModel":
        """Take one step of expectation-maximisation towards the likeliest model for stars with these probabilities.

        ``variance_kept`` is the share of each star's scatter, on each axis, that the file's cuts leave.
        """
        # A Student-t is a mixture of normals, in which an outlier counts for less.
        weight = probability * (self.dof + _DIMENSIONS) / (self.dof + offsets.chi2)
        return replace(
            self,
            motion=self.motion.refitted(sample.axes, offsets.residual, offsets.precision * weight),
            variances=self._refit_variances(offsets, probability, weight, variance_kept),
            dof=_likely_dof(offsets.chi2, probability),
        )

    def _refit_variances(
        self, offsets: Offsets, probability: np.ndarray, weight: np.ndarray, variance_kept: np.ndarray | None
    ) -> np.ndarray:
        """Rescale each of the three variances by the scatter that is seen along it over the scatter expected."""
        seen, expected = offsets.pull * offsets.pull[:, None] * weight, offsets.precision * probability
        if variance_kept is not None:
            expected *= np.sqrt(variance_kept * variance_kept[:, None])
        moments = np.array([[_total(part, moment) for moment in (seen, expected)] for part in offsets.parts])
        seen_stars, expected_stars = self.variances * moments.T
        prior_seen = _PRIOR_STARS * _usual_variances(self.motion) / self.variances
        ratio = (seen_stars + prior_seen) / (expected_stars + _PRIOR_STARS)
        most = np.array([_WARMEST_KM_S * self.motion.mas_yr_per_km_s, _MOST_DEPTH, _MOST_ERROR_SCALE]) ** 2
        return np.clip(self.variances * ratio, _LEAST_VARIANCES, most)


def _total(part: np.ndarray, moment: np.ndarray) -> float:
    """Sum the product of a covariance part and a moment over all stars. The part may be one matrix for them all."""
    return float(np.vdot(part, moment if part.shape == moment.shape else moment.sum(axis=-1)))


def _usual_variances(motion: SpaceMotion) -> np.ndarray:
    return np.array([_USUAL_KM_S * motion.mas_yr_per_km_s, _USUAL_DEPTH, _USUAL_ERROR_SCALE]) ** 2


def _likely_dof(chi2: np.ndarray, probability: np.ndarray) -> float:
    """Estimate the Student-t's degrees of freedom, as their harmonic mean over the posterior."""
    log_prior = -0.5 * (np.log(_DOFS / _USUAL_DOF) / _DOF_PRIOR_LOG_SIGMA) ** 2
    evidence = log_student(chi2, _DOFS[:, None], _DIMENSIONS) @ probability + log_prior
    odds = np.exp(evidence - evidence.max())
    return float(odds.sum() / (odds / _DOFS).sum())
