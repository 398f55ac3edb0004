"""The less usual formats: each gives the members that a clean file does, or names what is wrong."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table

from mlmoc_core import MlmocError, Study, find_members
from mlmoc_core.export.mrt import mrt_bytes
from mlmoc_core.io.catalogues.member_lists import member_list_from_bytes
from mlmoc_core.io.files import stars_from_bytes
from mlmoc_core.io.formats import reading


def read(content):
    return stars_from_bytes(content if isinstance(content, bytes) else content.encode(), "field")


def written(table, file_format, **options):
    Table.from_pandas(table).write(file := io.StringIO(), format=file_format, **options)
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(table, title=""):
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        pd.DataFrame([["Read me"], ["Stars are on the next sheet"]]).to_excel(writer, header=False, index=False)
        table.to_excel(writer, sheet_name="stars", index=False, startrow=2 if title else 0)
        if title:
            writer.sheets["stars"]["A1"] = title
    return file.getvalue()


def bulk_file(table, between=""):
    lines = written(table, "ascii.ecsv", delimiter=",").splitlines(True)
    header = "".join(line + between for line in lines if line[0] == "#")
    return gzip.compress((header + table.to_csv(index=False, na_rep="null")).encode())


def galactic(table, names=("l", "b")):
    angles = SkyCoord(table["ra"], table["dec"], unit="deg").galactic
    return table.drop(columns=["ra", "dec"]).assign(**dict(zip(names, (angles.l.deg, angles.b.deg), strict=True)))


def machine_readable(table):
    table = table.astype(dict.fromkeys(table.select_dtypes("floating"), float)).select_dtypes("number")
    return written(table, "ascii.mrt", formats=dict.fromkeys(table.select_dtypes("floating"), ".10f"))


SAVED_AS = {
    "Gaia's bulk file": bulk_file,
    "Gaia's bulk file, with bare comments": lambda t: bulk_file(t, "#\n"),
    "ECSV with a bare comment": lambda t: written(t, "ascii.ecsv", delimiter=",").replace("---\n", "---\n# \r\n"),
    "ECSV with spaces and a bare comment": lambda t: written(t, "ascii.ecsv").replace("---\n", "---\n#\n"),
    "ECSV from Windows": lambda t: "\ufeff" + written(t, "ascii.ecsv", delimiter=",").replace("\n", "\r\n") + "\r\n",
    "ECSV with spaces and nulls": lambda t: written(t, "ascii.ecsv").replace(' ""', "   null"),
    "ECSV with a closing remark": lambda t: written(t, "ascii.ecsv", delimiter=",") + "# The end\n",
    "CDS": machine_readable,
    "IPAC": lambda t: written(t, "ascii.ipac"),
    "IPAC with keywords, from Windows": lambda t: ("\\fixlen = T\n\n" + written(t, "ascii.ipac")).replace("\n", "\r\n"),
    "bars around every row": lambda t: written(t, "ascii.fixed_width"),
    "workbook": workbook,
    "workbook with a title": lambda t: workbook(t, "My stars"),
    "zip": lambda t: zipped({"a/stars.csv": t.to_csv(), "__MACOSX/a/._stars.csv": "\0", "README.txt": "Stars"}),
    "zip of a gzip": lambda t: zipped({"stars.csv.gz": gzip.compress(t.to_csv().encode())}),
    "l and b": lambda t: galactic(t).assign(B=t["phot_g_mean_mag"]).to_csv(),
    "GLON and GLAT": lambda t: galactic(t, ("GLON", "GLAT")).to_parquet(),
}


@pytest.fixture(scope="module")
def members(small):
    return find_members(small).member


@pytest.mark.parametrize("way", SAVED_AS)
def test_the_same_field_in_another_format_gives_the_same_members(small, members, way):
    stars = read(SAVED_AS[way](small.table))
    assert find_members(stars).member.tolist() == members.tolist()
    for column in ("ra", "dec", "pmra", "phot_g_mean_mag", "radial_velocity"):
        np.testing.assert_allclose(stars[column], small[column], atol=1e-6)


def test_the_cds_table_that_mlmoc_writes_reads_back(small, members):
    stars = read(mrt_bytes(Study(find_members(small))))
    assert stars.source_id.tolist() == small.source_id[members].tolist()
    np.testing.assert_allclose(stars["parallax"], small["parallax"][members], atol=1e-3)
    assert stars.simulated


def test_ids_that_a_workbook_holds_as_numbers_are_not_trusted_and_those_held_as_text_are(small):
    ids = np.random.default_rng(0).integers(2**54, 2**55, 60) * 128
    assert read(workbook(small.table[:60].assign(source_id=ids))).source_id is None
    assert read(workbook(small.table[:60].assign(source_id=ids.astype(str)))).source_id.tolist() == ids.tolist()


def test_a_member_list_may_be_galactic_or_zipped(small):
    listed = member_list_from_bytes(galactic(small.table[:9])[["l", "b"]].to_csv().encode(), "list")
    np.testing.assert_allclose(listed.identities.positions_deg[0], small["ra"][:9])
    ids = ["604914880000000128", "604914880000000256"]
    (column,) = member_list_from_bytes(zipped({"ids.txt": "\n".join(ids)}), "list").identities.id_columns
    assert column.ids.astype(str).tolist() == ids


def stray_cell(_):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "ra", 1
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda t: zipped({"a.csv": t.to_csv(), "b.csv": t.to_csv()}), r"2 files \(a.csv, b.csv\)"),
        (lambda t: zipped({"a.csv": t.to_csv()})[:-40], "zip archive, but damaged"),
        (lambda t: zipped({"a.zip": zipped({"a.csv": t.to_csv()})}), "inside another"),
        (lambda t: zipped({"mimetype": "", "content.xml": ""}), "OpenDocument"),
        (lambda t: b"\xd0\xcf\x11\xe0" + bytes(600), "old Excel workbook"),
        (stray_cell, "the limit"),
        (lambda t: t.assign(note="Präsepe").to_csv().encode("cp1252"), r"not UTF-8 \(line 2\)"),
        (lambda t: written(t.assign(note="Präsepe"), "ascii.ecsv").encode("cp1252"), "not UTF-8"),
        (lambda t: "Byte-by-byte Description of file: t.dat\n-----\n(End)  CDS", "ReadMe"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_true_cause(small, damage, cause):
    with pytest.raises(MlmocError, match=cause):
        read(damage(small.table[:30]))


def test_running_out_of_memory_is_not_called_damage(small, monkeypatch):
    monkeypatch.setattr(reading, "read_text", lambda data: np.empty(2**60, "uint8"))
    with pytest.raises(MlmocError, match=r"^Cannot use field.*not enough memory"):
        read(small.table.to_csv())
