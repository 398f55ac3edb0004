import pytest

from mlmoc_app.panels.sidebar import section_settings
from mlmoc_core import Settings, find_members
from mlmoc_core.methods.registry import METHODS


def test_a_slider_reruns_and_its_box_follows(rig, small):
    control = rig.control("member_probability")
    rig.enter(control.slider, 0.1 + 0.2)
    assert (control.entry.value, rig.state.settings.member_probability) == ("0.3", 0.3)
    assert rig.state.result.n_members == find_members(small, Settings(member_probability=0.3)).n_members
    rig.click(control.restore)
    assert (rig.state.settings, control.slider.value, control.restore.disabled) == (Settings(), 0.5, True)


@pytest.mark.parametrize(
    ("setting", "part", "value"),
    [("max_g_mag", "slider", 17), ("max_g_mag", "entry", 17), ("use_photometry", "entry", True)],
)
def test_an_input_is_not_undone_by_a_result_that_arrives_just_before_it(rig, setting, part, value):
    widget, values = getattr(rig.control(setting), part), []
    widget.param.watch(lambda event: values.append(event.new), "value")
    rig.state.later(lambda: rig.state.param.trigger("fitted"))
    rig.enter(widget, value)
    assert rig.state.settings == Settings(**{setting: value})
    assert values == [widget.value]


def test_a_drag_skips_to_where_the_slider_now_is(rig):
    slider, used = rig.control("member_probability").slider, []
    rig.state.param.watch(lambda event: used.append(event.new.member_probability), "settings")
    slider.value = 0.6
    rig.enter(slider, 0.7)
    assert used == [0.7]


def test_typed_values_are_taken_in_turn(rig):
    entry = rig.control("member_probability").entry
    entry.value = "0.7"
    rig.enter(entry, 7)
    assert (rig.state.settings.member_probability, entry.value) == (0.7, "0.7")
    assert "Member threshold" in rig.state.error


def test_a_slider_follows_a_typed_value_even_beyond_its_range(rig):
    control = rig.control("max_g_mag")
    for value in (17.33, 8):
        rig.enter(control.entry, value)
        assert control.slider.start <= control.slider.value == value


def test_an_automatic_value_is_shown_but_not_set(rig):
    assert float(rig.control("pm_window_mas_yr").entry.value) == rig.state.result.chosen["pm_window_mas_yr"]
    assert rig.state.settings == Settings()


def test_a_refused_value_gives_way_to_the_one_in_use(rig):
    rig.enter(entry := rig.control("member_probability").entry, 7)
    assert entry.value == "0.5"
    assert "Member threshold" in rig.state.error


def test_every_setting_of_every_method_has_a_control_that_sets_it(rig):
    for fold in rig.page.sidebar.folds.values():
        rig.enter(fold.toggle, True)
    for method in METHODS:
        rig.enter(rig.page.sidebar.method.method, method)
        for section, names in section_settings(rig.state.settings).items():
            shown = (rig.page.sidebar.sections.get(section) or rig.page.sidebar.folds[section].content).layout
            assert [control.css_classes[0] for control in shown] == [f"control-{name}" for name in names]
    rig.enter(rig.page.sidebar.method.method, "hdbscan")
    rig.enter(rig.control("selection").entry, "leaf")
    rig.enter(rig.control("require_photometry").entry, True)
    assert rig.state.settings == Settings(method="hdbscan", selection="leaf", require_photometry=True)
    rig.enter(rig.control("selection").entry, "auto")
    assert rig.state.settings.selection is None


def test_the_search_options_hold_for_one_field(rig, other_file):
    search = rig.page.header.search
    rig.enter(search.toggle, True)
    search.options["radius"].value = "0.1"
    rig.upload("other.csv", other_file)
    assert search.options["radius"].value == ""


def test_known_names_are_suggested_as_one_types(rig):
    search = rig.page.header.search
    search.target.value_input = "ngc 268"
    rig.rest()
    assert [button.label.split()[0] for button in search.suggestions] == ["M67"]


@pytest.mark.parametrize(
    ("typed", "value", "shown", "cause"),
    [
        ("1,5", 1.5, "1.5", ""),
        ("auto", None, "", ""),
        ("", None, "", ""),
        ("1,500", 9, "9", "could mean 1500 or 1.500"),
        ("nan", 9, "9", "must be a number"),
        ("nine", 9, "9", "not 'nine'"),
    ],
)
def test_a_box_takes_a_number_as_people_type_it(rig, typed, value, shown, cause):
    rig.enter(entry := rig.control("radius_arcmin").entry, 9)
    rig.enter(entry, typed)
    assert (rig.state.settings.radius_arcmin, entry.value) == (value, shown)
    assert cause in rig.state.error and bool(cause) == bool(rig.state.error)


def test_an_emptied_box_shows_the_automatic_value_again(rig):
    automatic = (entry := rig.control("pm_window_mas_yr").entry).value
    rig.enter(entry, "")
    assert entry.value == automatic != ""
