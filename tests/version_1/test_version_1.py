"""What format version 1 stored opens whole, and means what it meant. README.md says how the files were made."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from mlmoc_app.cli.main import main
from mlmoc_app.state.link import origin_request, read_link
from mlmoc_core import Pipeline, Request, Settings, fetch_stars, find_members, read_stars, run_batch
from mlmoc_core.io.archive import download
from mlmoc_core.io.archive.fetch import downloads
from mlmoc_core.methods.registry import METHODS
from tests.app.rig import Rig

HERE = Path(__file__).parent
MEMBERS = {name: set(map(int, ids.split())) for name, ids in json.loads((HERE / "members.json").read_text()).items()}
LEFTOVERS = {"min_cluster_size": 25, "selection": "leaf", "max_ruwe": 1.3}
MEANINGS = {
    "default": Settings(max_g_mag=19.5),
    "mlmoc": Settings(method="mlmoc", max_g_error_mag=0.002, min_parallax_mas=0.5),
    "hdbscan": Settings(method="hdbscan", **LEFTOVERS),
    "paper": Settings.preset("paper"),
    "leftovers": Settings(),
}


def stored(name):
    return Settings().updated_from_toml((HERE / f"{name}.toml").read_text())


def member_ids(result):
    return set(result.stars.source_id[result.member])


def nearly_the_same(now, then):
    """A method may be improved, and move a few stars. A cut that is lost or gained moves many more."""
    return len(now ^ then) <= 0.03 * len(then)


def cuts_in(pipeline, settings):
    return [step.label for step in pipeline.task(settings).selection.steps]


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(read_stars(HERE / "analysis.mlmoc"))


@pytest.fixture
def old_cache(cache_folder, monkeypatch):
    shutil.copytree(HERE / "cache", cache_folder)
    monkeypatch.setattr(download, "download", lambda *_: pytest.fail("the cached download was not used"))


@pytest.fixture
def old_batch(tmp_path):
    return shutil.copytree(HERE / "batch", tmp_path / "batch")


def test_a_saved_analysis_keeps_its_stars_columns_settings_and_edits(pipeline):
    stars, result = pipeline.stars, pipeline.run()
    written = pd.read_parquet(HERE / "analysis.mlmoc")
    pd.testing.assert_frame_equal(stars.table, written, check_dtype=False)
    assert (stars["ra"].tolist(), stars["dec"].tolist()) == (written["alpha"].tolist(), written["delta"].tolist())
    assert (stars.name, result.settings.max_g_mag) == ("field.csv", 19.5)
    added, removed = result.edited_rows
    assert (result.member[added].tolist(), result.member[removed].tolist()) == ([True], [False, False])
    assert nearly_the_same(member_ids(result), MEMBERS["analysis"])


@pytest.mark.parametrize("name", MEANINGS)
def test_a_settings_file_gives_the_members_that_it_gave(pipeline, tmp_path, name):
    flags = ["--preset", "default", "--settings", str(HERE / f"{name}.toml"), "--out", str(tmp_path / "members.csv")]
    assert main(["run", str(HERE / "analysis.mlmoc"), *flags]) == 0
    members = set(pd.read_csv(tmp_path / "members.csv")["source_id"])
    assert members == member_ids(pipeline.run(MEANINGS[name]))
    assert nearly_the_same(members, MEMBERS[name])


@pytest.mark.parametrize("name", MEANINGS)
def test_a_settings_file_loses_nothing_when_it_is_saved_again(name):
    assert Settings().updated_from_toml(stored(name).to_toml()) == stored(name)


@pytest.mark.parametrize("method", METHODS)
def test_the_default_cuts_that_every_file_named_cut_under_mlmoc_only(pipeline, method):
    assert "max_g_error_mag = 0.005" in (HERE / "default.toml").read_text()
    expected = ["With photometry", "Parallax ≥ 0", "G error < 0.005"] if method == "mlmoc" else []
    assert cuts_in(pipeline, stored("default").updated({"method": method})) == expected


@pytest.mark.parametrize("method", METHODS)
def test_changed_cuts_apply_only_under_the_method_that_had_them(pipeline, method):
    def cuts(name):
        return cuts_in(pipeline, stored(name).updated({"method": method}))

    assert ("G error < 0.002" in cuts("mlmoc")) == ("Parallax ≥ 0.5" in cuts("mlmoc")) == (method == "mlmoc")
    assert ("RUWE < 1.3" in cuts("leftovers")) == ("RUWE < 1.3" in cuts("hdbscan")) == (method == "hdbscan")


def test_leftover_values_come_back_with_their_method(pipeline):
    switched = stored("leftovers").updated({"method": "hdbscan"})
    assert {name: getattr(switched, name) for name in LEFTOVERS} == LEFTOVERS
    assert nearly_the_same(member_ids(pipeline.run(switched)), MEMBERS["hdbscan"])


@pytest.mark.parametrize("method", ["mlmoc", "hdbscan"])
def test_the_paper_preset_still_follows_both_papers(method):
    then, now = (settings.updated({"method": method}) for settings in (stored("paper"), Settings.preset("paper")))
    assert then.as_dict() == now.as_dict()


def test_a_cached_download_is_listed_and_opens_with_no_network(old_cache, pipeline):
    ((request, entry),) = downloads()
    assert request == Request("M67", 1.1, cuts={"max_g_mag": 20.0})
    stars, served = fetch_stars(request), pipeline.stars.table.query("phot_g_mean_mag < 20")
    assert (stars.name, stars.release, len(stars)) == ("M67 (Gaia DR3)", "DR3", entry.n_rows)
    assert stars.source_id.tolist() == served["source_id"].tolist()
    assert stars["pmra"].tolist() == served["pmra"].tolist()
    assert "FROM gaiadr3.gaia_source" in stars.query


def test_a_link_opens_its_field_with_its_settings(old_cache):
    origin, settings = read_link((HERE / "link.txt").read_text().strip())
    result = find_members(fetch_stars(origin_request(origin)), settings)
    assert nearly_the_same(member_ids(result), MEMBERS["link"])
    assert (settings.member_probability, settings.max_ruwe, settings.max_g_error_mag) == (0.7, None, None)
    assert settings.updated({"method": "mlmoc"}).max_g_error_mag == 0.002
    switched = settings.updated({"method": "hdbscan"})
    assert {name: getattr(switched, name) for name in LEFTOVERS} == LEFTOVERS


@pytest.mark.slow
def test_a_batch_folder_is_served_with_the_settings_of_each_target(old_batch, monkeypatch):
    sites = []
    monkeypatch.setattr("mlmoc_app.server.serve.serve", lambda site, *_, **__: sites.append(site))
    assert main(["serve", str(old_batch), "--no-browser"]) == 0
    (site,) = sites
    entries = list(site.run.entries.values())
    assert site.settings == entries[0].settings
    assert [(e.settings.method, e.settings.max_ruwe) for e in entries] == [("error-aware", None), ("hdbscan", 1.3)]
    for entry, row in zip(entries, site.run.table.itertuples(), strict=True):
        then = set(pd.read_csv(old_batch / row.members_file)["source_id"])
        assert row.n_members == len(then)
        assert nearly_the_same(member_ids(find_members(entry.open(), entry.settings)), then)


@pytest.mark.slow
def test_a_batch_folder_can_be_resumed(old_batch, tmp_path):
    (old_batch / "records" / "demo-2.json").unlink()
    (old_batch / "demo-2_members.csv").unlink()
    (table := tmp_path / "targets.csv").write_text("target,method,max_g_mag,max_ruwe\ndemo,,13,\ndemo,hdbscan,13,1.3\n")
    catalogue = run_batch([table], old_batch, workers=1)
    assert catalogue["status"].tolist() == ["ok", "ok"]
    assert set(pd.read_csv(HERE / "batch" / "catalogue.csv")) <= set(catalogue)
    counts = [len(pd.read_csv(old_batch / name)) for name in ("demo_members.csv", "demo-2_members.csv")]
    assert catalogue["n_members"].tolist() == counts


@pytest.mark.slow
def test_a_link_to_the_demo_opens_the_same_stars(small):
    then = pd.read_csv(HERE / "batch" / "demo_members.csv").set_index("source_id")
    rig = Rig(small, f"v=1&target=demo&removed={then.index[0]}")
    for state in (rig.state, Rig(small, rig.address[0]).state):
        now = state.field.stars.table.set_index("source_id").loc[then.index]
        pd.testing.assert_frame_equal(now, then[now.columns], check_dtype=False)
        assert len(state.result.edited_rows[1]) == 1
