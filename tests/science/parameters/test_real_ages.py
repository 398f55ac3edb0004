"""The isochrone fit, on real clusters."""

import numpy as np
import pandas as pd
import pytest

from mlmoc_core import (
    Settings,
    Study,
    find_members,
    hunt_reffert,
    member_table,
    read_isochrones,
    read_stars,
    stars_from_table,
    summarise,
)
from mlmoc_core.export.parameters import latex_table


@pytest.mark.parametrize(
    ("name", "youngest", "oldest"),
    [("m67.csv", 9.5, 9.7), ("pleiades.fits", 7.9, 8.2), ("ngc188.csv", 9.7, 9.92), ("king11.dat", 9.4, 9.7)],
)
def test_well_known_ages_from_whole_fields(field, name, youngest, oldest):
    summary = summarise(find_members(field(name)))
    assert youngest < summary["log_age"] < oldest
    assert (summary["n_blue_stragglers"] or 0) < 25


def test_m67_beside_the_published_values(field, hunt_file):
    study = Study(find_members(field("m67.csv")), catalogue=hunt_reffert(hunt_file))
    summary = summarise(study)
    assert 8 <= summary["n_blue_stragglers"] <= 20
    assert 0.15 < summary["binary_fraction"] < 0.3
    assert 1300 < summary["mass_msun"] < 2500
    assert summary["published_log_age"] == pytest.approx(9.23, abs=0.01)
    assert "dex & $9.23$" in latex_table(study)


@pytest.mark.parametrize("name", ["parsec_cmd36_old_ages.dat", "basti_3gyr.isc_gaia-dr3-new"])
def test_m67_with_other_isochrones(field, data, name):
    fit = Study(find_members(field("m67.csv")), read_isochrones(data / "reference" / name)).isochrone_fit
    assert 9.45 < fit.log_age.value < 9.7
    assert fit.extinction_av_mag.value < 0.35


# Their distances in kpc (Baumgardt & Vasiliev 2021) and [Fe/H] (Harris 2010).
GLOBULARS = {
    "m92.csv.gz": (8.5, -2.31),
    "m5.ecsv.gz": (7.5, -1.29),
    "ngc362.csv.gz": (8.8, -1.26),
    "ngc4590.csv.gz": (10.4, -2.23),
}


@pytest.mark.parametrize("name", ["m92.csv.gz", "ngc362.csv.gz", "ngc4590.csv.gz"])
def test_a_globular_cluster_whose_file_stops_above_the_turn_off_has_no_age_and_says_why(data, name):
    summary = summarise(find_members(read_stars(data / "hard" / name)))
    assert summary["n_members"] > 500
    assert "do not reach the turn-off" in summary["reasons"]["age_myr"]
    assert {summary[key] for key in ("log_age", "log_age_low", "log_age_high", "mass_msun", "is_bound")} == {None}
    assert summary["n_blue_stragglers"] is None


def test_a_globular_cluster_whose_file_reaches_the_turn_off_is_old(data):
    summary = summarise(find_members(read_stars(data / "hard" / "m5.ecsv.gz")))
    assert 9.95 < (summary["log_age"] or summary["log_age_low"]) < 10.15
    assert summary["is_bound"] is True


@pytest.mark.parametrize("name", GLOBULARS)
def test_a_globular_cluster_of_given_age_is_far_and_metal_poor_with_no_stragglers_on_its_horizontal_branch(data, name):
    study = Study(find_members(stars := read_stars(data / "hard" / name), Settings(log_age=10.1)))
    fit, (distance_kpc, metallicity) = study.isochrone_fit, GLOBULARS[name]
    assert fit.distance_pc.value == pytest.approx(1000 * distance_kpc, rel=0.12)
    assert fit.solution.metallicity == pytest.approx(metallicity, abs=0.35)
    rows = study.result.member_rows
    absolute_mag, colour = stars["phot_g_mean_mag"][rows] - fit.solution.modulus_mag, stars["bp_rp"][rows]
    on_branch = rows[(np.abs(absolute_mag - 0.7) < 0.8) & (colour < 0.85)]
    assert len(on_branch) > 10
    assert not member_table(study, all_stars=True)["blue_straggler_candidate"].iloc[on_branch].any()


def test_a_metallicity_that_presses_against_the_grid_is_a_limit(data):
    rows = pd.read_parquet(data / "properties" / "members.parquet").query("cluster == 'NGC_6253'")
    summary = summarise(find_members(stars_from_table(rows), Settings(method="listed")))
    assert (summary["metallicity"], summary["metallicity_high"]) == (None, None)
    assert -0.1 < summary["metallicity_low"] < 0.3  # spectra give +0.3 to +0.45
    assert "edge" in summary["reasons"]["metallicity"]


def test_100_published_lists_against_four_catalogues(data):
    published = pd.read_csv(data / "properties" / "published.csv", index_col="cluster")
    lists = pd.read_parquet(data / "properties" / "members.parquet").groupby("cluster")
    summaries = {
        name: summarise(find_members(stars_from_table(rows), Settings(method="listed"))) for name, rows in lists
    }
    found = pd.DataFrame(summaries).T.loc[published.index]

    def misses(key, theirs):
        return (found[key].astype(float) - theirs).abs().fillna(9)

    log_age = published.filter(like="log_age_").median(axis=1)
    for miss in (misses("log_age", log_age), misses("extinction_av_mag", published.filter(like="av_").median(axis=1))):
        assert miss.median() < 0.12
        assert (miss > 0.5).mean() <= 0.06
    assert 0.58 < log_age.between(*found[["log_age_low", "log_age_high"]].astype(float).T.to_numpy()).mean() < 0.8
    log_mass = np.log10(published.filter(like="mass_msun_")).mean(axis=1)
    assert (np.log10(found["mass_msun"].astype(float)) - log_mass).abs().fillna(9).median() < 0.11
