"""What the search of a region finds, and what it does not."""

import runpy

import numpy as np
import pytest

from mlmoc_core import (
    Pipeline,
    Settings,
    SimulatedCluster,
    SimulatedPopulation,
    find_members,
    found_in,
    search_sky,
    simulate_field,
)
from mlmoc_core.analysis.population.likeness import population_sigma
from mlmoc_core.models.region import simulate_region
from mlmoc_core.runs.search import cutouts
from mlmoc_core.runs.store import tiles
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


def test_a_wide_cluster_on_the_corner_of_four_tiles_is_listed_once_and_whole(scores, monkeypatch):
    monkeypatch.setattr(tiles, "_MOST_STARS", 10_000)
    cluster, cone = SimulatedCluster(1500, -3, -2, 0.7, 0, 0.6, 8, 50), {"ra_deg": 45, "dec_deg": 0}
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
        ("fields/king11.dat", {"King 11", "PTB 9", "HSC 936"}, 5),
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


@pytest.mark.parametrize("name", ["king11.dat", "ngc2323.fits", "ic4651.csv", "hyades.csv", "berkeley56.dat"])
def test_a_search_of_a_field_gives_the_clusters_and_the_members_of_a_run(search, field, data, tmp_path, name):
    pipeline, found = Pipeline(field(name)), search(data / "fields" / name, tmp_path, with_ages=False)
    n_members = [pipeline.run(each.choose(Settings())).n_members for each in found_in(pipeline.run())]
    assert sorted(found.catalogue["n_members"]) == pytest.approx(sorted(n_members), rel=0.02)


def test_the_hard_regions(search, data, tmp_path):
    catalogues = [data / "reference" / name for name in ("hunt2024_clusters.csv", "ucc_clusters.csv.gz")]
    orion, vela, cassiopeia = (
        search(data / "hard" / f"{name}.csv.gz", tmp_path / name, catalogues=catalogues, with_ages=False)
        for name in ("orion", "vela", "cassiopeia")
    )
    assert not any(each.members.duplicated(["ra", "dec"]).any() for each in (orion, vela, cassiopeia))
    assert {"ASCC 20", "OCSN 65", "Briceno 1", "NGC 1980"} <= set(orion.catalogue["name"].dropna())
    assert set(vela.catalogue["status"]) == {"known"}
    assert {"Pismis 6", "NGC 2645", "Pismis 8"} & set(vela.catalogue["name"]) == {"Pismis 6", "Pismis 8"}  # one alias
    # The catalogues give 1.5' and 5.6'.
    assert 1.5 < vela.catalogue.set_index("name")["half_number_radius_arcmin"]["Pismis 8"] < 5.6
    rows = cassiopeia.catalogue.dropna(subset="name").set_index("name")
    assert {"NGC 7788", "NGC 7790", "Berkeley 58", "FSR 0451", "UBC 406"} <= set(rows.index)
    assert rows.loc["UBC 405", ["contamination", "expected_purity"]].isna().all()


def test_a_list_does_not_end_at_the_first_field_that_is_cut_out(scores, monkeypatch):
    monkeypatch.setattr(cutouts, "_MANY_STARS", 1000)
    cluster = SimulatedCluster(3000, -3, -2, 0.2, 0, 0.6, 3, 90)
    ((_, f1),) = scores(simulate_field([cluster], n_field_stars=8000, radius_deg=1.6, faint_limit_mag=18).table)
    assert f1 > 0.98


def test_a_folder_of_small_cones_with_different_cuts_gives_each_cones_cluster_and_no_other(search, tmp_path):
    (folder := tmp_path / "cones").mkdir()
    field = {"n_field_stars": 40_000, "radius_deg": 1.2, "faint_limit_mag": 18, "field_distance_pc": 1000}
    sky = simulate_field([], **field).table.drop(columns="source_id")
    in_cone = np.hypot(sky["ra"] - 132.85, sky["dec"] - 11.81) < 0.3
    sky[in_cone].to_parquet(folder / "all.parquet")
    sky[~in_cone & (sky["ra"] > 132.85)].query("parallax > 1").to_parquet(folder / "near.parquet")
    sky[~in_cone & (sky["ra"] < 132.85)].query("0.4 < parallax < 0.8").to_parquet(folder / "slice.parquet")
    for number, parallax_mas in enumerate((0.3, 0.65, 2.4)):  # each cluster overflows its cone
        cluster = SimulatedCluster(900, -4, 0.4, parallax_mas, core_radius_arcmin=9)
        cone = simulate_field([cluster], n_field_stars=1500, radius_deg=0.15, ra_deg=20 * number + 20, seed=number)
        cone.table.drop(columns="source_id").to_parquet(folder / f"{number}.parquet")
    rows = search(folder, tmp_path / "out", with_ages=False).catalogue
    assert sorted(rows["parallax"]) == pytest.approx([0.3, 0.65, 2.4], abs=0.03)


def test_chance_clumps_score_as_no_population_and_the_pleiades_as_one(field):
    assert population_sigma(find_members(field("pleiades.fits"))) > 4
    pipeline, scores = Pipeline(stars := field("ngc103.csv")), []
    for row in np.random.default_rng(0).choice(stars.usable_down_to(17), 12):
        values = [stars[name][row] for name in ("pmra", "pmdec", "parallax", "ra", "dec")]
        rows = stars.usable_down_to(18)
        gaps = np.column_stack([stars.kinematics(rows), *stars.positions_deg(rows)]) - values
        clump = rows[np.argsort(np.linalg.norm(gaps / [0.3, 0.3, 0.06, 0.06, 0.03], axis=1))[:40]]
        scores.append(population_sigma(pipeline.run(_listing(pipeline.run(), clump))))
    assert abs(np.mean(scores)) < 1.2
    assert max(scores) < 4


def _listing(result, rows):
    """Settings that put these rows in place of a result's members."""
    return result.moving(rows, True, result.moving(np.setdiff1d(result.member_rows, rows), False))


def test_72_published_clusters_in_120_square_degrees(data, tmp_path):
    scorer = runpy.run_path(str(data.parent / "region.py"))
    stars = scorer["build"](data / "region", False)
    stars.drop(columns="cluster").to_parquet(tmp_path / "region.parquet")
    score = scorer["score"](stars, search_sky(tmp_path / "region.parquet", tmp_path / "out", with_ages=False).members)
    assert (score["found"] >= 68, score["f1"] >= 0.935, score["false"] <= 1) == (True, True, True), score
