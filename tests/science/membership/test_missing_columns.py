"""A file without G or errors gives nearly the members that the whole file does."""

import numpy as np
import pandas as pd
import pytest

from mlmoc_core import SimulatedCluster, find_members, read_stars, simulate_field, stars_from_table
from mlmoc_core.gaia.stars import REQUIRED
from mlmoc_core.gaia.typical_errors import stated_or_implied_g_mag
from tests.science.fields import empty_field, f1_score, planted


def reduced(stars, form):
    table = pd.DataFrame(stars.values)
    photometry = table.filter(regex="^phot_|bp_rp").columns
    if form == "five columns":
        table = table[list(REQUIRED)]
    if form == "no G":
        table = table.drop(columns=photometry)
    if "no errors" in form:
        table = table.drop(columns=table.filter(regex="_error$|_corr$").columns)
    if "patchy" in form:
        table.loc[table["ra"] > table["ra"].median(), photometry] = np.nan
    return stars_from_table(table)


FORMS = ["five columns", "no G", "no errors", "patchy", "patchy, no errors"]


@pytest.mark.parametrize("name", ["hard/m92.csv.gz", "hard/ngc362.csv.gz", "hard/ngc4590.csv.gz", "fields/m67.csv"])
def test_a_real_cluster_keeps_its_members(data, name):
    stars = read_stars(data / name)
    whole = find_members(stars)
    for form in FORMS:
        result = find_members(reduced(stars, form))
        assert len(result.location.clusters) == 1, form
        assert f1_score(result.member, whole.member) > 0.9, form


def test_planted_clusters_keep_their_members_and_gain_no_field(planted_cases):
    results = [(find_members(reduced(pipeline.stars, "five columns")), truth) for pipeline, truth in planted_cases]
    assert np.mean([f1_score(result.member, truth) for result, truth in results]) > 0.9
    assert min(truth[result.member].mean() for result, truth in results) > 0.8


@pytest.mark.parametrize("form", FORMS)
def test_a_simulated_globular_down_to_the_faint_limit_is_found(form):
    cluster = SimulatedCluster(5000, -4, 2, 0.1, 0, 5, 1.5, 18)
    stars = simulate_field([cluster], n_field_stars=500, radius_deg=0.3, faint_limit_mag=21)
    result = find_members(reduced(stars, form))
    assert f1_score(result.member, stars.table["simulated_cluster"].to_numpy() == 1) > 0.85


@pytest.mark.slow
def test_wide_errors_do_not_turn_a_dense_field_into_members():
    field = simulate_field([], n_field_stars=9000, radius_deg=0.3, field_distance_pc=3500)
    for seed in range(12):
        stars, truth = planted(field, seed)
        assert np.nansum(find_members(reduced(stars, "five columns")).probability) < 1.3 * truth.sum()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["five columns", "patchy", "patchy, no errors"])
def test_an_empty_field_stays_empty(form):
    for seed in range(15):
        assert find_members(reduced(empty_field(seed), form)).verdict.startswith("No significant cluster")


def test_errors_stand_in_for_a_missing_g(small):
    rows = np.flatnonzero(small["phot_g_mean_mag"] > 16)
    implied_mag = stated_or_implied_g_mag(reduced(small, "no G"), rows)
    assert np.median(abs(implied_mag - small["phot_g_mean_mag"][rows])) < 0.3
    assert np.isnan(stated_or_implied_g_mag(reduced(small, "five columns"), rows)).all()
