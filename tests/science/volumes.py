"""Simulated volumes whose tails were made in another Galaxy, and in another way, than mlmoc supposes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mlmoc_core import Settings, SimulatedCluster, SimulatedPopulation, simulate_volume, stars_from_table
from mlmoc_core.models.tails import Progenitor, circular_velocity_km_s
from mlmoc_core.sky.galaxy import galactocentric_position_pc
from mlmoc_core.sky.geometry import SkyPoint

CIRCULAR_KM_S, SWING_MYR = 215.0, 65.0
STEPS = 200


def _moved(place, velocity, myr):
    """A flat rotation curve, and a disc that pulls as a spring does."""
    step = 1.0227 * myr[:, None] / STEPS
    for _ in range(STEPS):
        place = place + velocity * step / 2
        pull = -place * CIRCULAR_KM_S**2 / (place[:, :2] ** 2).sum(axis=1, keepdims=True)
        pull[:, 2] = -place[:, 2] * (2 * np.pi / 1.0227 / SWING_MYR) ** 2
        velocity = velocity + pull * step
        place = place + velocity * step / 2
    return place, velocity


def in_another_galaxy(rng, cluster, ages_myr, speed_km_s=0.7):
    """Stars leave at an even rate, in any direction."""
    count, myr = len(ages_myr), ages_myr * rng.random(len(ages_myr))
    place, velocity = _moved(np.tile(cluster.position_pc, (count, 1)), np.tile(cluster.velocity_km_s, (count, 1)), -myr)
    left = place + rng.normal(0, 7, (count, 3)), velocity + rng.normal(0, speed_km_s, (count, 3))
    return np.hstack(_moved(*left, myr)) - cluster.state


def _seen(position_pc, velocity_km_s, n_stars, core_pc, edge_pc, log_age):
    ra, dec, pmra, pmdec, parallax, radial = Progenitor(position_pc, velocity_km_s, 1, np.zeros(3)).as_seen()
    radii_arcmin = (60 * np.degrees(each * parallax / 1000) for each in (core_pc, edge_pc))
    population = SimulatedPopulation(log_age, slope=2.3)
    cluster = SimulatedCluster(n_stars, pmra, pmdec, parallax, radial, 0.5, *radii_arcmin, population=population)
    return cluster, {"ra_deg": ra, "dec_deg": dec}


def random_volume(seed, distance_pc=(150, 500), n_lost=900, n_groups=0, shed=in_another_galaxy, **options):
    """The stars, which of them have left the cluster, and settings that point at it.

    The loose groups are as old as the cluster, lie about its orbit, and move within a few km/s of it.
    """
    rng = np.random.default_rng([23, seed])
    distance_pc = rng.uniform(*distance_pc)
    longitude, height_pc = rng.uniform(0, 2 * np.pi), rng.normal(0, 40)
    sun_pc = galactocentric_position_pc(SkyPoint(0, 0), 0)
    position_pc = sun_pc + np.array([distance_pc * np.cos(longitude), distance_pc * np.sin(longitude), height_pc])
    velocity_km_s = circular_velocity_km_s(position_pc) + rng.normal(0, [10, 7, 4])
    log_age = rng.uniform(8, 8.9)
    cluster, place = _seen(position_pc, velocity_km_s, int(rng.uniform(250, 800)), 1.8, rng.uniform(9, 16), log_age)
    tables = [simulate_volume(cluster, n_lost_stars=n_lost, seed=seed, shed=shed, **place, **options).table]
    for _ in range(n_groups):
        offset_pc = np.r_[rng.normal(0, 25), rng.choice([-1, 1]) * rng.uniform(60, 120), rng.normal(0, 15)]
        moving = velocity_km_s + rng.normal(0, 2.5, 3)
        group, at = _seen(position_pc + offset_pc, moving, int(rng.uniform(40, 200)), 8, 30, log_age)
        stars = simulate_volume(group, n_lost_stars=0, field_stars_per_pc3=0, seed=seed, **at)
        tables.append(stars.table.assign(simulated_cluster=2))
    table = pd.concat(tables, ignore_index=True).drop(columns="source_id")
    kinematics = cluster.pmra_mas_yr, cluster.pmdec_mas_yr, cluster.parallax_mas
    settings = Settings(tails=True, fit_isochrone=False).pointed_at(*kinematics, place["ra_deg"], place["dec_deg"])
    return replace(stars_from_table(table), simulated=True), settings


def scores(result):
    """Of the members beyond the bound part: their recall, their true purity, and the purity that is stated."""
    table = result.stars.table
    is_lost, is_member = table["simulated_lost"].to_numpy(bool), table["simulated_cluster"].to_numpy() == 1
    listed = result.member & (is_lost | ~is_member)
    purity, stated = (each[listed].mean() if listed.any() else np.nan for each in (is_member, result.probability))
    return {"recall": result.member[is_lost].mean(), "purity": purity, "stated": stated}
