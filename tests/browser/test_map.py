import pandas as pd
from playwright.sync_api import expect

from mlmoc_app.cli.main import main
from mlmoc_core import Settings, find_members, open_search
from tests.browser.driver import served


def dot(page, row):
    return page.model("clusters", f"[m.data.l[{row}], m.data.b[{row}]]")


def test_from_the_map_to_a_cluster_and_back_and_a_candidate_is_marked(open_page, searched, tmp_path):
    rows = open_search(searched).catalogue
    candidates = rows.query("status == 'candidate'")
    with served(searched) as (url, _):
        page = open_page(url)
        page.wait_for_image("star density")
        page.page.mouse.move(*page.pixel("sky map", *dot(page, 1)))
        page.page.mouse.wheel(0, -300)
        page.settle()
        zoom = page.zoom_of("sky map")
        page.click_at("sky map", *dot(page, 1))
        expect(page.page.locator(".field-name")).to_contain_text(rows["cluster"][1])
        assert page.n_members == rows["n_members"][1]
        page.page.go_back()
        expect(page.page.locator(".about-map")).to_be_visible()
        page.settle()
        assert page.zoom_of("sky map") == zoom

        page.page.locator(".y-column select").select_option(label="Members")
        page.settle()
        page.click_at("column plot", *page.model("clusters", "[m.data.x[2], m.data.y[2]]"))
        expect(page.page.locator(".field-name")).to_contain_text(rows["cluster"][2])
        page.page.go_back()
        expect(page.page.locator(".about-map")).to_be_visible()
        page.settle()
        least_sigma = page.page.locator(".clusters [tabulator-field=significance_sigma] input")
        least_sigma.press_sequentially("1,5")
        expect(least_sigma).to_have_value("1.5")
        page.page.locator(".clusters [tabulator-field=status] input").press_sequentially("cand")
        expect(page.page.locator(".clusters .tabulator-row")).to_have_count(len(candidates))
        page.page.locator(".about-map").click()
        page.press("ArrowDown", "ArrowDown", "Enter")
        expect(page.page.locator(".field-name")).to_contain_text(candidates["cluster"].iloc[1])
        page.press("2")
        page.page.locator(".remark input").fill("needs <i>spectra</i>")
        page.click(".next")
        expect(page.page.locator(".field-name")).to_contain_text(candidates["cluster"].iloc[2])
        page.press("m")
        expect(page.page.locator(".clusters .tabulator-row").nth(1)).to_contain_text("doubtfulneeds <i>spectra</i>")
        marked = pd.read_csv(page.download(".download-catalogue", tmp_path)).dropna(subset="mark")
        assert marked[["cluster", "mark"]].to_numpy().tolist() == [[candidates["cluster"].iloc[1], "doubtful"]]


def test_a_search_from_the_page_can_be_cancelled_and_resumed(ui):
    ui.open_page("Map")
    ui.page.locator(".region input").fill("demo")
    ui.button(".search-sky").click()
    expect(ui.page.locator(".top p.busy")).to_contain_text("Tiles")
    ui.click(".cancel-search")
    expect(ui.page.locator(".about-map")).to_contain_text("Search up to")
    ui.button(".search-sky").click()
    expect(ui.page.locator(".about-map")).to_contain_text("7 clusters")
    ui.wait_for_image("star density")
    expect(ui.page.locator(".clusters .tabulator-row")).to_have_count(7)


def test_a_batch_is_a_table_and_a_map_that_open_each_cluster_with_its_settings(open_page, small, file, tmp_path):
    (table := tmp_path / "targets.csv").write_text(f"target,max_g_mag\n{file},16\ndemo,\nmissing.csv,\n")
    main(["batch", str(table), "--out", str(tmp_path / "out"), "--workers", "1"])
    with served(tmp_path / "out") as (url, _):
        page = open_page(url)
        expect(page.page.locator(".clusters")).to_contain_text("No such file")
        page.click_at("sky map", *dot(page, 0))
        expect(page.page.locator(".field-name")).to_be_visible()
        assert page.n_members == find_members(small, Settings(max_g_mag=16)).n_members
        page.open_page("Map")
        page.page.locator(".clusters .tabulator-row", has_text="demo").click()
        expect(page.page.locator("#true")).to_contain_text("Simulation:")
