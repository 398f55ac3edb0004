"""Both tutorials, click by click and key by key. Each step first checks that the tutorial still asks for it."""

from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from mlmoc_core import Settings, find_members, open_search, simulate_field
from tests.browser.driver import served


def reader_of(name):
    text = " ".join((Path(__file__).parents[2] / "docs" / name).read_text(encoding="utf-8").split())

    def says(words):
        assert words in text

    return says


def test_the_tutorial(open_page, tmp_path):
    says, stars = reader_of("tutorial.md"), simulate_field()
    with served() as (url, _):
        ui = open_page(url, width=1280, height=720)
        says('"Cluster found" is the [verdict]')
        expect(ui.page.locator(".verdict")).to_contain_text("Cluster found")
        assert ui.n_members == find_members(stars).n_members

        says("Click **unreliable BP or RP**")
        n_flagged = sum(flag >= 0 for flag in ui.column("flag"))
        ui.page.get_by_role("button", name="unreliable BP or RP").click()
        ui.settle()
        assert sum(flag >= 0 for flag in ui.column("flag")) > n_flagged + 50

        says("Drag a lasso around them.")
        ui.drag("cmd", [(0.24, 9.6), (0.56, 9.6), (0.56, 12.8), (0.24, 12.8), (0.24, 9.6)])
        lassoed = np.array(ui.column("source_id"))[ui.selected]
        assert 3 < len(lassoed) <= ui.n_selected == ui.n_listed()
        says("Click one of their rows")
        ui.turn_table("first")
        ui.click_row()
        assert ui.page.inner_text("#star").split(":")[0] in lassoed
        expect(ui.page.locator("#star")).to_contain_text("σ from the cluster")
        says("**Deselect** when you are done")
        ui.click(".deselect")
        assert (ui.selected, ui.n_listed()) == ([], ui.n_members)

        says("Type 18 into **Magnitude limit**, press Enter, and open the **Cluster** page.")
        ui.write(".control-max_g_mag .entry", "18")
        ui.press("Enter")
        ui.open_page("Cluster")
        bright = find_members(stars, Settings(max_g_mag=18))
        assert ui.n_members == bright.n_members
        says('The line "Simulation" gives the true figures')
        expect(ui.page.locator("#true")).to_be_visible()
        expect(ui.page.locator(".card-parameters")).to_contain_text("Distance")
        says("**Age & orbit** has its")
        ui.open_page("Age & orbit")
        expect(ui.page.locator(".card-population")).to_contain_text("Truth")

        says("**Download members** gives the list.")
        assert set(pd.read_csv(ui.download(".download", tmp_path))["source_id"]) == set(stars.source_id[bright.member])


def test_the_tutorial_on_a_search(open_page, searched, tmp_path):
    says, rows = reader_of("search-tutorial.md"), open_search(searched).catalogue
    near = rows.query("distance_pc <= 1500")
    with served(searched) as (url, _):
        ui = open_page(url, width=1280, height=720)
        ui.wait_for_image("star density")
        says("Scroll to zoom in on the two dots that nearly touch")
        whole = ui.model("star density", "m.data.dh[0]")
        ui.page.mouse.move(*ui.pixel("sky map", 149.6, -1.4))
        ui.page.mouse.wheel(0, -400)
        ui.settle()
        assert ui.model("star density", "m.data.dh[0]") < 0.9 * whole

        says("Colour the dots by **Age**, or type 1500 under **Distance**")
        ui.page.locator(".colouring").get_by_role("button", name="Age").click()
        ui.write(".clusters .tabulator-col[tabulator-field=distance_pc]", "1500")
        expect(ui.cluster_rows).to_have_count(len(near))

        says("Press ↓ to step to the first cluster, and Enter to open it")
        ui.press("ArrowDown", "Enter")
        expect(ui.page.locator(".field-name")).to_contain_text(near["cluster"].iloc[0])
        for view in ("sky", "motion", "cmd"):
            ui.wait_for_image(f"{view} image")

        says("Press 1 for real, 2 for doubtful or 3 for false, and N for the next.")
        ui.press("1", "n")
        expect(ui.page.locator(".field-name")).to_contain_text(near["cluster"].iloc[1])
        ui.press("2")
        says("type a remark, and leave its box with Enter. M returns to the map")
        ui.write(".remark", "no main sequence, 1 giant")
        ui.press("Enter", "n")
        expect(ui.page.locator(".field-name")).to_contain_text(near["cluster"].iloc[2])
        ui.press("3", "m")
        expect(ui.cluster_rows).to_have_count(len(near))
        expect(ui.page.locator(".clusters .tabulator-col[tabulator-field=distance_pc] input")).to_have_value("1500")

        says("**Download catalogue** gives every parameter with your marks")
        marked = pd.read_csv(ui.download(".download-catalogue", tmp_path)).dropna(subset="mark").fillna({"remark": ""})
        assert marked["cluster"].tolist() == near["cluster"].tolist()[:3]
        assert marked["mark"].tolist() == ["real", "doubtful", "false"]
        assert marked["remark"].tolist() == ["", "no main sequence, 1 giant", ""]
