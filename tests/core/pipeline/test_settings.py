import pytest

from mlmoc_core import MlmocError, Settings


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
