"""Radial velocities, which only a search for tails uses, as a test of the members."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_typical_velocity_errors_km_s
from mlmoc_core.io.columns.matching import plain_name
from mlmoc_core.pipeline.means import Means
from mlmoc_core.sky.geometry import unit_vectors
from mlmoc_core.sky.space_motion import SpaceMotion
from mlmoc_core.support.citations import Citation
from mlmoc_core.support.robust import weighted_mean

# Gravitational redshift and convection shift the lines of a cluster's stars alike, by about this much.
LINE_SHIFT_KM_S = 0.5

BLOMME = Citation("Blomme et al. 2023", "A&A, 674, A7 (radial velocities of hot stars)")
# DR3's radial velocities of hot stars are off by a straight line in G_RVS. The paper gives it for these ranges of
# the template's temperature and of G_RVS.
_HOT_BIAS_AT_ZERO_MAG_KM_S, _HOT_BIAS_KM_S_PER_MAG = 7.98, -1.135
_HOT_TEMPLATES_K, _HOT_GRVS_MAG = (8500.0, 14500.0), (6.0, 12.0)
# What ESA and VizieR call Gaia's own column. Any other may be from another survey, or be corrected already.
_GAIA_VELOCITY_COLUMNS = ("radialvelocity", "rv")

_FEWEST_STARS = 3
# A star agrees within this many sigmas of its error and of a cluster's own spread.
_AGREEING_SIGMAS, _CLUSTER_SPREAD_KM_S = 3.0, 1.0
_CLIP_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Velocities:
    """The radial velocities of the members that have one, and their mean.

    Attributes
    ----------
    at_centre_km_s
        Each star's radial velocity, as it would be at the cluster's centre.
    agrees
        Whether each is within three sigmas of the mean, counting its error and 1 km/s. The others are often binaries.
    n_corrected
        How many are hot stars, whose velocities were corrected by `hot_star_bias_km_s`.
    """

    mean_km_s: float
    error_km_s: float
    rows: np.ndarray
    at_centre_km_s: np.ndarray
    agrees: np.ndarray
    n_corrected: int = 0

    @property
    def agreeing_share(self) -> float:
        """The share of the members with a radial velocity that agree with the mean."""
        return float(self.agrees.mean())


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
    return np.where(is_covered, _HOT_BIAS_AT_ZERO_MAG_KM_S + _HOT_BIAS_KM_S_PER_MAG * grvs_mag, 0.0)


def radial_velocities(stars: Stars, rows: np.ndarray, means: Means) -> Velocities:
    """Average these members' radial velocities with weights, clipping outliers. It needs at least three."""
    if not stars.has("radial_velocity"):
        raise LeftOut("the file has no radial velocities")
    rows = rows[np.isfinite(stars["radial_velocity"][rows])]
    if len(rows) < _FEWEST_STARS:
        how_many = {0: "no member has", 1: "only one member has"}.get(len(rows), f"only {len(rows)} members have")
        raise LeftOut(f"{how_many} a radial velocity, and a mean needs {_FEWEST_STARS}")
    errors_km_s = stated_or_typical_velocity_errors_km_s(stars, rows)

    bias_km_s = hot_star_bias_km_s(stars, rows)
    measured_km_s = stars["radial_velocity"][rows] - bias_km_s

    # Away from the centre, the line of sight picks up some of the cluster's motion across the sky.
    motion, sight = SpaceMotion.seen_as(means.centre, means.mean), unit_vectors(*stars.positions_deg(rows))
    values_km_s = (measured_km_s - sight @ motion.velocity_km_s) / (sight @ motion.outward)

    tolerance_km_s = _AGREEING_SIGMAS * np.hypot(errors_km_s, _CLUSTER_SPREAD_KM_S)
    mean_km_s = float(np.quantile(values_km_s, 0.5, weights=tolerance_km_s**-2, method="inverted_cdf"))
    for _ in range(_CLIP_ROUNDS):
        gaps = np.abs(values_km_s - mean_km_s) / tolerance_km_s
        used = gaps <= max(1, gaps.min())
        mean_km_s, error_km_s = weighted_mean(values_km_s[used], errors_km_s[used])
    agrees = np.abs(values_km_s - mean_km_s) <= tolerance_km_s
    return Velocities(mean_km_s, error_km_s, rows, values_km_s, agrees, int(np.count_nonzero(bias_km_s)))
