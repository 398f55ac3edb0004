"""Simulated clusters of many ages, each with binaries and patchy dust, among field stars."""

import numpy as np
import pandas as pd

from mlmoc_core import SimulatedCluster, SimulatedPopulation, Study, find_members, simulate_field
from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.analysis.validation.quality import true_values

KEYS = ("log_age", "extinction_av_mag", "metallicity", "mass_msun", "binary_fraction", "mass_function_slope")


def random_field(seed):
    """From 15 Myr to 6 Gyr, 0.3 to 3 kpc and 150 to 1,500 stars, behind up to about 3 magnitudes of dust."""
    rng = np.random.default_rng(seed)
    log_age, distance_pc = rng.uniform(7.2, 9.8), 10 ** rng.uniform(2.5, 3.5)
    av_mag = rng.uniform(0.1, 1.0) * distance_pc / 1000
    population = SimulatedPopulation(
        log_age=log_age,
        metallicity=float(np.clip(rng.normal(-0.05, 0.12), -0.5, 0.28)),
        extinction_av_mag=av_mag,
        differential_av_mag=(0.03 + 0.1 * av_mag) * rng.lognormal(0, 0.4),
        binary_fraction=rng.uniform(0.08, 0.35),
        slope=rng.normal(np.interp(log_age, (8.5, 9.8), (2.3, 1.6)), 0.2),
    )
    core_arcmin = 60 * np.degrees(1.2 / distance_pc)
    cluster = SimulatedCluster(
        n_stars=int(10 ** rng.uniform(2.2, 3.2)),
        pmra_mas_yr=rng.normal(0, 4000 / distance_pc),
        pmdec_mas_yr=rng.normal(0, 4000 / distance_pc),
        parallax_mas=1000 / distance_pc,
        core_radius_arcmin=core_arcmin,
        tidal_radius_arcmin=8 * core_arcmin,
        population=population,
    )
    field = simulate_field([cluster], n_field_stars=6000, radius_deg=10 * core_arcmin / 60, seed=seed)
    return field, population


def measured_and_true(seed):
    """A row for each of the `KEYS`. A value that is not given, or is only a limit, is NaN."""
    field, population = random_field(seed)
    study = Study(find_members(field))
    truth = vars(population) | {"mass_function_slope": population.slope} | true_values(study.result)
    rows = {}
    for key in KEYS:
        found = QUANTITIES[key].estimate(study)
        rows[key] = {"true": truth.get(key, np.nan), "value": np.nan, "low": np.nan, "high": np.nan}
        if found and not (found.is_lower_limit or found.is_upper_limit):
            ends = (found.value - found.error, found.value + found.error) if found.error else (found.low, found.high)
            rows[key] |= {"value": found.value, "low": ends[0], "high": ends[1]}
    return pd.DataFrame(rows).T


def scores(seeds):
    """For each of the `KEYS`: the share that is given, and that is held; and the median error, in dex for the mass.

    A value that is not given counts as not held, and for the age as a large error.
    """
    table = pd.concat(map(measured_and_true, seeds))
    error = table["value"] - table["true"]
    is_mass = table.index == "mass_msun"
    error[is_mass] = np.log10(table["value"][is_mass] / table["true"][is_mass])
    error["log_age"] = error["log_age"].fillna(9)
    columns = {
        "given": table["value"].notna().groupby(level=0).mean(),
        "held": table["true"].between(table["low"], table["high"]).groupby(level=0).mean(),
        "bias": error.groupby(level=0).median(),
        "error": error.abs().groupby(level=0).median(),
    }
    return pd.DataFrame(columns).loc[list(KEYS)]
