"""A run with no members names the cause that holds."""

import numpy as np
import pytest

from mlmoc_core import Pipeline, Settings, simulate_field, stars_from_table

METHODS = ["error-aware", "mlmoc", "hdbscan", "listed"]


@pytest.fixture(scope="module")
def run(small):
    """Runs a simulated field, or for the method listed its cluster's stars, and gives the result."""
    field, members = Pipeline(small), Pipeline(stars_from_table(small.table.query("simulated_cluster == 1"), "list"))

    def run(method, base=None, **settings):
        return (members if method == "listed" else field).run((base or Settings(method=method)).updated(settings))

    return run


@pytest.mark.parametrize("method", METHODS)
def test_members_that_were_all_removed_by_hand(run, method):
    found = run(method)
    result = run(method, found.moving(found.member_rows, False))
    assert result.n_members == 0
    assert "was removed by hand" in result.verdict


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"parallax_from_mas": 2, "parallax_to_mas": 1}, "parallax_from_mas (2) is above parallax_to_mas (1)"),
        ({"min_parallax_mas": 2, "parallax_to_mas": 1}, "min_parallax_mas (2) is above parallax_to_mas (1)"),
        ({"min_parallax_mas": 4}, 'the cut "Parallax ≥ 4" leaves none'),
        ({"max_ruwe": 0.5}, 'the cut "RUWE < 0.5" leaves none'),
        ({"max_g_error_mag": 0.0001}, 'the cut "G error < 0.0001" leaves none'),
        ({"min_parallax_over_error": 1000}, 'the cut "Parallax / error > 1000" leaves none'),
        ({"max_g_mag": 6, "max_ruwe": 50}, 'the cut "G ≤ 6" leaves none'),
    ],
)
def test_the_cut_that_takes_the_cluster_is_named(run, method, settings, cause):
    result = run(method, **settings)
    assert result.n_members == 0
    assert cause in result.verdict
    assert "threshold" not in result.verdict


def test_a_cut_that_leaves_only_field_stars_is_not_blamed_on_the_windows(run):
    result = run("error-aware", parallax_from_mas=4)
    assert [step.n_stars > 0 for step in result.fit.steps] == [True, False]
    assert 'the cut "Parallax ≥ 4" leaves none' in result.verdict
    assert "window" not in result.verdict


@pytest.mark.parametrize("method", ["mlmoc", "hdbscan", "listed"])
@pytest.mark.parametrize(
    ("settings", "cut"), [({"max_g_mag": 11.5}, "G ≤ 11.5"), ({"radius_arcmin": 0.2}, "Within 0.2′")]
)
def test_a_limit_that_leaves_too_few_is_named(run, method, settings, cut):
    assert f'the cut "{cut}" leaves' in run(method, **settings).verdict


def test_a_window_that_leaves_too_few_is_named(run):
    verdict = run("mlmoc", pm_window_mas_yr=0.2, parallax_window_mas=0.05, max_g_mag=16).verdict
    assert "the proper-motion window of 0.2 mas/yr" in verdict
    assert "too few to fit" in verdict


def test_the_threshold_and_the_method_are_blamed_where_they_decide(run):
    assert (
        "but no star reaches the threshold P ≥ 1: the highest has 0.99"
        in run("error-aware", member_probability=1).verdict
    )
    assert "but HDBSCAN makes no group of it" in run("hdbscan", min_cluster_size=5000).verdict


def test_stars_that_were_added_to_a_failed_fit_are_not_said_to_lie_elsewhere(run):
    failed = run("mlmoc", max_ruwe=0.5)
    verdict = run("mlmoc", failed.moving(run("mlmoc").member_rows[:5], True)).verdict
    assert verdict.startswith("Unconfirmed: these stars were added by hand.")
    assert "RUWE < 0.5" in verdict


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table[:4], "the file has only 4 with astrometry"),
        (lambda table: table.assign(P=0.3), "the threshold P ≥ 0.5 leaves none of the 200"),
        (lambda table: table.assign(member=np.arange(200) < 2), "the file's column member leaves 2 of the 200"),
    ],
)
def test_a_list_that_is_too_short_says_why(small, change, cause):
    stars = stars_from_table(change(small.table.query("simulated_cluster == 1")), "list")
    assert cause in Pipeline(stars).run(Settings(method="listed")).verdict


def test_a_field_with_no_cluster_is_not_blamed_on_a_cut():
    empty = Pipeline(simulate_field([], n_field_stars=1500))
    assert empty.run(Settings(max_g_mag=6)).verdict.startswith("No significant cluster")
