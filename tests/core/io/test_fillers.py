"""A value that fills gaps is missing, whatever it is, and honest ties are not."""

import numpy as np
import pandas as pd
import pytest

from mlmoc_core import Study, find_members, stars_from_table

ERRORS = ["parallax_error", "pmra_error", "pmdec_error", "radial_velocity_error"]
MEASURED = ["radial_velocity", "bp_rp", "phot_g_mean_mag", "ruwe", "parallax", "pmra", *ERRORS]


@pytest.fixture
def table(small):
    return small.table[["ra", "dec", "pmdec", *MEASURED]].copy()


def notes_on_gaps(stars):
    return [note for note in stars.notes if "stand for gaps" in note]


@pytest.mark.parametrize("name", MEASURED)
@pytest.mark.parametrize("filler", [-99, -1, 0, 100, "mean", "median"])
def test_a_filler_is_missing_and_is_named(table, name, filler):
    measured = table[name].where(table.index % 3 > 0)
    value = measured.agg(filler) if isinstance(filler, str) else filler
    stars = stars_from_table(table.assign(**{name: measured.fillna(value)}))
    # A median may be one star's own value, which is lost with the rest.
    np.testing.assert_array_equal(stars[name], measured.mask(measured == value))
    assert f"{value:g} in {name} (" in notes_on_gaps(stars)[0]


@pytest.mark.parametrize("decimals", [0, 1, 2])
@pytest.mark.parametrize("filler", [-99, 0])
def test_a_filler_among_rounded_velocities(table, decimals, filler):
    measured = table["radial_velocity"].round(decimals)
    stars = stars_from_table(table.assign(radial_velocity=measured.fillna(filler)))
    np.testing.assert_array_equal(stars["radial_velocity"], measured.mask(measured == filler))


@pytest.mark.parametrize("n_measured", [0, 1, 2, 3, 10])
@pytest.mark.parametrize("filler", [-99, 0])
def test_a_column_that_is_nearly_all_filler(table, n_measured, filler):
    measured = table["radial_velocity"].dropna()[:n_measured].round(2).reindex(table.index)
    stars = stars_from_table(table.assign(radial_velocity=measured.fillna(filler)))
    np.testing.assert_array_equal(stars["radial_velocity"], measured)


def test_two_fillers_in_one_column(table):
    measured = table["radial_velocity"].dropna()[:12].reindex(table.index)
    filled = measured.fillna(pd.Series(np.where(table.index % 2, -99, 0)))
    np.testing.assert_array_equal(stars_from_table(table.assign(radial_velocity=filled))["radial_velocity"], measured)


def test_astrometry_filled_with_zeros_in_a_coarse_table(table):
    kinematics = table[["pmra", "pmdec", "parallax"]].round(1)
    kinematics[:100] = 0.0
    assert not stars_from_table(table.assign(**kinematics)).is_usable[:100].any()


def test_a_filler_in_the_errors_of_g_is_not_taken_for_mmag(table, small):
    measured = pd.Series(small["phot_g_mean_mag_error"]).where(table.index % 3 == 0)
    stars = stars_from_table(table.assign(e_Gmag=measured.fillna(9.99)))
    np.testing.assert_array_equal(stars["phot_g_mean_mag_error"], measured)


@pytest.mark.parametrize(
    "changed",
    [
        lambda t: t.assign(**dict.fromkeys(ERRORS, 0.1)),
        lambda t: t.assign(radial_velocity_error=np.where(t.index % 50, 2.0, 0.3)),
        lambda t: t.assign(pmra_error=t["pmra_error"].clip(lower=0.05)),
        lambda t: t.assign(parallax=1.15),
        lambda t: t.assign(astrometric_params_solved=np.where(t.index % 50, 31, 95)),
        lambda t: t.assign(rv_template_teff=np.where(t.index % 50, 5750, 3000 + t.index)),
        lambda t: t.assign(**t[["pmra", "pmdec", "parallax", "radial_velocity"]].round(0)),
        lambda t: t.assign(**t[["pmra", "pmdec", "parallax", "ruwe", "bp_rp", "phot_g_mean_mag"]].round(1)),
        lambda t: t.assign(bp_rp=t["bp_rp"].where(t.index % 2 == 0, t["bp_rp"].round(1))),
        lambda t: t.assign(phot_g_mean_mag=(t["phot_g_mean_mag"] * 4).round() / 4),
    ],
    ids=[
        "constant errors",
        "two surveys' errors",
        "a floor",
        "one parallax",
        "a code",
        "templates",
        "whole numbers",
        "one decimal",
        "two precisions",
        "quarters",
    ],
)
def test_honest_ties_stay(table, changed):
    assert not notes_on_gaps(stars_from_table(changed(table)))


@pytest.mark.parametrize("name", ["m67.csv", "pleiades.fits", "king11.dat", "ngc2516.csv", "hyades.csv"])
@pytest.mark.parametrize("decimals", [1, 2, 3])
def test_rounding_a_real_field_makes_no_filler(field, name, decimals):
    values = pd.DataFrame(field(name).values)
    rounded = values.filter(regex="^(?!ra$|dec$)(?!.*_error$)").round(decimals)
    assert not notes_on_gaps(stars_from_table(values.assign(**rounded)))


def test_m67_keeps_its_velocity_with_most_filled_by_minus_99(field):
    table = pd.DataFrame(field("m67.csv").values)
    filled = table.assign(radial_velocity=table["radial_velocity"].where(table.index % 5 == 0).fillna(-99))
    assert Study(find_members(stars_from_table(filled))).velocities.mean_km_s == pytest.approx(33.8, abs=0.7)
