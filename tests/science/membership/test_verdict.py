"""Which clusters are announced, in fields as people cut and join them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mlmoc_core import Pipeline, Settings, SimulatedCluster, find_members, found_in, simulate_field
from mlmoc_core.analysis.validation.quality import true_quality
from mlmoc_core.io.catalogues.catalogue import Catalogue
from tests.science.fields import crowded_globular, joined, plain, wide_field
from tests.searching import SEARCHING_METHODS

COMPACT = SimulatedCluster(200, -3, -2, 0.7, 0, 0.6, core_radius_arcmin=2, tidal_radius_arcmin=12)


def at(cluster, east_deg, north_deg, **changes):
    return replace(cluster, offset_east_deg=east_deg, offset_north_deg=north_deg, **changes)


def origins(result):
    """The simulated cluster that most stars of each announced one came from."""
    truth = result.stars.table["simulated_cluster"].to_numpy()
    return [int(np.bincount(truth[cluster.rows]).argmax()) for cluster in result.location.clusters]


@pytest.mark.parametrize("radius_deg", [20, 45, 170])
def test_a_drift_in_motion_across_a_wide_field_is_no_cluster(radius_deg):
    result = find_members(wide_field(0, radius_deg))
    assert (result.location.clusters, result.n_members) == ((), 0)


@pytest.mark.parametrize("method", SEARCHING_METHODS)
@pytest.mark.parametrize("apart_deg", [2, 8, 100])
def test_two_empty_fields_in_one_file_are_no_cluster(apart_deg, method):
    near = simulate_field([], n_field_stars=3000, radius_deg=0.5, field_distance_pc=400)
    far = simulate_field([], n_field_stars=6000, radius_deg=0.3, field_distance_pc=3500, ra_deg=132.85 + apart_deg)
    result = find_members(joined(near, far), Settings().updated({"method": method}))
    assert not any(found.validated for found in found_in(result))
    assert result.n_members == 0


def test_a_cluster_keeps_its_members_when_another_field_is_joined_to_its_own(small):
    other = simulate_field([], n_field_stars=8000, radius_deg=0.3, field_distance_pc=800, ra_deg=140)
    result = find_members(joined(small, other))
    assert (result.member[: len(small)] != find_members(small).member).sum() <= 3
    assert not result.member[len(small) :].any()


def test_a_cluster_in_a_wide_field_is_found_alone():
    result = find_members(simulate_field([SimulatedCluster(300)], n_field_stars=100_000, radius_deg=25))
    assert origins(result) == [1]
    assert min(vars(true_quality(result)).values()) > 0.9


@pytest.mark.parametrize(
    ("name", "motion"), [("pleiades.fits", (19.955, -45.457)), ("praesepe.csv", (-35.943, -12.903))]
)
def test_a_near_cluster_cut_to_1_mas_a_year_is_found(field, name, motion):
    stars = field(name)
    kept = (abs(stars["pmra"] - motion[0]) < 1) & (abs(stars["pmdec"] - motion[1]) < 1)
    result = find_members(plain(stars, kept))
    assert result.detected
    assert result.member[find_members(stars).member[kept]].mean() > 0.93


@pytest.mark.parametrize("seed", range(6))
def test_a_crowded_globular_is_one_cluster_with_no_spurious_clumps(seed):
    result = find_members(crowded_globular(seed))
    assert len(result.location.clusters) == 1
    assert result.means.mean == pytest.approx([-4, 2, 0.12], abs=0.03)


def test_a_small_cluster_behind_the_core_of_a_rich_one_is_not_spurious():
    behind = SimulatedCluster(100, -2, 1, 0.4, 0, 0.6, 1.5, 10)
    assert origins(find_members(simulate_field([SimulatedCluster(1500), behind]))) == [1, 2]


def test_a_field_cut_to_its_own_peak_gets_no_verdict_and_advice():
    stars = simulate_field([], n_field_stars=40_000, radius_deg=0.3, field_distance_pc=3500, faint_limit_mag=18)
    middle = np.median(stars.kinematics(stars.usable_rows), axis=0)
    result = find_members(plain(stars, (abs(stars.kinematics(np.arange(len(stars))) - middle) < 0.5).all(axis=1)))
    assert result.n_members == 0
    assert result.verdict.startswith("No verdict")
    assert "looser cuts" in result.verdict


@pytest.mark.slow
@pytest.mark.parametrize("half_gap_deg", [0.12, 0.3])
def test_four_clusters_with_one_motion_come_apart(half_gap_deg):
    corners = [at(COMPACT, x * half_gap_deg, y * half_gap_deg) for x in (-1, 1) for y in (-1, 1)]
    pipeline = Pipeline(simulate_field(corners, n_field_stars=8000))
    assert sorted(origins(pipeline.run())) == [1, 2, 3, 4]
    results = [pipeline.run(found.choose(Settings())) for found in found_in(pipeline.run())]
    assert all(min(vars(true_quality(result)).values()) > 0.8 for result in results)
    assert np.sum([result.member for result in results], axis=0).max() == 1


@pytest.mark.slow
@pytest.mark.parametrize("spread_mas_yr", [0, 4])
def test_there_is_no_cap_on_the_number_of_clusters(spread_mas_yr):
    rng = np.random.default_rng(0)
    clusters = [
        at(COMPACT, x, y, pmra_mas_yr=rng.normal(-3, spread_mas_yr), pmdec_mas_yr=rng.normal(-2, spread_mas_yr))
        for x in (-1, -0.5, 0, 0.5, 1)
        for y in (-0.75, -0.25, 0.25, 0.75)
    ]
    result = find_members(simulate_field(clusters, n_field_stars=20_000, radius_deg=1.6))
    assert sorted(origins(result)) == list(range(1, 21))
    assert "The list of clusters has 14 more." in result.notes


def test_a_dust_lane_does_not_split_a_cluster():
    stars = simulate_field(
        [replace(COMPACT, n_stars=1500, core_radius_arcmin=6, tidal_radius_arcmin=40)], radius_deg=0.5
    )
    east_deg = stars.centre.offsets_deg(stars["ra"], stars["dec"])[:, 0]
    hidden = (abs(east_deg) < 0.03) & (np.random.default_rng(0).random(len(stars)) < 0.9)
    assert len(find_members(plain(stars, ~hidden)).location.clusters) == 1


def test_a_rich_cluster_that_fills_the_field_wins_over_a_poor_clump_at_the_very_middle():
    rich = SimulatedCluster(2500, 3, 5, 2.0, 0, 0.7, 25, 120, offset_east_deg=0.12)
    poor = SimulatedCluster(60, -6, 2, 0.3, 0, 0.5, 0.7, 4)
    result = find_members(simulate_field([rich, poor], n_field_stars=4000, radius_deg=0.3))
    assert origins(result) == [1, 2]
    assert result.means.parallax_mas == pytest.approx(2, abs=0.02)


def test_the_middle_of_half_a_cone_is_the_cones():
    stars = simulate_field([SimulatedCluster(300, core_radius_arcmin=3), at(COMPACT, 0.45, 0, n_stars=60)])
    result = find_members(plain(stars, stars["ra"] > 132.85))
    assert len(result.location.clusters) == 2
    assert result.means.parallax_mas == pytest.approx(1.15, abs=0.02)


@pytest.mark.parametrize(
    ("change", "identity"),
    [
        ({}, "Known 1"),
        ({"pmRA": -10.2}, "near Known 1"),
        ({"Plx": 1.35}, "near Known 1"),
        ({"rt": 0.06}, "near Known 1"),
        ({"pmRA": -7}, "candidate"),
        ({"DE_ICRS": 14}, "candidate"),
    ],
)
def test_a_name_needs_place_motion_parallax_and_size_to_agree(small, change, identity):
    entry = {"Name": "Known_1", "RA_ICRS": 132.85, "DE_ICRS": 11.81, "rt": 1, "pmRA": -11, "pmDE": -2.9, "Plx": 1.15}
    (found,) = found_in(find_members(small), Catalogue(pd.DataFrame([entry | change])))
    assert found.identity == identity
    assert (found.match is not None) == (identity == "Known 1")
