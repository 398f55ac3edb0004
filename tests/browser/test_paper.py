import zipfile

import pandas as pd
from playwright.sync_api import expect

from tests.browser.driver import served
from tests.simulated import young_isochrones


def test_hand_edits_survive_a_rerun_and_a_reload_and_reach_the_exports(ui, tmp_path):
    members = ui.n_members
    ui.drag("cmd", [(0, 10), (0.55, 10), (0.55, 12), (0, 12), (0, 10)])
    marks = ui.column("mark")
    n_inside = sum(marks[index] >= 2 for index in ui.selected)
    assert n_inside > 3
    ui.click(".remove")
    assert ui.n_members == members - n_inside
    ui.click(".add")
    ui.click(".undo")
    assert ui.n_members == members - n_inside

    ui.choose_method("ML-MOC")
    edited = ui.n_members
    ui.page.reload()
    ui.wait_for_start()
    assert ui.n_members == edited
    ui.open_page("Export")
    assert (pd.read_csv(ui.download(".all-stars", tmp_path))["tier"] == "removed").sum() == n_inside

    report = ui.download(".report", tmp_path)
    figures = zipfile.ZipFile(ui.download(".figures-pdf", tmp_path))
    assert figures.read("cluster_overview.pdf").startswith(b"%PDF")
    ui.page.goto(report.as_uri())
    expect(ui.page.locator("#methods")).to_contain_text(f"removed {n_inside}")
    assert ui.page.evaluate("[...document.images].filter((image) => image.naturalWidth > 900).length") == 6


def test_every_card_fills_in_for_a_cluster_and_for_an_empty_field(ui, empty_file):
    for file in (None, empty_file):
        if file:
            ui.upload(file)
        for page in ("Cluster", "Checks", "Export"):
            ui.open_page(page)
            for card in ui.page.locator(f".page-{page.lower()} .card").all():
                expect(card.locator("p, li, dl, canvas").locator("visible=true").first).to_be_visible()
        if not file:
            ui.open_page("Checks")
            for trial in ("stability", "recovery"):
                ui.click(f".card-{trial} .start")
                expect(ui.button(f".card-{trial} .export")).to_be_enabled()
        expect(ui.error).to_have_count(0)


def test_an_isochrone_is_fitted_moved_and_remembered(open_page, cluster_file, tmp_path, cache_folder):
    (isochrones := tmp_path / "young.dat").write_text(young_isochrones())
    with served(cluster_file) as (url, _):
        page = open_page(url)
        members = page.n_members
        page.open_page("Cluster")
        page.upload(isochrones, "isochrone")
        expect(page.page.locator("#edge")).to_contain_text("edge of the grid in age")
        colour, magnitude = page.model("isochrone", "[m.data.x[0], m.data.y[0]]")
        page.slide("extinction_av_mag", 0.5)
        assert page.model("isochrone", "m.data.x[0]") > colour + 0.5
        page.tick("absolute_magnitude")
        assert page.model("isochrone", "m.data.y[0]") < magnitude - 5
        assert page.n_members == members
    with served(cluster_file) as (url, _):
        page = open_page(url)
        page.open_page("Cluster")
        expect(page.page.locator(".card-isochrone")).to_contain_text("young.dat")
