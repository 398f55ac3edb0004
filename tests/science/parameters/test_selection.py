"""However a file was cut, each number is right, a true limit, or left out with its reason."""

import numpy as np
import pandas as pd
import pytest

from mlmoc_core import (
    Settings,
    SimulatedCluster,
    SimulatedPopulation,
    Study,
    find_members,
    member_table,
    read_stars,
    simulate_field,
    stars_from_table,
    summarise,
)
from mlmoc_core.export.charts.population import mass_function
from mlmoc_core.export.parameters import latex_table, parameter_rows
from tests.science.selections import against_truth

LISTED = Settings(method="listed")
G = "phot_g_mean_mag"


def measured(table, settings=None):
    return summarise(find_members(stars_from_table(table), settings))


@pytest.mark.slow
def test_every_interval_and_limit_holds_the_truth_of_simulated_clusters_that_are_cut_at_random():
    table = pd.concat(map(against_truth, range(200, 260)))
    values, limits = (table[table["kind"] == kind] for kind in ("value", "limit"))
    assert len(values) > 0.65 * len(table)
    assert len(limits) > 15
    # Of some 450 honest intervals, one or two miss by three of their errors.
    assert values["is_far"].sum() <= 3, values[values["is_far"]]
    assert not limits["is_far"].any(), limits[limits["is_far"]]
    assert limits["holds"].mean() >= 0.95
    assert values.groupby("key")["holds"].mean().min() > 0.5


@pytest.fixture(scope="module")
def young():
    """A simulated cluster of 125 Myr at 400 pc, in its field."""
    population = SimulatedPopulation(8.1, 0.0, 0.3, 0.04, 0.2, 2.3)
    cluster = SimulatedCluster(900, -5, 11, 2.5, core_radius_arcmin=10, tidal_radius_arcmin=80, population=population)
    return simulate_field([cluster], n_field_stars=5000, radius_deg=1.6, seed=2).table


@pytest.mark.parametrize("cut", [f"{G} > 11.5", "bp_rp > 0.7"])
@pytest.mark.parametrize("is_list", [False, True])
def test_without_its_turn_off_a_cluster_has_an_upper_limit_on_age_with_the_reason_beside_it(young, cut, is_list):
    table = young.query(cut + " and simulated_cluster == 1" * is_list)
    study = Study(find_members(stars_from_table(table), LISTED if is_list else None))
    summary, age = summarise(study), next(row for row in parameter_rows(study) if row.label == "Age")
    assert (summary["log_age"], summary["log_age_low"]) == (None, None)
    assert 8.1 < summary["log_age_high"] < 10
    assert age.value.startswith("<")
    assert "would show the turn-off" in age.reason == summary["reasons"]["age_myr"]
    assert any("the age is only an upper limit" in note for note in summary["notes"])
    assert summary["extinction_av_mag"] == pytest.approx(0.3, abs=0.15)
    true_msun = young["simulated_total_msun"].max()
    if is_list:
        assert summary["mass_msun"] is None
        assert 0.4 * true_msun < summary["mass_msun_low"] < true_msun
    else:
        assert summary["mass_msun"] == pytest.approx(true_msun, rel=0.25)


def test_a_cut_that_is_far_above_the_cluster_hides_nothing():
    cluster = SimulatedCluster(400, -3, -1, 0.4, population=SimulatedPopulation(8.2, -0.1, 1.5, 0.1, 0.2, 2.3))
    summary = measured(simulate_field([cluster], n_field_stars=20_000, seed=1).table.query(f"{G} > 7.5"))
    assert summary["selection"]["g_mag"]["is_cut_below"]
    assert summary["log_age"] == pytest.approx(8.2, abs=0.25)


def test_cool_dwarfs_alone_give_no_dust_and_no_age(young):
    study = Study(find_members(stars_from_table(young.query(f"{G} > 15"))))
    summary = summarise(study)
    assert summary["extinction_av_mag"] is summary["log_age_high"] is None
    assert "cool dwarfs" in summary["reasons"]["age_myr"]
    assert "Age" not in latex_table(study)


def test_members_without_photometry_still_count_towards_the_mass(young):
    east = young["ra"] > young["ra"].median()
    patchy = young.assign(**{G: young[G].mask(east), "bp_rp": young["bp_rp"].mask(east)})
    assert measured(patchy)["mass_msun"] == pytest.approx(measured(young)["mass_msun"], rel=0.15)


def test_a_lists_scores_do_not_weigh_its_mass_and_a_threshold_that_drops_members_gives_limits(young):
    members = young.query("simulated_cluster == 1")
    outward = np.hypot(members["ra"] - 132.85, members["dec"] - 11.81).rank(pct=True)
    scored = members.assign(Prob=1 - 0.9 * outward)
    plain, whole, part = (
        measured(members, LISTED),
        measured(scored, Settings(method="listed", member_probability=0.01)),
        measured(scored, LISTED),
    )
    assert whole["mass_msun"] == pytest.approx(plain["mass_msun"], rel=0.01)
    assert whole["binary_fraction"] == pytest.approx(plain["binary_fraction"], rel=0.02)
    for key in ("mass_msun", "half_number_radius_pc", "half_mass_radius_pc", "binary_fraction"):
        assert part[key] is None
        assert part[f"{key}_low"] < plain[key]
        assert "threshold drops 4" in part["reasons"][key]


def test_half_of_a_list_gives_limits(young):
    members = young.query("simulated_cluster == 1")
    summary = measured(members.query("ra > 132.85"), LISTED)
    assert summary["mass_msun"] is summary["half_number_radius_pc"] is None
    assert summary["mass_msun_low"] < members["simulated_total_msun"].max()


@pytest.mark.parametrize("by_window", [False, True])
def test_a_close_cut_in_motion_makes_the_dispersion_a_lower_limit(young, by_window):
    table = young if by_window else young.query("(pmra + 5) ** 2 + (pmdec - 11) ** 2 < 0.45 ** 2")
    summary = measured(table, Settings(pm_window_mas_yr=0.8) if by_window else LISTED)
    assert summary["velocity_dispersion_km_s"] is None
    assert 0.2 < summary["velocity_dispersion_km_s_low"] < 0.6
    assert "clips" in summary["reasons"]["velocity_dispersion_km_s"]


@pytest.mark.parametrize("by_setting", [False, True])
def test_a_cut_in_signal_to_noise_does_not_bring_a_far_cluster_nearer(by_setting):
    cluster = SimulatedCluster(2500, -3, -1, 0.25, core_radius_arcmin=2, tidal_radius_arcmin=14)
    table = simulate_field([cluster], n_field_stars=5000, radius_deg=0.4, seed=4).table
    kept = table.query("parallax > 4 * parallax_error")
    assert kept.query("simulated_cluster == 1")["parallax"].mean() > 0.28
    summary = measured(table, Settings(min_parallax_over_error=4)) if by_setting else measured(kept)
    assert summary["parallax"] == pytest.approx(0.25, abs=0.01)


def test_stars_have_their_own_masses_and_the_errors_hold_the_truth(small):
    table = member_table(find_members(small)).dropna(subset=["mass_msun", "simulated_mass_msun"])
    misses = (table["mass_msun"] - table["simulated_mass_msun"]).abs() / table["mass_error_msun"]
    assert len(table) > 150
    assert table["mass_msun"].nunique() == len(table)
    assert (misses < 1).mean() > 0.68
    assert (misses < 3).mean() > 0.98
    assert (table["mass_error_msun"] / table["mass_msun"]).median() < 0.08


def test_a_star_with_unreliable_colours_is_no_white_dwarf_candidate(young):
    members = young.query("simulated_cluster == 1").copy()
    members.loc[members.index[:2], [G, "bp_rp"]] = [[19.0, 0.1], [20.6, 0.1]]
    flags = member_table(find_members(stars_from_table(members), LISTED))[:2]
    assert flags["white_dwarf_candidate"].tolist() == [True, False]
    assert flags["unreliable_colour"].tolist() == [False, True]


# Real clusters


def test_the_pleiades_without_their_saturated_stars(field):
    stars = field("pleiades.fits")
    summary = measured(stars.table[stars[G] > 10])
    assert summary["log_age"] is summary["log_age_low"] is None
    assert (summary["log_age_high"] or np.inf) > 8.1
    assert "brighter than G = 10.0" in summary["reasons"]["age_myr"]


@pytest.mark.parametrize("method", ["error-aware", "listed"])
def test_a_real_rotation_sample_has_only_an_upper_limit_on_age(data, method):
    summary = summarise(find_members(read_stars(data / "hard" / "ngc3532_rotators.csv"), Settings(method=method)))
    assert summary["log_age"] is summary["log_age_low"] is summary["mass_msun"] is None
    assert summary["log_age_high"] > 8.6
    assert summary["mass_function_slope"] is summary["binary_fraction"] is summary["n_blue_stragglers"] is None
    assert summary["isochrone"]["log_age"] is None


def test_hunt_and_refferts_pleiades_whole_and_in_part(data):
    stars = read_stars(data / "reference" / "pleiades_hunt2023.csv")
    whole, part = (summarise(find_members(stars, Settings(method="listed", member_probability=p))) for p in (0.01, 0.5))
    assert whole["mass_msun"] == pytest.approx(1000, rel=0.2)
    assert whole["binary_fraction"] == pytest.approx(0.15, abs=0.03)
    assert part["mass_msun"] is part["half_number_radius_pc"] is part["binary_fraction"] is None
    assert 400 < part["mass_msun_low"] < 1000

    without_wobblers = measured(stars.table[stars["ruwe"] < 1.4], Settings(method="listed", member_probability=0.01))
    assert without_wobblers["mass_msun"] == pytest.approx(whole["mass_msun"], rel=0.1)
    assert "RUWE" in without_wobblers["reasons"]["binary_fraction"]


def test_a_mass_whose_note_says_that_members_are_missing_is_a_limit(field):
    summary = summarise(find_members(field("ngc188.csv")))
    assert any("lacks some" in note for note in summary["notes"])
    assert summary["mass_msun"] is None
    assert summary["mass_msun_low"] > 1000


def test_m67s_stars_have_their_own_masses_and_its_slope_runs_through_its_points(field):
    study = Study(find_members(field("m67.csv")))
    assert np.unique(study.masses.mass_msun, return_counts=True)[1].max() <= 2
    points, line = mass_function(study).layers[:2]
    assert len(points.x) >= 3
    assert (np.abs(np.interp(points.x, line.x, line.y) - points.y) < 2 * points.error).all()


def test_berkeley_29_is_placed_at_its_fitted_distance(data):
    summary = summarise(find_members(read_stars(data / "hard" / "berkeley29.dat")))
    fitted_pc = summary["isochrone_distance_pc"]
    assert 13_000 < fitted_pc < 15_500 < summary["distance_pc"]
    assert np.hypot(summary["x_pc"] + 8122, summary["y_pc"]) == pytest.approx(fitted_pc, rel=0.02)
    radius_rad = np.radians(summary["half_number_radius_arcmin"] / 60)
    assert summary["half_number_radius_pc"] == pytest.approx(radius_rad * fitted_pc)
    assert summary["distance_modulus_mag"] == pytest.approx(5 * np.log10(fitted_pc / 10))
    assert summary["reddening_ebv_mag"] == pytest.approx(summary["extinction_av_mag"] / 3.1)
