"""Simulated clusters as people cut them: the files, and each number's truth."""

import numpy as np
import pandas as pd

from mlmoc_core import Settings, Study, find_members
from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.io.raw import RawTable
from mlmoc_core.io.tables import stars_from_raw
from tests.science.populations import random_field

G, ID = "phot_g_mean_mag", "source_id"


def _east(table):
    return table["ra"] > table["ra"].median()


def _apart(table, columns):
    middle = table.loc[table["simulated_cluster"] == 1, columns].median()
    return np.hypot(*(table[columns] - middle).T.to_numpy())


def _of_members(table, values, share):
    return np.nanquantile(np.asarray(values)[table["simulated_cluster"] == 1], share)


def _below(table, values, share):
    return table[values < _of_members(table, values, share)]


def _fading_in(table, rng):
    middle_mag = _of_members(table, table[G], rng.uniform(0.05, 0.25))
    return table[table[G] > middle_mag + rng.logistic(0, 0.3, len(table))]


# Each takes a table and a random generator.
CUTS = {
    "saturated": lambda t, rng: _below(t, -t[G], rng.uniform(0.6, 0.98)),
    "fading_in": _fading_in,
    "shallow": lambda t, rng: _below(t, t[G], rng.uniform(0.4, 0.8)),
    "red": lambda t, rng: _below(t, -t["bp_rp"], rng.uniform(0.7, 0.95)),
    "blue": lambda t, rng: _below(t, t["bp_rp"], rng.uniform(0.4, 0.8)),
    "motion": lambda t, rng: _below(t, _apart(t, ["pmra", "pmdec"]), rng.uniform(0.6, 0.95)),
    "parallax": lambda t, rng: _below(t, -t["parallax"], rng.uniform(0.6, 0.95)),
    "signal_to_noise": lambda t, rng: _below(t, -t["parallax"] / t["parallax_error"], rng.uniform(0.4, 0.8)),
    "errors": lambda t, rng: _below(t, t["pmra_error"], rng.uniform(0.4, 0.8)),
    "core": lambda t, rng: _below(t, _apart(t, ["ra", "dec"]), rng.uniform(0.5, 0.9)),
    "half": lambda t, rng: t[_east(t)],
    "patchy": lambda t, rng: t.assign(**{G: t[G].mask(_east(t)), "bp_rp": t["bp_rp"].mask(_east(t))}),
    "twice": lambda t, rng: pd.concat([t, t[_east(t)].round(dict.fromkeys(t, 3) | {"ra": 7, "dec": 7})]),
    "filled": lambda t, rng: t.fillna({"radial_velocity": rng.choice([-99, 0, 500])}),
}


def cut_at_random(seed):
    """A study of a simulated cluster that has had one or two cuts, and may be a list; their names; and the truth."""
    field, population = random_field(seed)
    rng, table = np.random.default_rng([seed, 1]), field.table.drop(columns=ID)
    members = table[table["simulated_cluster"] == 1]
    names = rng.choice(list(CUTS), rng.integers(1, 3), replace=False).tolist()
    for name in sorted(names, key=list(CUTS).index):
        table = CUTS[name](table, rng)
    if is_list := rng.random() < 0.3:
        table = table[table["simulated_cluster"] == 1]
    stars = stars_from_raw(RawTable(table.reset_index(drop=True), simulated=True), "cut")
    study = Study(find_members(stars, Settings(method="listed" if is_list else "error-aware")))
    distance_pc = 1000 / np.average(members["parallax"], weights=members["parallax_error"] ** -2)
    truth = vars(population) | {
        "mass_msun": members["simulated_total_msun"].iloc[0],
        "mass_function_slope": population.slope,
        "distance_pc": distance_pc,
        "isochrone_distance_pc": distance_pc,
        "radial_velocity": 33.8,
        "velocity_dispersion_km_s": 0.6,
    }
    return study, [*names, *["list"] * is_list], {key: truth[key] for key in TOLERANCES}


# The least miss that matters, and whether it is a share of the truth.
TOLERANCES = {
    "log_age": (0.1, False),
    "extinction_av_mag": (0.15, False),
    "metallicity": (0.15, False),
    "mass_msun": (0.2, True),
    "mass_function_slope": (0.3, False),
    "binary_fraction": (0.05, False),
    "distance_pc": (0.02, True),
    "isochrone_distance_pc": (0.02, True),
    "radial_velocity": (1.0, False),
    "velocity_dispersion_km_s": (0.15, True),
}


def against_truth(seed):
    """A row for each number: its kind, whether it holds the truth, and whether it is far from that."""
    study, cuts, truth = cut_at_random(seed)
    rows = []
    for key, true in truth.items():
        found, (tolerance, is_share) = QUANTITIES[key].estimate(study), TOLERANCES[key]
        row = {"seed": seed, "cuts": "+".join(cuts), "key": key, "true": true, "kind": "left out"}
        if found:
            miss, tolerance = true - found.value, tolerance * (true if is_share else 1)
            if found.is_limit:
                beyond = miss if found.is_upper_limit else -miss
                row |= {"kind": "limit", "holds": beyond <= 0, "is_far": beyond > tolerance}
            else:
                error = found.error or abs(((found.high or np.inf) if miss > 0 else found.low) - found.value)
                row |= {"kind": "value", "holds": abs(miss) <= error, "is_far": abs(miss) > max(3 * error, tolerance)}
            row["value"] = found.value
        rows.append(row)
    return pd.DataFrame(rows)
