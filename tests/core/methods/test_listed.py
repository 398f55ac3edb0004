"""The method that takes a file's own members."""

import numpy as np
import pandas as pd
import pytest

from mlmoc_core import (
    MlmocError,
    Pipeline,
    Settings,
    SimulatedCluster,
    Study,
    find_members,
    read_stars,
    recovery,
    save_analysis,
    simulate_field,
    stability,
    stars_from_table,
    summarise,
    write_members,
)
from mlmoc_core.analysis.validation.quality import member_probability, member_weights
from mlmoc_core.export.extras import all_clusters_export
from mlmoc_core.export.mrt import mrt_bytes
from mlmoc_core.export.parameters import latex_table
from mlmoc_core.export.prose import methods_paragraph
from mlmoc_core.export.report import report_bytes
from mlmoc_core.pipeline import stages

LISTED = Settings(method="listed")


@pytest.fixture(scope="module")
def table(small):
    return small.table.query("simulated_cluster == 1").drop(columns="simulated_cluster").reset_index(drop=True)


def listed(table, **settings):
    return find_members(stars_from_table(table), LISTED.updated(settings))


def cycled(values, table):
    return np.resize(np.array(values, object), len(table)).tolist()


def test_every_row_is_a_member_and_nothing_is_searched_for_or_claimed(table, monkeypatch):
    monkeypatch.setattr(stages, "survey", lambda *_: pytest.fail("the search ran"))
    result = listed(table)
    summary, truth = summarise(result), SimulatedCluster()
    assert result.detected
    assert result.member.all()
    assert "every row counts" in " ".join(summary["notes"])
    assert [summary[key] for key in ("significance_sigma", "contamination", "expected_completeness")] == [None] * 3
    assert summary["parallax"] == pytest.approx(truth.parallax_mas, abs=0.02)
    assert summary["core_radius_arcmin"] == pytest.approx(truth.core_radius_arcmin, rel=0.3)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Prob", [0.9, 0.5, 0.2, None]),
        ("PMEMB", [90, 50, 20, -99]),
        ("p", ["90%", "50 %", "20%", ""]),
        ("membership", [0.9, 0.5, 0.2, None]),
    ],
)
def test_a_column_of_probabilities_is_followed(table, name, values):
    table = table.assign(**{name: cycled(values, table)})
    result = listed(table)
    np.testing.assert_allclose(result.probability[:4], [0.9, 0.5, 0.2, np.nan])
    assert result.member.tolist() == cycled([True, True, False, False], table)
    assert f"column {name}" in " ".join(result.notes)
    assert listed(table, member_probability=0.1).member[:4].tolist() == [True, True, True, False]


@pytest.mark.parametrize("values", [[True, False], ["Yes", "no"], [1, 0], ["SM", "U"]])
def test_a_column_of_verdicts_is_followed(table, values):
    result = listed(table.assign(Member=cycled(values, table)))
    assert result.member.tolist() == cycled([True, False], table)
    assert "Members have" not in methods_paragraph(Study(result))


def test_a_threshold_narrows_the_verdicts_only_if_it_is_set(table):
    table = table.assign(member=cycled([True, True, False], table), P=cycled([0.9, 0.3, 0.9], table))
    assert listed(table).member[:3].tolist() == [True, True, False]
    assert listed(table, member_probability=0.5).member[:3].tolist() == [True, False, False]


@pytest.mark.parametrize(("name", "value"), [("P", 365.25), ("Prob", "high"), ("member", "perhaps")])
def test_an_unreadable_column_is_an_error(table, name, value):
    with pytest.raises(MlmocError, match=f"column {name} holds '{value}'"):
        listed(table.assign(**{name: value}))


@pytest.mark.parametrize("all_stars", [False, True])
@pytest.mark.parametrize(("method", "extension"), [("error-aware", "csv"), ("mlmoc", "fits")])
def test_an_exported_table_gives_back_its_members(small, tmp_path, method, extension, all_stars):
    pipeline = Pipeline(stars_from_table(small.table.assign(Memb="no", Prob=0.1)))
    first = pipeline.run(Settings(method=method, member_probability=0.9))
    settings = first.moving(np.flatnonzero(~(first.probability > 0))[:2], True)
    first = pipeline.run(first.moving(first.member_rows[:2], False, settings))
    write_members(first, path := tmp_path / f"members.{extension}", all_stars)
    again = find_members(read_stars(path), LISTED)
    assert again.stars.source_id[again.member].tolist() == small.source_id[first.member].tolist()
    assert again.fit.listing.probability_column == "probability"


def test_cuts_and_limits_apply(table):
    result = listed(table, max_ruwe=1.1, max_g_mag=18, radius_arcmin=12)
    inside = 60 * result.fit.centre.separation_deg(table["ra"], table["dec"]) <= 12
    passes = [table["ruwe"] < 1.1, table["phot_g_mean_mag"] <= 18, inside]
    assert not any(each.all() for each in passes)
    assert result.member.tolist() == np.all(passes, axis=0).tolist()


def test_a_list_that_ends_early_keeps_its_radii_but_one_that_a_limit_cuts_gets_lower_limits(table):
    cut = listed(table, radius_arcmin=8)
    assert summarise(cut)["cluster_radius_arcmin"] is None
    summary = summarise(listed(table[cut.member]))
    assert 6 < summary["cluster_radius_arcmin"] < 10
    assert "The list ends before the cluster thins out" in " ".join(summary["notes"])
    assert "overflows" not in " ".join(summary["notes"])


def test_the_documents_say_that_the_members_were_not_tested(table):
    study = Study(listed(table.assign(Prob=0.8)))
    texts = [methods_paragraph(study), latex_table(study), mrt_bytes(study).decode(), report_bytes(study).decode()]
    assert "using its column Prob. Members have a probability of at least 0.5." in texts[0]
    assert "did not test them against a field" in texts[0]
    assert all("as listed" in text for text in texts[1:])
    assert not any(word in text for text in texts for word in ("nconfirmed", "No verdict", "significance of"))


def test_a_field_gets_no_members_and_no_parameters(small):
    result = find_members(small, LISTED)
    summary = summarise(result)
    assert summary["verdict"].startswith("Not one cluster")
    assert (summary["detected"], summary["n_members"], summary["distance_pc"]) == (False, 0, None)
    assert summary["steps"][-1]["n_stars"] == 0
    assert not find_members(small, result.moving(np.arange(9), True)).detected


@pytest.mark.parametrize("settings", [{"member_probability": 0.9}, {"min_parallax_mas": 50}, {"radius_arcmin": 0.2}])
def test_too_few_stars_are_not_measured(table, settings):
    summary = summarise(listed(table.assign(P=0.6), **settings))
    assert summary["verdict"].startswith("Too few listed stars")
    assert (summary["detected"], summary["pmra"]) == (False, None)


def test_a_near_cluster_with_long_tails_is_one_cluster():
    rng = np.random.default_rng(0)
    place_pc = rng.normal([17, 41, 14], [40, 12, 12], (600, 3))
    velocity_km_s = rng.normal([-6, 46, 6], 1.5, (600, 3))
    distance_pc = np.linalg.norm(place_pc, axis=1)
    ra, dec = np.arctan2(place_pc[:, 1], place_pc[:, 0]), np.arcsin(place_pc[:, 2] / distance_pc)
    east = np.column_stack([-np.sin(ra), np.cos(ra), 0 * ra])
    north = np.cross(place_pc / distance_pc[:, None], east)
    pmra, pmdec = ((velocity_km_s * axis).sum(axis=1) * 1000 / 4.74047 / distance_pc for axis in (east, north))
    values = {"ra": np.degrees(ra), "dec": np.degrees(dec), "pmra": pmra, "pmdec": pmdec}
    assert listed(pd.DataFrame(values).assign(parallax=1000 / distance_pc)).n_members == 600


def test_the_default_method_points_to_this_one_for_a_file_with_no_field():
    stars = simulate_field([SimulatedCluster(n_stars=100, core_radius_arcmin=30)], n_field_stars=0, radius_deg=0.2)
    assert "the method listed" in find_members(stars).verdict


def test_pointing_is_refused_and_waits_for_its_own_method(table):
    with pytest.raises(MlmocError, match="prior_parallax_mas has no effect here"):
        listed(table, prior_parallax_mas=1)
    pointed = Settings(prior_parallax_mas=1)
    assert pointed.defaults_of("listed") == LISTED
    assert find_members(stars_from_table(table), aside := pointed.updated({"method": "listed"})).detected
    assert aside.updated({"method": "error-aware"}) == pointed


def test_trials_and_all_clusters(table):
    pipeline = Pipeline(stars_from_table(table))
    counts = stability(pipeline, LISTED)["n_members"]
    assert counts[0] == len(table) > counts[1:].max()
    assert all_clusters_export(pipeline, pipeline.run(LISTED)).frame["cluster"].tolist() == [1] * len(table)
    with pytest.raises(MlmocError, match="cannot recover"):
        recovery(pipeline, LISTED)


def test_a_saved_analysis_opens_as_it_was(table, tmp_path):
    result = listed(table.assign(Prob=cycled([0.9, 0.6], table)), member_probability=0.7)
    save_analysis(result, tmp_path / "list.mlmoc")
    again = find_members(read_stars(tmp_path / "list.mlmoc"))
    assert (again.settings, again.member.tolist()) == (result.settings, result.member.tolist())


def test_a_lists_own_scores_are_no_weights(table):
    result = listed(table.assign(Prob=cycled([0.2, 0.8], table)))
    result = find_members(result.stars, result.moving(np.array([0]), True))
    assert member_weights(result).tolist() == [1] * (len(table) // 2 + 1)
    assert member_weights(listed(table)).tolist() == [1] * len(table)


def test_weights_are_otherwise_the_error_aware_probabilities(small):
    result = find_members(small, Settings(method="mlmoc"))
    result = find_members(small, result.moving(np.flatnonzero(result.probability == 0)[:1], True))
    assert member_weights(result).tolist() == [*member_probability(result)[:-1], 1]
    assert member_weights(find_members(simulate_field([], n_field_stars=300))).shape == (0,)
