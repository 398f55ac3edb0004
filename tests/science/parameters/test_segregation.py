"""The significance of mass segregation is a standard normal where there is none, and large where there is."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

from mlmoc_core import Settings, SimulatedCluster, Study, find_members, simulate_field, stars_from_table
from tests.science.fields import plain


def confused_field(seed):
    """A simulated cluster on the peak of its field's motions, so that its faint members are hard to tell."""
    cluster = SimulatedCluster(600, -1.5, -2.5, 0.45, 0, 0.6, 4, 40)
    return simulate_field([cluster], n_field_stars=10_000, radius_deg=0.6, field_distance_pc=2200, seed=seed)


def sigma_of(result):
    return Study(result).segregation.sigma


@pytest.mark.slow
def test_doubtful_faint_members_do_not_pass_for_segregation():
    sigmas = np.array([sigma_of(find_members(confused_field(seed))) for seed in range(40, 80)])
    assert abs(sigmas.mean()) < 0.4
    assert 0.75 < sigmas.std() < 1.25


def test_planted_clusters_are_not_segregated(planted_cases):
    sigmas = np.array([sigma_of(pipeline.run()) for pipeline, _ in planted_cases])
    assert abs(sigmas.mean()) < 0.4
    assert 0.7 < sigmas.std() < 1.3


def test_segregation_is_seen_among_doubtful_members():
    stars = confused_field(0)
    bright = (stars.table["simulated_cluster"].to_numpy() == 1) & (stars["phot_g_mean_mag"] < 17.3)
    offsets_deg = stars.centre.offsets_deg(stars["ra"], stars["dec"]) / np.where(bright, 2, 1)[:, None]
    ra_deg, dec_deg = stars.centre.positions_deg(offsets_deg)
    assert sigma_of(find_members(plain(stars, ra=ra_deg, dec=dec_deg))) > 3


def test_m67_is_segregated(field):
    assert sigma_of(find_members(field("m67.csv"))) > 7


def test_each_member_of_a_list_counts_once(small):
    table = pd.DataFrame(small.values)[small.table["simulated_cluster"].to_numpy() == 1]
    scores = np.random.default_rng(0).uniform(0.5, 1, len(table))
    result = find_members(stars_from_table(table.assign(Prob=scores)), Settings(method="listed"))
    apart_deg = result.centre.separation_deg(table["ra"].to_numpy(), table["dec"].to_numpy())
    bright = (table["phot_g_mean_mag"] <= table["phot_g_mean_mag"].median()).to_numpy()
    n_pairs = bright.sum() * (~bright).sum()
    excess = mannwhitneyu(apart_deg[~bright], apart_deg[bright]).statistic - n_pairs / 2
    assert sigma_of(result) == pytest.approx(excess / np.sqrt(n_pairs * (len(table) + 1) / 12), abs=0.05)
