"""The radial velocities and the metallicities that mlmoc works with: corrected, and each with an error."""

import numpy as np

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import typical_radial_velocity_error_km_s
from mlmoc_core.io.columns.matching import plain_name
from mlmoc_core.support.citations import Citation

BLOMME = Citation("Blomme et al. 2023", "A&A, 674, A7 (radial velocities of hot stars)")
# DR3's radial velocities of hot stars are off by a straight line in G_RVS. The paper gives it for these ranges of
# the template's temperature and of G_RVS.
_HOT_BIAS_AT_ZERO_MAG_KM_S, _HOT_BIAS_KM_S_PER_MAG = 7.98, -1.135
_HOT_TEMPLATES_K, _HOT_GRVS_MAG = (8500.0, 14500.0), (6.0, 12.0)
# What ESA and VizieR call Gaia's own column. Any other may be from another survey, or be corrected already.
_GAIA_VELOCITY_COLUMNS = ("radialvelocity", "rv")
# The errors that are assumed for a spectroscopic survey which gives none, in km/s and in dex.
USUAL_ERRORS = {"radial_velocity": 1.0, "fe_h": 0.1}
# A star that has a radial velocity but no G is taken to be this bright.
_G_IF_UNKNOWN_MAG = 13.0


def hot_star_bias_km_s(stars: Stars, rows: np.ndarray) -> np.ndarray:
    """Give what to subtract from the DR3 radial velocities of these rows, after Blomme et al. (2023).

    It is 0 outside the ranges that the paper covers, and where ``rv_template_teff`` or ``grvs_mag`` is missing. No
    release before DR3 has ``grvs_mag``, and DR4 measures its velocities anew.
    """
    if stars.release == "DR4" or plain_name(stars.columns.get("radial_velocity", "")) not in _GAIA_VELOCITY_COLUMNS:
        return np.zeros(len(rows))
    template_k, grvs_mag = stars["rv_template_teff"][rows], stars["grvs_mag"][rows]
    is_covered = (np.clip(template_k, *_HOT_TEMPLATES_K) == template_k) & (
        np.clip(grvs_mag, *_HOT_GRVS_MAG) == grvs_mag
    )
    is_covered &= ~stars.is_joined("radial_velocity", rows)
    return np.where(is_covered, _HOT_BIAS_AT_ZERO_MAG_KM_S + _HOT_BIAS_KM_S_PER_MAG * grvs_mag, 0.0)


def with_errors(stars: Stars, quantity: str, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give these rows' ``radial_velocity`` in km/s or ``fe_h`` in dex, and its stated or else its usual errors."""
    values, usual = stars[quantity][rows], np.full(len(rows), USUAL_ERRORS[quantity])
    if quantity == "radial_velocity":
        values = values - hot_star_bias_km_s(stars, rows)
        g_mag = np.nan_to_num(stars["phot_g_mean_mag"][rows], nan=_G_IF_UNKNOWN_MAG)
        usual = np.where(stars.is_joined(quantity, rows), usual, typical_radial_velocity_error_km_s(g_mag))
    stated = stars[f"{quantity}_error"][rows]
    return values, np.where(np.isnan(stated), usual, stated)
