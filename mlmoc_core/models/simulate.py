"""Simulated fields, whose members are known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mlmoc_core.gaia.constants import MAG_PER_RELATIVE_FLUX
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import typical_errors, typical_radial_velocity_error_km_s
from mlmoc_core.io.raw import RawTable
from mlmoc_core.io.tables import stars_from_raw
from mlmoc_core.models.synthetic import SimulatedPopulation, draw_population
from mlmoc_core.sky.geometry import SkyPoint, distance_modulus_mag, east_north, unit_vectors
from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR, SpaceMotion, sky_axes

# The column of a simulated table that holds the truth: 0 for the field, else the number of the star's cluster.
TRUTH_COLUMN = "simulated_cluster"

# The first id is above every real Gaia id, and too long for a float, so that any rounding shows.
_FIRST_ID = 9_000_000_000_000_000_001

# (absolute G, BP - RP) along the field's dwarf sequence, which ends at the turn-off of a 4 Gyr population.
DWARFS = np.array(
    [(-2, -0.25), (1, 0.0), (2.4, 0.36), (3.6, 0.62), (4.7, 0.82), (5.6, 0.99), (6.8, 1.32), (8.2, 1.85), (9.4, 2.25),
     (10.9, 2.7), (12.5, 3.25), (15, 4.2)]
)  # fmt: skip
TURN_OFF_MAG = 3.6

# All the numbers below were chosen by eye, to resemble Gaia DR3 fields. Nothing is fitted with them.
# Counts of field stars fall by a factor e in this many magnitudes, and none is brighter than this.
_FIELD_SCALE_MAG, _BRIGHTEST_MAG = 2.4, 6
# The logarithm of a field star's distance grows by this much with each magnitude, and scatters by this much.
_LOG_DISTANCE_PER_MAG, _LOG_DISTANCE_SIGMA = 0.09, 0.6
# The field drifts past the Sun (east, north, radial). An old share of it lags further, and is warmer.
_DRIFT_KM_S, _OLD_SHARE, _OLD_LAG, _YOUNG_SIGMA_KM_S, _OLD_SIGMA_KM_S = (-10, -20, 15), 0.15, 3, 22, 55
# Half of the luminous field stars are at the turn-off. The rest are giants, whose colour is a line in absolute G.
_TURN_OFF_COLOUR_MAG, _GIANT_COLOUR_MAG, _GIANT_COLOUR_PER_MAG = 0.68, 1.35, -0.09
REDDENING_MAG, _FIELD_COLOUR_SIGMA_MAG = 0.05, 0.08

_PROFILE_STEPS = 2000
# A member's depth scatters by this share of its distance from the centre.
_DEPTH_SHARE = 0.7

_LOG_ERROR_SIGMA, _LOG_G_ERROR_SIGMA = 0.15, 0.25
# This share are unresolved binaries, with a RUWE from here up. The rest have this mean and spread.
_WOBBLING_SHARE, _LEAST_HIGH_RUWE, _HIGH_RUWE_SCALE, _USUAL_RUWE = 0.08, 1.2, 0.8, (1.02, 0.05)
# The error of G has a floor, has this value at this G, and grows by this many dex in a magnitude.
_G_ERROR_FLOOR_MAG, _G_ERROR_MAG, _G_ERROR_AT_MAG, _G_ERROR_DEX_PER_MAG = 3e-4, 1e-3, 18, 0.28
_COLOUR_ERROR_PER_G_ERROR = 15
_FAINTEST_WITH_VELOCITY_MAG = 14.5

Draw = Callable[[np.random.Generator, SimulatedPopulation, int, float], pd.DataFrame]


@dataclass(frozen=True)
class SimulatedCluster:
    """A cluster with a King profile and one space velocity. The defaults resemble M67.

    Parameters
    ----------
    n_stars : int
        The number of its stars down to the field's faint limit.
    pmra_mas_yr, pmdec_mas_yr, parallax_mas, radial_velocity_km_s : float
        Its motion and parallax at the centre.
    dispersion_km_s : float
        The dispersion of its internal motion, along each axis.
    core_radius_arcmin, tidal_radius_arcmin : float
        King's radii.
    offset_east_deg, offset_north_deg : float
        Its offsets from the middle of the field.
    population : SimulatedPopulation
        Its age, dust, binaries and mass function.
    """

    n_stars: int = 1200
    pmra_mas_yr: float = -10.97
    pmdec_mas_yr: float = -2.91
    parallax_mas: float = 1.15
    radial_velocity_km_s: float = 33.8
    dispersion_km_s: float = 0.6
    core_radius_arcmin: float = 7.0
    tidal_radius_arcmin: float = 70.0
    offset_east_deg: float = 0.0
    offset_north_deg: float = 0.0
    population: SimulatedPopulation = field(default_factory=SimulatedPopulation)


def simulate_field(
    clusters: Sequence[SimulatedCluster] = (SimulatedCluster(),),
    *,
    n_field_stars: int = 16_000,
    ra_deg: float = 132.85,
    dec_deg: float = 11.81,
    radius_deg: float = 1.0,
    field_distance_pc: float = 1400.0,
    faint_limit_mag: float = 20.5,
    seed: int = 0,
) -> Stars:
    """Simulate a cone of stars with errors like Gaia DR3's. The defaults give the demo.

    Parameters
    ----------
    clusters : sequence of SimulatedCluster
        None, one or several. Their stars that fall outside the cone are lost.
    n_field_stars : int
    ra_deg, dec_deg, radius_deg : float
        The cone, in degrees.
    field_distance_pc : float
        Median distance of the field. Some 3,000 gives the tight proper motions of a field in the Galactic plane.
    faint_limit_mag : float
        The faintest G.
    seed : int
        The same seed gives the same stars.

    Returns
    -------
    Stars
        Its table has the truth in ``simulated_cluster``: 0 for the field, and else the cluster's number, from 1.
        Members also have ``simulated_mass_msun``, ``simulated_mass_ratio``, and their cluster's ``simulated_log_age``
        and ``simulated_total_msun``.
    """
    cone = ra_deg, dec_deg, radius_deg
    return simulated_with(draw_population, clusters, n_field_stars, *cone, field_distance_pc, faint_limit_mag, seed)


def simulated_with(
    draw: Draw,
    clusters: Sequence[SimulatedCluster],
    n_field_stars: int,
    ra_deg: float,
    dec_deg: float,
    radius_deg: float,
    field_distance_pc: float,
    faint_limit_mag: float,
    seed: int,
) -> Stars:
    """Simulate a field as `simulate_field` does, with ``draw`` to give the members' magnitudes and colours."""
    rng = np.random.default_rng(seed)
    centre = SkyPoint(ra_deg, dec_deg)
    parts = [_field_stars(rng, n_field_stars, centre, radius_deg, field_distance_pc, faint_limit_mag)]
    parts += [true_cluster_stars(rng, cluster, centre, faint_limit_mag, draw) for cluster in clusters]
    truth = pd.concat([part.assign(**{TRUTH_COLUMN: number}) for number, part in enumerate(parts)])
    return observed_stars(rng, truth[centre.separation_deg(truth["ra"], truth["dec"]) <= radius_deg], "Simulated field")


def observed_stars(rng: np.random.Generator, truth: pd.DataFrame, name: str) -> Stars:
    """Shuffle some stars' true values, and give them errors and ids."""
    table = _observe(rng, truth.iloc[rng.permutation(len(truth))].reset_index(drop=True))
    table.insert(0, "source_id", _FIRST_ID + 2 * np.arange(len(table)))
    return stars_from_raw(RawTable(table, simulated=True), name)


def _around(rng: np.random.Generator, centre: SkyPoint, radii_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    angle = rng.uniform(0, 2 * np.pi, len(radii_deg))
    return centre.positions_deg(radii_deg[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]))


def astrometry_of(ra: np.ndarray, dec: np.ndarray, parallax: np.ndarray, velocity_km_s: np.ndarray) -> pd.DataFrame:
    """Tabulate the true astrometry of stars with these ICRS velocities relative to the Sun."""
    east, north = east_north(ra, dec)
    pmra, pmdec = ((velocity_km_s * axis).sum(axis=1) * parallax / KM_S_PER_AU_YR for axis in (east, north))
    radial = (velocity_km_s * unit_vectors(ra, dec)).sum(axis=1)
    columns = {"ra": ra, "dec": dec, "parallax": parallax, "pmra": pmra, "pmdec": pmdec, "radial_velocity": radial}
    return pd.DataFrame(columns)


def _field_stars(
    rng: np.random.Generator, count: int, centre: SkyPoint, radius_deg: float, distance_pc: float, limit_mag: float
) -> pd.DataFrame:
    g_mag = np.maximum(limit_mag - rng.exponential(_FIELD_SCALE_MAG, count), _BRIGHTEST_MAG)
    log_distance = _LOG_DISTANCE_PER_MAG * (g_mag - np.median(g_mag)) if count else 0
    distances_pc = distance_pc * rng.lognormal(log_distance, _LOG_DISTANCE_SIGMA, count)
    old = rng.random(count) < _OLD_SHARE
    at = centre.ra_deg, centre.dec_deg
    local_axes = np.vstack([sky_axes(*at), unit_vectors(*at)])
    drift_km_s = np.array(_DRIFT_KM_S) @ local_axes * np.where(old, _OLD_LAG, 1)[:, None]
    velocity_km_s = (
        drift_km_s + rng.normal(size=(count, 3)) * np.where(old, _OLD_SIGMA_KM_S, _YOUNG_SIGMA_KM_S)[:, None]
    )
    positions = _around(rng, centre, radius_deg * np.sqrt(rng.random(count)))
    absolute_mag = g_mag - distance_modulus_mag(distances_pc)
    colour = np.where(
        absolute_mag < TURN_OFF_MAG,
        np.where(
            rng.random(count) < 0.5, _TURN_OFF_COLOUR_MAG, _GIANT_COLOUR_MAG + _GIANT_COLOUR_PER_MAG * absolute_mag
        ),
        np.interp(absolute_mag, *DWARFS.T),
    )
    stars = astrometry_of(*positions, 1000 / distances_pc, velocity_km_s)
    return stars.assign(phot_g_mean_mag=g_mag, bp_rp=colour + rng.normal(REDDENING_MAG, _FIELD_COLOUR_SIGMA_MAG, count))


def true_cluster_stars(
    rng: np.random.Generator,
    cluster: SimulatedCluster,
    field_centre: SkyPoint,
    limit_mag: float,
    draw: Draw = draw_population,
) -> pd.DataFrame:
    """Draw a cluster's stars down to a limit in G, with their true astrometry."""
    count, distance_pc = cluster.n_stars, 1000 / cluster.parallax_mas
    centre = field_centre.shifted(np.array([cluster.offset_east_deg, cluster.offset_north_deg]))
    grid_deg = np.linspace(0, cluster.tidal_radius_arcmin / 60, _PROFILE_STEPS)
    falloff = (1 + (grid_deg * 60 / cluster.core_radius_arcmin) ** 2) ** -0.5
    enclosed = np.cumsum(grid_deg * (falloff - falloff[-1]) ** 2)
    radii_deg = np.interp(rng.random(count), enclosed / enclosed[-1], grid_deg)
    depth = np.radians(np.hypot(radii_deg, cluster.core_radius_arcmin / 60)) * rng.normal(0, _DEPTH_SHARE, count)
    parallax = cluster.parallax_mas * np.exp(-depth)

    kinematics = np.array([cluster.pmra_mas_yr, cluster.pmdec_mas_yr, cluster.parallax_mas])
    motion = SpaceMotion.seen_as(centre, kinematics, cluster.radial_velocity_km_s)
    velocity_km_s = motion.velocity_mas_yr * KM_S_PER_AU_YR / cluster.parallax_mas + rng.normal(
        0, cluster.dispersion_km_s, (count, 3)
    )

    drawn = draw(rng, cluster.population, count, limit_mag - float(distance_modulus_mag(distance_pc)))
    stars = astrometry_of(*_around(rng, centre, radii_deg), parallax, velocity_km_s)
    return stars.assign(phot_g_mean_mag=drawn.pop("g_mag") + distance_modulus_mag(1000 / parallax), **drawn)


def _observe(rng: np.random.Generator, truth: pd.DataFrame) -> pd.DataFrame:
    count, g_mag = len(truth), truth["phot_g_mean_mag"].to_numpy()
    errors = typical_errors(g_mag) * rng.lognormal(0, _LOG_ERROR_SIGMA, (count, 1))
    # An unresolved binary's astrometry is worse than its errors say.
    wobbles = rng.random(count) < _WOBBLING_SHARE
    ruwe = np.where(
        wobbles, _LEAST_HIGH_RUWE + rng.exponential(_HIGH_RUWE_SCALE, count), rng.normal(*_USUAL_RUWE, count)
    )
    seen = truth.copy()
    for name, error in zip(("pmra", "pmdec", "parallax"), errors.T, strict=True):
        seen[name] += rng.normal(0, error * ruwe)
        seen[f"{name}_error"] = error
    photon_mag = _G_ERROR_MAG * 10 ** (_G_ERROR_DEX_PER_MAG * (g_mag - _G_ERROR_AT_MAG))
    g_error_mag = np.hypot(_G_ERROR_FLOOR_MAG, photon_mag) * rng.lognormal(0, _LOG_G_ERROR_SIGMA, count)
    seen["phot_g_mean_mag"] += rng.normal(0, g_error_mag)
    seen["phot_g_mean_flux_over_error"] = MAG_PER_RELATIVE_FLUX / g_error_mag
    seen["bp_rp"] += rng.normal(0, _COLOUR_ERROR_PER_G_ERROR * g_error_mag)
    seen["ruwe"] = ruwe
    seen["radial_velocity_error"] = np.where(
        g_mag < _FAINTEST_WITH_VELOCITY_MAG, typical_radial_velocity_error_km_s(g_mag), np.nan
    )
    seen["radial_velocity"] += rng.normal(size=count) * seen["radial_velocity_error"] * ruwe
    return seen[sorted(seen.columns, key=lambda name: name.startswith("simulated_"))]
