"""The stars as one cluster's model sees them: from its centre, and with their covariances."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.sky.geometry import SkyPoint, carry_matrices
from mlmoc_core.sky.space_motion import sky_axes

# Above this RUWE a star's errors are widened in proportion, by at most this factor.
_GOOD_RUWE, _MOST_RUWE_WIDENING = 1.2, 4.0
_MOST_CORRELATION = 0.99
# A correlation matrix with a smaller determinant is all but singular.
_LEAST_DETERMINANT = 1e-4
_CORRELATIONS = {(0, 1): "pmra_pmdec_corr", (0, 2): "parallax_pmra_corr", (1, 2): "parallax_pmdec_corr"}


@dataclass(frozen=True, eq=False)
class Sample:
    """Some stars' astrometry, with the stars on the last axis and their motions transported to a cluster's centre.

    Attributes
    ----------
    values, covariance
        The pmra and pmdec in mas/yr and parallax in mas, and their covariance matrix.
    axes
        2 x 3: the proper motion that each component of the cluster's velocity gives a star.
    apart_rad
        The angle from the centre.
    """

    values: np.ndarray
    covariance: np.ndarray
    axes: np.ndarray
    apart_rad: np.ndarray

    def take(self, places: np.ndarray) -> "Sample":
        """Select the stars at these indices."""
        return Sample(*(array.take(places, axis=-1) for array in vars(self).values()))


def sample_of(stars: Stars, rows: np.ndarray, centre: SkyPoint) -> Sample:
    """Collect these rows' astrometry as seen from this centre, with errors widened for a high RUWE."""
    positions = stars.positions_deg(rows)
    widening = np.clip(np.nan_to_num(stars["ruwe"][rows], nan=1) / _GOOD_RUWE, 1, _MOST_RUWE_WIDENING)
    errors = np.ascontiguousarray(stated_or_typical_errors(stars, rows).T) * widening
    covariance = errors * errors[:, None]
    for (i, j), name in _CORRELATIONS.items():
        covariance[[i, j], [j, i]] *= np.clip(np.nan_to_num(stars[name][rows]), -_MOST_CORRELATION, _MOST_CORRELATION)
    # Three correlations that no errors could have, as after careless rounding, are dropped.
    impossible = determinant(covariance) <= _LEAST_DETERMINANT * errors.prod(axis=0) ** 2
    covariance[..., impossible] *= np.eye(3)[..., None]

    turn = np.ascontiguousarray(np.moveaxis(carry_matrices(*positions, centre), 0, -1))
    values = np.ascontiguousarray(stars.kinematics(rows).T)
    return Sample(
        _carried(turn, values),
        _carried(turn, _carried(turn, covariance).swapaxes(0, 1)),
        _carried(turn, sky_axes(*positions)),
        np.radians(centre.separation_deg(*positions)),
    )


def _carried(turn: np.ndarray, array: np.ndarray) -> np.ndarray:
    """Rotate the first two rows of an array, those of pmra and pmdec, by each star's own matrix."""
    return np.array([*(row[0] * array[0] + row[1] * array[1] for row in turn), *array[2:]])


def adjugate(matrices: np.ndarray) -> np.ndarray:
    """Compute the adjugates of symmetric 3 x 3 matrices, ten times faster than NumPy's inverse would."""
    (a, b, c), (_, d, e), (_, _, f) = matrices
    first, second = (d * f - e * e, c * e - b * f, b * e - c * d), (a * f - c * c, b * c - a * e)
    return np.array([first, (first[1], *second), (first[2], second[1], a * d - b * b)])


def determinant(matrices: np.ndarray) -> np.ndarray:
    """Compute the determinants of symmetric 3 x 3 matrices."""
    return (adjugate(matrices)[0] * matrices[0]).sum(axis=0)
