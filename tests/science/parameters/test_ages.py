"""The isochrone fit, on simulated clusters whose truth is known."""

import numpy as np
import pytest

from mlmoc_core import (
    Settings,
    SimulatedCluster,
    SimulatedPopulation,
    Study,
    find_members,
    member_table,
    simulate_field,
    summarise,
)
from mlmoc_core.analysis.population.ages import members
from mlmoc_core.export.prose import methods_paragraph
from mlmoc_core.models.isochrone_files import isochrones_from_bytes
from tests.science.fields import plain
from tests.science.populations import scores
from tests.simulated import parsec_text, young_isochrones

KEYS = ("log_age", "age_myr", "extinction_av_mag", "metallicity", "mass_msun", "binary_fraction")


def member_list(n_stars=600, seed=0, limit_mag=19, **population):
    cluster = SimulatedCluster(n_stars, population=SimulatedPopulation(**population))
    return simulate_field([cluster], n_field_stars=0, faint_limit_mag=limit_mag, seed=seed)


def study_of(stars, isochrones=None, **settings):
    return Study(find_members(stars, Settings(method="listed", **settings)), isochrones)


@pytest.fixture(scope="module")
def stars():
    return member_list()


@pytest.mark.slow
def test_intervals_hold_on_100_simulated_clusters():
    found = scores(range(100))
    assert (found["held"][["log_age", "mass_msun", "binary_fraction", "extinction_av_mag"]] >= 0.65).all()
    assert (found["given"][["log_age", "mass_msun"]] >= 0.97).all()
    assert found["error"]["log_age"] < 0.04
    assert found["error"]["mass_msun"] < 0.06


def test_the_summary_has_each_value_inside_its_interval(stars):
    summary = summarise(study_of(stars))
    truth = {"log_age": 9.6, "age_myr": 3981, "extinction_av_mag": 0.12, "metallicity": 0}
    for key in KEYS:
        assert summary[f"{key}_low"] < summary[key] < summary[f"{key}_high"]
        assert summary[f"{key}_low"] < truth.get(key, summary[key]) < summary[f"{key}_high"]


def test_the_fit_is_seeded_and_blind_to_the_order_of_the_rows(stars):
    first = study_of(stars).isochrone_fit.log_age
    members._kept_fits.cache_clear()
    assert study_of(stars).isochrone_fit.log_age == first
    one, other = (study_of(plain(stars, slice(None, None, step))).isochrone_fit.log_age for step in (1, -1))
    assert one.value == pytest.approx(other.value, abs=1e-6)


def test_the_fit_never_changes_membership(small):
    usual = find_members(small)
    for changes in ({"fit_isochrone": False}, {"log_age": 7.0, "extinction_av_mag": 3.0}):
        np.testing.assert_array_equal(find_members(small, Settings(**changes)).probability, usual.probability)


def test_a_fixed_value_is_kept_and_the_others_follow(stars):
    free, fixed = study_of(stars).isochrone_fit, study_of(stars, log_age=9.47).isochrone_fit
    assert (fixed.log_age.value, fixed.log_age.is_fixed, fixed.log_age.low) == (9.47, True, None)
    assert fixed.extinction_av_mag.value > free.extinction_av_mag.value + 0.03
    assert "We held log age at 9.47" in methods_paragraph(study_of(stars, log_age=9.47))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("extinction_av_mag", 0.2),
        ("metallicity", -0.1),
        ("isochrone_distance_pc", 900),
        ("differential_av_mag", 0.15),
        ("binary_fraction", 0.3),
    ],
)
def test_each_value_can_be_fixed(stars, name, value):
    summary = summarise(study_of(stars, **{name: value}))
    assert (summary[name], summary[f"{name}_low"]) == (pytest.approx(value), None)
    assert summary["log_age"] != summarise(study_of(stars))["log_age"]


def test_a_known_metallicity_is_a_prior():
    stars = member_list(150, log_age=8.5, metallicity=-0.4, extinction_av_mag=1.0, limit_mag=16)
    assert study_of(stars).isochrone_fit.solution.metallicity > -0.35
    known = study_of(stars, known_metallicity=-0.4, known_metallicity_error=0.03).isochrone_fit
    assert -0.46 < known.metallicity.low < -0.39 < known.metallicity.high + 0.02 < -0.3
    assert known.extinction_av_mag.value == pytest.approx(1, abs=0.06)


def test_scrambled_colours_give_a_poor_fit_and_no_numbers(stars):
    study = study_of(plain(stars, bp_rp=np.random.default_rng(0).permutation(stars["bp_rp"])))
    summary = summarise(study)
    assert [summary[key + end] for key in KEYS for end in ("", "_low", "_high")] == [None] * 18
    assert "The isochrone fit is poor" in summary["notes"][-1]
    assert (summary["n_blue_stragglers"], study.overlay) == (None, None)
    assert "We fitted" not in methods_paragraph(study)


def test_giants_alone_give_no_age():
    assert "do not reach the turn-off" in study_of(member_list(300, limit_mag=12.3)).isochrone_fit.fault


def test_a_grid_that_is_too_young_gives_a_lower_limit(stars):
    summary = summarise(study_of(stars, isochrones_from_bytes(young_isochrones().encode(), "young.dat")))
    assert (summary["log_age"], summary["log_age_high"]) == (None, None)
    assert 9.3 < summary["log_age_low"] < 9.5


def test_one_isochrone_is_assumed_and_not_measured(stars):
    study = study_of(stars, isochrones_from_bytes(parsec_text([9.6]).encode(), "one.dat"))
    assert study.isochrone_fit.log_age.is_fixed
    assert any("assumed and not measured" in note for note in study.notes)


def test_patchy_dust_is_measured_and_makes_no_blue_stragglers():
    patchy, even = (study_of(member_list(1500, extinction_av_mag=2, differential_av_mag=each)) for each in (0.3, 0.02))
    assert patchy.isochrone_fit.differential_av_mag.value == pytest.approx(0.3, abs=0.08)
    assert even.isochrone_fit.differential_av_mag.is_upper_limit
    assert len(patchy.stragglers.candidates) <= len(even.stragglers.candidates) + 2


def test_each_members_mass_and_mass_ratio(stars):
    table = member_table(study_of(stars))
    assert table["mass_msun"].notna().mean() > 0.95
    assert (table["mass_msun"] / table["simulated_mass_msun"] - 1).abs().median() < 0.02
    pairs = table[table["binary_candidate"].fillna(False)]
    assert (pairs["simulated_mass_ratio"] > 0.5).mean() > 0.85
    assert (pairs["mass_ratio"] - pairs["simulated_mass_ratio"]).abs().median() < 0.07
    assert table["mass_ratio"].notna().sum() == len(pairs)


def test_what_is_not_assessed_is_empty():
    study = study_of(member_list(log_age=7.8, slope=2.3))
    table, binaries = member_table(study), study.binaries
    assert summarise(study)["n_blue_stragglers"] is None
    assert table["blue_straggler_candidate"].isna().all()
    assert table["binary_candidate"].notna().sum() == len(binaries.rows) < len(table)
    assert table["binary_candidate"][table["phot_g_mean_mag"] > binaries.faintest_mag + 0.1].isna().all()


def test_a_limit_on_the_list_does_not_lower_the_mass():
    stars = simulate_field()
    whole, bright = (Study(find_members(stars, Settings(max_g_mag=limit))).total_mass for limit in (None, 17.5))
    true_msun = stars.table["simulated_total_msun"].max()
    assert whole.mass_msun.low < true_msun < whole.mass_msun.high
    assert bright.mass_msun.value == pytest.approx(whole.mass_msun.value, rel=0.05)


def test_a_field_that_cuts_the_cluster_gives_lower_limits():
    study = Study(find_members(simulate_field(radius_deg=0.15, n_field_stars=1500)))
    assert study.total_mass.mass_msun.is_lower_limit
    assert study.jacobi_radius_pc.is_lower_limit


def test_the_jacobi_radius_and_relaxation_time_are_those_of_the_textbook(stars):
    study = study_of(stars)
    summary, n_systems = summarise(study), study.total_mass.n_systems
    assert summary["jacobi_radius_pc"] == pytest.approx(1.43 * summary["mass_msun"] ** (1 / 3), rel=0.06)
    radius_pc = 4 / 3 * summary["half_mass_radius_pc"]
    spitzer_myr = 2.06 * n_systems * np.sqrt(radius_pc**3 / summary["mass_msun"]) / np.log(0.11 * n_systems)
    assert summary["relaxation_time_myr"] == pytest.approx(spitzer_myr, rel=0.01)


@pytest.mark.slow
def test_mass_segregation_is_as_rare_by_chance_as_its_significance_says():
    fields = (simulate_field([SimulatedCluster(300)], n_field_stars=3000, seed=seed) for seed in range(40))
    sigmas = np.array([Study(find_members(stars)).segregation.sigma for stars in fields])
    assert abs(sigmas.mean()) < 0.5
    assert 0.6 < sigmas.std() < 1.3


def test_mass_segregation_is_seen(stars):
    offsets_deg = stars.centre.offsets_deg(stars["ra"], stars["dec"])
    ra, dec = stars.centre.positions_deg(offsets_deg * np.where(stars["phot_g_mean_mag"] < 15.5, 0.6, 1)[:, None])
    assert study_of(plain(stars, ra=ra, dec=dec)).segregation.sigma > 4
