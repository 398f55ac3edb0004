import numpy as np
import pytest
from hdbscan import HDBSCAN

from mlmoc_core import (
    MlmocError,
    Pipeline,
    Settings,
    SimulatedCluster,
    Study,
    Watch,
    embed,
    find_members,
    found_in,
    hunt_reffert,
    member_table,
    read_stars,
    scan,
    simulate_field,
    summarise,
)
from mlmoc_core.analysis.validation.quality import true_quality
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.methods.hdbscan import features, fitting
from tests.science.fields import plain
from tests.simulated import CLUSTER_NAME, catalogue

DEFAULT = Settings().updated({"method": "hdbscan"})
PAPER = Settings.preset("paper").updated({"method": "hdbscan"})


def test_ngc_2516_matches_the_paper_and_the_catalogue(field, hunt_file):
    summary = summarise(Study(find_members(field("ngc2516.csv"), DEFAULT), catalogue=hunt_reffert(hunt_file)))
    assert summary["n_members"] >= 900
    assert (summary["pmra_median"], summary["pmdec_median"]) == pytest.approx((-4.652, 11.211), abs=0.05)
    assert summary["parallax_median"] == pytest.approx(2.429, abs=0.01)
    assert summary["groups"][0]["identity"] == summary["match"]["name"] == "NGC 2516"
    assert summary["match"]["residual"]["pmra"] == pytest.approx(summary["pmra_median"] + 4.634, abs=0.001)


@pytest.mark.slow
def test_the_preset_is_the_papers_recipe_on_a_simulated_field_of_its_size():
    cluster = SimulatedCluster(1900, -4.65, 11.21, 2.43, 24, 0.9, 18, 140)
    stars = simulate_field(
        [cluster],
        n_field_stars=27_000,
        ra_deg=119.5,
        dec_deg=-60.75,
        radius_deg=2,
        faint_limit_mag=18,
        field_distance_pc=1100,
    )
    result = find_members(stars, PAPER)
    cone = stars.table.query(
        "parallax / parallax_error > 5 and ruwe < 1.4 and phot_g_mean_mag < 18 and 1 <= parallax <= 4"
    )
    assert len(result.fit.rows) == len(cone) == pytest.approx(13_537, rel=0.1)

    features = cone.loc[result.fit.rows, ["pmra", "pmdec", "parallax", "ra", "dec"]]
    scaled = (features - features.mean()) / features.std(ddof=0)
    labels = HDBSCAN(80, 20, approx_min_span_tree=False).fit_predict(scaled)
    assert result.group[result.fit.rows].tolist() == labels.tolist()
    assert result.detected
    assert result.means.median == pytest.approx([-4.65, 11.21, 2.43], abs=0.05)
    assert true_quality(result).purity > 0.9


def test_a_file_of_members_is_not_called_noise(data):
    result = find_members(read_stars(data / "odd" / "m67_members_only.csv"), DEFAULT)
    assert result.detected
    assert result.n_members > 0.7 * len(result.stars)


def test_a_diffuse_group_is_a_candidate_and_choosing_it_confirms_nothing():
    pipeline = Pipeline(simulate_field(n_field_stars=9000, seed=5))
    cluster, diffuse = found_in(pipeline.run(DEFAULT), Catalogue(catalogue(pipeline.stars)))
    assert (cluster.identity, cluster.validated, cluster.chosen) == (CLUSTER_NAME, True, True)
    assert (diffuse.identity, diffuse.validated) == ("candidate", False)
    chosen = pipeline.run(diffuse.choose(DEFAULT))
    assert set(member_table(chosen)["group"]) == {diffuse.label}
    assert not chosen.detected


def test_only_min_samples_and_the_features_rebuild_the_tree(small, monkeypatch):
    builds, build = [], fitting.build_tree
    monkeypatch.setattr(fitting, "build_tree", lambda *arguments: builds.append(1) or build(*arguments))
    pipeline = Pipeline(small)
    for change in ({}, {"min_cluster_size": 33}, {"selection": "leaf"}, {"epsilon": 0.1}, {"min_strength": 0.9}):
        pipeline.run(DEFAULT.updated(change))
    assert len(builds) == 1
    for change in ({"min_samples": 7}, {"sky_weight": 0}, {"max_ruwe": 1.4}):
        assert pipeline.run(DEFAULT.updated(change)).detected
    assert len(builds) == 4


def test_a_scan_agrees_with_single_runs(small):
    scanned = scan(Pipeline(small), DEFAULT)
    cell = scanned.cells.iloc[7]
    assert find_members(small, DEFAULT.updated(cell.drop("n_members").to_dict())).n_members == cell["n_members"]
    assert scanned.kept_share.sum() == pytest.approx(scanned.cells["n_members"].mean())
    assert np.median(scanned.kept_share[small.table["simulated_cluster"] == 1]) > 0.8


def test_a_large_field_keeps_the_stars_nearest_the_cluster_however_faint(monkeypatch):
    monkeypatch.setattr(features, "_MOST_STARS", 4000)
    stars = simulate_field([SimulatedCluster(500)], n_field_stars=16_000)
    result = find_members(stars, DEFAULT)
    faint = (stars.table["simulated_cluster"] == 1) & (stars["phot_g_mean_mag"] > 19)
    assert len(result.fit.rows) == 4000
    assert np.isin(np.flatnonzero(faint), result.fit.rows).mean() > 0.9
    assert stars["phot_g_mean_mag"][result.member_rows].max() > 19.5


@pytest.mark.slow
def test_umap_can_be_cancelled(small):
    watch = Watch(lambda progress: watch.cancel())
    with pytest.raises(MlmocError, match="Cancelled"):
        embed(Pipeline(plain(small)), DEFAULT, watch)
