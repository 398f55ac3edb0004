import zipfile

import pandas as pd
from playwright.sync_api import expect

from tests.browser.driver import served
from tests.simulated import catalogue, young_isochrones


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
    assert ui.page.evaluate("[...document.images].filter((image) => image.naturalWidth > 900).length") == 14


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


def test_the_age_follows_its_sliders_and_a_file_of_isochrones(open_page, cluster_file, tmp_path):
    (isochrones := tmp_path / "young.dat").write_text(young_isochrones())
    with served(cluster_file) as (url, _):
        page = open_page(url)
        members, age = page.n_members, page.page.locator(".fitted").first
        expect(age).to_contain_text("Gyr")
        expect(page.page.locator(".fitted").last).to_have_text("Bound yes")
        colour = page.model("isochrone", "m.data.x[0]")
        page.open_page("Age & orbit")
        expect(page.page.locator(".card-galaxy")).to_contain_text("Eccentricity")
        page.slide("extinction_av_mag", 0.5)
        expect(age).to_contain_text("poor fit")
        assert page.model("isochrone", "m.data.x[0]") != colour
        page.click(".control-extinction_av_mag .restore")
        expect(age).to_contain_text("Gyr")
        page.upload(isochrones, "isochrone")
        expect(page.page.locator(".card-population")).to_contain_text("edge of the grid in age")
        expect(age).to_contain_text(">")
        assert page.n_members == members
        page.page.reload()
        page.wait_for_start()
        page.open_page("Age & orbit")
        expect(page.page.locator(".card-population")).to_contain_text("young.dat")


def test_a_catalogue_names_the_page_and_the_downloads(ui, stars, tmp_path):
    catalogue(stars).assign(Type="m").to_csv(path := tmp_path / "published.csv", index=False)
    ui.open_page("Cluster")
    ui.upload(path, "catalogue")
    expect(ui.page.locator(".card-found")).to_contain_text("Type: moving group.")
    expect(ui.page.locator(".field-name")).to_have_text("Mock 1 (moving group) in cluster.csv")
    ui.open_page("Export")
    assert ui.download(".members", tmp_path).name == "Mock_1_members.csv"
    figures = zipfile.ZipFile(ui.download(".figures-pdf", tmp_path))
    assert "Mock_1_overview.pdf" in figures.namelist()
