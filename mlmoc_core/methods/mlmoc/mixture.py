"""Stage 2: normalise, and fit a two-component Gaussian mixture."""

import warnings

import numpy as np

_STARTING_SHARE_RANGE = (0.02, 0.9)
# The cluster starts this many times as wide as its bright stars. Started tight, it never takes in the faint members.
_STARTING_WIDTHS = 3


class TwoGaussians:
    """The cluster and the field as two Gaussians in pmra, pmdec and parallax. The tighter one is the cluster.

    Parameters
    ----------
    sample
        The stars to fit.
    start
        Stars that are likely members, to start the cluster's component from. With None it starts from k-means.
    """

    def __init__(self, sample: np.ndarray, start: np.ndarray | None, seed: int) -> None:
        # scikit-learn takes a second to load, which the other methods need not wait for.
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        self._median, self._scale = np.median(sample, axis=0), np.maximum(sample.std(axis=0), 1e-9)
        self._model = GaussianMixture(2, covariance_type="full", random_state=seed)
        if start is not None:
            share = float(np.clip(len(start) / len(sample), *_STARTING_SHARE_RANGE))
            members = self._normalised(start)
            self._model.set_params(
                weights_init=[share, 1 - share],
                means_init=[members.mean(axis=0), self._normalised(sample).mean(axis=0)],
                precisions_init=[np.diag(1 / (_STARTING_WIDTHS**2 * members.var(axis=0) + 1e-6)), np.eye(3)],
                init_params="random_from_data",  # the cheapest, as the values above replace what it gives
            )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._model.fit(self._normalised(sample))
        self._cluster = np.linalg.det(self._model.covariances_).argmin()

    def _normalised(self, kinematics: np.ndarray) -> np.ndarray:
        return (kinematics - self._median) / self._scale  # equation 1

    def probability(self, kinematics: np.ndarray) -> np.ndarray:
        """Give the cluster component's share of the density, for rows of pmra, pmdec and parallax."""
        return self._model.predict_proba(self._normalised(kinematics))[:, self._cluster]

    @property
    def cluster(self) -> tuple[np.ndarray, np.ndarray]:
        """The tighter component's mean and standard deviations."""
        return self._component(self._cluster)

    @property
    def field(self) -> tuple[np.ndarray, np.ndarray]:
        """The wider component's mean and standard deviations."""
        return self._component(1 - self._cluster)

    def _component(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        mean, covariance = self._model.means_[number], self._model.covariances_[number]
        return mean * self._scale + self._median, np.sqrt(np.diag(covariance)) * self._scale
