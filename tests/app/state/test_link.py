import pytest
from hypothesis import given

from mlmoc_app.state.link import origin_request, read_link, request_origin, write_link
from mlmoc_core import MlmocError, Request, Settings
from tests.seeded import any_settings, seeded


def test_a_link_gives_back_the_request_and_the_settings():
    request = Request("a&b=c #1", 0.25, "DR2", {"max_g_mag": 18.0, "max_ruwe": None})
    changes = {
        "added": [5, "1.5000000 +2.0000000"],
        "member_probability": 0.7,
        "gaia_release": "DR2",
        "max_g_mag": 17.1,
    }
    settings = Settings.preset("paper").updated(changes)
    origin, back = read_link(write_link(request_origin(request), settings))
    assert (origin_request(origin), back) == (request, settings)


@pytest.mark.parametrize("link", ["max_g_mag=99", "method=other", "tap_url=elsewhere", "v=3", "ignore_position=1"])
def test_a_bad_link_is_refused(link):
    with pytest.raises(MlmocError, match="The link cannot be used"):
        read_link(link)


@seeded(100)
@given(any_settings())
def test_any_settings_come_back_from_a_link(settings):
    assert read_link(write_link({"target": "demo"}, settings)) == ({"target": "demo"}, settings)


def test_a_link_with_a_setting_that_cannot_apply_names_it():
    with pytest.raises(MlmocError, match="min_samples has no effect here"):
        read_link("v=2&min_samples=5")
