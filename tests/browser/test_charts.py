import pytest
from playwright.sync_api import expect

# The pixels that one unit of x takes, and one unit of y.
SCALES = """(view => [
    view.frame.bbox.width / (m.x_range.end - m.x_range.start),
    view.frame.bbox.height / (m.y_range.end - m.y_range.start)
])(Bokeh.index.find_one(m))"""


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
