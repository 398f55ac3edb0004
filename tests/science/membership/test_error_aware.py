import numpy as np
import pytest

from mlmoc_core import Pipeline, Settings, SimulatedCluster, Study, find_members, found_in, recovery, simulate_field
from mlmoc_core.analysis.validation.quality import expected_quality, true_quality
from mlmoc_core.export.extras import all_clusters_export
from tests.conftest import simulated_and
from tests.science.fields import empty_field, moved, plain
from tests.searching import SEARCHING_METHODS


@pytest.mark.slow
def test_at_most_one_of_200_empty_fields_announces_a_cluster():
    assert sum(find_members(empty_field(seed)).detected for seed in range(200)) <= 1


@simulated_and("ngc103.csv")
def test_cropping_hardly_changes_the_inner_members(any_field):
    stars = any_field
    centre = find_members(stars).means.centre
    counts = []
    for radius_deg in (0.15, 0.25, 9):
        cropped = plain(stars, centre.separation_deg(stars["ra"], stars["dec"]) < radius_deg)
        members = find_members(cropped).member_rows
        counts.append((centre.separation_deg(*cropped.positions_deg(members)) < 0.15).sum())
    assert counts[:2] == pytest.approx([counts[2]] * 2, rel=0.1)


@pytest.mark.parametrize("centre", [(0.02, 61), (200, 89.9), (30, -89.7)])
@simulated_and("ngc103.csv")
def test_moving_across_ra_0_or_onto_a_pole_hardly_changes_the_count(any_field, centre):
    stars = any_field
    assert find_members(moved(stars, *centre)).n_members == pytest.approx(find_members(stars).n_members, rel=0.02)


@pytest.mark.parametrize("method", SEARCHING_METHODS)
def test_radial_velocities_bear_out_the_members_of_m67(field, method):
    velocities = Study(find_members(field("m67.csv"), Settings().updated({"method": method}))).velocities
    assert velocities.agreeing_share > 0.9
    assert velocities.mean_km_s == pytest.approx(33.8, abs=0.5)


def test_the_faintest_stars_negative_parallaxes_and_high_ruwe_can_be_members():
    far = SimulatedCluster(600, -6, 2, 0.25, core_radius_arcmin=1.5, tidal_radius_arcmin=10)
    stars = simulate_field([far], n_field_stars=2000, radius_deg=0.3)
    members = find_members(stars).member_rows
    assert stars["phot_g_mean_mag"][members].max() > 20.3
    assert stars["parallax"][members].min() < 0
    assert stars["ruwe"][members].max() > 2


def test_expected_purity_and_completeness_are_near_the_true_ones():
    pipeline = Pipeline(simulate_field([SimulatedCluster(800, -2, -4, 0.7)], field_distance_pc=2000))
    for threshold in (0.1, 0.5, 0.9):
        result = pipeline.run(Settings().updated({"member_probability": threshold}))
        assert vars(expected_quality(result)) == pytest.approx(vars(true_quality(result)), abs=0.06)
    assert true_quality(result).completeness < 0.9 < true_quality(result).purity


def test_an_escaper_shows_only_when_position_is_ignored():
    stars = simulate_field([SimulatedCluster(400, -4, -5, core_radius_arcmin=2, tidal_radius_arcmin=12)])
    table = stars.table
    escapers = table.query("simulated_cluster == 1 and phot_g_mean_mag > 18").index[:3]
    dec = stars["dec"].copy()
    dec[escapers] += 0.8
    pipeline = Pipeline(plain(stars, dec=dec))
    assert not pipeline.run().member[escapers].any()
    assert pipeline.run(Settings().updated({"ignore_position": True})).member[escapers].any()


def test_a_near_cluster_over_three_distant_ones_as_in_appendix_b():
    near = SimulatedCluster(400, 104, -28, 21, 39, 0.4, core_radius_arcmin=150, tidal_radius_arcmin=590)
    distant = [
        SimulatedCluster(400, pmra, pmdec, parallax, 0, 0.5, 12, 60, east_deg, north_deg)
        for pmra, pmdec, parallax, east_deg, north_deg in [
            (-1, -1.5, 1.7, 4, 3),
            (3, 5, 2.4, 5, -5),
            (8, -9, 3.3, -6, 2),
        ]
    ]
    stars = simulate_field([near, *distant], n_field_stars=30_000, radius_deg=10, faint_limit_mag=18)
    pipeline = Pipeline(stars)
    result = pipeline.run()
    assert result.means.parallax_mas == pytest.approx(21, abs=0.3)
    assert min(vars(true_quality(result)).values()) > 0.95
    everyone = all_clusters_export(pipeline, result).frame
    origins = everyone.groupby("cluster")["simulated_cluster"]
    assert sorted(origins.median()) == [1, 2, 3, 4]
    assert origins.size().min() > 330


@pytest.mark.parametrize("method", SEARCHING_METHODS)
def test_a_double_cluster_with_one_motion_comes_apart(method):
    halves = [SimulatedCluster(600, -0.7, -1.1, 0.43, -43, 1, 3, 22, east_deg) for east_deg in (-0.22, 0.22)]
    pipeline = Pipeline(simulate_field(halves, n_field_stars=8000, radius_deg=0.7, faint_limit_mag=18))
    settings = Settings().updated({"method": method})
    found = found_in(pipeline.run())
    assert len(found) == 2
    results = [pipeline.run(each.choose(settings)) for each in found]
    assert all(result.detected and true_quality(result).purity > 0.9 for result in results)
    assert all(true_quality(result).completeness > 0.7 for result in results)
    assert not (results[0].member & results[1].member).any()


def test_planting_predicts_how_a_simulated_field_really_does():
    stars = simulate_field([SimulatedCluster(500, -2, -3, 0.6)], n_field_stars=10_000, field_distance_pc=2500)
    pipeline = Pipeline(stars)
    table, truth = recovery(pipeline, Settings()), true_quality(pipeline.run())
    assert np.average(table["recovered"], weights=table["n_planted"]) == pytest.approx(truth.completeness, abs=0.1)
    assert table["recovered"].iloc[-1] < table["recovered"].iloc[0]
