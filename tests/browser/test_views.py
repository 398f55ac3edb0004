import re

import numpy as np
import pytest
from playwright.sync_api import expect

from mlmoc_core import find_members

VIEWS = ("sky", "motion", "parallax", "cmd")


def test_four_views_open_on_the_cluster(m67, field):
    assert m67.n_members == find_members(field("m67.csv")).n_members
    for view in VIEWS:
        expect(m67.page.locator(f"#{view}")).to_be_in_viewport(ratio=1)
    east, west, south, north = m67.zoom_of("sky")
    width, height = m67.model("sky", "[m.inner_width, m.inner_height]")
    assert (east - west) / width == pytest.approx((north - south) / height, rel=0.01)
    *_, faint, bright = m67.zoom_of("cmd")
    assert faint > bright
    left, right, *_ = m67.zoom_of("motion")
    assert -20 < left < -10.97 < right < 0


def test_a_lasso_and_a_parallax_range_select_the_stars_in_them(m67):
    colour, magnitude, parallax = (np.array(m67.column(name), float) for name in ("colour", "magnitude", "parallax"))
    m67.drag("cmd", [(0.9, 9), (2, 9), (2, 12), (0.9, 12), (0.9, 9)])
    inside = (abs(colour - 1.45) < 0.52) & (abs(magnitude - 10.5) < 1.42)
    near = (abs(colour - 1.45) < 0.58) & (abs(magnitude - 10.5) < 1.58)
    assert inside.sum() > 10
    assert set(np.flatnonzero(inside)) <= set(m67.selected) <= set(np.flatnonzero(near))
    expect(m67.page.locator("#n-selected")).to_contain_text(f"{len(m67.selected)} selected")
    expect(m67.page.locator("#table")).to_have_attribute("data-count", str(len(m67.selected)))
    assert m67.model("picked bars", "m.data.top.reduce((a, b) => a + b)") > 10

    m67.drag("parallax", [(1.2, 50), (2.0, 50)])
    assert len(m67.selected) > 100
    assert parallax[m67.selected].min() == pytest.approx(1.2, abs=0.04)
    assert parallax[m67.selected].max() == pytest.approx(2.0, abs=0.05)

    m67.click("[data-action=clear]")
    assert m67.selected == []
    expect(m67.page.locator("#table")).to_have_attribute("data-count", str(m67.n_members))


def test_a_lasso_with_no_member_in_it_picks_field_stars_that_can_be_added(m67, field):
    stars, members, drawn = field("m67.csv"), m67.n_members, set(m67.column("source_id"))
    m67.drag("cmd", [(0.4, 17), (1, 17), (1, 18), (0.4, 18), (0.4, 17)])
    expect(m67.page.locator("#n-selected")).to_contain_text(re.compile(r"^\d{3} selected, 0 of them"))
    picked = set(np.array(m67.column("source_id"))[m67.selected])
    off_centre = np.maximum(abs(stars["bp_rp"] - 0.7) / 0.3, abs(stars["phot_g_mean_mag"] - 17.5) / 0.5)
    inside, near = (set(stars.source_id[stars.is_usable & (off_centre < reach)].astype(str)) for reach in (0.8, 1.2))
    assert inside <= picked <= near
    assert len(picked - drawn) > 20
    expect(m67.page.locator("#table")).to_have_attribute("data-count", str(len(picked)))
    m67.click("[data-name=add]")
    assert m67.n_members == members + len(picked)


def test_hover_and_the_table_show_exact_ids_and_the_table_sorts(m67, field):
    result = find_members(field("m67.csv"))
    stars = result.stars
    row = result.member_rows[np.nanargmin(stars["phot_g_mean_mag"][result.member_rows])]
    m67.page.mouse.move(*m67.pixel("cmd", stars["bp_rp"][row], stars["phot_g_mean_mag"][row]))
    expect(m67.page.locator(".bk-tooltip-content")).to_contain_text(str(stars.source_id[row]))
    m67.click("th[data-column=magnitude]")
    expect(m67.page.locator("tr[data-index]").first).to_contain_text(str(stars.source_id[row]))
    m67.click("tr[data-index] td")
    assert [m67.column("source_id")[index] for index in m67.selected] == [str(stars.source_id[row])]


def test_zoom_and_selection_survive_a_rerun(m67):
    m67.drag("cmd", [(0.9, 9), (2, 9), (2, 12), (0.9, 12), (0.9, 9)])
    picked = set(np.array(m67.column("source_id"))[m67.selected])
    image_width = m67.model("sky image", "m.data.dw[0]")
    m67.page.mouse.move(*m67.pixel("sky", 0.1, 0.1))
    m67.page.mouse.wheel(0, -400)
    m67.settle()
    zoom, before = m67.zoom_of("sky"), m67.n_members
    assert m67.model("sky image", "m.data.dw[0]") < 0.95 * image_width

    m67.type("max_g_mag", 17)
    assert m67.n_members < before
    assert m67.zoom_of("sky") == pytest.approx(zoom, abs=0.03)
    assert picked <= set(np.array(m67.column("source_id"))[m67.selected])


def test_a_click_in_proper_motion_points_the_method(m67):
    found = m67.n_members
    m67.click_at("motion", -8, 0)
    expect(m67.page.locator(".verdict")).to_contain_text("No significant cluster at the given values")
    assert m67.n_members == 0
    m67.click("[data-action=unpoint]")
    assert m67.n_members == found


def test_the_histogram_of_probabilities_is_a_click_away(m67):
    m67.open_card("checks")
    expect(m67.page.locator("#card-probabilities canvas").first).to_be_visible()
