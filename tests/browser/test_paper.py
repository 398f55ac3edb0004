import zipfile

import pandas as pd
from playwright.sync_api import expect

from tests.browser.driver import served
from tests.simulated import young_isochrones


def test_hand_edits_survive_a_rerun_and_a_reload_and_reach_the_exports(ui, tmp_path):
    members = ui.n_members
    ui.drag("cmd", [(0, 10), (0.55, 10), (0.55, 12), (0, 12), (0, 10)])
    marks = ui.column("mark")
    n_removed, n_inside = len(ui.selected), sum(marks[index] >= 2 for index in ui.selected)
    assert n_inside > 3
    ui.click("[data-name=remove]")
    assert ui.n_members == members - n_inside
    ui.click("[data-name=add]")
    ui.click("[data-action=undo]")
    assert ui.n_members == members - n_inside

    ui.click("[data-part=method] [data-name=mlmoc]")
    edited = ui.n_members
    ui.page.reload()
    ui.wait_for_start()
    assert ui.n_members == edited
    ui.open_card("export")
    assert (pd.read_csv(ui.download("[data-action=all_stars]", tmp_path))["tier"] == "removed").sum() == n_removed

    report = ui.download("[data-action=report]", tmp_path)
    figures = zipfile.ZipFile(ui.download("[data-action=figures][data-name=pdf]", tmp_path))
    assert figures.read("cluster_overview.pdf").startswith(b"%PDF")
    ui.page.goto(report.as_uri())
    expect(ui.page.locator("#methods")).to_contain_text(f"removed {n_removed}")
    assert ui.page.evaluate("[...document.images].filter((image) => image.naturalWidth > 900).length") == 6


def test_every_card_fills_in_for_a_cluster_and_for_an_empty_field(ui, empty_file):
    for file in (None, empty_file):
        if file:
            ui.upload(file)
        for tab in ("cluster", "checks", "export"):
            ui.open_card(tab)
            ui.page.evaluate(f"document.querySelectorAll('#tab-{tab} details').forEach((card) => card.open = true)")
            for part in ui.page.locator(f"#tab-{tab} [data-part]").all():
                expect(part).not_to_be_empty()
        if not file:
            ui.open_card("checks")
            for trial in ("stability", "recovery"):
                ui.click(f"#card-{trial} [data-action=start]")
                expect(ui.page.locator(f"#card-{trial} [data-action=export]")).to_be_visible()
        expect(ui.page.locator("[data-part=activity] .error")).to_have_count(0)


def test_an_isochrone_is_fitted_moved_and_remembered(open_page, cluster_file, tmp_path, cache_folder):
    (isochrones := tmp_path / "young.dat").write_text(young_isochrones())
    with served(cluster_file) as (url, _):
        page = open_page(url)
        members = page.n_members
        page.open_card("cluster", "isochrone")
        page.upload(isochrones, "#isochrone-file")
        expect(page.page.locator("#edge")).to_contain_text("edge of the grid in age")
        colour, magnitude = page.model("isochrone", "[m.data.x[0], m.data.y[0]]")
        page.slide("extinction_av_mag", 0.5)
        assert page.model("isochrone", "m.data.x[0]") > colour + 0.5
        page.click("#absolute_magnitude")
        assert page.model("isochrone", "m.data.y[0]") < magnitude - 5
        assert page.n_members == members
    with served(cluster_file) as (url, _):
        page = open_page(url)
        page.open_card("cluster", "isochrone")
        expect(page.page.locator("#card-isochrone")).to_contain_text("young.dat")
