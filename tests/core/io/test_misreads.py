"""Files that read without an error, and must not read wrongly."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from astropy.io import votable
from astropy.table import Table

from mlmoc_core import (
    Pipeline,
    Settings,
    Study,
    compare,
    find_members,
    read_stars,
    save_analysis,
    stars_from_table,
    summarise,
    write_members,
)
from mlmoc_core.export.mrt import mrt_bytes
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors, typical_errors
from mlmoc_core.io.files import stars_from_bytes
from mlmoc_core.io.tables import with_columns

ERRORS = ["pmra_error", "pmdec_error", "parallax_error"]


@pytest.fixture
def table(small):
    """With BP and RP, G's error as a magnitude, and nothing that tells a release."""
    table = small.table[["ra", "dec", "parallax", "pmra", "pmdec", *ERRORS, "phot_g_mean_mag"]]
    return table.assign(
        phot_bp_mean_mag=small["phot_g_mean_mag"] + 0.4 * small["bp_rp"],
        phot_rp_mean_mag=small["phot_g_mean_mag"] - 0.6 * small["bp_rp"],
        phot_g_mean_mag_error=small["phot_g_mean_mag_error"],
    )


def renamed(table, names):
    return table.set_axis([*table.columns[:5], *names.split(), table.columns[-1]], axis=1)


@pytest.mark.parametrize(
    "names",
    [
        "e_pmra e_pmdec e_parallax G BP RP",
        "pmra_err pmde_err plx_error gmag G_BP G_RP",
        "sigma_pmra sigma_pmdec sigma_plx gaia_g gaia_bp gaia_rp",
    ],
)
def test_the_usual_spellings_are_known(table, names):
    stars, clean = stars_from_table(renamed(table, names)), stars_from_table(table)
    for name in (*ERRORS, "phot_g_mean_mag", "bp_rp"):
        np.testing.assert_array_equal(stars[name], clean[name])


def test_another_surveys_g_yields_to_gaias(table):
    stars = stars_from_table(table.assign(g=table["phot_g_mean_mag"] + 0.5))
    assert stars.columns["phot_g_mean_mag"] == "phot_g_mean_mag"


def test_columns_that_only_look_right_are_offered_and_can_be_taken(table):
    stars = stars_from_table(renamed(table, "dpmra dpmdec dplx g_corrected bp_corrected rp_corrected"))
    assert not stars.has("phot_g_mean_mag")
    assert stars.lookalikes == {
        "phot_g_mean_mag": "g_corrected",
        "phot_bp_mean_mag": "bp_corrected",
        "phot_rp_mean_mag": "rp_corrected",
        "parallax_error": "dplx",
        "pmra_error": "dpmra",
        "pmdec_error": "dpmdec",
    }
    assert "--column phot_g_mean_mag=g_corrected" in stars.notes[0]
    mapped = with_columns(stars, stars.lookalikes)
    assert not mapped.notes
    assert find_members(mapped).member.tolist() == find_members(stars_from_table(table)).member.tolist()


def test_other_quantities_are_not_offered(table):
    others = {"parallax_over_error": 2.0, "abs_g_mag": 5.0, "phot_bp_rp_excess_factor": 1.2, "pmra_pmdec_corr2": 0.1}
    assert not stars_from_table(table.iloc[:, :5].assign(**others)).lookalikes


@pytest.mark.parametrize("header", ["e_Gmag [mmag]", "e_Gmag (millimag)", "e_Gmag"])
def test_errors_in_mmag_give_the_same_members(table, header):
    in_mmag = table.iloc[:, :-1].assign(**{header: 1000 * table["phot_g_mean_mag_error"]})
    expected = find_members(stars_from_table(table), Settings(method="mlmoc")).member
    assert expected.sum() > 100
    assert find_members(stars_from_table(in_mmag), Settings(method="mlmoc")).member.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("name", "unit", "stated", "read"),
    [
        ("phot_g_mean_mag", "mmag", 15_000, 15),
        ("phot_g_mean_mag", "mag(AB)", 15, 15),
        ("pseudocolour", "1/nm", 0.0015, 1.5),
        ("pmra_pmdec_corr", "%", 30, 0.3),
    ],
)
def test_units_are_honoured_in_every_column(table, name, unit, stated, read):
    given = Table.from_pandas(table[:3].assign(**{name: stated}), units={name: unit})
    np.testing.assert_allclose(stars_from_table(given)[name], read)


def test_one_star_repeated_often_stays_but_a_filler_goes(table):
    assert len(stars_from_table(pd.concat([table, *[table[:1]] * 100])).usable_rows) == len(table)
    table.loc[:99, ["pmra", "pmdec", "parallax"]] = 1.5, -2.5, 0.7
    assert len(stars_from_table(table).usable_rows) == len(table) - 100


@pytest.mark.parametrize(("n_rows", "noted"), [(3000, True), (2500, True), (3001, False), (3100, False)])
def test_a_round_number_of_rows_looks_cut_off(table, n_rows, noted):
    stars = stars_from_bytes(pd.concat([table, table])[:n_rows].to_parquet(), "field")
    assert any("looks cut off" in note for note in stars.notes) == noted


def with_coosys(table, epoch):
    document = votable.from_table(Table.from_pandas(table))
    document.resources[0].coordinate_systems.append(votable.tree.CooSys(ID="c", system="ICRS", epoch=epoch))
    document.to_xml(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("saved", "release"),
    [
        (lambda t: t.assign(ref_epoch=2015.5).to_parquet(), "DR2"),
        (lambda t: t.assign(REF_EPOCH=2017.5).to_csv().encode(), "DR4"),
        (lambda t: t.assign(tentative_parallax_bias=-0.01).to_parquet(), "DR4"),
        (lambda t: t.assign(designation="Gaia DR4 604914880000000128").to_parquet(), "DR4"),
        (lambda t: with_coosys(t, "J2015.5"), "DR2"),
        (lambda t: with_coosys(t, "J2000"), None),
    ],
)
def test_a_file_tells_its_release(table, saved, release):
    assert stars_from_bytes(saved(table[:70]), "field").release == release


def test_dr2_without_errors_gets_its_own_whether_told_or_chosen(table):
    bare = table.drop(columns=ERRORS)
    bare.loc[0, "phot_g_mean_mag"] = 17.0
    chosen = find_members(stars_from_table(bare), Settings(gaia_release="DR2")).stars
    for stars in (chosen, stars_from_table(bare.assign(ref_epoch=2015.5))):
        np.testing.assert_allclose(stated_or_typical_errors(stars, np.arange(1)), [[0.2, 0.2, 0.1]])


def test_typical_dr2_errors_are_near_those_of_real_stars(data):
    stars = read_stars(data / "hard" / "ophiuchus_dr2.vot")
    ratio = np.column_stack([stars[name] for name in ERRORS]) / typical_errors(stars["phot_g_mean_mag"], "DR2")
    np.testing.assert_allclose(np.log2(np.nanmedian(ratio, axis=0)), 0, atol=1)


def test_a_chosen_release_reaches_every_export(table, small, tmp_path):
    pipeline = Pipeline(stars_from_table(table.assign(designation="Gaia DR3 " + small.source_id.astype(str))))
    result = pipeline.run(Settings(gaia_release="DR2"))
    assert summarise(result)["release"] == "DR2"
    assert b"Gaia DR2" in mrt_bytes(Study(result))
    for name in ("m.ecsv", "m.fits", "m.vot", "m.parquet"):
        write_members(result, tmp_path / name)
        assert read_stars(tmp_path / name).release == "DR2"
    assert json.loads(Table.read(tmp_path / "m.ecsv").meta["SUMMARY"])["release"] == "DR2"
    save_analysis(result, tmp_path / "a.mlmoc")
    assert find_members(read_stars(tmp_path / "a.mlmoc")).stars.release == "DR2"
    assert pipeline.run().stars.release == "DR3"
    assert not len(compare(result, pipeline.run()).only_ours)


def test_columns_can_be_exchanged_after_reading(table):
    stars = stars_from_table(table)
    mended = with_columns(stars, {"parallax": "pmra", "pmra": "parallax"})
    assert (mended["parallax"] == stars["pmra"]).all()
    assert (with_columns(mended, stars.columns)["parallax"] == stars["parallax"]).all()
