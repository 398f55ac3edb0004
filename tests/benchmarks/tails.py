"""Tidal tails, on simulations that break the model's assumptions."""

from functools import partial

import numpy as np
import pandas as pd

from mlmoc_core import find_members, stars_from_table
from tests.science.volumes import in_another_galaxy, random_volume, scores

N_VOLUMES = 8


def _wrong_age(factor, seed):
    stars, settings = random_volume(seed)
    age_myr = 10 ** (stars.table["simulated_log_age"].max() - 6)
    return stars, settings.updated({"tails_age_myr": factor * age_myr})


def _lacking(columns, seed):
    stars, settings = random_volume(seed)
    return stars_from_table(stars.table.drop(columns=columns)), settings


KINDS = {
    "another potential": random_volume,
    "age given twice too old": partial(_wrong_age, 2),
    "age given twice too young": partial(_wrong_age, 0.5),
    "no radial velocities": partial(_lacking, ["radial_velocity"]),
    "no colours": partial(_lacking, ["bp_rp"]),
    "twice as warm": partial(random_volume, shed=partial(in_another_galaxy, speed_km_s=1.4)),
    "three groups cross": partial(random_volume, n_groups=3),
    "at 1 to 2 kpc": partial(random_volume, distance_pc=(1000, 2000), n_lost=1500, field_stars_per_pc3=0.08),
}


def other_assumptions(options):
    """The stars that have left, in simulated volumes: means over those in which tails are found"""
    for kind, make in KINDS.items():
        results = (find_members(*make(seed)) for seed in range(N_VOLUMES))
        found = pd.DataFrame([scores(each) for each in results if each.fit.tails and each.fit.tails.is_found])
        worst = (found["stated"] - found["purity"]).abs().max()
        yield {"simulation": kind, f"found of {N_VOLUMES}": len(found), **found.mean(), "worst miss": worst}


def bare_clusters(options):
    """100 simulated clusters with no tails, half of them crossed by three loose groups of their own age"""
    fits = [find_members(*random_volume(seed, n_lost=0, n_groups=3 * (seed % 2))).fit.tails for seed in range(100, 200)]
    for name, half in (("alone", fits[::2]), ("crossed", fits[1::2])):
        judged = [each for each in half if each and not each.obstacle]
        sigmas = np.array([each.sigma for each in judged])
        found = sum(each.is_found for each in judged)
        yield {"clusters": name, "judged": len(judged), "tails announced": found, "greatest σ": sigmas.max()}
