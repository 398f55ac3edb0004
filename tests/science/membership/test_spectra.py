"""Real surveys joined to real fields, and velocities and [Fe/H] as evidence."""

from itertools import cycle

import numpy as np
import pandas as pd
import pytest

from mlmoc_core import Pipeline, Settings, Study, explain, find_members, join, read_catalogue, simulate_survey
from tests.science.fields import background, plain, planted
from tests.science.spectra import with_and_without_velocities
from tests.simulated import catalogue

COUNTING = Settings(use_velocities=True)


def test_gaia_eso_gives_ngc_2516_its_velocity_and_its_metallicity(field, data):
    study = Study(find_members(join(field("ngc2516.csv"), data / "reference" / "gaia_eso_2018.csv.gz")))
    (joined,) = study.result.stars.joins
    assert (len(joined.rows), joined.n_stars) == (454, 440)  # 14 were observed with two instruments
    assert study.velocities.mean_km_s == pytest.approx(23.9, abs=0.5)
    assert study.spectroscopic_metallicity.fe_h.value == pytest.approx(-0.02, abs=0.08)
    assert study.isochrone_fit.metallicity.value == pytest.approx(study.spectroscopic_metallicity.fe_h.value, abs=0.08)
    assert 0.5 < study.line_of_sight_dispersion.value < 1.2
    assert study.orbit is not None


def test_occam_joins_m67_by_galactic_position(field, data):
    study = Study(find_members(join(field("m67.csv"), data / "reference" / "occam_dr16_members.fits")))
    assert study.result.stars.joins[0].n_stars > 400
    assert study.velocities.mean_km_s == pytest.approx(34, abs=0.5)
    assert study.spectroscopic_metallicity.fe_h.value == pytest.approx(0, abs=0.05)


def test_velocities_cut_the_mistakes_among_planted_clusters(field):
    fields = [background(field(name)) for name in ("ngc188.csv", "ngc2141.csv", "ngc3293.csv")]
    cases = (planted(each, seed) for seed, each in zip(range(100, 112), cycle(fields)))
    scores = pd.DataFrame(filter(None, (with_and_without_velocities(*case, faint_limit_mag=21) for case in cases)))
    assert scores["mistakes with"].sum() <= 0.7 * scores["mistakes without"].sum()
    assert scores["calibration with"].mean() < 0.04


@pytest.fixture(scope="module")
def surveyed(small):
    """A pipeline whose likeliest member has an odd velocity, and whose next has an odd [Fe/H] too; and those two."""
    survey = simulate_survey(small, faint_limit_mag=21).drop(columns="period")
    stars, odd = join(small, survey), np.argsort(-np.nan_to_num(find_members(small).probability))[:2]
    table = stars.table[["source_id", "RV", "e_RV", "FeH", "e_FeH"]].dropna()
    table.loc[odd, "RV"], table.loc[odd[1], ["FeH", "e_FeH"]] = -28, [-0.48, 0.02]
    return Pipeline(join(small, table)), odd


def test_spectra_count_only_when_asked(small, surveyed):
    np.testing.assert_array_equal(surveyed[0].run().probability, find_members(small).probability)


def test_an_odd_velocity_lowers_a_probability_and_does_not_zero_it(surveyed):
    pipeline, odd = surveyed
    one, both = (explain(pipeline.run(COUNTING), pipeline.stars.source_id[row]).terms for row in odd)
    assert 0.005 < one["radial velocity"] < 0.1
    assert both["[Fe/H]"] < 0.1
    before, after = (pipeline.run(settings).probability[odd] for settings in (Settings(), COUNTING))
    assert ((after > 0) & (after < before)).all()


def test_with_no_spectra_the_switch_says_that_it_changes_nothing(small):
    result = find_members(plain(small, radial_velocity=np.full(len(small), np.nan)), COUNTING)
    assert any("use_velocities changes nothing" in note for note in result.notes)


def test_a_known_or_a_catalogues_velocity_gives_an_orbit_where_the_file_has_none(small, tmp_path):
    stars = plain(small, radial_velocity=np.full(len(small), np.nan))
    assert Study(find_members(stars)).orbit is None
    known = Study(find_members(stars, Settings(known_radial_velocity=34)))
    catalogue(small).assign(RV=34.0, e_RV=1.0, n_RV=20).to_csv(tmp_path / "clusters.csv", index=False)
    published = Study(find_members(stars), catalogue=read_catalogue(tmp_path / "clusters.csv"))
    assert known.orbit.eccentricity.value == pytest.approx(published.orbit.eccentricity.value, abs=0.005)
    assert [each.value for each in known.uvw_km_s] == pytest.approx([each.value for each in published.uvw_km_s])
