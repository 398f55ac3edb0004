"""Typical Gaia DR3 errors at a given magnitude."""

import numpy as np

from mlmoc_core.gaia.stars import KINEMATICS, Stars

# Gaia's calibration varies with magnitude, colour and place by this much (pmra and pmdec in mas/yr, parallax in mas).
CALIBRATION_FLOOR = np.array([0.015, 0.015, 0.010])
_G_IF_UNKNOWN_MAG = 17.0


def typical_errors(g_mag: np.ndarray) -> np.ndarray:
    """Errors of pmra and pmdec in mas/yr and of parallax in mas, as three columns.

    The curve is a calibration floor, photon noise and background noise in quadrature. It gives a parallax error of
    0.012 mas at G = 13, 0.13 at 18 and 0.55 at 20.
    """
    faintness = 10 ** (0.4 * (np.maximum(g_mag, 13) - 15))
    parallax_mas = 0.9e-3 * np.sqrt(40 + 800 * faintness + 30 * faintness**2)
    return parallax_mas[:, None] * [1.05, 0.9, 1.0]


def typical_radial_velocity_error_km_s(g_mag: np.ndarray) -> np.ndarray:
    return np.hypot(0.3, 10 ** (0.35 * (g_mag - 12.5)))


def stated_or_typical_errors(stars: Stars, rows: np.ndarray) -> np.ndarray:
    """As `typical_errors`, but a star's own where the file has them. One stated error scales the typical others."""
    errors = np.column_stack([stars[f"{name}_error"][rows] for name in KINEMATICS])
    unknown = np.isnan(errors)
    if not unknown.any():
        return errors
    typical = typical_errors(np.nan_to_num(stars["phot_g_mean_mag"][rows], nan=_G_IF_UNKNOWN_MAG))
    stated = (~unknown).sum(axis=1, keepdims=True)
    scale = np.where(stated > 0, np.nansum(errors / typical, axis=1, keepdims=True) / np.maximum(stated, 1), 1)
    return np.where(unknown, typical * scale, errors)
