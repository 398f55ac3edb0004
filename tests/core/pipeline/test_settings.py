import pytest
from hypothesis import given

from mlmoc_core import MlmocError, Settings, find_members
from tests.idle import IDLE_SETTINGS
from tests.seeded import any_settings, seeded


def test_toml_gives_back_every_setting_whatever_it_is_read_onto():
    settings = Settings().updated({"max_g_mag": 17.25, "require_photometry": False, "mlmoc.knn_neighbours": 7})
    other = Settings.preset("paper").updated({"radius_arcmin": 3})
    assert other.updated_from_toml(settings.to_toml()) == settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_gmag = 18", "Did you mean max_g_mag"),
        ("max_g_mag = 50", "from 6 to 23 mag, or auto"),
        ("max_g_mag = nan", "must be a number"),
        ("max_g_mag = true", "must be a number"),
        ("knn_neighbours = 2.5", "whole number"),
        ("remedies = 'yes'", "true or false"),
        ("format_version = 99", "format version 99"),
        ("max_g_mag: 18", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named(text, message):
    with pytest.raises(MlmocError, match=message):
        Settings().updated_from_toml(text)


def test_another_field_keeps_only_what_is_not_about_one_cluster():
    general = Settings().updated({"member_probability": 0.9})
    assert general.pointed_at(1, 2).updated({"radius_arcmin": 5}).for_another_field() == general


def test_a_setting_is_an_attribute_that_cannot_be_changed():
    settings = Settings(max_g_mag=18)
    assert (settings.max_g_mag, Settings().max_g_mag) == (18, None)
    assert settings == Settings().updated({"max_g_mag": 18})
    with pytest.raises(AttributeError, match="never change in place"):
        settings.max_g_mag = 17
    with pytest.raises(MlmocError, match="Did you mean max_g_mag"):
        Settings(max_gmag=18)


@seeded(100)
@given(any_settings(), any_settings())
def test_any_settings_come_back_from_toml(settings, other):
    assert other.updated_from_toml(settings.to_toml()) == settings


def test_the_values_of_one_method_wait_in_a_file_while_another_is_chosen():
    tuned = Settings(method="hdbscan", min_cluster_size=33)
    saved = tuned.updated({"method": "mlmoc"}).to_toml()
    assert Settings().updated_from_toml(saved).updated({"method": "hdbscan"}) == tuned


@pytest.mark.parametrize(("method", "name", "value"), IDLE_SETTINGS)
def test_a_setting_that_cannot_apply_is_refused_by_name(small, method, name, value):
    with pytest.raises(MlmocError, match=f"The setting {name} has no effect here: it applies only with"):
        find_members(small, Settings(method=method, **{name: value}))
