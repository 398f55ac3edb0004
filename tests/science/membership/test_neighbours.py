"""Close clusters come apart and share their stars, and a cluster is not swapped for its neighbour."""

from dataclasses import replace

import numpy as np
import pytest

from mlmoc_core import (
    Detector,
    Pipeline,
    Settings,
    SimulatedCluster,
    find_clusters,
    find_members,
    found_in,
    read_catalogue,
    simulate_field,
    summarise,
)
from tests.science.fields import close_pair, f1_score, plain, random_cluster


def origins(stars, clusters):
    truth = stars.table["simulated_cluster"].to_numpy()
    return sorted(int(np.bincount(truth[each.rows]).argmax()) for each in clusters)


@pytest.mark.slow
def test_close_pairs_give_both_clusters():
    fields = map(close_pair, range(100, 160))
    assert sum(origins(stars, find_clusters(stars)) == [1, 2] for stars in fields) >= 56


@pytest.mark.parametrize("settings", [Settings(), Settings(use_photometry=True)], ids=["astrometry", "photometry"])
def test_a_stars_probabilities_sum_to_at_most_1_whatever_the_order_of_the_rows(settings):
    clusters = [SimulatedCluster(300, -3 + 0.1 * n, -2, 0.7, 0, 0.6, 2, 16, 0.17 * n, 0.1 * (n % 2)) for n in range(4)]
    stars, order = simulate_field(clusters, n_field_stars=3000, faint_limit_mag=19), np.arange(4200)[::-1]
    lists = []
    for pipeline in (Pipeline(stars), Pipeline(plain(stars, order))):
        results = [pipeline.run(found.choose(settings)) for found in found_in(pipeline.run())]
        assert len(results) == 4
        for key in ("probability", "probability_no_position"):
            assert np.nansum([getattr(each, key) for each in results], axis=0).max() <= 1 + 1e-9
        lists.append(np.array([each.member for each in results]))
    assert lists[0].sum(axis=0).max() == 1
    assert np.array_equal(lists[0][:, order], lists[1])


@pytest.mark.slow
def test_a_cluster_at_the_edge_of_half_a_cone_is_not_swapped_for_one_in_the_middle():
    for seed in range(200, 220):
        rng, (cluster, _) = np.random.default_rng([1, seed]), random_cluster(seed)
        place = rng.uniform(0.3, 0.6), rng.uniform(-0.3, 0.3)
        other = SimulatedCluster(400, *rng.normal([-2, -3], 3), rng.uniform(0.4, 1.5), 0, 0.6, 2.5, 15, *place)
        clusters = [replace(cluster, n_stars=int(rng.uniform(80, 300))), other]
        stars = simulate_field(clusters, n_field_stars=6000, radius_deg=0.8, faint_limit_mag=19.5, seed=seed)
        truth = stars.table["simulated_cluster"].to_numpy()[east := stars["ra"] > 132.85] == 1
        assert f1_score(find_members(plain(stars, east)).member, truth) > 0.7, seed


@pytest.mark.slow
def test_a_short_list_of_members_is_one_cluster_or_gets_no_verdict():
    n_found = 0
    for seed in range(200, 230):
        cluster = replace(random_cluster(seed)[0], n_stars=40)
        result = find_members(simulate_field([cluster], n_field_stars=0, radius_deg=3, faint_limit_mag=18, seed=seed))
        assert result.n_members > 30 or result.verdict.startswith("No verdict"), seed
        n_found += result.detected
    assert n_found >= 24


def test_the_parameters_of_the_detector_take_effect():
    stars = close_pair(0)
    assert len(find_clusters(stars)) == 2
    pair = simulate_field(
        [SimulatedCluster(400, -3, -2, 0.7, 0, 0.6, 2, 16, east_deg) for east_deg in (0, 0.17)], n_field_stars=3000
    )
    assert [len(find_clusters(pair, detector=Detector(valley_depth=depth))) for depth in (1.2, 10)] == [2, 1]
    sigma = find_members(stars).significance_sigma
    for change in ({"field_contrast": 5}, {"neighbourhood_pc": 120}):
        assert find_members(stars, Settings(**change)).significance_sigma != sigma


def test_an_entry_of_a_catalogue_names_only_one_of_a_fields_clusters(tmp_path):
    pair = [SimulatedCluster(400, -3, -2, 0.7, 0, 0.6, 2, 16, east_deg) for east_deg in (0, 0.17)]
    (file := tmp_path / "clusters.csv").write_text(
        "Name,RA_ICRS,DE_ICRS,pmRA,pmDE,Plx,rt\nDouble 1,132.9,11.81,-3,-2,0.7,0.6\n"
    )
    found = found_in(find_members(simulate_field(pair, n_field_stars=3000)), read_catalogue(file))
    assert [(each.chosen, each.identity) for each in found] == [(True, "Double 1"), (False, "near Double 1")]


def test_a_cluster_beyond_the_galaxy_is_labelled_so():
    def at(parallax_mas):
        stars = simulate_field(
            [SimulatedCluster(400, 2, 0.3, 0.3, 0, 0.6, 1.5, 10)], n_field_stars=4000, faint_limit_mag=18
        )
        shift_mas = (parallax_mas - 0.3) * stars.table["simulated_cluster"].to_numpy()
        return summarise(find_members(plain(stars, parallax=stars["parallax"] + shift_mas)))

    cloud, remote = at(-0.003), at(0.06)
    assert (cloud["is_beyond_galaxy"], remote["is_beyond_galaxy"]) == (True, False)
    assert cloud["clusters"][0]["identity"] == "beyond the Galaxy"
    assert any("no open cluster" in note for note in cloud["notes"])


@pytest.mark.parametrize("seed", range(3))
def test_a_poor_near_cluster_is_found_where_few_other_stars_are_as_near(seed):
    cluster = SimulatedCluster(18, 12, -20, 5, 0, 0.5, 24, 170)
    stars = simulate_field([cluster], n_field_stars=2000, radius_deg=3.4, faint_limit_mag=19.5, seed=seed)
    assert find_members(stars).n_members == pytest.approx(18, abs=2)
