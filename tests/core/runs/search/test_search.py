"""Inputs, outputs, resuming and names. What a search can find is tested with the science."""

import gzip
import json
import signal
import subprocess
import time

import pandas as pd
import pytest

from mlmoc_app.cli.main import main
from mlmoc_core import (
    MlmocError,
    Request,
    Study,
    Watch,
    find_members,
    mark_cluster,
    open_search,
    read_stars,
    save_analysis,
    simulate_field,
    stars_from_table,
    summarise,
    write_stars,
)
from mlmoc_core.io import raw
from mlmoc_core.io.formats import pieces
from mlmoc_core.runs.opening import open_run
from mlmoc_core.runs.search import sources
from mlmoc_core.runs.store import tiles
from tests.browser.driver import MLMOC
from tests.scripted import scripted
from tests.simulated import parsec_text, region_catalogue, small_region

pytestmark = pytest.mark.slow
STARS = small_region()
TABLE = STARS.table.filter(regex="^(?!simulated)")


@pytest.fixture
def file(tmp_path):
    TABLE.to_parquet(path := tmp_path / "stars.parquet")
    return path


@pytest.fixture
def quick(search, tmp_path):
    return lambda region, name="out", **options: search(region, tmp_path / name, with_ages=False, **options)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.members, other.members)
    columns = ["cluster", "significance_sigma", "n_members", "ra", "pmra", "distance_pc"]
    pd.testing.assert_frame_equal(one.catalogue[columns], other.catalogue[columns])


def test_other_isochrones_give_the_ages_and_open_with_the_map(search, file, tmp_path):
    (grid := tmp_path / "grid.dat").write_text(parsec_text([7.5, 8.0, 8.5, 9.0, 9.5, 10.0]))
    built_in = search(file, tmp_path / "out").catalogue["log_age"][0]
    found = search(file, tmp_path / "out", isochrones=grid)
    row = found.catalogue.iloc[0]
    isochrones, warning = open_run(found.folder).isochrones(row["cluster"])
    assert (isochrones.name, warning) == ("grid.dat", "")
    assert row["log_age"] == summarise(Study(find_members(*found.field(row["cluster"])), isochrones))["log_age"]
    assert row["log_age"] != built_in
    assert main(["search", str(file), "--out", str(tmp_path / "idle"), "--no-ages", "--isochrones", str(grid)]) == 1
    assert not (tmp_path / "idle").exists()


def test_the_demo_has_its_clusters_named_or_new(searched):
    found = open_search(searched)
    rows = pd.read_csv(searched / "catalogue.csv")
    assert sorted(rows["name"].dropna()) == ["Mock 1", "Mock 2", "Mock 3", "Mock 4"]
    assert rows["status"].value_counts().to_dict() == {"known": 4, "candidate": 3}
    assert set(rows["catalogues_checked"]) == {"known.csv"}
    assert rows["significance_sigma"].is_monotonic_decreasing
    assert (rows["significance_sigma"] < rows["field_significance_sigma"]).all()
    assert rows[["log_age_high", "mass_msun", "population_sigma"]].notna().all(axis=None)
    assert found.members["cluster"].value_counts().to_dict() == dict(
        zip(rows["cluster"], rows["n_members"], strict=True)
    )
    assert list(found.members)[:3] == ["source_id", "cluster", "probability"]
    assert found.not_found["name"].tolist() == ["Absent"]
    assert not set(found.near_misses["cluster"]) & set(rows["cluster"])
    assert json.loads((searched / "search.json").read_text())["expected_false_clusters"] == pytest.approx(
        0.008, rel=0.2
    )
    assert rows["nearest"].notna().tolist() == (rows["status"] == "candidate").tolist()


def test_a_clusters_field_gives_its_members_again_and_so_does_a_saved_analysis(searched, tmp_path):
    found = open_search(searched)
    for cluster in found.catalogue["cluster"]:
        result = find_members(*found.field(cluster))
        assert (
            sorted(result.stars.source_id[result.member])
            == found.members.query("cluster == @cluster")["source_id"].tolist()
        )
    save_analysis(result, tmp_path / "one.mlmoc")
    assert (find_members(read_stars(tmp_path / "one.mlmoc")).member == result.member).all()


def test_a_folder_of_any_tables_gives_what_one_file_does(quick, file, tmp_path):
    (folder := tmp_path / "pieces" / "deeper").mkdir(parents=True)
    shuffled = TABLE.sample(frac=1, random_state=0)
    shuffled[:3000].to_parquet(folder / "a.parquet", row_group_size=700)
    (folder / "b.csv.gz").write_bytes(gzip.compress(shuffled[2500:6000].to_csv(index=False).encode()))
    shuffled[6000:].rename(columns=str.upper).to_csv(folder.parent / "c.CSV", sep=";", index=False)
    (folder / "_MD5SUM.txt").write_text("not a table")
    assert_same(quick(folder.parent, "of_folder"), quick(file))


def test_a_parquet_file_may_be_larger_than_one_field(quick, file, monkeypatch):
    whole = quick(file)
    monkeypatch.setattr(raw, "MAX_ROWS", 3000)
    monkeypatch.setattr(sources, "_BATCH_ROWS", 2000)
    with pytest.raises(MlmocError, match="mlmoc search takes Parquet or CSV of any size"):
        read_stars(file)
    assert_same(quick(file, "in_batches"), whole)


@pytest.mark.parametrize("name", ["stars.ecsv", "stars.csv"])
def test_a_large_text_file_is_read_in_pieces(quick, file, tmp_path, monkeypatch, name):
    write_stars(stars_from_table(TABLE), path := tmp_path / name)
    path.write_bytes(gzip.compress(path.read_bytes()))
    monkeypatch.setattr(pieces, "_PIECE_BYTES", 300_000)
    found = quick(path, "in_pieces")
    assert len(list(found.folder.glob("*/stars/*.arrow"))) > 3
    assert found.summary["n_stars"] == len(TABLE)
    assert_same(found, quick(file))


def test_a_file_with_no_ids_and_other_names(quick, tmp_path):
    TABLE.drop(columns="source_id").rename(columns={"ra": "qq"}).to_csv(path := tmp_path / "odd.csv", index=False)
    with pytest.raises(MlmocError, match=r"odd\.csv"):
        quick(path)
    members = quick(path, columns={"ra": "qq"}).members
    assert members["cluster"].nunique() == 3
    assert members["source_id"].isna().all()


def test_a_region_without_clusters_has_empty_tables(quick, tmp_path):
    simulate_field([], n_field_stars=3000).table.to_parquet(path := tmp_path / "empty.parquet")
    found = quick(path)
    assert (len(found.catalogue), len(found.members), found.summary["n_clusters"]) == (0, 0, 0)
    assert "cluster" in pd.read_csv(found.folder / "catalogue.csv")


def test_the_archive_gives_what_its_rows_in_a_file_do_and_is_asked_once(quick, file, cache_folder):
    progress = []
    with scripted(TABLE) as archive:
        fetched = quick("132.85 11.81 r=0.8", "fetched", tap_url=archive.url, watch=Watch(progress.append))
    assert_same(fetched, quick(file))
    texts = [each.text for each in progress]
    assert texts[1].startswith("To download: about")
    assert texts[2].startswith("Downloads: 0 of")
    assert_same(quick(Request("132.85 11.81", 0.8), "from_cache", tap_url=archive.url), fetched)


def test_a_failed_tile_is_recorded_and_tried_again(quick, file, monkeypatch):
    calls, detect = [], tiles.detect

    def failing(stars, *arguments):
        calls.append(is_near := 0.7 < stars["parallax"].min() < 1)
        if is_near and calls.count(True) <= 2:
            raise MemoryError
        return detect(stars, *arguments)

    whole = quick(file, "one_tile")
    monkeypatch.setattr(tiles, "_MOST_STARS", 8000)
    monkeypatch.setattr(tiles, "detect", failing)
    failures = quick(file).summary["failures"]
    assert (list(failures), calls.count(True)) == (["tile 1-all"], 2)
    assert "not enough memory" in failures["tile 1-all"]
    n_calls, resumed = len(calls), quick(file)
    assert (resumed.summary["failures"], calls[n_calls:]) == ({}, [True])
    pd.testing.assert_frame_equal(resumed.members[["source_id", "cluster"]], whole.members[["source_id", "cluster"]])


def test_a_killed_search_resumes_on_two_workers_to_the_catalogue_of_one(searched, tmp_path):
    call = [MLMOC, "search", "demo", "--out", out := tmp_path / "out", "--workers", "2"]
    with subprocess.Popen(call, stderr=subprocess.DEVNULL) as running:
        while len(list(out.glob("*/clusters/*.json"))) < 2 and running.poll() is None:
            time.sleep(0.02)
        running.send_signal(signal.SIGKILL)
    assert not (out / "catalogue.csv").exists()
    assert "Clusters: 0 of" not in subprocess.run(call, check=True, capture_output=True, text=True).stderr
    assert_same(open_search(out), open_search(searched))
    assert open_search(out).catalogue["log_age"].equals(open_search(searched).catalogue["log_age"])


def test_a_changed_file_is_searched_again_and_a_stricter_limit_takes_effect(quick, file):
    first = quick(file)
    assert (len(first.catalogue), len(quick(file, false_clusters=1e-40).catalogue)) == (3, 2)
    assert len(first.near_misses.query("reason == 'not significant'")) >= 1
    TABLE[STARS.table["simulated_cluster"] != 1].to_parquet(file)
    assert len(quick(file).catalogue) == 2
    assert len(list(first.folder.glob("*/stars/*.arrow"))) == 1


def test_nothing_of_the_users_is_replaced(quick, file):
    folder = quick(file).folder
    with pytest.raises(MlmocError, match=r"search of another region, stars\.parquet"):
        quick("demo")
    (folder / "catalogue.csv").write_text("mine")
    with pytest.raises(MlmocError, match="has been edited"):
        quick(file)
    assert (folder / "catalogue.csv").read_text() == "mine"


def test_catalogues_of_each_layout_name_in_their_order(quick, file, tmp_path):
    known = region_catalogue(STARS)
    unified = known.rename(columns={"Name": "Name(s)"}).assign(r_50=2.0, P_dup=0.0).drop(columns="rt")[:2]
    unified["Name(s)"] = ["=UBC 1;Other 1", "UBC 2"]
    pd.concat([unified[1:].assign(**{"Name(s)": "Twin 2", "P_dup": 0.9}), unified]).to_csv(
        tmp_path / "ucc.csv", index=False
    )
    globular = known.rename(columns={"RA_ICRS": "RAJ2000", "DE_ICRS": "DEJ2000"}).assign(Rscale=2.0, Name="Pal 9  ")
    globular.drop(columns="rt")[:1].to_csv(tmp_path / "globulars.csv", index=False)
    folder = quick(file, catalogues=[tmp_path / "ucc.csv", tmp_path / "globulars.csv"]).folder
    rows = (
        pd.read_csv(folder / "catalogue.csv")
        .sort_values("n_members", ascending=False)
        .fillna({"name": "", "other_names": ""})
    )
    assert rows[["name", "other_names"]].to_numpy().tolist() == [["'=UBC 1", "Pal 9"], ["UBC 2", "Twin 2"], ["", ""]]
    assert (rows["type"].iloc[0], rows["status"].iloc[2]) == ("globular cluster", "candidate")
    assert set(quick(file).catalogue["status"]) == {"unchecked"}
    with pytest.raises(MlmocError, match="no radius of a known catalogue"):
        quick(file, catalogues=[file])


def test_marks_are_kept_and_exported(searched, search):
    new = open_search(searched).catalogue.query("status == 'candidate'")["cluster"].iloc[0]
    mark_cluster(searched, "Mock 1", "real", "=1+1, “sure”")
    assert main(["mark", str(searched), new, "false", "--remark", "007"]) == 0
    assert main(["mark", str(searched), new, "doubtful"]) == 0
    assert main(["mark", str(searched), new, "maybe"]) == main(["mark", str(searched), "Mock 9", "real"]) == 1
    marked = open_search(searched).catalogue.dropna(subset="mark")
    assert marked[["mark", "remark"]].to_numpy().tolist() == [["real", "=1+1, “sure”"], ["doubtful", "007"]]
    search("demo", searched)
    assert pd.read_csv(searched / "catalogue.csv")["remark"].dropna().tolist() == ["'=1+1, “sure”", "007"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("missing.csv", "No such file"),
        ("nowhere/", "No such file"),
        ("demo --query-max-g-mag 18", "apply to downloads"),
        ("demo --downloads 1", "--downloads has no effect"),
        ("demo --column ra=x", "apply to files"),
        ("demo --false-clusters 0", "above 0"),
        ("demo --catalogue missing.csv", "No such file"),
        ("l=1 b=2", "is no region"),
        (".", "holds no table"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(words, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["search", *words.split(), "--out", "out"]) == 1
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_a_wide_field_or_a_folder_is_pointed_to_the_search(tmp_path, capsys):
    assert main(["run", str(tmp_path)]) == 1
    assert "mlmoc search" in capsys.readouterr().err
    assert "mlmoc search" in find_members(simulate_field([], n_field_stars=3000, radius_deg=6)).notes[-1]
