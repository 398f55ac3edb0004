"""A simulated volume of the disc around a cluster that has tidal tails."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.models.simulate import (
    DWARFS,
    REDDENING_MAG,
    TRUTH_COLUMN,
    SimulatedCluster,
    astrometry_of,
    observed_stars,
    true_cluster_stars,
)
from mlmoc_core.models.synthetic import SimulatedPopulation, draw_population
from mlmoc_core.models.tails import MSUN_PER_MEMBER, WINDOW_KM_S, Progenitor, circular_velocity_km_s, shed_stars
from mlmoc_core.sky.galaxy import SUN_POSITION_PC, SUN_VELOCITY_KM_S, along_icrs_axes
from mlmoc_core.sky.geometry import SkyPoint, distance_modulus_mag, ra_dec_deg

# True for a member that has left its cluster.
LOST_COLUMN = "simulated_lost"

# A cluster of 400 Myr at 250 pc, and its place.
NEAR_CLUSTER = SimulatedCluster(
    600, -17.0, 3.0, 4.0, 12.0, 0.5, 25.0, 150.0, population=SimulatedPopulation(8.6, slope=2.3)
)
_RA_DEG, _DEC_DEG = 125.0, -20.0

# All the numbers below were chosen by eye, to resemble the disc near the Sun. Nothing is fitted with them.
# The share of the field in each population, its lag behind a circular orbit, and its spread along X, Y and Z in km/s.
_POPULATIONS = ((0.25, 3.0, (12.0, 9.0, 6.0)), (0.75, 13.0, (34.0, 22.0, 17.0)))
# The field's absolute G, as quantiles that are evenly spaced, and the scatter of its colours.
_ABSOLUTE_MAG = (1.5, 4.6, 6.3, 8.0, 9.3, 10.2, 10.9, 11.6, 12.3, 13.2, 14.8)
_COLOUR_SIGMA_MAG = 0.1
# Only the field stars whose motion across the sky is within this speed of the cluster's are kept, as in a download.
_WINDOW_KM_S = WINDOW_KM_S + 5

Shed = Callable[[np.random.Generator, Progenitor, np.ndarray], np.ndarray]


def simulate_volume(
    cluster: SimulatedCluster = NEAR_CLUSTER,
    *,
    n_lost_stars: int = 900,
    ra_deg: float = _RA_DEG,
    dec_deg: float = _DEC_DEG,
    radius_pc: float = 150.0,
    field_stars_per_pc3: float = 0.03,
    faint_limit_mag: float = 18.5,
    seed: int = 0,
    shed: Shed = shed_stars,
) -> Stars:
    """Simulate a sphere of stars around a cluster with tidal tails. The defaults give the demo with tails.

    Parameters
    ----------
    cluster : SimulatedCluster
        The bound part. Its age says for how long stars have been leaving.
    n_lost_stars : int
        How many have left. Those outside the sphere, or below the faint limit, are not in the table.
    ra_deg, dec_deg, radius_pc : float
        The cluster's place in degrees, and the sphere's radius in parsecs.
    field_stars_per_pc3 : float
        The density of the field, before the cuts in G and in motion.
    faint_limit_mag : float
        The faintest G.
    seed : int
        The same seed gives the same stars.
    shed : callable
        Gives the lost stars' places and velocities. By default it is the model that mlmoc itself fits.

    Returns
    -------
    Stars
        Its table has the truth in ``simulated_cluster``, which is 1 for a member, and in ``simulated_lost``.
    """
    rng, centre = np.random.default_rng(seed), SkyPoint(ra_deg, dec_deg)
    kinematics = np.array([cluster.pmra_mas_yr, cluster.pmdec_mas_yr, cluster.parallax_mas])
    progenitor = Progenitor.seen_as(centre, kinematics, cluster.radial_velocity_km_s, MSUN_PER_MEMBER * cluster.n_stars)
    states = shed(rng, progenitor, np.full(n_lost_stars, 10 ** (cluster.population.log_age - 6)))
    states = states[np.linalg.norm(states[:, :3], axis=1) < radius_pc]
    limit_mag = faint_limit_mag - float(distance_modulus_mag(progenitor.distance_pc))
    lost = draw_population(rng, cluster.population, max(len(states), 1), limit_mag)[: len(states)]
    parts = [
        _field_stars(rng, progenitor, radius_pc, field_stars_per_pc3).assign(**{TRUTH_COLUMN: 0, LOST_COLUMN: False}),
        true_cluster_stars(rng, cluster, centre, faint_limit_mag).assign(**{TRUTH_COLUMN: 1, LOST_COLUMN: False}),
        _seen(states + progenitor.state, lost).assign(**{TRUTH_COLUMN: 1, LOST_COLUMN: True}),
    ]
    truth = pd.concat(parts)
    return observed_stars(rng, truth[truth["phot_g_mean_mag"] <= faint_limit_mag], "Simulated volume")


def _seen(states: np.ndarray, light: pd.DataFrame) -> pd.DataFrame:
    """Give the true astrometry and G of stars with these Galactocentric states, and absolute ``g_mag``."""
    from_sun_pc = along_icrs_axes(states[:, :3] - SUN_POSITION_PC)
    distances_pc, velocities_km_s = (
        np.linalg.norm(from_sun_pc, axis=1),
        along_icrs_axes(states[:, 3:] - SUN_VELOCITY_KM_S),
    )
    stars, light = (
        astrometry_of(*ra_dec_deg(from_sun_pc), 1000 / distances_pc, velocities_km_s),
        light.reset_index(drop=True),
    )
    return stars.assign(phot_g_mean_mag=light.pop("g_mag") + distance_modulus_mag(distances_pc), **light)


def _field_stars(rng: np.random.Generator, cluster: Progenitor, radius_pc: float, per_pc3: float) -> pd.DataFrame:
    count = int(per_pc3 * 4 / 3 * np.pi * radius_pc**3)
    offsets_pc = rng.normal(size=(count, 3))
    offsets_pc *= (radius_pc * np.cbrt(rng.random(count)) / np.linalg.norm(offsets_pc, axis=1))[:, None]
    shares, lags_km_s, spreads_km_s = map(np.array, zip(*_POPULATIONS, strict=True))
    kind = rng.choice(len(shares), count, p=shares)
    gaps_km_s = rng.normal(size=(count, 3)) * spreads_km_s[kind] - np.outer(lags_km_s[kind], [0, 1, 0])
    gaps_km_s += circular_velocity_km_s(cluster.position_pc) - cluster.velocity_km_s

    outward = offsets_pc + cluster.position_pc - SUN_POSITION_PC
    radial_km2_s2 = (gaps_km_s * outward).sum(axis=1) ** 2 / (outward**2).sum(axis=1)
    kept = (gaps_km_s**2).sum(axis=1) - radial_km2_s2 < _WINDOW_KM_S**2
    states = np.hstack([offsets_pc[kept], gaps_km_s[kept] + cluster.comoving_km_s(offsets_pc[kept])]) + cluster.state
    absolute_mag = np.interp(rng.random(len(states)), np.linspace(0, 1, len(_ABSOLUTE_MAG)), _ABSOLUTE_MAG)
    colour = np.interp(absolute_mag, *DWARFS.T) + rng.normal(REDDENING_MAG, _COLOUR_SIGMA_MAG, len(states))
    return _seen(states, pd.DataFrame({"g_mag": absolute_mag, "bp_rp": colour}))
