"""A cluster's own stars are never another cluster, wherever the user points."""

import numpy as np
import pytest

from mlmoc_core import Pipeline, Settings, SimulatedCluster, find_members, read_stars, simulate_field


def pointings(result):
    """Places from the cluster's core to the field's edge, alone and with the cluster's motion."""
    cluster = result.location.target
    for turn, share in enumerate([0.4, 0.55, 0.7, 0.85]):
        place = cluster.centre.shifted(share * result.stars.radius_deg * np.array([np.cos(turn), np.sin(turn)]))
        for motion in ((), cluster.mean[:2]):
            yield Settings().pointed_at(*motion, ra_deg=place.ra_deg, dec_deg=place.dec_deg)


def assert_nothing_new(stars):
    pipeline = Pipeline(stars)
    unpointed = pipeline.run()
    for settings in pointings(unpointed):
        assert pipeline.task(settings).location.clusters == unpointed.location.clusters


@pytest.mark.parametrize("name", ["m67.csv", "m67_wide.csv"])
def test_pointing_at_the_outskirts_of_m67_gives_m67(field, name):
    result = find_members(field(name), Settings(prior_ra_deg=133.7, prior_dec_deg=12.1003))
    assert len(result.location.clusters) == 1
    assert np.array_equal(result.member, find_members(field(name)).member)
    assert any("outskirts" in note for note in result.notes)


@pytest.mark.parametrize("name", ["m67.csv", "blanco1.csv", "ngc2323.fits"])
def test_a_real_cluster_is_not_found_twice(field, name):
    assert_nothing_new(field(name))


@pytest.mark.parametrize("seed", range(2))
def test_a_simulated_cluster_is_not_found_twice(seed):
    assert_nothing_new(simulate_field([SimulatedCluster(1500)], n_field_stars=3000, faint_limit_mag=18, seed=seed))


def test_the_wing_of_a_clusters_motions_is_no_cluster(data):
    pipeline = Pipeline(read_stars(data / "fields" / "tombaugh2.dat"))
    cluster = pipeline.task(Settings()).location.target
    for offset_mas_yr in (0.85, 0.9, 1.1):
        settings = Settings().pointed_at(cluster.mean[0] + offset_mas_yr, cluster.mean[1])
        assert pipeline.task(settings).location.clusters == (cluster,)
