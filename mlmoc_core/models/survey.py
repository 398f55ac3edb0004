"""A simulated survey of some of a field's stars, as a table to join."""

import numpy as np
import pandas as pd
from scipy.stats import loguniform

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.models.simulate import TRUTH_COLUMN, SimulatedCluster
from mlmoc_core.sky.geometry import ARCSEC_PER_RAD, median_position, ra_dec_deg, unit_vectors
from mlmoc_core.sky.space_motion import SpaceMotion
from mlmoc_core.support.errors import MlmocError

# All the numbers below were chosen by eye, to resemble a survey such as Gaia-ESO. Nothing is fitted with them.
# Its positions are this many years from Gaia's, and have this error.
_YEARS_FROM_GAIA, _POSITION_ERROR_ARCSEC = -16.0, 0.1
# It observes this share of its stars twice.
_TWICE_SHARE = 0.1
# The errors of a velocity in km/s and of [Fe/H] in dex are these at this G, and grow by this many dex in a magnitude.
_ERRORS, _ERRORS_AT_MAG, _ERROR_DEX_PER_MAG = np.array([0.3, 0.04]), 15.0, 0.12
# The speeds that binaries' orbits add are spread evenly in the logarithm between these.
_ORBITS_KM_S = (1.0, 40.0)
# The mean and the spread of the field's velocities in km/s, and of its [Fe/H] in dex; and the members' [Fe/H].
_FIELD_KM_S, _FIELD_DEX, _MEMBER_DEX = (15.0, 28.0), (-0.2, 0.25), (0.0, 0.02)
# Members rotate in this many days for each magnitude of BP - RP beyond this colour, with this scatter in the logarithm.
_DAYS_PER_MAG, _BLUEST_MAG, _PERIOD_SCATTER = 22.0, 0.4, 0.1
_FIELD_PERIODS_DAYS = (1.0, 60.0)
# G - Ks is a straight line in BP - RP, with this scatter.
_G_MINUS_KS, _KS_SCATTER_MAG = (0.35, 1.4), 0.03


def simulate_survey(
    stars: Stars,
    member: np.ndarray | None = None,
    *,
    radial_velocity_km_s: float = SimulatedCluster.radial_velocity_km_s,
    faint_limit_mag: float = 18.0,
    binary_share: float = 0.2,
    seed: int = 0,
) -> pd.DataFrame:
    """Simulate spectra and rotation periods for the brighter stars of a field, to try `join` on.

    Parameters
    ----------
    stars : Stars
    member : numpy.ndarray, optional
        A mask of the true members. By default they are those of a simulated field's first cluster.
    radial_velocity_km_s : float
        The cluster's. The default is the demo's.
    faint_limit_mag : float
        The faintest G that is observed.
    binary_share : float
        The share of the stars whose velocity has an orbit added.
    seed : int

    Returns
    -------
    pandas.DataFrame
        A row for each observation, with no ids: RAJ2000 and DEJ2000 at the epoch 2000, RV and e_RV in km/s, FeH and
        e_FeH, Ks, and period in days.
    """
    if member is None and TRUTH_COLUMN not in stars.table:
        raise MlmocError("These stars are not simulated, so say which of them are members.")
    member = np.asarray(stars.table[TRUTH_COLUMN] == 1 if member is None else member, bool)
    rng, rows = np.random.default_rng(seed), np.sort(stars.usable_down_to(faint_limit_mag))
    true_km_s = _true_velocities_km_s(rng, stars, rows, member, radial_velocity_km_s)
    true_dex = np.where(member[rows], rng.normal(*_MEMBER_DEX, len(rows)), rng.normal(*_FIELD_DEX, len(rows)))
    orbits_km_s = loguniform(*_ORBITS_KM_S).rvs(len(rows), rng) * (rng.random(len(rows)) < binary_share)

    seen = np.sort(np.r_[np.arange(len(rows)), np.flatnonzero(rng.random(len(rows)) < _TWICE_SHARE)])
    rows, count = rows[seen], len(seen)
    g_mag, colour = np.nan_to_num(stars["phot_g_mean_mag"][rows], nan=_ERRORS_AT_MAG), stars["bp_rp"][rows]
    errors = _ERRORS[:, None] * 10 ** (_ERROR_DEX_PER_MAG * np.maximum(g_mag - _ERRORS_AT_MAG, 0))
    directions = stars.directions(rows, _YEARS_FROM_GAIA)
    ra_deg, dec_deg = ra_dec_deg(directions + rng.normal(0, _POSITION_ERROR_ARCSEC / ARCSEC_PER_RAD, (count, 3)))
    on_sequence = _DAYS_PER_MAG * np.where(colour > _BLUEST_MAG, colour - _BLUEST_MAG, np.nan)
    in_field = loguniform(*_FIELD_PERIODS_DAYS).rvs(count, rng)
    measured = {
        "RV": true_km_s[seen] + rng.normal(0, np.hypot(errors[0], orbits_km_s[seen])),
        "e_RV": errors[0],
        "FeH": true_dex[seen] + rng.normal(0, errors[1]),
        "e_FeH": errors[1],
        "Ks": g_mag - np.polynomial.polynomial.polyval(colour, _G_MINUS_KS) + rng.normal(0, _KS_SCATTER_MAG, count),
        "period": np.where(member[rows], on_sequence * rng.lognormal(0, _PERIOD_SCATTER, count), in_field),
    }
    return pd.DataFrame({"RAJ2000": ra_deg, "DEJ2000": dec_deg}).round(6).join(pd.DataFrame(measured).round(3))


def _true_velocities_km_s(
    rng: np.random.Generator, stars: Stars, rows: np.ndarray, member: np.ndarray, cluster_km_s: float
) -> np.ndarray:
    """Draw the members' velocities about the cluster's. A field star keeps one that the field's table gives it."""
    own = rows[member[rows]]
    in_field = np.where(
        np.isfinite(stars["radial_velocity"][rows]), stars["radial_velocity"][rows], rng.normal(*_FIELD_KM_S, len(rows))
    )
    if not len(own):
        return in_field
    centre, kinematics = median_position(*stars.positions_deg(own)), np.median(stars.kinematics(own), axis=0)
    along_sight = (
        unit_vectors(*stars.positions_deg(rows)) @ SpaceMotion.seen_as(centre, kinematics, cluster_km_s).velocity_km_s
    )
    return np.where(member[rows], rng.normal(along_sight, SimulatedCluster.dispersion_km_s), in_field)
