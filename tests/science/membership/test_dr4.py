"""Gaia DR4 takes its own parallax bias, and nothing of DR3's without a word."""

from dataclasses import replace

import numpy as np
import pytest

from mlmoc_core import Settings, Study, find_members, stars_from_table
from mlmoc_core.export.prose import methods_paragraph
from mlmoc_core.gaia.releases import DEFAULT_RELEASE, RELEASES


def study_of(table, release="DR4"):
    # With the inputs of DR3's model, which must not be used.
    table = table.assign(astrometric_params=31, nu_eff_used_in_astrometry=1.5)
    return Study(find_members(replace(stars_from_table(table), release=release)))


@pytest.fixture(scope="module")
def bias_mas(small):
    return -0.05 + 0.004 * (small["phot_g_mean_mag"] - 15)


def test_dr4_has_its_own_epoch_and_is_not_the_default():
    assert (RELEASES["DR4"].epoch_yr, DEFAULT_RELEASE) == (2017.5, "DR3")


def test_each_stars_bias_is_subtracted(small, bias_mas):
    study = study_of(small.table.assign(parallax=small["parallax"] + bias_mas, tentative_parallax_bias=bias_mas))
    unbiased_mas = np.average(small["parallax"][study.means.rows], weights=study.means.parallax_weights)
    assert study.distance.parallax_mas == pytest.approx(unbiased_mas, abs=1e-3)
    assert "after subtracting each star's tentative_parallax_bias;" in methods_paragraph(study)
    assert not any("no zero point" in note for note in study.notes)


def test_stars_without_a_bias_are_left_uncorrected_and_counted(small):
    lacks = small.table.index % 2 == 0
    study = study_of(small.table.assign(tentative_parallax_bias=np.where(lacks, np.nan, -0.04)))
    rows, weights = study.means.rows, study.means.parallax_weights
    assert study.distance.zero_point_mas == pytest.approx(-0.04 * np.average(~lacks[rows], weights=weights))
    assert any(note.endswith(f"no zero point: {lacks[rows].sum()}.") for note in study.notes)


def test_with_no_bias_column_there_is_no_zero_point_and_borrowed_floors_are_named(small):
    study = study_of(small.table)
    assert (study.distance.zero_point_mas, study.distance.parallax_mas) == (0, study.means.parallax_mas)
    notes, paragraph = " ".join(study.notes), methods_paragraph(study)
    assert "no zero point is applied" in notes
    assert "no systematic floors for DR4, so the errors use DR3's" in notes
    assert "with no correction for a zero point" in paragraph
    assert paragraph.count("borrowed from DR3") == 2
    assert "Lindegren" not in paragraph


def test_a_bias_column_in_a_file_of_no_stated_release_is_pointed_out(small, bias_mas):
    study = study_of(small.table.assign(tentative_parallax_bias=bias_mas), release=None)
    assert any("Set gaia_release to DR4" in note for note in study.notes)
    assert "borrowed" not in methods_paragraph(study)


def test_the_methods_text_cites_no_paper_that_is_not_known(small):
    paragraph = methods_paragraph(Study(find_members(stars_from_table(small.table), Settings(gaia_release="DR4"))))
    assert "Gaia DR4 sources (Gaia Collaboration 2016)" in paragraph
