"""Boxes and keys as people use them, and pages that fit a small window."""

import pytest
from playwright.sync_api import expect

from tests.browser.driver import served

# The element that has the focus, within all the components' shadow roots.
FOCUSED = """(() => {
    let at = document.activeElement;
    while (at.shadowRoot?.activeElement) at = at.shadowRoot.activeElement;
    return at;
})()"""


def test_a_box_is_left_with_enter_or_escape_and_takes_what_is_typed(ui):
    box, selector = ui.entry("radius_arcmin"), ".control-radius_arcmin .entry"
    for leaving in ("Enter", "Tab"):
        ui.write(selector, "21,5")
        ui.page.mouse.wheel(0, -100)
        ui.press(leaving)
        expect(box).to_have_value("21.5")
        expect(box).not_to_be_focused()
        ui.write(selector, "3")
        ui.press("Escape")
        expect(box).to_have_value("21.5")
        expect(box).not_to_be_focused()
        assert "radius_arcmin=21.5" in ui.link
        ui.click(".control-radius_arcmin .restore")
        expect(box).to_have_value("")

    for button, floating in ((".columns", ".dialog"), (".options", ".option-radius")):
        ui.click(button)
        ui.page.locator(floating).locator("select, input").first.focus()
        ui.press("Escape")
        expect(ui.page.locator(floating)).to_be_hidden()


def test_the_star_table_keeps_its_pager_true_and_is_passed_in_a_few_tabs(ui):
    def page_and_rows():
        return ui.page.inner_text(".stars .tabulator-page.active"), ui.rows.all_inner_texts()

    for faintest_mag in (16, 12):  # a list that has the page in sight, and one that is shorter
        for _ in range(4):
            ui.turn_table("next")
        ui.drag("cmd", [(0.5, 9), (2, 9), (2, faintest_mag), (0.5, faintest_mag), (0.5, 9)])
        shown = page_and_rows()
        ui.turn_table("last")
        ui.turn_table("first")
        assert shown == page_and_rows()

    ui.click_row()
    in_table = []
    for _ in range(10):
        ui.page.keyboard.press("Tab")
        in_table.append(ui.page.evaluate(f"Boolean({FOCUSED}.closest('.tabulator'))"))
    assert (in_table[0], in_table[-1]) == (True, False)


def test_escape_over_a_plot_deselects(ui):
    ui.drag("cmd", [(0.9, 9), (2, 9), (2, 12), (0.9, 12), (0.9, 9)])
    ui.page.mouse.move(*ui.pixel("cmd", 1, 15))
    ui.press("Escape")
    expect(ui.button(".deselect")).to_be_disabled()


def test_every_page_fits_the_narrowest_window(open_page, searched):
    width = 1024

    def scale(plot):
        x_start, x_end, y_start, y_end = ui.zoom_of(plot)
        width_px, height_px = ui.model(plot, "[m.inner_width, m.inner_height]")
        return abs(x_end - x_start) / width_px / ((y_end - y_start) / height_px)

    def check_room():
        assert ui.page.evaluate("document.documentElement.scrollWidth") == width
        for control in ui.page.locator(":is(.header, .pages, .review, .top, .edits) :is(button, input):visible").all():
            expect(control).to_be_in_viewport(ratio=1)

    with served(searched) as (url, _):
        ui = open_page(url, width=1500, height=600)
        ui.page.set_viewport_size({"width": width, "height": 700})
        ui.settle()
        assert (scale("sky map"), scale("column plot")) == pytest.approx((1, 1), abs=0.01)
        assert ui.model("sky map", "m.inner_height") > 200
        ui.page.locator(".clusters .tabulator-row").first.wait_for()
        ui.page.locator(".map").get_by_title("Box Select").first.click()
        n_rows = ui.cluster_rows.count()
        ui.drag("sky map", [(150.5, -2), (147.5, 2)])
        expect(ui.button(".show-all")).to_be_in_viewport(ratio=1)
        expect(ui.cluster_rows).to_have_count(n_rows)
        expect(ui.cluster_rows.last).to_be_in_viewport(ratio=1)
        check_room()

        ui.press("ArrowDown", "Enter")
        overflowing = (
            "(all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent)"
        )
        assert ui.page.locator(".stars .tabulator-cell:visible").evaluate_all(overflowing) == []
        for title in ("Stars", "Cluster", "Age & orbit", "Checks", "Export"):
            ui.open_page(title)
            check_room()
            assert ui.page.locator(".card:visible").evaluate_all(overflowing) == []
