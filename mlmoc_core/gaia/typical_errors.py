"""Typical Gaia errors at a given magnitude."""

import numpy as np
from numpy.polynomial.polynomial import polyval

from mlmoc_core.gaia.stars import KINEMATICS, Stars

# Gaia's calibration varies with magnitude, colour and place by this much (pmra and pmdec in mas/yr, parallax in mas).
CALIBRATION_FLOOR = np.array([0.015, 0.015, 0.010])
# A star with no G is given that of a usual star.
_G_IF_UNKNOWN_MAG = 17.0
# Over these magnitudes the errors of every release grow with G, so they can stand in for it.
_IMPLIED_G_MAG = np.linspace(15, 21, 25)

# ESA's model of the parallax error: the terms of its variance in µas², in powers of how much fainter than G = 15 a star
# is. Stars brighter than G = 13 are no better, and the factor sets the curve on DR3's median errors.
_VARIANCE_TERMS_UAS2, _REFERENCE_G_MAG, _BRIGHTEST_G_MAG = (40, 800, 30), 15, 13
_MAS_PER_MODEL_UAS = 0.9e-3
# The errors of pmra and pmdec in mas/yr, and of parallax, over that of parallax in mas.
_AXIS_FACTORS = (1.05, 0.9, 1.0)
# DR2's errors at these magnitudes (Lindegren et al. 2018), between which their logarithms are interpolated.
_DR2_G_MAG = (15, 17, 20, 21)
_DR2_PM_ERRORS_MAS_YR, _DR2_PARALLAX_ERRORS_MAS = (0.06, 0.2, 1.2, 3.0), (0.04, 0.1, 0.7, 2.0)
# A radial velocity's error has this floor, reaches 1 km/s at this G, and grows by this many dex in a magnitude.
_VELOCITY_FLOOR_KM_S, _VELOCITY_G_MAG, _VELOCITY_DEX_PER_MAG = 0.3, 12.5, 0.35
# The error of BP - RP has this value at this BP, and grows by this many dex in a magnitude.
_COLOUR_ERROR_MAG, _COLOUR_ERROR_AT_BP_MAG, _COLOUR_DEX_PER_MAG = 0.022, 18.8, 0.3
# BP - G as a polynomial in BP - RP.
_BP_MINUS_G = (0.0, 0.28, 0.135)
# Fainter than this, Gaia overestimates the flux in BP, so stars look too blue (Riello et al. 2021, section 8.1).
FAINTEST_RELIABLE_BP_MAG = 20.3


def typical_errors(g_mag: np.ndarray, release: str | None = None) -> np.ndarray:
    """Give the typical errors at each G, as three columns: pmra and pmdec in mas/yr, and parallax in mas.

    DR3's curve, which stands for any release but DR2, is a calibration floor, photon noise and background noise in
    quadrature. It gives a parallax error of 0.012 mas at G = 13, 0.13 at 18 and 0.55 at 20.
    """
    if release == "DR2":
        curves = (_DR2_PM_ERRORS_MAS_YR, _DR2_PM_ERRORS_MAS_YR, _DR2_PARALLAX_ERRORS_MAS)
        return np.exp(np.column_stack([np.interp(g_mag, _DR2_G_MAG, np.log(curve)) for curve in curves]))
    faintness = 10 ** (0.4 * (np.maximum(g_mag, _BRIGHTEST_G_MAG) - _REFERENCE_G_MAG))
    floor, photon, background = _VARIANCE_TERMS_UAS2
    parallax_mas = _MAS_PER_MODEL_UAS * np.sqrt(floor + photon * faintness + background * faintness**2)
    return parallax_mas[:, None] * _AXIS_FACTORS


def typical_radial_velocity_error_km_s(g_mag: np.ndarray) -> np.ndarray:
    """Give the typical error of a radial velocity at each G: a floor, and photon noise in quadrature."""
    return np.hypot(_VELOCITY_FLOOR_KM_S, 10 ** (_VELOCITY_DEX_PER_MAG * (g_mag - _VELOCITY_G_MAG)))


def typical_bp_mag(g_mag: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Estimate BP from G and BP - RP, for a file that lacks it."""
    return g_mag + polyval(colour, _BP_MINUS_G)


def typical_colour_error_mag(g_mag: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Give the typical error of BP - RP, nearly all of which is the noise in BP."""
    return _COLOUR_ERROR_MAG * 10 ** (_COLOUR_DEX_PER_MAG * (typical_bp_mag(g_mag, colour) - _COLOUR_ERROR_AT_BP_MAG))


def lacks_errors(stars: Stars, rows: np.ndarray) -> np.ndarray:
    """Mark the rows for which the file gives no error of proper motion or of parallax."""
    return np.logical_and.reduce([np.isnan(stars[f"{name}_error"][rows]) for name in KINEMATICS])


def stated_or_implied_g_mag(stars: Stars, rows: np.ndarray) -> np.ndarray:
    """Give each row its G or, lacking that, the G at which its errors are typical. It is NaN with no errors either."""
    g_mag = stars["phot_g_mean_mag"][rows]
    implied = np.flatnonzero(np.isnan(g_mag))
    implied = implied[~lacks_errors(stars, rows[implied])]
    if len(implied):
        curve = np.log(typical_errors(_IMPLIED_G_MAG, stars.release)).mean(axis=1)
        log_errors = np.log(np.maximum(stated_or_typical_errors(stars, rows[implied]), CALIBRATION_FLOOR))
        g_mag[implied] = np.interp(log_errors.mean(axis=1), curve, _IMPLIED_G_MAG)
    return g_mag


def stated_or_typical_errors(stars: Stars, rows: np.ndarray) -> np.ndarray:
    """Give rows of errors in pmra, pmdec and parallax. A missing one is typical, scaled by the star's stated ones."""
    errors = np.column_stack([stars[f"{name}_error"][rows] for name in KINEMATICS])
    unknown = np.isnan(errors)
    if not unknown.any():
        return errors
    typical = typical_errors(np.nan_to_num(stars["phot_g_mean_mag"][rows], nan=_G_IF_UNKNOWN_MAG), stars.release)
    stated = (~unknown).sum(axis=1, keepdims=True)
    scale = np.where(stated > 0, np.nansum(errors / typical, axis=1, keepdims=True) / np.maximum(stated, 1), 1)
    return np.where(unknown, typical * scale, errors)
