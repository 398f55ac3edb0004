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
    """Stars run along the last axis, and motions are carried to the centre.

    Attributes
    ----------
    values, covariance
        Of pmra and pmdec in mas/yr and parallax in mas.
    axes
        2 x 3: the proper motion that each component of the cluster's velocity gives a star.
    apart_rad
        From the centre.
    """

    values: np.ndarray
    covariance: np.ndarray
    axes: np.ndarray
    apart_rad: np.ndarray

    def take(self, places: np.ndarray) -> "Sample":
        """Some of the stars."""
        return Sample(*(array.take(places, axis=-1) for array in vars(self).values()))


def sample_of(stars: Stars, rows: np.ndarray, centre: SkyPoint) -> Sample:
    """These rows as seen from this centre, with errors widened for a high RUWE."""
    positions = stars.positions_deg(rows)
    widening = np.clip(np.nan_to_num(stars["ruwe"][rows], nan=1) / _GOOD_RUWE, 1, _MOST_RUWE_WIDENING)
    errors = stated_or_typical_errors(stars, rows).T * widening
    covariance = errors * errors[:, None]
    for (i, j), name in _CORRELATIONS.items():
        covariance[[i, j], [j, i]] *= np.clip(np.nan_to_num(stars[name][rows]), -_MOST_CORRELATION, _MOST_CORRELATION)
    # Three correlations that no errors could have, as after careless rounding, are dropped.
    impossible = determinant(covariance) <= _LEAST_DETERMINANT * errors.prod(axis=0) ** 2
    covariance[..., impossible] *= np.eye(3)[..., None]

    turn = np.zeros_like(covariance)
    turn[:2, :2], turn[2, 2] = np.moveaxis(carry_matrices(*positions, centre), 0, -1), 1
    axes = sky_axes(*positions)
    return Sample(
        np.einsum("ijn,nj->in", turn, stars.kinematics(rows)),
        np.einsum("ikn,lkn->iln", np.einsum("ijn,jkn->ikn", turn, covariance), turn),
        np.einsum("ijn,jkn->ikn", turn[:2, :2], axes),
        np.radians(centre.separation_deg(*positions)),
    )


def adjugate(matrices: np.ndarray) -> np.ndarray:
    """Of symmetric 3 x 3 matrices. numpy's inverse, one LAPACK call for each, is ten times slower."""
    (a, b, c), (_, d, e), (_, _, f) = matrices
    first, second = (d * f - e * e, c * e - b * f, b * e - c * d), (a * f - c * c, b * c - a * e)
    return np.array([first, (first[1], *second), (first[2], second[1], a * d - b * b)])


def determinant(matrices: np.ndarray) -> np.ndarray:
    """Of symmetric 3 x 3 matrices."""
    return (adjugate(matrices)[0] * matrices[0]).sum(axis=0)
