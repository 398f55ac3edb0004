"""A search of a folder: which files are read, which are left out, and that each star counts once."""

import bz2
import gzip
import io
import os
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import fits

from mlmoc_core import MlmocError, Watch, find_members, save_analysis, stars_from_table, write_members
from mlmoc_core.io.formats.writers import table_bytes
from mlmoc_core.runs.search import listing, sources
from mlmoc_core.runs.search.sources import FileLeftOut, file_sources
from mlmoc_core.runs.search.wording import notes_on
from mlmoc_core.runs.store import overlaps
from mlmoc_core.runs.store.stars import StarStore, write_part
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.sky.healpix import pixels_at
from tests.simulated import region_catalogue, small_region

STARS = small_region()
TABLE = STARS.table.filter(regex="^(?!simulated)")
FEW = TABLE[:43]
CSV = FEW.to_csv(index=False).encode()
WITHOUT_IDS = TABLE.drop(columns="source_id")
ROUNDED = WITHOUT_IDS.round(2).assign(ra=TABLE["ra"].round(3), dec=TABLE["dec"].round(3))


def written(frame, file_format):
    return table_bytes(frame, {}, {}, file_format)


def zipped(**files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def image():
    fits.PrimaryHDU(np.zeros((4, 4))).writeto(data := io.BytesIO())
    return data.getvalue()


def read_folder(folder, columns=None):
    """Give the number of stars that each file gave, and the reason for each that was left out."""
    found, left_out = file_sources(folder, columns or {}, folder / "out", Watch())
    counts = {}
    for source in found:
        try:
            counts[source.label] = sum(len(rows) for _, rows in source.pieces())
        except FileLeftOut as error:
            left_out[source.label] = str(error)
    return counts, left_out


def test_every_table_is_read_once_whatever_its_name_and_wherever_a_link_leads(tmp_path):
    (folder := tmp_path / "stars").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (folder / "east.txt").write_bytes(CSV)
    (folder / "east.csv.zip").write_bytes(zipped(east=written(TABLE[:44], "csv")))
    (folder / "README").write_bytes(written(TABLE[:45], "fits"))
    (elsewhere / "west").write_bytes(written(TABLE[:46], "parquet"))
    links = {"linked": elsewhere, "twice": elsewhere, "again": "east.txt", "loop": ".", "up": "..", "lost": "gone"}
    for name, target in (links | {"self": "self"}).items():
        (folder / name).symlink_to(target)
    (folder / "out").mkdir()
    (folder / "out" / "mine.csv").write_bytes(CSV)
    (folder / ".hidden.csv").write_bytes(CSV)
    os.mkfifo(folder / "pipe")
    counts, left_out = read_folder(folder)
    assert counts == {"east.txt": 43, "east.csv.zip": 44, "README": 45, "linked/west": 46}
    assert set(left_out) == {"twice", "again", "loop", "up", "lost", "self", ".hidden.csv", "pipe"}
    assert (left_out["again"], left_out["lost"]) == ("It is the same as east.txt.", "It is a link that leads nowhere.")


NO_STAR_TABLES = {
    "nothing": (b"", "empty"),
    "a README": (b"The columns are\nsource_id, ra, dec, parallax, pmra, pmdec\nfrom 2022, to G = 18.\n", "not a table"),
    "a query": (
        b"SELECT source_id, ra, dec, parallax, pmra, pmdec\nFROM t\nWHERE CIRCLE(132.8, 11.8, 1)",
        "no rows|not a",
    ),
    "a picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "not a table"),
    "a drawing": (b'<?xml version="1.0"?><svg/>', "not a table"),
    "a paper": (b"%PDF-1.5", "a PDF"),
    "a FITS image": (image(), "not a table"),
    "a notebook": (b'{"cells": ["ra", "dec", "pmra"], "metadata": {}}', "It is JSON"),
    "a log": (b'{"a": 1}\n{"a": 2}\n', "not a table"),
    "scripts": (zipped(a="import this", b="print(1)"), "archive with no table"),
    "pointings": (b"field,ra,dec,radius\nA,10.5,2.5,1.0\n", "columns are: field, ra, dec, radius"),
    "an index": (written(FEW[["source_id"]].assign(Npix=7), "parquet"), "columns are: source_id, Npix"),
    "positions alone": (written(FEW.assign(parallax=np.nan, pmra=np.nan, pmdec=np.nan), "csv"), "no values"),
    "clusters": (written(region_catalogue(STARS), "csv"), "catalogue of clusters"),
    **{
        f"a header in {each}": (written(FEW[:0], each), "no rows") for each in ("csv", "ecsv", "fits", "vot", "parquet")
    },
}


@pytest.mark.parametrize("kind", NO_STAR_TABLES)
def test_what_is_no_table_of_stars_is_left_out_with_the_reason(tmp_path, kind):
    data, reason = NO_STAR_TABLES[kind]
    (tmp_path / "good.csv").write_bytes(CSV)
    (tmp_path / "other.csv").write_bytes(data)
    counts, left_out = read_folder(tmp_path)
    assert counts == {"good.csv": 43}
    assert pd.Series(left_out).str.contains(reason).to_dict() == {"other.csv": True}


HOLES = {
    "a missing column": (written(FEW.drop(columns="pmra"), "csv"), "no column for pmra"),
    "no motions": (written(FEW[["source_id", "ra", "dec"]], "parquet"), "no column for parallax"),
    "a missing column in FITS": (written(FEW.drop(columns="dec"), "fits"), "no column for dec"),
    "an empty column": (written(FEW.assign(pmra=np.nan), "csv"), "no values in the column pmra"),
    "a word": (written(FEW.assign(ra=["x", *FEW["ra"][1:]]), "csv"), "not a number"),
    "half a row": (CSV[:-150], "last row is incomplete"),
    "an overflow": (table_bytes(FEW, {}, {"QUERY_STATUS": "OVERFLOW"}, "vot"), "OVERFLOW"),
    "UTF-16": (CSV.decode().encode("utf-16"), "UTF-16"),
    "bzip2": (bz2.compress(CSV), "Unpack it"),
    "two in an archive": (zipped(a=gzip.compress(CSV), b="notes"), "Unpack the one"),
    "cut gzip": (gzip.compress(CSV)[:-900], "cut off"),
    "cut zip": (zipped(a=CSV)[:-900], "cut off"),
    "cut JSON": (FEW.to_json(orient="records").encode()[:-900], "cut off"),
    **{f"cut {each}": (written(TABLE[:400], each)[:-9000], "cut off") for each in ("parquet", "fits", "vot")},
}


@pytest.mark.parametrize("kind", HOLES)
def test_a_table_of_stars_that_cannot_be_read_ends_the_search_with_its_name(tmp_path, kind):
    data, cause = HOLES[kind]
    (tmp_path / "good.csv").write_bytes(CSV)
    (tmp_path / "south").mkdir()
    (tmp_path / "south" / "notes.txt").write_bytes(data)
    with pytest.raises(MlmocError, match=rf"Cannot use south/notes\.txt\. .*{cause}"):
        read_folder(tmp_path)


def test_mapped_columns_count_as_gaias(tmp_path):
    FEW[["ra", "dec", "pmra"]].set_axis(["a", "d", "m"], axis=1).to_csv(tmp_path / "odd.csv", index=False)
    assert "a, d, m" in read_folder(tmp_path)[1]["odd.csv"]
    with pytest.raises(MlmocError, match="no column for parallax, pmdec"):
        read_folder(tmp_path, {"ra": "a", "dec": "d", "pmra": "m"})


def test_a_batch_of_rows_with_positions_alone_costs_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_BATCH_ROWS", 43)
    pd.concat([FEW.assign(parallax=np.nan, pmra=np.nan, pmdec=np.nan), TABLE[43:80]]).to_parquet(tmp_path / "a")
    assert read_folder(tmp_path) == ({"a": 37}, {})


def write_hats(folder, kind, frame):
    """Lay a table out as LSDB 0.11 does."""
    index = pixels_at(frame["ra"].to_numpy(), frame["dec"].to_numpy(), 29)
    table = pa.Table.from_pandas(frame.assign(_healpix_29=index), preserve_index=False)
    pixels, footers = index >> 2 * (29 - 6), []
    for pixel in np.unique(pixels):
        name = f"Norder=6/Dir={pixel // 10_000 * 10_000}/Npix={pixel}.parquet"
        (path := folder / "dataset" / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table.filter(pixels == pixel), path, metadata_collector=footers)
        footers[-1].set_file_path(name)
    pq.write_metadata(table.schema, folder / "dataset" / "_common_metadata")
    pq.write_metadata(table.schema, folder / "dataset" / "_metadata", metadata_collector=footers)
    pq.write_table(table[:5], folder / "dataset" / "data_thumbnail.parquet")
    pd.DataFrame({"Norder": 6, "Npix": np.unique(pixels)}).to_csv(folder / "partition_info.csv", index=False)
    (folder / "point_map.fits").write_bytes(written(pd.DataFrame({"T": np.arange(12)}), "fits"))
    for name in ("properties", "hats.properties"):
        (folder / name).write_text(f"#HATS catalog\nobs_collection={folder.name}\ndataproduct_type={kind}\n")


def test_a_hats_collection_gives_its_catalogue_and_not_its_margin_or_its_index(tmp_path):
    write_hats(tmp_path / "gaia", "object", TABLE)
    write_hats(tmp_path / "gaia_10arcs", "margin", TABLE[:500])
    write_hats(tmp_path / "gaia_id", "index", TABLE[["source_id", "ra", "dec"]])
    (tmp_path / "collection.properties").write_text("#HATS Collection\nhats_primary_table_url=gaia\n")
    counts, left_out = read_folder(tmp_path)
    assert sum(counts.values()) == len(TABLE)
    assert all(label.startswith("gaia/dataset/Norder=6/") for label in counts)
    assert all("HATS" in reason for reason in left_out.values())
    assert {"gaia_10arcs", "gaia_id", "gaia/dataset/_metadata", "gaia/partition_info.csv"} <= set(left_out)
    with pytest.raises(MlmocError, match="margin of a HATS catalogue"):
        read_folder(tmp_path / "gaia_10arcs")


@pytest.mark.parametrize("large_file_bytes", [0, 10**9])
def test_a_key_follows_the_content_and_not_the_path_or_the_date(tmp_path, monkeypatch, large_file_bytes):
    def keys(folder):
        return [source.key for source in file_sources(folder, {}, tmp_path / "out", Watch())[0]]

    monkeypatch.setattr(listing, "_LARGE_FILE_BYTES", large_file_bytes)
    for folder, name in (("here", "a.csv"), ("there", "b")):
        (tmp_path / folder).mkdir()
        (path := tmp_path / folder / name).write_bytes(CSV)
    os.utime(path, (1, 1))
    assert keys(tmp_path / "here") == keys(tmp_path / "there")
    changed_ns = path.stat().st_ctime_ns
    while path.stat().st_ctime_ns == changed_ns:  # the file system's clock ticks in milliseconds
        path.write_bytes(CSV.replace(b"7", b"8", 1))
        os.utime(path, (1, 1))
    assert keys(tmp_path / "here") != keys(tmp_path / "there")


def test_a_large_file_that_is_untouched_is_not_read_for_its_key_again(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "_LARGE_FILE_BYTES", 0)
    (path := tmp_path / "a.csv").write_bytes(CSV)
    first = listing.content_digest(path, Watch())
    monkeypatch.setattr(listing, "digest_of", None)
    assert listing.content_digest(path, Watch()) == first


def stored(folder, *frames):
    for number, frame in enumerate(frames):
        write_part(stars := stars_from_table(frame), stars.usable_rows, folder / f"part-{number}")
    parts = [folder / f"part-{number}" for number in range(len(frames))]
    return parts, overlaps.distinct_parts(parts, folder / "listing.json", Watch())


OVERLAPS = {
    "ids": (TABLE[:5000], TABLE[3000:], TABLE[4000:6000]),
    "no ids": (WITHOUT_IDS[:5000], WITHOUT_IDS[3000:]),
    "ids in one": (WITHOUT_IDS[:5000], TABLE[3000:]),
    "running numbers": (TABLE[:5000].assign(source_id=range(1, 5001)), TABLE.assign(source_id=TABLE.index + 9000)),
    # Rounding moves some of these into another pixel, and some into another shell of parallax.
    "rounded": (ROUNDED, TABLE),
    "rounded, no ids": (WITHOUT_IDS, ROUNDED[2000:]),
}


@pytest.mark.parametrize("kind", OVERLAPS)
def test_overlapping_parts_hold_each_star_once_and_as_it_was_best_written(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(overlaps, "_STARS_AT_ONCE", 3000)
    store = StarStore(stored(tmp_path, *OVERLAPS[kind])[1])
    assert store.n_stars == store.patch_of(store.pixels).n_rows == len(TABLE)
    ra_deg, _ = store.patch(SkyPoint(132.85, 11.81), 2, -np.inf, with_faint=True).positions_deg()
    np.testing.assert_array_equal(np.sort(ra_deg), np.sort(TABLE["ra"]))
    assert store.sample_deg(10**6).shape[1] == pytest.approx(len(TABLE) / 64, abs=3)
    assert f"{sum(map(len, OVERLAPS[kind])) - len(TABLE):,}" in store.notes[0]


def test_parts_that_only_touch_stay_as_they_are(tmp_path):
    parts, distinct = stored(tmp_path, WITHOUT_IDS[::2], WITHOUT_IDS[1::2])
    assert distinct == parts


def test_a_cut_off_copy_of_a_part_is_made_again(tmp_path):
    parts, distinct = stored(tmp_path, TABLE[:500], TABLE[300:900])
    (copy,) = set(distinct) - set(parts)
    os.truncate(copy.with_suffix(".arrow"), 1000)
    assert overlaps.distinct_parts(parts, tmp_path / "listing.json", Watch()) == distinct
    assert len(StarStore(distinct).patch(SkyPoint(132.85, 11.81), 2, -np.inf, with_faint=True).read()) == 900


@pytest.mark.slow
def test_an_untidy_folder_of_overlapping_pieces_gives_what_the_whole_file_does(search, tmp_path):
    (folder := tmp_path / "pieces").mkdir()
    TABLE.to_parquet(tmp_path / "whole.parquet")
    whole = search(tmp_path / "whole.parquet", folder / "earlier", with_ages=False)
    (folder / "loose").write_bytes(gzip.compress((folder / "earlier" / "members.parquet").read_bytes()))
    result = find_members(*whole.field(whole.catalogue["cluster"][0]))
    write_members(result, folder / "a_members.csv")
    save_analysis(result, folder / "saved")
    (folder / "east.txt").write_bytes(written(TABLE[TABLE["ra"] > 132.7], "csv"))
    (folder / "west.csv.zip").write_bytes(zipped(west=written(TABLE[TABLE["ra"] < 133.0], "csv")))
    (folder / "old.csv").write_bytes(written(ROUNDED[TABLE["dec"] > 11.8], "csv"))

    found = search(folder, folder / "out", with_ages=False)
    assert found.summary["n_stars"] == whole.summary["n_stars"] == len(TABLE)
    pd.testing.assert_frame_equal(found.members, whole.members)
    pd.testing.assert_frame_equal(found.catalogue, whole.catalogue)
    assert len(found.field(found.catalogue["cluster"][0])[0]) == len(result.stars)
    left_out = found.summary["left_out"]
    own = {"a_members.csv", "saved", "loose", "earlier/search_work", "earlier/members.parquet", "earlier/catalogue.csv"}
    assert {left_out[label] for label in own} == {"It is a result of mlmoc."}
    assert notes_on(found.summary)[0].startswith(f"Left out of the folder: {len(left_out)} items (a_members.csv, ")

    work = {path: path.stat().st_mtime_ns for path in (folder / "out").glob("*/*/*")}
    (folder / "east.txt").rename(folder / "z.txt")
    assert search(folder, folder / "out", with_ages=False).summary == found.summary
    assert {path: path.stat().st_mtime_ns for path in (folder / "out").glob("*/*/*")} == work


@pytest.mark.slow
def test_a_folder_with_no_stars_says_what_it_holds(search, tmp_path):
    (tmp_path / "east.csv").write_bytes(written(FEW[:0], "csv"))
    with pytest.raises(MlmocError, match=r"holds no table of stars\. east\.csv: It has column names but no rows"):
        search(tmp_path, tmp_path / "out")
