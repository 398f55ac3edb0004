import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import psutil
import pytest
from distributed import Client

from mlmoc_app.cli.main import main
from mlmoc_core import Settings, SimulatedCluster, find_members, member_table, read_stars, simulate_field
from tests.browser.driver import MLMOC
from tests.scripted import scripted

NO_AGES = "--no-fit-isochrone"  # they would take most of the time, and nothing here is about them


def batch(*arguments):
    return main(["batch", NO_AGES, *map(str, arguments)])


def catalogue(folder):
    return pd.read_csv(folder / "catalogue.csv")


def test_the_real_fields_give_the_members_of_single_runs(data, field, tmp_path):
    files = sorted((data / "fields").iterdir())
    assert batch(*files, "--out", tmp_path, "--workers", 2) == 0
    for file, row in zip(files, catalogue(tmp_path).itertuples(), strict=True):
        alone, batched = member_table(find_members(field(file.name))), pd.read_csv(tmp_path / row.members_file)
        assert (row.target, row.status, row.n_members) == (str(file), "ok", len(alone))
        assert batched["ra"].tolist() == pytest.approx(alone["ra"].tolist(), abs=1e-12)


@pytest.mark.slow
def test_a_table_of_targets_with_failures_downloads_and_a_resume(small, tmp_path, cache_folder, capsys):
    small.table.to_csv(tmp_path / "field.csv", index=False)
    (table := tmp_path / "targets.csv").write_text(
        "Mine\n\nTarget;Method;max_g_mag;radius\nfield.csv;;;\nfield.csv;mlmoc;17,5;\n=missing.csv\nM67;;;0,5\n"
    )
    with scripted(small.table) as archive:
        command = [table, "--out", out := tmp_path / "out", "--workers", 1, "--tap-url", archive.url]
        assert batch(*command) == 1
        rows = catalogue(out)
        assert rows["target"].tolist() == ["field.csv", "field.csv", "'=missing.csv", "M67"]
        assert rows["status"].tolist() == ["ok", "ok", "failed", "ok"]
        assert "No such file" in rows["error"][2]
        tuned = find_members(small, Settings().updated({"method": "mlmoc", "max_g_mag": 17.5}))
        assert len(pd.read_csv(out / rows["members_file"][1])) == rows["n_members"][1] == tuned.n_members
        assert rows["n_members"][3] < rows["n_members"][0]

        small.table.to_csv(tmp_path / "=missing.csv", index=False)
        capsys.readouterr()
        assert batch(*command) == 0
        assert "3 of 4 are done already" in capsys.readouterr().err
        assert set(catalogue(out)["status"]) == {"ok"}


@pytest.mark.slow
def test_a_table_of_targets_from_a_spreadsheet(small, tmp_path, scheduler, cache_folder):
    (table := tmp_path / "targets.csv").write_text("sep=,\ntarget,radius,Remarks\nM67,5E-01,checked\nM67,n/a,\n")
    with scripted(small.table) as archive:
        assert batch(table, "--out", tmp_path / "out", "--scheduler", scheduler, "--tap-url", archive.url) == 0
    narrow, usual = catalogue(tmp_path / "out")["n_members"]
    assert narrow < usual


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("target,max_gmag\ndemo,\ndemo,18\n", "Row 2: There is no setting 'max_gmag'"),
        ("target,radius\nfield.csv,0.2\n", "Row 1: Its radius applies to downloads"),
    ],
)
def test_a_bad_row_is_refused_before_any_work(tmp_path, capsys, text, cause):
    (table := tmp_path / "targets.csv").write_text(text)
    assert batch(table, "--out", tmp_path / "out") == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    """Files, each with its own number of members."""
    folder = tmp_path_factory.mktemp("fields")
    for seed in range(16):
        stars = simulate_field([SimulatedCluster(200 + 20 * seed)], n_field_stars=12_000, seed=seed)
        stars.table.to_parquet(folder / f"{seed:02}.parquet")
    return {str(path): find_members(read_stars(path)).n_members for path in sorted(folder.iterdir())}


@contextmanager
def dask_cluster(folder):
    """The scheduler's address, and its two workers."""

    def start(*arguments):
        private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        call = [sys.executable, "-m", "dask", *arguments, *private, "--scheduler-file", str(file)]
        process = stack.enter_context(subprocess.Popen(call, stderr=subprocess.DEVNULL))
        stack.callback(process.kill)
        return process

    file = folder / "scheduler.json"
    with ExitStack() as stack:
        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(scheduler_file=str(file), set_as_default=False, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(file.read_text())["address"], workers


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["worker", "batch"])
def test_a_kill_in_mid_run_still_ends_in_the_whole_catalogue(fields, tmp_path, victim):
    with dask_cluster(tmp_path) as (address, workers):
        call = [MLMOC, "batch", NO_AGES, *fields, "--out", str(out := tmp_path / "out"), "--scheduler", address]
        with subprocess.Popen(call) as running:
            while len(list(out.glob("records/*.json"))) < 3 and running.poll() is None:
                time.sleep(0.01)
            (workers[0] if victim == "worker" else running).send_signal(signal.SIGKILL)
            assert len(list(out.glob("records/*.json"))) < len(fields)
        assert running.returncode == (0 if victim == "worker" else -signal.SIGKILL)
        if victim == "batch":
            assert "are done already" in subprocess.run(call, check=True, capture_output=True, text=True).stderr
    rows = catalogue(out)
    assert dict(zip(rows["target"], rows["n_members"], strict=True)) == fields
    assert [len(pd.read_csv(out / name)) for name in rows["members_file"]] == list(fields.values())


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["start", "middle"])
def test_ctrl_c_keeps_what_is_finished_and_says_how_to_resume(fields, tmp_path, moment):
    call = [MLMOC, "batch", NO_AGES, *fields, "--out", str(out := tmp_path / "out"), "--workers", "1"]
    with subprocess.Popen(call, stderr=subprocess.PIPE, text=True, start_new_session=True) as running:
        while running.poll() is None:
            has_worker = any("spawn_main" in " ".join(p.cmdline()) for p in psutil.Process(running.pid).children())
            if has_worker if moment == "start" else any(out.glob("records/*.json")):
                break
            time.sleep(0.2)
        os.killpg(running.pid, signal.SIGINT)  # as a terminal does: to the workers too
        *progress, last = running.communicate(timeout=120)[1].splitlines()
    assert running.returncode == 130
    assert [line for line in progress if not re.match(r"Targets: \d+ of 16", line)] == []
    assert "Run the same command to resume" in last
    done = catalogue(out).query("status == 'ok'")
    assert (moment == "middle") <= len(done) == len(list(out.glob("*_members.csv"))) < len(fields)


@pytest.mark.slow
def test_two_commands_at_once_in_one_folder_both_end_in_the_catalogue(fields, tmp_path):
    first, second = list(fields)[:2]
    (twin := tmp_path / Path(first).name).write_bytes(Path(second).read_bytes())
    out = tmp_path / "out"
    running = [
        subprocess.Popen([MLMOC, "batch", NO_AGES, file, "--out", out, "--workers", "1"]) for file in (first, twin)
    ]
    assert [each.wait(120) for each in running] == [0, 0]
    found = {row.target: len(pd.read_csv(out / row.members_file)) for row in catalogue(out).itertuples()}
    assert found == {first: fields[first], str(twin): fields[second]}
