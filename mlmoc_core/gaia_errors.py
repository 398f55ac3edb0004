"""Typical Gaia DR3 errors at a given magnitude."""

import numpy as np


def typical_errors(g_mag: np.ndarray) -> np.ndarray:
    """Errors of pmra and pmdec in mas/yr and of parallax in mas, as three columns.

    The curve is a calibration floor, photon noise and background noise in quadrature. It gives a parallax error of
    0.012 mas at G = 13, 0.13 at 18 and 0.55 at 20.
    """
    faintness = 10 ** (0.4 * (np.maximum(g_mag, 13) - 15))
    parallax_mas = 0.9e-3 * np.sqrt(40 + 800 * faintness + 30 * faintness**2)
    return parallax_mas[:, None] * [1.05, 0.9, 1.0]
