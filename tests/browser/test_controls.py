import filecmp

import pytest
from playwright.sync_api import expect

from mlmoc_app.cli.main import main
from mlmoc_core import Settings, find_members


def test_sliders_rerun_the_pipeline_and_automatic_comes_back(ui, stars):
    automatic = ui.n_members
    width = ui.slide("pm_window_mas_yr", 0.1)
    assert ui.model("window", "m.right - m.left") == pytest.approx(width)
    expected = find_members(stars, Settings().updated({"pm_window_mas_yr": width}))
    assert ui.n_members == expected.n_members != automatic
    ui.click(".control-pm_window_mas_yr .restore")
    assert ui.n_members == automatic
    assert float(ui.entry("pm_window_mas_yr").input_value()) > width


def test_a_threshold_sends_little(ui):
    before, members = ui.bytes_received, ui.n_members
    ui.type("member_probability", 0.05)
    assert ui.n_members > members
    assert sum(mark >= 2 for mark in ui.column("mark")) == ui.n_members
    assert ui.bytes_received - before < 25_000


def test_a_bad_value_is_a_sentence_and_the_result_stays(ui):
    members = ui.n_members
    ui.type("member_probability", 7)
    expect(ui.error).to_contain_text("must be a number from 0.01 to 1")
    assert ui.n_members == members


def test_one_click_gives_one_download(ui, tmp_path):
    ui.download(".download", tmp_path)
    ui.open_page("Export")
    ui.download(".settings", tmp_path)
    ui.settle()
    assert len(ui.downloads) == len(set(ui.downloads)) == 2


def test_the_download_equals_a_run_with_the_downloaded_settings(ui, cluster_file, tmp_path):
    automatic = ui.n_members
    ui.slide("max_g_mag", 0.6)
    ui.slide("member_probability", 0.8)
    assert 0 < ui.n_members < automatic
    members = ui.download(".download", tmp_path)
    ui.open_page("Export")
    settings = ui.download(".settings", tmp_path)
    out = tmp_path / "run.csv"
    assert main(["run", str(cluster_file), "--settings", str(settings), "--out", str(out)]) == 0
    assert members.name == "cluster_members.csv"
    assert filecmp.cmp(members, out, shallow=False)  # pytest would take an hour to show how two tables differ
    assert len(out.read_text().splitlines()) == ui.n_members + 1

    tuned = ui.n_members
    ui.click(".preset-default")
    assert ui.n_members == automatic
    ui.upload(settings)
    assert ui.n_members == tuned


def test_a_slider_follows_a_typed_value_and_the_arrow_keys(ui):
    ui.type("member_probability", 0.9)
    expect(ui.handle("member_probability")).to_have_attribute("aria-valuenow", "0.9")
    ui.handle("member_probability").focus()
    ui.press("ArrowLeft", "ArrowLeft")
    expect(ui.entry("member_probability")).to_have_value("0.88")


def test_a_click_on_the_chosen_method_changes_nothing(ui):
    ui.type("member_probability", 0.9)
    ui.choose_method("Error-aware")
    expect(ui.entry("member_probability")).to_have_value("0.9")


def test_the_buttons_for_edits_stay_where_they_are(ui):
    def places():
        return [ui.button(f".{name}").bounding_box() for name in ("add", "remove", "leave", "undo", "deselect")]

    before = places()
    ui.click_row()
    ui.click(".remove")
    assert places() == before
    expect(ui.button(".remove")).to_be_disabled()
