import zipfile

import pandas as pd
from playwright.sync_api import expect

from tests.browser.driver import served


def test_hand_edits_survive_a_rerun_and_a_reload_and_reach_the_exports(m67, tmp_path):
    members = m67.n_members
    m67.drag("cmd", [(0, 10), (0.55, 10), (0.55, 12), (0, 12), (0, 10)])
    marks = m67.column("mark")
    n_removed, n_inside = len(m67.selected), sum(marks[index] >= 2 for index in m67.selected)
    assert n_inside > 3
    m67.click("[data-name=remove]")
    assert m67.n_members == members - n_inside
    m67.click("[data-name=add]")
    m67.click("[data-action=undo]")
    assert m67.n_members == members - n_inside

    m67.click("[data-part=method] [data-name=mlmoc]")
    edited = m67.n_members
    m67.page.reload()
    m67.wait_for_start()
    assert m67.n_members == edited
    m67.open_card("export")
    assert (pd.read_csv(m67.download("[data-action=all_stars]", tmp_path))["tier"] == "removed").sum() == n_removed

    report = m67.download("[data-action=report]", tmp_path)
    figures = zipfile.ZipFile(m67.download("[data-action=figures][data-name=pdf]", tmp_path))
    assert figures.read("m67_overview.pdf").startswith(b"%PDF")
    m67.page.goto(report.as_uri())
    expect(m67.page.locator("#methods")).to_contain_text(f"removed {n_removed}")
    assert m67.page.evaluate("[...document.images].filter((image) => image.naturalWidth > 900).length") == 6


def test_every_card_fills_in_for_a_cluster_and_for_an_empty_field(m67, data):
    for file in (None, data / "fields" / "empty_high_latitude.csv"):
        if file:
            m67.upload(file)
        for tab in ("cluster", "checks", "export"):
            m67.open_card(tab)
            m67.page.evaluate(f"document.querySelectorAll('#tab-{tab} details').forEach((card) => card.open = true)")
            for part in m67.page.locator(f"#tab-{tab} [data-part]").all():
                expect(part).not_to_be_empty()
        if not file:
            m67.open_card("checks")
            for trial in ("stability", "recovery"):
                m67.click(f"#card-{trial} [data-action=start]")
                expect(m67.page.locator(f"#card-{trial} [data-action=export]")).to_be_visible()
        expect(m67.page.locator("[data-part=activity] .error")).to_have_count(0)


def test_an_isochrone_is_fitted_moved_and_remembered(open_page, data, cache_folder):
    file = data / "fields" / "m67.csv"
    with served(file) as (url, _):
        page = open_page(url)
        members = page.n_members
        page.open_card("cluster", "isochrone")
        page.upload(data / "reference" / "parsec_cmd37.dat", "#isochrone-file")
        expect(page.page.locator("#edge")).to_contain_text("edge of the grid in age")
        colour, magnitude = page.model("isochrone", "[m.data.x[0], m.data.y[0]]")
        page.slide("extinction_av_mag", 0.5)
        assert page.model("isochrone", "m.data.x[0]") > colour + 0.5
        page.click("#absolute_magnitude")
        assert page.model("isochrone", "m.data.y[0]") < magnitude - 5
        assert page.n_members == members
    with served(file) as (url, _):
        page = open_page(url)
        page.open_card("cluster", "isochrone")
        expect(page.page.locator("#card-isochrone")).to_contain_text("parsec_cmd37.dat")
