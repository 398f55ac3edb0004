import pytest
from playwright.sync_api import expect

from mlmoc_app.cli.main import main
from mlmoc_core import Settings, find_members


def test_sliders_rerun_the_pipeline_and_automatic_comes_back(m67, field):
    automatic = m67.n_members
    width = m67.slide("pm_window_mas_yr", 0.1)
    assert m67.model("window", "m.right - m.left") == pytest.approx(width)
    expected = find_members(field("m67.csv"), Settings().updated({"pm_window_mas_yr": width}))
    assert m67.n_members == expected.n_members != automatic
    m67.click("#control-pm_window_mas_yr [data-action=restore]")
    assert m67.n_members == automatic
    assert float(m67.page.input_value("#pm_window_mas_yr")) > width


def test_a_threshold_sends_little(m67):
    before, members = m67.bytes_received, m67.n_members
    m67.type("member_probability", 0.05)
    assert m67.n_members > members
    assert sum(mark >= 2 for mark in m67.column("mark")) == m67.n_members
    assert m67.bytes_received - before < 25_000


def test_a_bad_value_is_a_sentence_and_the_result_stays(m67):
    members = m67.n_members
    m67.type("member_probability", 7)
    expect(m67.page.locator("[data-part=activity] .error")).to_contain_text("must be a number from 0.01 to 1")
    assert m67.n_members == members


def test_one_click_gives_one_download(m67, tmp_path):
    m67.download("header [data-action=members]", tmp_path)
    m67.open_card("export")
    m67.download("[data-action=settings]", tmp_path)
    m67.settle()
    assert len(m67.downloads) == len(set(m67.downloads)) == 2


def test_the_download_equals_a_run_with_the_downloaded_settings(m67, data, tmp_path):
    automatic = m67.n_members
    m67.slide("max_g_mag", 0.6)
    m67.slide("member_probability", 0.8)
    assert 0 < m67.n_members < automatic
    members = m67.download("header [data-action=members]", tmp_path)
    m67.open_card("export")
    settings = m67.download("[data-action=settings]", tmp_path)
    out = tmp_path / "run.csv"
    assert main(["run", str(data / "fields" / "m67.csv"), "--settings", str(settings), "--out", str(out)]) == 0
    assert members.name == "m67_members.csv"
    assert members.read_bytes() == out.read_bytes()
    assert len(out.read_text().splitlines()) == m67.n_members + 1

    tuned = m67.n_members
    m67.click("[data-name=default]")
    assert m67.n_members == automatic
    m67.upload(settings)
    assert m67.n_members == tuned
