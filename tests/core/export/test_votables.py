"""What a VOTable tells Aladin and TOPCAT about itself."""

import io
from dataclasses import replace

import pytest
from astropy.io import votable
from astropy.io.votable.ucd import check_ucd

from mlmoc_core import Pipeline, Settings, find_members, read_stars, stars_from_table, write_members, write_stars
from mlmoc_core.exploring.meanings import own_meanings
from mlmoc_core.export.extras import all_clusters_export
from mlmoc_core.gaia.releases import RELEASES
from mlmoc_core.io.columns.matching import MAPPABLE
from mlmoc_core.io.meanings import GAIA_MEANINGS
from mlmoc_core.methods.registry import METHODS

VIZIER_NAMES = {"source_id": "Source", "ra": "RA_ICRS", "dec": "DE_ICRS", "pmra": "pmRA", "bp_rp": "BP-RP"}


def validated(path):
    """The fields by name, and the one frame."""
    assert votable.validate(str(path), report := io.StringIO()), report.getvalue()
    document = votable.parse(path, verify="exception")
    (frame,) = document.iter_coosys()
    return {field.name: field for field in document.get_first_table().fields}, frame


def main_columns(fields):
    return {name: field.ucd for name, field in fields.items() if "meta.main" in (field.ucd or "")}


def as_main(source_id, ra, dec):
    return {source_id: "meta.id;meta.main", ra: "pos.eq.ra;meta.main", dec: "pos.eq.dec;meta.main"}


def test_every_column_that_is_read_has_a_meaning_and_every_ucd_is_in_the_vocabulary():
    assert set(MAPPABLE) <= set(GAIA_MEANINGS)
    own = [meaning for method in METHODS.values() for meaning in own_meanings(method).values()]
    ucds = [meaning.ucd for meaning in (*GAIA_MEANINGS.values(), *own)]
    assert [ucd for ucd in ucds if not check_ucd(ucd, check_controlled_vocabulary=True)] == []


@pytest.mark.parametrize("method", METHODS)
def test_members_have_ucds_descriptions_and_a_frame(small, method, tmp_path):
    stars = stars_from_table(small.table.rename(columns=VIZIER_NAMES).assign(probability=0.5), "a\x01 <b>.csv")
    write_members(find_members(stars, Settings(method=method)), path := tmp_path / "members.vot")
    fields, frame = validated(path)
    assert main_columns(fields) == as_main("source_id", "ra", "dec")
    assert all(field.description for field in fields.values())
    assert {name for name, field in fields.items() if not (field.ucd or "simulated" in name)} == {"probability_input"}
    assert (fields["probability"].ucd == "stat.probability") == (method != "hdbscan")
    assert fields["pmRA"].ucd == "pos.pm;pos.eq.ra"
    assert (frame.system, frame.epoch) == ("ICRS", "J2016.0")
    assert {fields[name].ref for name in ("ra", "dec", "pmRA", "pmdec", "parallax")} == {frame.ID}


@pytest.mark.parametrize("release", RELEASES)
def test_the_epoch_is_that_of_the_release(small, release, tmp_path):
    stars = stars_from_table(small.table)
    write_members(find_members(stars, Settings(gaia_release=release)), tmp_path / "members.vot")
    write_stars(replace(stars, release=release), tmp_path / "field.vot")
    for name in ("members.vot", "field.vot"):
        assert validated(tmp_path / name)[1].epoch == f"J{RELEASES[release].epoch_yr}"


def test_positions_of_the_year_2000_keep_that_epoch(small, tmp_path):
    stars = stars_from_table(small.table.rename(columns={"ra": "_RAJ2000", "dec": "_DEJ2000"}))
    write_members(find_members(stars), path := tmp_path / "members.vot")
    assert validated(path)[1].epoch == "J2000.0"


def test_a_field_marks_the_columns_that_were_used(small, tmp_path):
    table = small.table.rename(columns=VIZIER_NAMES).assign(ra=1.0, designation="x")
    write_stars(stars_from_table(table, columns={"ra": "RA_ICRS"}), path := tmp_path / "field.vot")
    fields, frame = validated(path)
    assert main_columns(fields) == as_main("Source", "RA_ICRS", "DE_ICRS")
    assert (fields["RA_ICRS"].ref, fields["ra"].ref, fields["ra"].ucd) == (frame.ID, None, None)


def test_the_table_of_all_clusters_describes_its_own_column(small, tmp_path):
    pipeline = Pipeline(small)
    all_clusters_export(pipeline, pipeline.run()).write(path := tmp_path / "clusters.vot")
    assert validated(path)[0]["cluster"].ucd == "meta.id.parent"


@pytest.mark.parametrize("name", ["ngc188.csv", "king11.dat", "pleiades.fits", "ngc2420.csv"])
def test_real_fields_and_their_members_are_valid(field, name, tmp_path):
    write_stars(field(name), tmp_path / "field.vot")
    write_members(find_members(field(name)), tmp_path / "members.vot")
    for path in tmp_path.glob("*.vot"):
        assert sorted(main_columns(validated(path)[0]).values()) == sorted(as_main(1, 2, 3).values())
    assert len(read_stars(tmp_path / "field.vot")) == len(field(name))
