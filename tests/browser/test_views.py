import re

import numpy as np
import pytest
from playwright.sync_api import expect

from mlmoc_core import SimulatedCluster, find_members, simulate_field
from tests.browser.driver import MODEL, served

VIEWS = ("sky", "motion", "parallax", "cmd")
# The pixels that one unit of x takes, and one unit of y.
SCALES = """(view => [
    view.frame.bbox.width / (m.x_range.end - m.x_range.start),
    view.frame.bbox.height / (m.y_range.end - m.y_range.start)
])(Bokeh.index.find_one(m))"""


def test_four_views_open_on_the_cluster(ui, stars):
    assert ui.n_members == find_members(stars).n_members
    for view in VIEWS:
        expect(ui.page.locator(f".tile.{view}")).to_be_in_viewport(ratio=1)
    east, west, south, north = ui.zoom_of("sky")
    width, height = ui.model("sky", "[m.inner_width, m.inner_height]")
    assert (east - west) / width == pytest.approx((north - south) / height, rel=0.01)
    *_, faint, bright = ui.zoom_of("cmd")
    assert faint > bright
    left, right, *_ = ui.zoom_of("motion")
    assert -20 < left < -10.97 < right < 0


def test_a_lasso_and_a_parallax_range_select_the_stars_in_them(ui):
    colour, magnitude, parallax = (np.array(ui.column(name), float) for name in ("colour", "magnitude", "parallax"))
    ui.drag("cmd", [(0.9, 9), (2, 9), (2, 12), (0.9, 12), (0.9, 9)])
    inside = (abs(colour - 1.45) < 0.52) & (abs(magnitude - 10.5) < 1.42)
    near = (abs(colour - 1.45) < 0.58) & (abs(magnitude - 10.5) < 1.58)
    assert inside.sum() > 10
    assert set(np.flatnonzero(inside)) <= set(ui.selected) <= set(np.flatnonzero(near))
    assert ui.n_selected == len(ui.selected) + ui.model("marked", "m.data.size.length") == ui.n_listed()
    assert ui.model("picked bars", "m.data.top.reduce((a, b) => a + b)") > 10

    ui.drag("parallax", [(1.2, 50), (1.5, 50)])
    assert len(ui.selected) > 100
    assert parallax[ui.selected].min() == pytest.approx(1.2, abs=0.01)
    assert parallax[ui.selected].max() == pytest.approx(1.5, abs=0.02)

    ui.click(".deselect")
    assert ui.selected == []
    assert ui.n_listed() == ui.n_members


def test_a_lasso_with_no_member_in_it_picks_field_stars_that_can_be_added(ui, stars):
    members, drawn = ui.n_members, set(ui.column("source_id"))
    ui.drag("cmd", [(0.4, 17), (1, 17), (1, 18), (0.4, 18), (0.4, 17)])
    expect(ui.page.locator("#n-selected")).to_contain_text(re.compile(r"^\d{3} selected, 0 of them"))
    picked = set(ui.listed_ids())
    off_centre = np.maximum(abs(stars["bp_rp"] - 0.7) / 0.3, abs(stars["phot_g_mean_mag"] - 17.5) / 0.5)
    inside, near = (set(stars.source_id[stars.is_usable & (off_centre < reach)].astype(str)) for reach in (0.8, 1.2))
    assert inside <= picked <= near
    assert len(picked - drawn) > 20
    assert ui.n_selected == len(picked)
    ui.click(".add")
    assert ui.n_members == members + len(picked)


def test_hover_and_the_table_show_exact_ids_and_the_table_sorts(ui, stars):
    result = find_members(stars)
    row = result.member_rows[np.nanargmin(stars["phot_g_mean_mag"][result.member_rows])]
    ui.page.mouse.move(*ui.pixel("cmd", stars["bp_rp"][row], stars["phot_g_mean_mag"][row]))
    expect(ui.page.locator(".bk-tooltip-content")).to_contain_text(str(stars.source_id[row]))
    ui.page.click(".stars .tabulator-col[tabulator-field=phot_g_mean_mag]")
    expect(ui.rows.first).to_contain_text(str(stars.source_id[row]))
    ui.click_row()
    assert [ui.column("source_id")[index] for index in ui.selected] == [str(stars.source_id[row])]


def test_zoom_and_selection_survive_a_rerun(ui):
    ui.drag("cmd", [(0.9, 9), (2, 9), (2, 12), (0.9, 12), (0.9, 9)])
    picked = set(np.array(ui.column("source_id"))[ui.selected])
    image_width = ui.model("sky image", "m.data.dw[0]")
    ui.page.mouse.move(*ui.pixel("sky", 0.1, 0.1))
    ui.page.mouse.wheel(0, -400)
    ui.settle()
    zoom, before = ui.zoom_of("sky"), ui.n_members
    assert ui.model("sky image", "m.data.dw[0]") < 0.95 * image_width

    ui.type("max_g_mag", 17)
    assert ui.n_members < before
    assert ui.zoom_of("sky") == pytest.approx(zoom, abs=0.03)
    assert picked <= set(np.array(ui.column("source_id"))[ui.selected])


def test_the_tool_for_looking_elsewhere_points_the_method(ui):
    found = ui.n_members
    ui.click(".point")
    ui.click_at("motion", -8, 0)
    expect(ui.page.locator(".verdict")).to_contain_text("No significant cluster at the given values")
    assert ui.n_members == 0
    ui.click(".unpoint")
    assert ui.n_members == found


def test_the_histogram_of_probabilities_is_a_click_away(ui):
    ui.open_page("Checks")
    expect(ui.page.locator(".card-probabilities canvas").first).to_be_visible()


def test_a_click_on_a_member_explains_it_in_every_view(ui):
    members = ui.n_members
    points = {name: np.array(ui.column(name)) for name in ("east", "north", "pmra", "pmdec", "colour", "magnitude")}
    star = np.flatnonzero(np.array(ui.column("mark")) == 3)[0]
    places = {
        "sky": (points["east"][star], points["north"][star]),
        "motion": (points["pmra"][star], points["pmdec"][star]),
        "cmd": (points["colour"][star], points["magnitude"][star]),
        "parallax": (1.15, 20),
    }
    for view, place in places.items():
        ui.click_at(view, *place)
        expect(ui.page.locator("#star")).to_contain_text("σ from the cluster")
        assert (len(ui.selected), ui.n_members) == (1, members)
        ui.click(".deselect")


def test_a_lasso_selects_all_that_it_holds_and_framing_the_cluster_keeps_that(ui, stars):
    ui.drag("cmd", [(0.5, 15), (2, 15), (2, 19), (0.5, 19), (0.5, 15)])
    off_centre = np.maximum(abs(stars["bp_rp"] - 1.25) / 0.75, abs(stars["phot_g_mean_mag"] - 17) / 2)
    n_selected, drawn, framed = ui.n_selected, ui.selected, ui.zoom_of("cmd")
    assert 2000 < (off_centre < 0.95).sum() <= n_selected <= (off_centre < 1.05).sum()
    ui.page.mouse.move(*ui.pixel("cmd", 1, 15))
    ui.page.mouse.wheel(0, -400)
    ui.settle()
    assert ui.zoom_of("cmd") != framed
    ui.page.locator(".tile.cmd").get_by_title("Frame the cluster").click()
    ui.settle()
    assert (ui.zoom_of("cmd"), ui.n_selected, ui.selected) == (framed, n_selected, drawn)


def test_the_image_of_the_field_fills_each_view_after_another_file_opens(ui, tmp_path):
    for radius_deg in (4, 0.2):
        simulate_field(n_field_stars=3000, radius_deg=radius_deg).table.to_csv(path := tmp_path / "a.csv", index=False)
        ui.upload(path)
        for view in ("sky", "motion", "cmd"):
            x, y, width, height = ui.model(f"{view} image", "['x', 'y', 'dw', 'dh'].map((name) => m.data[name][0])")
            ends = ui.zoom_of(view)
            assert [x, x + width, y, y + height] == pytest.approx([*sorted(ends[:2]), *sorted(ends[2:])])
        assert radius_deg / 4 < ui.zoom_of("sky")[3] < 1.2 * radius_deg


def test_the_table_fits_a_small_screen_and_is_vetted_by_keyboard(open_page, cluster_url):
    ui = open_page(cluster_url, width=1920, height=1080)
    ui.page.set_viewport_size({"width": 1280, "height": 720})
    ui.settle()
    overflowing = "(all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent)"
    assert ui.page.locator(".stars :is(.tabulator-cell, .tabulator-tableholder)").evaluate_all(overflowing) == []
    expect(ui.page.locator(".stars .tabulator-col[tabulator-field=pmdec]")).to_be_in_viewport(ratio=1)

    members, on_a_page = ui.n_members, ui.rows.count()
    ui.page.locator(".table [role=group]").first.focus()
    ui.press(*["ArrowDown"] * (on_a_page + 3))
    listed = ui.rows.locator("[tabulator-field=source_id]").all_inner_texts()
    ui.press("r")
    assert ui.n_members == members - 1
    assert ui.rows.locator("[tabulator-field=source_id]").all_inner_texts() == listed
    expect(ui.page.locator(".stars .tabulator-selected")).to_contain_text(f"▼{listed[2]}")
    expect(ui.page.locator("#star")).to_contain_text(f"{listed[2]}: removed by hand")


def test_dark_mode_follows_the_browser_and_the_button(open_page, cluster_url):
    ui = open_page(cluster_url, color_scheme="dark")

    def surfaces():
        row = ui.rows.first.evaluate("(row) => getComputedStyle(row).backgroundColor")
        text = ui.page.locator("#n-members").evaluate("(count) => getComputedStyle(count).color")
        return text, row, ui.model("sky", "m.background_fill_color")

    assert surfaces() == ("rgb(228, 232, 238)", "rgb(26, 32, 41)", "#1a2029")
    ui.click(".theme")
    assert surfaces() == ("rgb(28, 35, 48)", "rgb(255, 255, 255)", "#ffffff")


def test_a_view_comes_to_rest_where_its_width_decides_its_tick_labels(open_page, tmp_path):
    """At this size, the motion's axis has whole numbers beside a wide margin, and halves beside a narrow one."""
    simulate_field([SimulatedCluster()], n_field_stars=12_300, radius_deg=1).table.to_parquet(tmp_path / "a.parquet")
    with served(tmp_path / "a.parquet", "--method", "hdbscan") as (url, _):
        ui, widths = open_page(url), set()
        for _ in range(20):
            widths.add(ui.model("motion", "m.inner_width"))
            ui.page.wait_for_timeout(30)
    assert len(widths) == 1


def test_the_orbit_is_labelled_and_stays_round_in_any_window(ui):
    ui.open_page("Age & orbit")
    expect(ui.page.locator(".card-orbit_above .key")).to_contain_text("Galactic centre")
    assert ui.model("orbit_above places", "m.data.shape") == ["star", "square", "circle_dot"]
    scales = []
    for width in (1280, 1900):
        ui.page.set_viewport_size({"width": width, "height": 900})
        ui.settle()
        across, up = ui.model("orbit_above", SCALES)
        assert across == pytest.approx(up, rel=0.01)
        scales.append(across)
    assert scales[1] > scales[0]


def test_the_switch_finds_tails_and_a_lasso_on_their_page_selects_everywhere(open_page, small_volume, tmp_path):
    small_volume.table.to_parquet(path := tmp_path / "volume.parquet")
    with served(path, "--no-fit-isochrone") as (url, _):
        ui = open_page(url)
        n_before = ui.n_members
        ui.tick("tails")
        assert ui.n_members > n_before + 50
        ui.open_page("Tails")
        ui.page.wait_for_function(f"{MODEL}('tails_above')")
        ui.drag("tails_above", [(-70, 30), (70, 30), (70, 82), (-70, 82), (-70, 30)])
        assert ui.model("tails_side selected", "m.data.x.length") == len(ui.selected) > 30
        assert min(ui.model("tails_side selected", "Array.from(m.data.x)")) > 28
