"""What a folder keeps from one batch to the next."""

import errno
import hashlib
import json
import os
import queue
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from mlmoc_app.cli.main import main
from mlmoc_app.state.map_state import MapState
from mlmoc_app.state.opener import Opener
from mlmoc_app.state.state import State
from mlmoc_core import (
    MlmocError,
    Settings,
    SimulatedCluster,
    Study,
    find_members,
    mark_cluster,
    read_isochrones,
    read_stars,
    run_batch,
    save_analysis,
    simulate_field,
    summarise,
)
from mlmoc_core.runs import isochrones
from mlmoc_core.runs.opening import open_run
from tests.scripted import scripted
from tests.simulated import catalogue as known_clusters
from tests.simulated import parsec_text

VERSION_1 = Path(__file__).parents[3] / "version_1" / "batch"
A, B, OUT = "a/field.csv", "b/field.csv", Path("r")
BRIGHT = Settings(max_g_mag=17)


@pytest.fixture(scope="module")
def tables():
    return [simulate_field([SimulatedCluster(n)], n_field_stars=400, seed=n).table for n in (80, 140)]


@pytest.fixture(autouse=True)
def files(tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in zip((A, B), tables, strict=True):
        Path(name).parent.mkdir()
        table.to_csv(name, index=False)


@pytest.fixture
def ran():
    """The targets that `batch` has reported as run."""
    return []


@pytest.fixture
def batch(scheduler, ran):
    def batch(*arguments, on_each=lambda: None, **options):
        def report(progress):
            if ended := re.match(r"Targets: \d+ of \d+\. (.+?): ", progress.text):
                ran.append(ended[1])
                on_each()

        return run_batch(*arguments, **{"scheduler": scheduler, "report": report} | options)

    return batch


def catalogue():
    return pd.read_csv(OUT / "catalogue.csv")


def names():
    return list(zip(catalogue()["target"], catalogue()["members_file"], strict=True))


def contents(pattern="**/*"):
    return {str(path): path.read_bytes() for path in OUT.glob(pattern) if path.is_file()}


def rows_match_their_tables():
    return all(len(pd.read_csv(OUT / row.members_file)) == row.n_members for row in catalogue().itertuples())


def test_a_second_batch_keeps_the_rows_and_the_names_of_the_first(batch, ran):
    batch([A, B], OUT)
    first = (OUT / "field_members.csv").read_bytes()
    assert batch([B], OUT)["members_file"].tolist() == ["field-2_members.csv"]
    assert ran == [A, B]
    batch([B], OUT, BRIGHT)
    assert (OUT / "field_members.csv").read_bytes() == first
    assert names() == [(A, "field_members.csv"), (B, "field-2_members.csv")]
    assert rows_match_their_tables()


def test_a_file_by_another_path_is_the_same_target(batch, ran):
    Path("soft.csv").symlink_to(A)
    Path("hard.csv").hardlink_to(A)
    assert len(batch([A, "b/../a/field.csv"], OUT)) == 2
    batch([Path(A).resolve(), "soft.csv", "hard.csv"], OUT)
    assert (len(ran), len(catalogue())) == (1, 1)


def test_a_file_that_has_moved_keeps_its_row(batch, ran):
    batch([A, B], OUT)
    Path("a").rename("c")
    assert batch(["c/field.csv", B], OUT)["members_file"].tolist() == ["field_members.csv", "field-2_members.csv"]
    assert (ran, catalogue()["target"].tolist()) == ([A, B], ["c/field.csv", B])


def test_a_catalogue_names_the_rows_with_no_new_fit_and_marks_are_listed(batch, ran):
    batch([A, B], OUT)
    known_clusters(read_stars(A)).to_csv("known.csv", index=False)
    mark_cluster(OUT, "field-2", "real")
    assert main(["batch", A, "--out", str(OUT), "--catalogue", "known.csv"]) == 0
    batch([A, B], OUT)
    rows = catalogue()[["cluster", "name", "named_by", "mark"]].fillna("")
    assert rows.to_numpy().tolist() == [["field", "Mock 1", "known.csv", ""], ["field-2", "", "", "real"]]
    assert batch([B], OUT, catalogues=["known.csv"])["name"].tolist() == ["Mock 1"]
    assert (ran, open_run(OUT).table["status"].tolist()) == ([A, B], ["known", "known"])


def test_the_flags_for_a_paper_point_to_the_report(capsys):
    assert main(["batch", A, "--out", str(OUT), "--latex", "table.tex"]) == 1
    assert "mlmoc report r --out" in capsys.readouterr().err


def test_names_that_differ_only_in_case_get_files_that_differ_on_any_disk(batch):
    Path(B).rename("b/FIELD.csv")
    batch([A], OUT)
    assert batch(["b/FIELD.csv"], OUT)["members_file"].tolist() == ["FIELD-2_members.csv"]


def test_a_cluster_is_the_same_however_it_is_typed_but_positions_differ(batch, tables, cache_folder):
    with scripted(tables[0]) as archive:
        rows = batch(["M67", "m 67", "132.8 +11.8", "132.8 -11.8"], OUT, tap_url=archive.url)
    assert rows["members_file"][0] == rows["members_file"][1]
    assert catalogue()["target"].tolist() == ["m 67", "132.8 +11.8", "132.8 -11.8"]


def test_one_target_with_several_settings_keeps_a_name_for_each(batch, ran):
    def stems(*limits):
        Path("targets.csv").write_text("target,max_g_mag\n" + "".join(f"{A},{limit}\n" for limit in limits))
        return [name.removesuffix("_members.csv") for name in batch(["targets.csv"], OUT)["members_file"]]

    assert stems(17, 18) == ["field", "field-2"]
    assert (stems(18, 17), stems(18), len(ran)) == (["field-2", "field"], ["field-2"], 2)
    assert stems(17, 19) == ["field", "field-2"]
    assert stems(20) == ["field-3"]  # which row it would replace cannot be told
    assert rows_match_their_tables()


def test_another_format_stands_beside_the_first_until_the_result_changes(batch):
    batch([A], OUT)
    batch([A], OUT, file_format="parquet")
    assert batch([B], OUT, file_format="ecsv")["members_file"].tolist() == ["field-2_members.ecsv"]
    assert (names()[0], len(contents("field_members.*"))) == ((A, "field_members.parquet"), 2)
    batch([A], OUT, BRIGHT)
    assert list(contents("field_members.*")) == [str(OUT / "field_members.csv")]


@pytest.mark.parametrize("name", ["catalogue.csv", "records/order", "records/field.json"])
def test_a_folder_with_a_foreign_catalogue_or_records_is_refused_untouched(batch, ran, name):
    (OUT / name).parent.mkdir(parents=True)
    (OUT / name).write_text("mine")
    with pytest.raises(MlmocError, match="not written by this command"):
        batch([A], OUT)
    assert (contents(), ran) == ({str(OUT / name): b"mine"}, [])


@pytest.mark.parametrize("target", [A, "missing/field.csv"])
def test_a_foreign_member_table_keeps_its_name(batch, target):
    OUT.mkdir()
    (OUT / "field_members.csv").write_text("mine")
    batch([target], OUT)
    assert (OUT / "field_members.csv").read_text() == "mine"
    assert (OUT / "records/field-2.json").exists()


@pytest.mark.parametrize("name", ["catalogue.csv", "field_members.csv"])
def test_an_edited_file_stops_the_batch_that_would_replace_it_until_it_is_moved(batch, ran, name):
    batch([A], OUT)
    (OUT / name).write_text((OUT / name).read_text() + "checked\n")
    before = contents()
    with pytest.raises(MlmocError, match=f"{name} was not written by this command, or has been edited"):
        batch([B, A], OUT, BRIGHT)
    assert (contents(), ran) == (before, [A])
    (OUT / name).rename("mine.csv")
    batch([B, A], OUT, BRIGHT)
    assert rows_match_their_tables()


def test_files_that_are_edited_while_the_batch_runs_are_kept(batch):
    def edit():
        for name in ("field-2_members.csv", "catalogue.csv"):
            (OUT / name).write_text("mine")

    with pytest.raises(MlmocError, match=r"catalogue\.csv was not written"):
        batch([A, B], OUT, on_each=edit)
    assert (OUT / "field-2_members.csv").read_text() == (OUT / "catalogue.csv").read_text() == "mine"


def test_a_rerun_that_fails_keeps_the_earlier_result(batch, ran, scheduler, capsys):
    batch([A], OUT)
    members, stars = contents("*_members.csv"), Path(A).read_bytes()
    Path(A).write_text("damaged")
    assert main(["batch", A, "--out", str(OUT), "--scheduler", scheduler]) == 1
    assert "1 failed" in capsys.readouterr().err
    assert contents("*_members.csv") == members
    assert rows_match_their_tables()
    assert "earlier result" in catalogue()["error"][0]
    Path(A).write_bytes(stars)
    batch([A], OUT)
    assert (len(ran), catalogue()["error"].isna().all()) == (1, True)


def test_rows_that_a_stopped_batch_left_pending_keep_their_names(batch):
    def stop():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        batch([A, B], OUT, on_each=stop)
    batch(["missing/field.csv"], OUT)
    assert catalogue()["status"].tolist() == ["ok", "pending", "failed"]
    assert batch([B], OUT)["members_file"].tolist() == ["field-2_members.csv"]


@pytest.mark.parametrize("name", ["order", "field.json"])
@pytest.mark.parametrize("text", ["", "{}", "[1]"])
def test_a_damaged_record_costs_at_most_its_own_job(batch, name, text):
    batch([A], OUT)
    (OUT / "records" / name).write_text(text)
    batch([B, A], OUT)
    assert names() == [(A, "field_members.csv"), (B, "field-2_members.csv")]


def test_a_folder_from_a_later_mlmoc_is_refused(batch):
    batch([A], OUT)
    (OUT / "records/order").write_text('{"format_version": 3}')
    with pytest.raises(MlmocError, match="later mlmoc"):
        batch([A], OUT)


def test_a_second_batch_waits_for_the_first(batch):
    waiting, second = threading.Event(), []

    def start_second():
        second.append(pool.submit(batch, [B], OUT, report=lambda step: "Waiting" in step.text and waiting.set()))
        assert waiting.wait(20)

    with ThreadPoolExecutor() as pool:
        batch([A], OUT, on_each=start_second)
    second[0].result()
    assert names() == [(A, "field_members.csv"), (B, "field-2_members.csv")]


def test_a_disk_that_fills_between_a_table_and_its_record_leaves_the_earlier_result(batch, monkeypatch):
    batch([A], OUT)
    before, write = contents("*.csv") | contents("records/*.json"), Path.write_bytes

    def no_room_for_a_record(path, data):
        if b'"summary"' in data:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", no_room_for_a_record)
        with pytest.raises(MlmocError, match=r"No space left on device\. What was finished is kept"):
            batch([A], OUT, BRIGHT)
    assert contents("*.csv") | contents("records/*.json") == before
    assert batch([A], OUT, BRIGHT)["status"].tolist() == ["ok"]


@pytest.fixture
def serve(monkeypatch):
    """Gives what `mlmoc serve` would show."""
    sites = []
    monkeypatch.setattr("mlmoc_app.server.serve.serve", lambda site, *_, **__: sites.append(site))

    def serve():
        assert main(["serve", str(OUT), "--no-browser"]) == 0
        return sites[-1]

    return serve


@pytest.mark.slow
def test_a_folder_is_served_whatever_has_become_of_its_files(batch, serve, tables):
    batch([A, B], OUT)
    Path(A).unlink()
    os.utime(B, (0, 0))  # as a copy may
    site = serve()
    assert (site.origin, len(site.run.table), site.warning) == ({"entry": "field-2"}, 2, "")
    assert "no longer matches" not in " ".join(site.pipeline.stars.notes)
    tables[0].to_csv(B, index=False)
    assert "no longer matches its row" in serve().pipeline.stars.notes[0]
    Path(B).unlink()
    assert "No target of this folder could be opened" in serve().warning


@pytest.mark.slow
def test_a_click_on_a_changed_file_opens_it_with_a_note(batch, serve, tables):
    batch([A, B], OUT)
    tables[0].to_csv(B, index=False)
    for_the_page = queue.Queue()
    state = State(serve(), for_the_page.put)
    Opener(MapState(state), print).entry("field-2")
    while state.tasks:
        for_the_page.get(timeout=60)()
    assert "no longer matches its row" in " ".join(state.notes)


def age_with(file):
    return summarise(Study(find_members(read_stars(A)), read_isochrones(file)))["log_age"]


@pytest.fixture
def grid():
    """With one metallicity and few ages, it gives other ages than the built-in one."""
    (file := Path("grid.dat")).write_text(parsec_text([9.2, 9.4, 9.6, 9.8, 10.0]))
    return file


@pytest.mark.slow
def test_other_isochrones_give_the_ages_of_single_runs_and_are_part_of_the_job(batch, ran, grid):
    built_in = batch([A], OUT)["log_age"].item()
    for _ in range(2):
        batch([A], OUT, isochrones=grid)
        assert catalogue()["log_age"].item() == pytest.approx(age_with(grid), abs=1e-9) != built_in
    assert len(ran) == 2
    assert main(["batch", A, "--out", str(OUT), "--isochrones", str(grid)]) == 0
    assert catalogue()["log_age"].item() != built_in
    grid.write_text(parsec_text([9.2, 9.6, 10.0]))
    assert batch([A], OUT, isochrones=grid)["log_age"].item() == age_with(grid)


def test_a_saved_analysis_is_fitted_with_the_isochrones_that_it_stores(batch, grid):
    save_analysis(Study(find_members(read_stars(A)), read_isochrones(grid)), "a.mlmoc")
    assert batch(["a.mlmoc"], OUT)["log_age"].item() == age_with(grid)


def test_isochrones_that_are_bad_or_idle_are_refused_before_any_work(batch, grid):
    with pytest.raises(MlmocError, match="not a PARSEC"):
        batch([A], OUT, isochrones=B)
    with pytest.raises(MlmocError, match="have no effect"):
        batch([A], OUT, Settings(fit_isochrone=False), isochrones=grid)
    assert not OUT.exists()


@pytest.mark.slow
def test_each_target_opens_with_the_isochrones_of_its_row(batch, serve, grid):
    batch([A], OUT, isochrones=grid)
    batch([B], OUT)
    for_the_page = queue.Queue()
    state = State(serve(), for_the_page.put)

    def opens_with(entry):
        Opener(MapState(state), print).entry(entry)
        while state.tasks:
            for_the_page.get(timeout=60)()
        return state.isochrones and state.isochrones.name

    assert state.isochrones.name == "grid.dat"
    assert [opens_with("field-2"), opens_with("field")] == [None, "grid.dat"]
    grid.write_text(parsec_text([9.2, 10.0]))
    isochrones._read_once.cache_clear()  # as in a new server
    assert [opens_with("field-2"), opens_with("field")] == [None, None]
    assert "grid.dat have changed" in state.error
    assert "may differ from the catalogue's" in serve().warning


def test_a_folder_of_version_1_accumulates_and_regains_the_rows_that_it_dropped(batch):
    shutil.copytree(VERSION_1, OUT)
    (OUT / "records/order").write_text('["demo-2"]')
    members, then = contents("*_members.csv"), catalogue()
    batch([A], OUT)
    assert names() == [("demo", "demo-2_members.csv"), ("demo", "demo_members.csv"), (A, "field_members.csv")]
    pd.testing.assert_frame_equal(catalogue().loc[[1, 0], then.columns].reset_index(drop=True), then, check_dtype=False)
    assert contents("demo*_members.csv") == members
    assert set(catalogue()) > set(then)
    assert json.loads((OUT / "records/field.json").read_text())["format_version"] == 2


@pytest.fixture
def file_in_version_1(batch):
    """A folder whose one row is of the file A, as version 1 stored it."""
    batch([A], OUT)
    record, status = json.loads((OUT / "records/field.json").read_text()), Path(A).stat()
    inputs = [record["job"]["target"], record["job"]["settings"], "csv", record["summary"]["mlmoc_version"]]
    text = json.dumps([*inputs, status.st_size, status.st_mtime_ns], sort_keys=True)
    del record["stamp"], record["tables"]
    record |= {"format_version": 1, "fingerprint": hashlib.sha256(text.encode()).hexdigest()}
    (OUT / "records/field.json").write_text(json.dumps(record))
    (OUT / "records/order").write_text('["field"]')
    (OUT / "records/written").unlink()


def has_changed():
    return "has changed since" in " ".join(open_run(OUT).entry("field").open().notes)


def test_a_file_in_a_folder_of_version_1_is_done_again_only_if_it_has_changed(batch, file_in_version_1, ran, tables):
    batch([A], OUT)
    assert (ran, has_changed()) == ([A], False)
    tables[1].to_csv(A, index=False)
    assert has_changed()
    batch([A], OUT)
    assert (ran, names()) == ([A, A], [(A, "field_members.csv")])


@pytest.mark.parametrize("name", ["catalogue.csv", "field_members.csv"])
def test_a_file_of_version_1_that_was_saved_after_its_batch_counts_as_edited(batch, file_in_version_1, name):
    an_hour_later = (OUT / name).stat().st_mtime + 3600
    os.utime(OUT / name, (an_hour_later, an_hour_later))
    with pytest.raises(MlmocError, match=f"{name} was not written by this command, or has been edited"):
        batch([A], OUT, BRIGHT)


def test_what_is_replaced_in_a_folder_of_version_1_is_first_copied(batch, file_in_version_1):
    before = {name: (OUT / name).read_bytes() for name in ("catalogue.csv", "field_members.csv")}
    batch([A], OUT, BRIGHT)
    assert {name: (OUT / "records/version_1" / name).read_bytes() for name in before} == before
    assert rows_match_their_tables()
