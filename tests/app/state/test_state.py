import numpy as np
import pytest

from mlmoc_app.state import state as state_module
from mlmoc_app.state.presets import carried_over, with_method
from mlmoc_app.state.wording import in_the_pages_words
from mlmoc_core import Settings, summarise
from tests.app.rig import csv_bytes
from tests.simulated import young_isochrones


def test_one_fields_cuts_and_group_size_stay_behind(rig, other_file):
    hidden = {
        "max_ruwe": 0.6,
        "parallax_to_mas": 1.5,
        "min_cluster_size": 150,
        "search_g_mag": 12,
        "gaia_release": "DR2",
    }
    rig.do(rig.state.change, {"method": "hdbscan", "min_strength": 0.1, **hidden})
    rig.upload("other.csv", other_file)
    assert rig.state.settings == Settings(method="hdbscan", min_strength=0.1)
    assert rig.state.result.detected


def test_the_papers_recipe_is_carried_over_whole():
    assert carried_over(Settings.preset("paper")) == Settings.preset("paper")


@pytest.mark.parametrize("other", ["mlmoc", "hdbscan", "listed"])
def test_each_method_keeps_a_threshold_of_its_own(other):
    settings = Settings(member_probability=0.9)
    assert with_method(settings, settings.method) == settings
    away = with_method(settings, other)
    assert away.as_dict() == Settings(method=other).as_dict()
    assert with_method(away, settings.method) == settings
    both = with_method(with_method(settings, "mlmoc").updated({"member_probability": 0.7}), other)
    assert [with_method(both, name).member_probability for name in (settings.method, "mlmoc")] == [0.9, 0.7]


def test_settings_that_cannot_be_run_give_way_to_those_in_sight(rig, small):
    rig.upload("odd.csv", csv_bytes(small.table.assign(PMemb="high")))
    rig.enter(switch := rig.page.sidebar.method.method, "listed")
    assert "not a probability" in rig.state.error
    assert (switch.value, rig.state.settings, rig.state.is_refitting) == ("error-aware", Settings(), False)
    assert "listed" not in rig.address[0]


def test_an_error_has_the_pages_words_and_ends_with_the_next_action(rig):
    rig.do(rig.state.change, {"member_probability": 7})
    assert rig.state.error.startswith("“Member threshold” must be a number from 0.01 to 1")
    assert rig.page.error.layout.visible
    rig.do(rig.state.pick, rig.state.result.member_rows)
    assert not rig.page.error.layout.visible


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Set gaia_release to DR4.", "Set “Gaia release” to DR4."),
        ("The setting epsilon must be small.", "“Epsilon” must be small."),
        ("Cannot use max_g_mag.csv. The method finds no colour.", None),
    ],
)
def test_settings_are_called_by_their_labels(said, shown):
    assert in_the_pages_words(said) == (shown or said)


def test_the_page_has_every_note_of_the_summary(rig):
    rig.upload("young.dat", young_isochrones().encode(), "isochrone")
    notes = summarise(rig.state.study)["notes"]
    assert any("edge of the grid" in note for note in notes)
    assert rig.state.notes == notes
    assert rig.card("cluster", "notes").text.value.count("<li>") == len(notes)


def test_edits_mark_only_the_stars_that_they_move(rig):
    state = rig.state
    inside, outside = state.result.member_rows[:3], np.flatnonzero(~state.result.member)[:20]
    rig.do(state.pick, np.r_[inside, outside])
    rig.do(state.move_selected, False)
    assert (len(state.settings.added), len(state.settings.removed)) == (0, 3)
    rig.do(state.move_selected, True)
    assert (len(state.settings.added), len(state.settings.removed)) == (20, 0)


def test_too_many_edits_are_refused(rig, monkeypatch):
    monkeypatch.setattr(state_module, "MOST_EDITS", 100)
    rig.do(rig.state.pick, rig.state.field.stars.usable_rows)
    rig.do(rig.state.move_selected, True)
    assert "At most 100 stars" in rig.state.error
    assert rig.state.settings == Settings()


def test_the_age_follows_the_members_and_its_own_sliders(rig):
    state = rig.state
    n_fitted = len(state.fitted.isochrone_fit.photometry.rows)
    rig.enter(rig.control("max_g_mag").entry, 17)
    assert state.fitted.result is state.result
    assert len(state.fitted.isochrone_fit.photometry.rows) < n_fitted
    rig.enter(rig.card("age", "isochrone").sliders.controls["log_age"].entry, 9.5)
    assert state.fitted.overlay.track.log_age == 9.5
