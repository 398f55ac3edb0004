"""Joining other tables to a field."""

import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table

from mlmoc_core import (
    MlmocError,
    SimulatedCluster,
    Study,
    find_members,
    join,
    member_table,
    read_stars,
    save_analysis,
    simulate_field,
    simulate_survey,
    stars_from_table,
    write_members,
)
from mlmoc_core.export.mrt import mrt_bytes
from mlmoc_core.sky.geometry import ra_dec_deg

ROWS = np.arange(10, 310, 3)


def labelled(stars, *columns):
    """Some of the stars, each with its own row number as the column to join."""
    return stars.table.iloc[ROWS][list(columns)].assign(mine=ROWS)


def assert_each_has_its_own(stars):
    assert stars.table["mine"].dropna().to_dict() == {row: row for row in ROWS}


@pytest.mark.parametrize("columns", [["source_id"], ["ra", "dec"], ["source_id", "ra", "dec"]])
def test_ids_or_positions_are_enough(small, columns):
    joined = join(small, labelled(small, *columns).sample(frac=1, random_state=0))
    assert_each_has_its_own(joined)
    assert "mine" not in small.table
    assert f"{len(ROWS)} of its {len(ROWS)} rows match {len(ROWS)} stars" in joined.notes[-1]


def test_galactic_positions_are_enough(small):
    place = SkyCoord(*small.positions_deg(ROWS), unit="deg").galactic
    assert_each_has_its_own(join(small, pd.DataFrame({"GLON": place.l.deg, "GLAT": place.b.deg, "mine": ROWS})))


@pytest.mark.parametrize("years", [-16, -24.75, -0.5, 4])
def test_fast_stars_are_matched_at_the_tables_own_epoch_which_it_does_not_state(years):
    stars = simulate_field([SimulatedCluster(400, 110, -30, 20)], n_field_stars=100)
    ra_deg, dec_deg = ra_dec_deg(stars.directions(ROWS, years))
    joined = join(stars, pd.DataFrame({"ra": ra_deg, "dec": dec_deg, "mine": ROWS}))
    assert_each_has_its_own(joined)
    assert joined.table["match_arcsec"].max() < 0.01


def test_ids_of_another_release_do_not_outvote_positions(small):
    table = labelled(small, "source_id", "ra", "dec")
    assert_each_has_its_own(join(small, table.assign(source_id=np.roll(table["source_id"], 1))))


def test_a_table_of_other_stars_matches_as_often_as_chance_is_said_to():
    stars, others = (simulate_field([], n_field_stars=20_000, radius_deg=0.2, seed=seed) for seed in (1, 2))
    (joined,) = join(stars, others.table[["ra", "dec"]], radius_arcsec=2).joins
    assert len(joined.rows) == pytest.approx(joined.matching.n_by_chance, rel=0.1)
    assert 0 < joined.matching.n_ambiguous < 0.2 * len(joined.rows)


def test_repeated_observations_are_combined(small):
    ids = small.source_id.iloc[[5, 5, 6, 6, 7]].to_numpy()
    table = pd.DataFrame({"source_id": ids, "RV": [10, 13, 0, 20, 4.0], "e_RV": [1, 2, 1, 1, 3.0], "by": list("ABAAC")})
    joined = join(small, table).table.iloc[[5, 6, 7]]
    assert joined["RV"].tolist() == pytest.approx([10.6, 10, 4])
    assert joined["e_RV"].tolist()[1:] == pytest.approx([10, 3])  # a binary's mean is as unsure as its values differ
    assert (joined["by"].tolist(), joined["match_rows"].tolist()) == (["A; B", "A", "C"], [2, 2, 1])


@pytest.fixture
def with_gaias(small):
    """A field in which Gaia has velocities of 2 km/s, and the true ones."""
    rng = np.random.default_rng(0)
    true_km_s = rng.normal(0, 30, len(small))
    gaias = {"radial_velocity": rng.normal(true_km_s, 2), "radial_velocity_error": rng.uniform(1.9, 2.1, len(small))}
    return stars_from_table(small.table.assign(**gaias)), true_km_s


def test_a_star_gets_the_better_velocity_once_the_offset_is_measured(with_gaias):
    stars, true_km_s = with_gaias
    errors_km_s = np.where(ROWS % 2, 0.1, 5)
    table = labelled(stars, "source_id").assign(speed=true_km_s[ROWS] + 3, e_speed=errors_km_s)
    joined = join(stars, table, {"radial_velocity": "speed"})
    better, worse = ROWS[errors_km_s < 1], ROWS[errors_km_s > 1]
    assert joined["radial_velocity"][better] == pytest.approx(true_km_s[better], abs=0.7)
    assert np.array_equal(joined["radial_velocity"][worse], stars["radial_velocity"][worse])
    assert "which is subtracted" in joined.notes[-1]


def test_velocities_in_another_unit_are_converted_if_it_is_stated_and_else_not_used(with_gaias):
    stars, true_km_s = with_gaias
    table = labelled(stars, "source_id")
    stated = join(stars, table.assign(**{"RV [m/s]": 1000 * true_km_s[ROWS]}))
    assert stated["radial_velocity"][ROWS] == pytest.approx(true_km_s[ROWS], abs=0.7)
    with pytest.raises(MlmocError):
        join(stars, table.assign(speed=10 * true_km_s[ROWS]), {"radial_velocity": "speed"})


def test_a_joined_column_never_passes_for_the_fields_own(small, tmp_path):
    joined = join(small, labelled(small, "source_id").assign(parallax=9.0, Gmag=3.0, probability=0.1))
    write_members(find_members(joined), tmp_path / "all.csv", all_stars=True)
    again = read_stars(tmp_path / "all.csv")
    for name in ("parallax", "phot_g_mean_mag"):
        np.testing.assert_allclose(again[name], small[name])
    assert again.table["probability_input"].dropna().tolist() == [0.1] * len(ROWS)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"RV": [1.0]}, {}, "needs a column source_id, or ra and dec"),
        ({"ra": [1.0], "dec": [1.0]}, {"radius_arcsec": 0}, "radius of a match"),
        ({"ra": [1.0], "dec": [1.0]}, {"columns": {"fe_h": "met"}}, "no column 'met'"),
        ({"ra": [1.0], "dec": [1.0], "p": [1.0]}, {"columns": {"parallax": "p"}}, "field's own"),
    ],
)
def test_what_cannot_be_joined_is_refused_with_the_reason(small, table, options, message):
    with pytest.raises(MlmocError, match=message):
        join(small, pd.DataFrame(table), **options)


def test_a_saved_analysis_and_the_table_for_cds_keep_the_joins(small, tmp_path):
    survey = simulate_survey(small, faint_limit_mag=15).assign(code=604914880000000128, by="Ångström\nsurvey")
    result = find_members(join(small, survey, name="survey"))
    save_analysis(result, tmp_path / "saved.mlmoc")
    again = read_stars(tmp_path / "saved.mlmoc")
    members = member_table(result)
    pd.testing.assert_frame_equal(member_table(find_members(again)), members)
    assert again.joins[0].describe() == result.stars.joins[0].describe()
    for_cds = Table.read(mrt_bytes(Study(result)).decode(), format="ascii.mrt").to_pandas()
    np.testing.assert_allclose(for_cds["period"], members["period"])
    assert for_cds["code"].dropna().tolist() == members["code"].dropna().tolist()


def test_a_cell_that_is_no_number_is_named_and_a_flag_is_no_velocity(small):
    table = labelled(small, "source_id")
    with pytest.raises(MlmocError, match=r"RV holds '\(3.5\)'"):
        join(small, table.assign(RV=["(3.5)", *map(str, ROWS[1:])]))
    assert not join(small, table.assign(RV="yes")).joins[0].columns


def test_gaias_photometric_metallicity_is_not_taken_for_a_spectrums(small):
    table = small.table.assign(**{"[Fe/H]": np.linspace(-1, 0, len(small)), "A0": 0.1})
    assert not stars_from_table(table).has("fe_h")
    assert not join(small, table).has("fe_h")
    assert stars_from_table(table, columns={"fe_h": "[Fe/H]"}).has("fe_h")
