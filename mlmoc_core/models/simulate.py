"""Simulated fields, whose members are known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlmoc_core.gaia.constants import MAG_PER_RELATIVE_FLUX
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import typical_errors, typical_radial_velocity_error_km_s
from mlmoc_core.io.raw import RawTable
from mlmoc_core.io.tables import stars_from_raw
from mlmoc_core.sky.geometry import SkyPoint, east_north, unit_vectors
from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR

# The column of a simulated table that holds the truth: 0 for the field, else the number of the star's cluster.
TRUTH_COLUMN = "simulated_cluster"

# Above every real Gaia id, and too long for a float, so that any rounding shows.
_FIRST_ID = 9_000_000_000_000_000_001

# (absolute G, BP - RP) along the dwarf sequence, and from the turn-off of a 4 Gyr population up the giant branch.
_DWARFS = np.array(
    [(-2, -0.25), (1, 0.0), (2.4, 0.36), (3.6, 0.62), (4.7, 0.82), (5.6, 0.99), (6.8, 1.32), (8.2, 1.85), (9.4, 2.25),
     (10.9, 2.7), (12.5, 3.25), (15, 4.2)]
)  # fmt: skip
_GIANTS = np.array([(3.6, 0.62), (3.0, 0.66), (2.8, 0.8), (3.05, 1.0), (2.6, 1.09), (0.6, 1.27), (-1.0, 1.65)])


@dataclass(frozen=True)
class SimulatedCluster:
    """A King-profile cluster with one space velocity. The defaults resemble M67."""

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
    """A cone of simulated stars with errors like Gaia DR3's. The defaults give the demo.

    Parameters
    ----------
    clusters
        None, one or several. Their stars that fall outside the cone are lost.
    field_distance_pc
        Median distance of the field. Some 3,000 gives the tight proper motions of a field in the Galactic plane.
    """
    rng = np.random.default_rng(seed)
    centre = SkyPoint(ra_deg, dec_deg)
    parts = [_field_stars(rng, n_field_stars, centre, radius_deg, field_distance_pc, faint_limit_mag)]
    parts += [_cluster_stars(rng, cluster, centre, faint_limit_mag) for cluster in clusters]
    truth = pd.concat([part.assign(**{TRUTH_COLUMN: number}) for number, part in enumerate(parts)])
    truth = truth[centre.separation_deg(truth["ra"], truth["dec"]) <= radius_deg]
    table = _observe(rng, truth.iloc[rng.permutation(len(truth))].reset_index(drop=True))
    table.insert(0, "source_id", _FIRST_ID + 2 * np.arange(len(table)))
    return stars_from_raw(RawTable(table, simulated=True), "Simulated field")


def _around(rng: np.random.Generator, centre: SkyPoint, radii_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    angle = rng.uniform(0, 2 * np.pi, len(radii_deg))
    return centre.positions_deg(radii_deg[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]))


def _space_velocity(at: SkyPoint, east_km_s: float, north_km_s: float, radial_km_s: float) -> np.ndarray:
    east, north = east_north(at.ra_deg, at.dec_deg)
    return east_km_s * east + north_km_s * north + radial_km_s * unit_vectors(at.ra_deg, at.dec_deg)


def _astrometry(ra: np.ndarray, dec: np.ndarray, parallax: np.ndarray, velocity_km_s: np.ndarray) -> pd.DataFrame:
    east, north = east_north(ra, dec)
    pmra, pmdec = ((velocity_km_s * axis).sum(axis=1) * parallax / KM_S_PER_AU_YR for axis in (east, north))
    radial = (velocity_km_s * unit_vectors(ra, dec)).sum(axis=1)
    columns = {"ra": ra, "dec": dec, "parallax": parallax, "pmra": pmra, "pmdec": pmdec, "radial_velocity": radial}
    return pd.DataFrame(columns)


def _field_stars(
    rng: np.random.Generator, count: int, centre: SkyPoint, radius_deg: float, distance_pc: float, limit_mag: float
) -> pd.DataFrame:
    g_mag = np.maximum(limit_mag - rng.exponential(2.4, count), 6)
    distances_pc = distance_pc * rng.lognormal(0.09 * (g_mag - np.median(g_mag)) if count else 0, 0.6, count)
    old = rng.random(count) < 0.15
    drift_km_s = _space_velocity(centre, -10, -20, 15) * np.where(old, 3, 1)[:, None]
    velocity_km_s = drift_km_s + rng.normal(size=(count, 3)) * np.where(old, 55, 22)[:, None]
    positions = _around(rng, centre, radius_deg * np.sqrt(rng.random(count)))
    absolute_mag = g_mag - 5 * np.log10(distances_pc / 10)
    colour = np.where(
        absolute_mag < 3.6,
        np.where(rng.random(count) < 0.5, 0.68, 1.35 - 0.09 * absolute_mag),
        np.interp(absolute_mag, *_DWARFS.T),
    )
    stars = _astrometry(*positions, 1000 / distances_pc, velocity_km_s)
    return stars.assign(phot_g_mean_mag=g_mag, bp_rp=colour + rng.normal(0.05, 0.08, count))


def _cluster_stars(
    rng: np.random.Generator, cluster: SimulatedCluster, field_centre: SkyPoint, limit_mag: float
) -> pd.DataFrame:
    count, distance_pc = cluster.n_stars, 1000 / cluster.parallax_mas
    centre = field_centre.shifted(np.array([cluster.offset_east_deg, cluster.offset_north_deg]))
    grid_deg = np.linspace(0, cluster.tidal_radius_arcmin / 60, 2000)
    falloff = (1 + (grid_deg * 60 / cluster.core_radius_arcmin) ** 2) ** -0.5
    enclosed = np.cumsum(grid_deg * (falloff - falloff[-1]) ** 2)
    radii_deg = np.interp(rng.random(count), enclosed / enclosed[-1], grid_deg)
    depth = np.radians(np.hypot(radii_deg, cluster.core_radius_arcmin / 60)) * rng.normal(0, 0.7, count)
    parallax = cluster.parallax_mas * np.exp(-depth)

    km_s = KM_S_PER_AU_YR / cluster.parallax_mas
    bulk = _space_velocity(
        centre, cluster.pmra_mas_yr * km_s, cluster.pmdec_mas_yr * km_s, cluster.radial_velocity_km_s
    )
    velocity_km_s = bulk + rng.normal(0, cluster.dispersion_km_s, (count, 3))

    modulus_mag = 5 * np.log10(distance_pc / 10)
    absolute_mag, colour = _cluster_sequence(rng, count, min(limit_mag - modulus_mag, 14))
    stars = _astrometry(*_around(rng, centre, radii_deg), parallax, velocity_km_s)
    return stars.assign(phot_g_mean_mag=absolute_mag + modulus_mag + 5 * np.log10(np.exp(depth)), bp_rp=colour + 0.05)


def _cluster_sequence(rng: np.random.Generator, count: int, faintest_mag: float) -> tuple[np.ndarray, np.ndarray]:
    """Absolute G and colour: dwarfs, giants, a few blue stragglers, and binaries up to twice as bright."""
    absolute_mag = rng.uniform(_GIANTS[0, 0], max(faintest_mag, _GIANTS[0, 0] + 0.5), count)
    kind = rng.random(count)
    absolute_mag = np.where(kind < 0.012, rng.uniform(0.8, 2.8, count), absolute_mag)
    colour = np.interp(absolute_mag, *_DWARFS.T)
    step = (len(_GIANTS) - 1) * rng.random(count) ** 2.5
    evolved = kind > 0.84
    for column, track in zip((absolute_mag, colour), _GIANTS.T, strict=True):
        column[evolved] = np.interp(step[evolved], np.arange(len(_GIANTS)), track)
    companion_light = np.where(rng.random(count) < 0.3, rng.random(count) ** 2, 0)
    return absolute_mag - 2.5 * np.log10(1 + companion_light), colour + rng.normal(0, 0.008, count)


def _observe(rng: np.random.Generator, truth: pd.DataFrame) -> pd.DataFrame:
    count, g_mag = len(truth), truth["phot_g_mean_mag"].to_numpy()
    errors = typical_errors(g_mag) * rng.lognormal(0, 0.15, (count, 1))
    # One star in twelve is an unresolved binary, whose astrometry is worse than its errors say.
    ruwe = np.where(rng.random(count) < 0.08, 1.2 + rng.exponential(0.8, count), rng.normal(1.02, 0.05, count))
    seen = truth.copy()
    for name, error in zip(("pmra", "pmdec", "parallax"), errors.T, strict=True):
        seen[name] += rng.normal(0, error * ruwe)
        seen[f"{name}_error"] = error
    g_error_mag = np.hypot(3e-4, 1e-3 * 10 ** (0.28 * (g_mag - 18))) * rng.lognormal(0, 0.25, count)
    seen["phot_g_mean_mag"] += rng.normal(0, g_error_mag)
    seen["phot_g_mean_flux_over_error"] = MAG_PER_RELATIVE_FLUX / g_error_mag
    seen["bp_rp"] += rng.normal(0, 15 * g_error_mag)
    seen["ruwe"] = ruwe
    seen["radial_velocity_error"] = np.where(g_mag < 14.5, typical_radial_velocity_error_km_s(g_mag), np.nan)
    seen["radial_velocity"] += rng.normal(size=count) * seen["radial_velocity_error"] * ruwe
    return seen[[*seen.columns.drop(TRUTH_COLUMN), TRUTH_COLUMN]]
