import gzip
import io

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from mlmoc_core import ColumnError, MlmocError, find_members, stars_from_table
from mlmoc_core.gaia.stars import REQUIRED
from mlmoc_core.io import raw
from mlmoc_core.io.files import stars_from_bytes

VIZIER = {"source_id": "Source", "ra": "RA_ICRS", "dec": "DE_ICRS", "parallax": "Plx", "pmra": "pmRA", "pmdec": "pmDE"}


def csv(table, **options):
    return table.to_csv(index=False, **options)


def read(content, **columns):
    return stars_from_bytes(content if isinstance(content, bytes) else content.encode(), "field", columns)


def astropy_bytes(table, file_format):
    Table.from_pandas(table).write(file := io.BytesIO(), format=file_format)
    return file.getvalue()


SAVED_AS = {
    "semicolons and decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: csv(t, decimal=","),
    "a nameless index, and spaces after commas": lambda t: t.to_csv().replace(",", ", "),
    "tabs": lambda t: csv(t, sep="\t"),
    "bars": lambda t: csv(t, sep="|"),
    "spaces under a commented header": lambda t: "# " + csv(t, sep=" ", na_rep="nan").replace(" ", "   "),
    "Windows": lambda t: "\ufeff" + csv(t, lineterminator="\r\n"),
    "old Mac": lambda t: csv(t, lineterminator="\r"),
    "upper case": lambda t: csv(t.rename(columns=str.upper)),
    "VizieR's names": lambda t: csv(t.rename(columns=VIZIER)),
    "a title": lambda t: "My stars, second try\n\n" + csv(t),
    "blank rows": lambda t: csv(t).replace("\n", "\n\n" + "," * (t.shape[1] - 1) + "\n", 9),
    "null words": lambda t: csv(t, na_rep="NULL"),
    "placeholders": lambda t: csv(t, na_rep="-999"),
    "negative RA": lambda t: csv(t.assign(ra=t["ra"] - 360)),
    "other units": lambda t: csv(t.assign(pmra=t["pmra"] / 1000).rename(columns={"pmra": "pmra [arcsec/yr]"})),
    "designations": lambda t: csv(t.assign(source_id="Gaia DR3 " + t["source_id"].astype(str))),
    "gzip": lambda t: gzip.compress(csv(t).encode()),
    "FITS": lambda t: astropy_bytes(t, "fits"),
    "VOTable": lambda t: astropy_bytes(t, "votable"),
    "Parquet": lambda t: t.to_parquet(),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_the_same_field_saved_another_way_reads_the_same(small, way):
    stars = read(SAVED_AS[way](small.table))
    assert stars.source_id.tolist() == small.source_id.tolist()
    for column in (*REQUIRED, "phot_g_mean_mag", "radial_velocity"):
        np.testing.assert_allclose(stars[column], small[column], rtol=1e-12)


def test_repeated_stars_count_once(small):
    stars = stars_from_table(pd.concat([small.table, small.table[:300]]))
    assert find_members(stars).n_members == find_members(small).n_members
    assert any("repeat a star" in note and "300" in note for note in stars.notes)


@pytest.mark.parametrize("rounded", [lambda i: f"{i:.5E}", lambda i: str(i)[:15] + "0000"])
def test_ids_that_a_spreadsheet_rounded_are_never_used(small, rounded):
    ids = np.random.default_rng(0).integers(2**54, 2**55, len(small)) * 128
    stars = read(csv(small.table.assign(source_id=[rounded(i) for i in ids.tolist()])))
    assert stars.source_id is None
    assert "source_id_rounded" in stars.table
    assert "lost digits" in stars.notes[0]


def test_a_usual_row_limit_or_half_a_row_looks_cut_off(small):
    assert "exactly 50 rows" in read(csv(small.table[:50])).notes[0]
    assert "last row is incomplete" in read(csv(small.table)[:-120]).notes[0]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda t: "", "It is empty"),
        (lambda t: csv(t[:0]), "no rows"),
        (lambda t: "<!DOCTYPE html><html>Sign in", "a web page"),
        (lambda t: csv(t).encode("utf-16"), "UTF-16"),
        (lambda t: csv(t.drop(columns="pmra")), "no column for pmra"),
        (lambda t: csv(t.assign(Plx=t["parallax"] + 1)), "could each be parallax"),
        (lambda t: csv(t.assign(dec=t["dec"] + 90)), "cannot pass 90"),
        (lambda t: csv(t.assign(pmra=t["pmra"].astype(str).mask(t.index == 2, "oops"))), "'oops' in row 3"),
        (lambda t: csv(t.rename(columns={"pmra": "pmra (km/s)"})), "cannot be converted"),
        (lambda t: gzip.compress(csv(t).encode())[:-50], "damaged or cut off"),
        (lambda t: t.to_parquet()[:-50], "damaged or cut off"),
        (lambda t: '<VOTABLE><STREAM href="elsewhere.bin"/></VOTABLE>', "data kept elsewhere"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(small, damage, cause):
    with pytest.raises(MlmocError, match=f"^Cannot use field.*{cause}"):
        read(damage(small.table))


def test_a_column_with_another_name_can_be_named(small):
    content = csv(small.table.rename(columns={"ra": "alpha"}))
    with pytest.raises(ColumnError) as caught:
        read(content)
    assert "alpha" in caught.value.available
    assert read(content, ra="alpha")["ra"].tolist() == small["ra"].tolist()


@pytest.mark.parametrize("way", ["tabs", "gzip", "FITS", "VOTable", "Parquet"])
@pytest.mark.parametrize(("limit", "value"), [("MAX_ROWS", 100), ("MAX_BYTES", 10_000)])
def test_a_file_past_a_limit_is_refused(small, monkeypatch, way, limit, value):
    monkeypatch.setattr(raw, limit, value)
    with pytest.raises(MlmocError, match="the limit"):
        read(SAVED_AS[way](small.table))
