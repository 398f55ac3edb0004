"""Tidal tails are found where they are, with honest probabilities, and nowhere else."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from mlmoc_core import (
    MlmocError,
    Pipeline,
    Settings,
    Study,
    find_members,
    found_in,
    member_table,
    read_stars,
    save_analysis,
    simulate_volume,
    stars_from_table,
    summarise,
)
from mlmoc_core.export.extras import all_clusters_export
from mlmoc_core.export.figures import figure_files
from mlmoc_core.export.mrt import mrt_bytes
from mlmoc_core.export.parameters import latex_table
from mlmoc_core.export.prose import methods_paragraph
from mlmoc_core.models.tails import shed_stars
from mlmoc_core.models.volume import NEAR_CLUSTER
from tests.science.volumes import in_another_galaxy, random_volume, scores

pytestmark = pytest.mark.slow
TAILS = Settings(tails=True)


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(simulate_volume(shed=in_another_galaxy))


@pytest.fixture(scope="module")
def study(pipeline):
    return Study(pipeline.run(TAILS))


def assert_honest(result, least_recall):
    found = scores(result)
    assert result.fit.tails.is_found
    assert found["recall"] > least_recall
    assert found["stated"] == pytest.approx(found["purity"], abs=0.1)


def test_tails_from_another_potential_are_found(study, pipeline):
    assert_honest(study.result, 0.85)
    assert scores(pipeline.run())["recall"] < 0.5
    assert study.result.verdict.endswith(f"Tails found ({study.result.fit.tails.sigma:.1f}σ).")


@pytest.mark.parametrize("age_myr", [200, 800])
def test_an_age_that_is_wrong_by_a_factor_of_two_takes_effect_and_does_no_harm(pipeline, study, age_myr):
    result = pipeline.run(TAILS.updated({"tails_age_myr": age_myr}))
    assert_honest(result, 0.85)
    assert result.fit.tails.sigma != study.result.fit.tails.sigma


@pytest.mark.parametrize(
    ("dropped", "kinds"),
    [(["radial_velocity"], ["colours"]), (["radial_velocity", "bp_rp", "phot_g_mean_mag"], [])],
)
def test_tails_are_found_with_less_evidence(pipeline, dropped, kinds):
    result = find_members(stars_from_table(pipeline.stars.table.drop(columns=dropped)), TAILS)
    assert_honest(result, 0.7)
    assert list(result.fit.tails.sigma_without) == kinds


@pytest.mark.parametrize(
    "options",
    [
        {"distance_pc": (1400, 1600), "n_lost": 1500},
        {"shed": partial(in_another_galaxy, speed_km_s=1.4)},
        {"n_groups": 3},
    ],
    ids=["distant", "warm", "crossed"],
)
def test_the_stated_purity_holds_in_harder_volumes(options):
    assert_honest(find_members(*random_volume(0, **options)), 0.55)


def test_a_cluster_that_lies_in_the_tails_keeps_its_stars():
    result = find_members(*random_volume(8, n_groups=3))
    others = [each for each in result.location.clusters if each is not result.location.target]
    assert others
    assert not any(result.member[each.rows].any() for each in others)


def test_where_the_tails_of_two_clusters_cross_a_star_is_listed_once():
    first = simulate_volume(radius_pc=110).table
    second = simulate_volume(dec_deg=-8, radius_pc=110, field_stars_per_pc3=0, seed=1).table
    pipeline = Pipeline(stars_from_table(pd.concat([first, second], ignore_index=True).drop(columns="source_id")))
    result = pipeline.run(settings := TAILS.updated({"fit_isochrone": False}))
    lists = [pipeline.run(found.choose(settings)).member for found in found_in(result) if found.validated]
    assert (np.sum(lists, axis=0) > 1).any()
    table = all_clusters_export(pipeline, result).frame
    assert len(table) == len(table.drop_duplicates(["ra", "dec"])) == np.any(lists, axis=0).sum()


@pytest.mark.parametrize("seed", range(101, 105))
def test_a_bare_cluster_has_no_tails_and_keeps_its_members(seed):
    stars, settings = random_volume(seed, n_lost=0, n_groups=3 * (seed % 2), radius_pc=120)
    pipeline = Pipeline(stars)
    result, summary = pipeline.run(settings), summarise(pipeline.run(settings))
    assert "No tails found" in result.verdict
    assert np.array_equal(result.member, pipeline.run(settings.updated({"tails": False})).member)
    assert (summary["tails_found"], summary["n_in_tails"], summary["n_leading"]) == (False, None, None)
    assert 0 < summary["n_in_tails_high"] < 100
    assert set(member_table(result)["part"]) <= {"bound", "corona"}


def test_the_limit_covers_tails_that_are_too_poor_to_find():
    for seed in range(3):
        result = find_members(*random_volume(seed, n_lost=40, radius_pc=120))
        assert not result.fit.tails.is_found
        assert result.fit.tails.most_stars > 0.7 * result.stars.table["simulated_lost"].sum()  # the rest are corona


def test_one_tail_alone_is_followed_and_called_lopsided():
    def ahead(rng, cluster, ages_myr):
        states = shed_stars(rng, cluster, ages_myr)
        return states[cluster.along_orbit_pc(states[:, :3]) > 0]

    summary = summarise(find_members(simulate_volume(shed=ahead, n_lost_stars=1500, radius_pc=120), TAILS))
    assert summary["n_leading"] > 100
    assert summary["n_trailing"] < 10
    assert summary["tails_asymmetry_sigma"] > 5


def test_the_clusters_own_parameters_are_those_without_tails(study, pipeline):
    ours, plain = summarise(study), summarise(pipeline.run())
    same = "ra pmra parallax distance_pc half_number_radius_arcmin mass_msun velocity_dispersion_km_s log_age"
    assert [ours[key] for key in same.split()] == [plain[key] for key in same.split()]
    assert ours["n_members"] > plain["n_members"] + 100
    assert not any(value for key, value in plain.items() if "tail" in key or "leading" in key)
    assert found_in(study.result)[0].n_stars == ours["n_members"]


def test_each_member_has_its_part_and_its_place(study):
    table, summary = member_table(study), summarise(study)
    parts = table.groupby("part")
    assert parts.size().to_dict() == {part: summary[f"n_{part}"] for part in ("bound", "corona", "leading", "trailing")}
    assert parts["mass_msun"].sum()["leading"] == pytest.approx(summary["leading_listed_mass_msun"])
    assert parts["along_tail_pc"].min()["leading"] > 25 > -25 > parts["along_tail_pc"].max()["trailing"]
    apart_pc = np.linalg.norm(table.filter(regex="^offset_[xyz]_pc"), axis=1)
    assert np.array_equal(apart_pc <= summary["jacobi_radius_pc"], table["part"] == "bound")
    # The Galaxy turns towards positive Y, and what is ahead has turned towards its centre.
    assert (parts[["offset_y_pc", "motion_x_km_s"]].median().loc["leading"] > [40, 0.5]).all()
    assert table["motion_z_km_s"][table["part"] == "bound"].std() == pytest.approx(0.5, abs=0.15)
    masses = table[table["simulated_lost"] & table["mass_msun"].notna()]
    assert (masses["mass_msun"] / masses["simulated_mass_msun"]).median() == pytest.approx(1, abs=0.05)
    assert abs(summary["tails_asymmetry_sigma"]) < 3
    assert (summary["leading_length_pc"], summary["leading_length_pc_low"] > 100) == (None, True)


def test_every_export_has_the_tails(study, tmp_path):
    assert {f"tails_{name}" for name in ("above", "side", "velocities", "density", "sequence")} < set(
        figure_files(study)
    )
    assert "Leading tail" in latex_table(study)
    assert b"trailing" in mrt_bytes(study)
    assert "colours and radial velocities counted as evidence" in methods_paragraph(study)
    assert json.dumps(summarise(study), allow_nan=False)
    save_analysis(study, tmp_path / "saved.mlmoc")
    assert np.array_equal(find_members(read_stars(tmp_path / "saved.mlmoc")).member, study.result.member)


def test_the_order_of_the_rows_plays_no_part_and_limits_and_edits_apply(study, pipeline):
    backwards = stars_from_table(pipeline.stars.table[::-1])
    assert np.array_equal(find_members(backwards, TAILS).member[::-1], study.result.member)
    limited = pipeline.run(TAILS.updated({"max_g_mag": 15}))
    assert np.array_equal(limited.member, study.result.member & (pipeline.stars["phot_g_mean_mag"] <= 15))
    stranger = np.flatnonzero(study.result.probability == 0)[:1]
    assert len(member_table(pipeline.run(study.result.moving(stranger, True)))["part"].dropna()) == (
        study.result.n_members + 1
    )


def test_a_file_that_cannot_show_tails_says_why(pipeline):
    stars, members = pipeline.stars, pipeline.stars.table["simulated_cluster"] == 1
    moves_alike = np.hypot(stars["pmra"] + 17, stars["pmdec"] - 3) < 2.5
    distant = replace(
        NEAR_CLUSTER, pmra_mas_yr=-3, pmdec_mas_yr=2, parallax_mas=0.3, tidal_radius_arcmin=12, core_radius_arcmin=2
    )
    cases = [
        (stars.table[stars.centre.separation_deg(stars["ra"], stars["dec"]) < 4], "too small"),
        (stars.table[moves_alike], "too few field stars"),
        (stars.table[members], "too few field stars"),
        (simulate_volume(distant, radius_pc=100).table, "too far"),
    ]
    for table, reason in cases:
        own = Pipeline(stars_from_table(table))
        assert reason in own.run(TAILS).verdict
        assert np.array_equal(own.run(TAILS).member, own.run().member)
        assert summarise(own.run(TAILS.updated({"fit_isochrone": False})))["tails_found"] is None


def test_settings_that_would_have_no_effect_are_refused(pipeline):
    for values in (
        {"tails": True, "ignore_position": True},
        {"tails_age_myr": 100},
        {"tails": True, "method": "mlmoc"},
    ):
        with pytest.raises(MlmocError, match="has no effect"):
            pipeline.run(Settings(**values))


def test_the_real_fields_keep_their_members_and_show_no_tails(data):
    for file in pd.read_csv(data / "cases.csv").query("kind == 'real'")["file"]:
        pipeline = Pipeline(read_stars(data / file))
        assert not pipeline.run(TAILS).fit.tails.is_found, file
        assert np.array_equal(pipeline.run(TAILS).member, pipeline.run().member), file
