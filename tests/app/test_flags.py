"""A flag takes effect, or is refused by name."""

import json
import shutil
import socket
from pathlib import Path

import pandas as pd
import pytest

from mlmoc_app.cli.main import main
from mlmoc_app.cli.terminal import flag_for
from mlmoc_core import write_stars
from mlmoc_core.io.request import QueryCuts
from mlmoc_core.methods.registry import METHODS
from tests.idle import IDLE_SETTINGS
from tests.scripted import scripted
from tests.searching import SEARCHING_METHODS

REQUIRED = {"run": [], "fetch": ["--out", "stars.csv"], "batch": ["--out", "results"], "serve": ["--no-browser"]}
REQUEST = ["--radius 0.5", "--release DR2", *(f"{flag_for(f'query_{name}')} 5" for name in QueryCuts.declarations())]
ISOCHRONE = ["--log-age 9", "--metallicity 0", "--extinction-av-mag 1", "--isochrone-distance-pc 900"]
DRAWING = ["--colour g_rp", "--absolute-magnitude"]


@pytest.fixture(scope="module")
def archive(small):
    with scripted(small.table) as script:
        yield script


@pytest.fixture(scope="module")
def file(small, tmp_path_factory):
    write_stars(small, path := tmp_path_factory.mktemp("field") / "field.csv")
    return path


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys, cache_folder):
    """Runs a command, checks that it fails in one line and writes nothing, and gives that line."""
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr("mlmoc_app.server.serve.serve", lambda *_, **__: pytest.fail("the server started"))

    def refusal(command, target, *flags):
        assert main([command, str(target), *REQUIRED[command], *map(str, flags)]) == 1
        assert list(folder.iterdir()) == []
        *_, line = capsys.readouterr().err.splitlines()
        return line

    return refusal


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("command", ["run", "batch", "serve"])
def test_a_setting_that_the_method_cannot_use(refusal, file, command, method):
    for name, value in [(name, value) for owner, name, value in IDLE_SETTINGS if owner == method]:
        switch = flag_for(name if value else f"no_{name}")
        flags = [switch] if isinstance(value, bool) else [flag_for(name), value]
        line = refusal(command, file, "--method", method, *flags)
        assert "has no effect here" in line
        assert name in line


@pytest.mark.parametrize("command", ["run", "batch", "serve"])
def test_a_setting_that_is_typed_with_its_default_value_is_refused_too(refusal, file, command):
    assert "sky_weight" in refusal(command, file, "--sky-weight", 0.1)


@pytest.mark.parametrize("command", ["run", "batch", "serve"])
def test_an_idle_setting_in_a_file_or_a_preset_with_no_paper(refusal, file, tmp_path, command):
    (toml := tmp_path / "mine.toml").write_text("min_cluster_size = 20")
    assert "min_cluster_size has no effect here" in refusal(command, file, "--settings", toml)
    assert "--preset paper has no effect" in refusal(command, file, "--preset", "paper", "--method", "error-aware")


@pytest.mark.parametrize("command", ["run", "batch", "serve"])
def test_an_idle_setting_is_refused_before_a_download(refusal, archive, command):
    archive.requests.clear()
    assert "min_samples" in refusal(command, "M67", "--tap-url", archive.url, "--min-samples", 5)
    assert archive.requests == []


@pytest.mark.parametrize("flag", REQUEST)
@pytest.mark.parametrize("command", REQUIRED)
def test_a_flag_that_says_what_to_download_with_a_file(refusal, file, command, flag):
    assert f"{flag.split()[0]} has no effect here" in refusal(command, file, *flag.split())


# Not serve, whose search box can download whatever it was started with.
@pytest.mark.parametrize("command", ["run", "fetch", "batch"])
def test_a_flag_that_says_how_to_download_with_a_file(refusal, file, archive, command):
    assert "--tap-url has no effect here" in refusal(command, file, "--tap-url", archive.url)
    assert "--deadline-s has no effect here" in refusal(command, file, "--deadline-s", 5)


@pytest.mark.parametrize("command", REQUIRED)
def test_a_column_name_with_no_file(refusal, archive, command):
    assert "--column has no effect here" in refusal(command, "M67", "--tap-url", archive.url, "--column", "ra=alpha")


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        *(("run", flag) for flag in ["--all", "--figure-format png", "--compare-from 0.5", *DRAWING]),
        *(("batch", flag) for flag in ["--downloads 3", *DRAWING]),
    ],
)
def test_a_flag_for_something_that_is_not_asked_for(refusal, file, command, flag):
    assert f"{flag.split()[0]} has no effect here" in refusal(command, file, *flag.split())


@pytest.mark.parametrize("flag", ISOCHRONE)
@pytest.mark.parametrize("command", ["run", "batch"])
def test_a_value_of_the_isochrone_where_none_is_fitted(refusal, file, command, flag):
    assert "has no effect here" in refusal(command, file, "--no-fit-isochrone", *flag.split())


def test_a_number_of_workers_with_a_scheduler(refusal, file):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert "--workers has no effect here" in refusal("batch", file, "--scheduler", address, "--workers", 2)


@pytest.mark.parametrize("flag", ["--max-g-mag 18", "--method mlmoc", "--preset paper", "--column ra=x", "--radius 1"])
def test_a_setting_with_the_folder_of_a_batch(refusal, tmp_path, flag):
    folder = shutil.copytree(Path(__file__).parents[1] / "version_1" / "batch", tmp_path / "batch")
    assert f"{flag.split()[0]} has no effect here" in refusal("serve", folder, *flag.split())


def test_fetch_takes_no_settings(file, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["fetch", str(file), "--out", str(tmp_path / "stars.csv"), "--max-ruwe", "1.4"])
    assert "unrecognized arguments: --max-ruwe" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["run", "fetch", "serve"])
def test_the_deadline_ends_a_stalled_download(refusal, small, command):
    with scripted(small.table) as stalling:
        stalling.faults = ["stall"]
        assert "not done in 0.3 s" in refusal(command, "M67", "--tap-url", stalling.url, "--deadline-s", 0.3)


@pytest.mark.parametrize("method", SEARCHING_METHODS)
def test_a_cut_that_is_recorded_is_applied(file, tmp_path, method):
    members, summary = tmp_path / "members.csv", tmp_path / "summary.json"
    outputs = ["--out", str(members), "--summary", str(summary)]
    assert main(["run", str(file), "--method", method, "--max-ruwe", "1.05", *outputs]) == 0
    assert json.loads(summary.read_text())["settings"]["max_ruwe"] == 1.05
    assert 1 < pd.read_csv(members)["ruwe"].max() < 1.05
