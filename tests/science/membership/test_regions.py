"""What the search of a region finds, and what it does not."""

import runpy

import numpy as np
import pytest

from mlmoc_core import SimulatedCluster, SimulatedPopulation, find_members, search_sky, simulate_field
from mlmoc_core.analysis.population.likeness import population_sigma
from mlmoc_core.models.region import simulate_region
from mlmoc_core.sky.healpix import Pixel
from tests.science.fields import f1_score, plain, turned
from tests.simulated import small_region

pytestmark = pytest.mark.slow


@pytest.fixture
def scores(search, tmp_path):
    """Searches a simulated table. Gives the true cluster of each one found, with the F1 of its members."""

    def scores(table):
        table.to_parquet(path := tmp_path / "stars.parquet")
        truth, found = table.set_index("source_id")["simulated_cluster"], []
        for _, own in search(path, tmp_path / "out", with_ages=False).members.groupby("cluster"):
            number = truth[own["source_id"]].mode()[0]
            found.append((number, f1_score(truth.index.isin(own["source_id"]), truth == number)))
        return sorted(found)

    return scores


def test_the_demo_from_near_to_far_with_a_pair_that_moves_alike(scores):
    numbers, f1 = zip(*scores(simulate_region().table), strict=True)
    assert numbers == (1, 2, 3, 4, 5, 6, 7)
    assert min(f1) > 0.85


@pytest.mark.parametrize("place", [(0, 0), (10, 90), (0, -89.8), (45, 41.81)], ids=["RA 0", "pole", "south", "corner"])
def test_the_place_on_the_sky_does_not_matter(scores, place):
    found = scores(turned(small_region().table, *place))
    assert [number for number, f1 in found if f1 > 0.85] == [number for number, _ in found] == [1, 2, 3]


def test_neighbours_on_either_side_of_a_pole_are_both_found(scores):
    pair = [
        SimulatedCluster(count, 0.5, 0, 0.6, 0, 0.5, 1.5, 10, east_deg) for count, east_deg in ((300, 0.2), (80, -0.2))
    ]
    table = simulate_field(pair, n_field_stars=8000, radius_deg=0.7, faint_limit_mag=18).table
    assert [number for number, _ in scores(turned(table, 0, 90))] == [1, 2]


def test_a_wide_cluster_on_the_corner_of_four_tiles_is_listed_once_and_whole(scores):
    ra_deg, dec_deg = (each[0] for each in Pixel(5, 5000).corners_deg)
    cluster, cone = SimulatedCluster(1500, -3, -2, 0.7, 0, 0.6, 8, 50), {"ra_deg": ra_deg, "dec_deg": dec_deg}
    ((_, f1),) = scores(
        simulate_field([cluster], n_field_stars=30_000, **cone, radius_deg=1.6, faint_limit_mag=18).table
    )
    assert f1 > 0.96


@pytest.mark.parametrize("east_deg", [0.45, 0.55])
def test_a_small_cluster_leaves_the_halo_of_a_large_one_that_is_centred_outside_its_field(scores, east_deg):
    large = SimulatedCluster(2500, -3, -2, 0.45, 0, 0.6, 9, 50)
    small = SimulatedCluster(150, -3.15, -2.1, 0.45, 0, 0.5, 1.5, 10, east_deg)
    found = scores(simulate_field([large, small], n_field_stars=25_000, radius_deg=1.4, faint_limit_mag=18).table)
    assert [(number, f1 > 0.9) for number, f1 in found] == [(1, True), (2, True)]


def test_a_long_cluster_is_not_cut_in_pieces(scores):
    table = simulate_field([SimulatedCluster(3000, -3, -2, 0.5, 0, 0.6, 3, 30)], radius_deg=2, faint_limit_mag=18).table
    ((_, f1),) = scores(
        table.assign(ra=np.where(table["simulated_cluster"], 3 * table["ra"] - 2 * 132.85, table["ra"]))
    )
    assert f1 > 0.96


def test_clusters_like_the_hyades_and_the_pleiades(scores):
    hyades = SimulatedCluster(500, 104, -28, 21, 39, 0.4, 200, 900)
    pleiades = SimulatedCluster(900, 20, -45, 7.4, 6, 0.6, 60, 400, -6, 4)
    field = {"n_field_stars": 8000, "radius_deg": 14, "field_distance_pc": 150, "faint_limit_mag": 18}
    table = simulate_field([hyades, pleiades], **field).table.query("parallax > 4.5")
    assert [(number, f1 > 0.95) for number, f1 in scores(table)] == [(1, True), (2, True)]


def test_a_cluster_whose_stars_are_all_fainter_than_19(scores):
    cluster = SimulatedCluster(300, -1.2, -0.9, 0.12, 0, 0.6, 1, 6, population=SimulatedPopulation(9.5, -0.3, 1.5))
    table = simulate_field([cluster], n_field_stars=30_000, radius_deg=0.55, field_distance_pc=3000).table
    ((_, f1),) = scores(table.query("simulated_cluster == 0 or phot_g_mean_mag > 19"))
    assert f1 > 0.75


def test_members_with_the_fields_colours_are_no_population():
    stars = simulate_field([SimulatedCluster(150, 5, 5, 0.7, core_radius_arcmin=2)], faint_limit_mag=18)
    assert population_sigma(find_members(stars)) > 6
    is_member, colour = stars.table["simulated_cluster"].to_numpy() == 1, stars["bp_rp"].copy()
    donors = np.flatnonzero(~is_member & (np.abs(stars["parallax"] - 0.7) < 2 * stars["parallax_error"]))
    gaps_mag = np.abs(stars["phot_g_mean_mag"][is_member, None] - stars["phot_g_mean_mag"][donors])
    colour[is_member] = colour[donors[gaps_mag.argmin(axis=1)]] + np.random.default_rng(0).normal(0, 0.03, 150)
    assert abs(population_sigma(find_members(plain(stars, bp_rp=colour)))) < 3


@pytest.mark.parametrize(
    ("file", "names", "most"),
    [
        ("fields/king11.dat", {"King 11", "PTB 9", "HSC 936", "CWNU 2851"}, 5),
        ("hard/cassiopeia.csv.gz", {"NGC 7788", "NGC 7790", "Berkeley 58"}, 27),
        ("hard/m92.csv.gz", {"NGC 6341"}, 1),
        ("fields/m67_wide.csv", {"NGC 2682"}, 1),
        ("fields/empty_high_latitude.csv", set(), 0),
    ],
)
def test_real_fields_give_their_clusters_by_name(search, data, tmp_path, file, names, most):
    catalogues = [
        data / "reference" / name for name in ("hunt2024_clusters.csv", "ucc_clusters.csv.gz", "globulars.csv")
    ]
    rows = search(data / file, tmp_path, catalogues=catalogues, with_ages=False).catalogue
    assert names <= set(rows["name"].dropna())
    assert len(rows) <= most


def test_72_published_clusters_in_120_square_degrees(data, tmp_path):
    scorer = runpy.run_path(str(data.parent / "region.py"))
    stars = scorer["build"](data / "region", False)
    stars.drop(columns="cluster").to_parquet(tmp_path / "region.parquet")
    score = scorer["score"](stars, search_sky(tmp_path / "region.parquet", tmp_path / "out", with_ages=False).members)
    assert (score["found"] >= 68, score["f1"] >= 0.93, score["false"] <= 1) == (True, True, True), score
