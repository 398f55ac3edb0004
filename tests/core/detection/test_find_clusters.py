import pytest

from mlmoc_core import MlmocError, SimulatedCluster, find_clusters, find_members, simulate_field

MIDDLE = SimulatedCluster(200)
ASIDE = SimulatedCluster(400, 3.0, 4.0, 0.6, core_radius_arcmin=3, tidal_radius_arcmin=20, offset_east_deg=0.6)


def test_each_cluster_is_found_and_the_one_that_would_be_fitted_is_first():
    stars = simulate_field([MIDDLE, ASIDE], n_field_stars=3000)
    clusters = find_clusters(stars)
    for number, (found, true) in enumerate(zip(clusters, [MIDDLE, ASIDE], strict=True), start=1):
        assert found.mean == pytest.approx([true.pmra_mas_yr, true.pmdec_mas_yr, true.parallax_mas], abs=0.06)
        offset_deg = stars.centre.offsets_deg(found.centre.ra_deg, found.centre.dec_deg)
        assert offset_deg == pytest.approx([true.offset_east_deg, 0], abs=0.06)
        assert (stars.table["simulated_cluster"][found.rows] == number).mean() > 0.9
    assert clusters[0].rows.tolist() == find_members(stars).location.target.rows.tolist()


def test_an_empty_field_has_none():
    assert find_clusters(simulate_field([], n_field_stars=2000)) == []


def test_the_least_significance_decides():
    stars = simulate_field([SimulatedCluster(40)], n_field_stars=1500)
    (cluster,) = find_clusters(stars)
    assert find_clusters(stars, min_significance_sigma=cluster.evidence.sigma + 5) == []


def test_the_search_keeps_to_its_magnitude_limit(small):
    (cluster,) = find_clusters(small, search_g_mag=16.5)
    assert small["phot_g_mean_mag"][cluster.rows].max() <= 16.5
    with pytest.raises(MlmocError, match="search_g_mag must be"):
        find_clusters(small, search_g_mag=40)
