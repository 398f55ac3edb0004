import asyncio

import numpy as np
import panel as pn
import pytest

from mlmoc_app import explore
from mlmoc_app.widgets.handshake import Handshake
from mlmoc_core import MlmocError, Settings, find_members


def test_the_settings_can_be_set_and_the_result_follows_at_once(small):
    view = explore(small, Settings(max_g_mag=18))
    assert view.result.n_members == find_members(small, Settings(max_g_mag=18)).n_members
    view.settings = Settings(max_g_mag=16)
    assert view.result.n_members == find_members(small, Settings(max_g_mag=16)).n_members


def test_the_settings_follow_the_controls_and_the_controls_the_settings(small):
    async def in_a_notebook():
        """There the kernel's loop takes every step. Without a loop, no browser could move a slider."""
        view = explore(small)
        (handshake,) = (layout := pn.panel(view)).select(Handshake)
        handshake.is_done = True
        await asyncio.sleep(0)
        sliders = layout.select(pn.widgets.FloatSlider)
        slider = next(each for each in sliders if each.label == "Magnitude limit")
        slider.value = 17
        await asyncio.sleep(0)
        assert view.settings == Settings(max_g_mag=17)
        view.settings = Settings(max_g_mag=15)
        assert slider.value == 15
        while not view.state.jobs.is_idle:
            await asyncio.sleep(0.01)
        assert view.state.fitted.result.settings == Settings(max_g_mag=15)

    asyncio.run(in_a_notebook())


def test_stars_are_selected_by_row_or_by_mask(small):
    view = explore(small)
    for given, rows in (([5, 2], [2, 5]), (np.arange(len(small)) < 3, [0, 1, 2]), ([], [])):
        view.selected = given
        assert view.selected.tolist() == rows


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("selected", [10**6]),
        ("selected", [-1]),
        ("selected", [True]),
        ("selected", [1.5]),
        ("settings", {"max_g_mag": 18}),
    ],
)
def test_a_bad_value_is_refused(small, name, value):
    with pytest.raises(MlmocError):
        setattr(explore(small), name, value)


def test_a_setting_that_cannot_apply_is_refused(small):
    with pytest.raises(MlmocError, match="min_samples has no effect"):
        explore(small).settings = Settings(min_samples=5)
