import json
import socket

import pandas as pd
import pytest

from mlmoc_app.cli import main


@pytest.fixture
def file(small, tmp_path):
    small.table.to_csv(path := tmp_path / "field.csv", index=False)
    return path


def run(*arguments):
    return main(["run", *map(str, arguments)])


def test_the_demo_is_called_simulated(tmp_path, capsys):
    assert run("demo", "--all", "--out", tmp_path / "all.csv", "--summary", tmp_path / "summary.json") == 0
    table, summary = pd.read_csv(tmp_path / "all.csv"), json.loads((tmp_path / "summary.json").read_text())
    assert summary["detected"] is summary["simulated"] is True
    assert summary["n_members"] == table["member"].sum() < len(table)
    assert summary["parallax"] == pytest.approx(1.15, abs=0.01)
    assert "simulated" in capsys.readouterr().out


def test_no_cluster_is_a_success_with_no_members(small, file, tmp_path):
    small.table.query("simulated_cluster == 0").to_csv(file, index=False)
    assert run(file, "--out", tmp_path / "members.csv", "--summary", tmp_path / "summary.json") == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["detected"], summary["n_members"], summary["pmra"]) == (False, 0, None)
    assert pd.read_csv(tmp_path / "members.csv").empty


def test_flags_override_the_settings_file_which_overrides_the_preset(file, tmp_path):
    (toml := tmp_path / "mine.toml").write_text("remedies = true\nmax_g_mag = 17")
    run(file, "--preset", "paper", "--settings", toml, "--max-g-mag", 18, "--summary", tmp_path / "summary.json")
    settings = json.loads((tmp_path / "summary.json").read_text())["settings"]
    assert (settings["locator"], settings["remedies"], settings["max_g_mag"]) == ("knn", True, 18)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "No such file"),
        (["field.csv", "--out", "field.csv"], "would overwrite"),
        (["field.csv", "--out", "nowhere/members.csv"], "does not exist"),
        (["field.csv", "--max-g-mag", "99"], "from 6 to 23"),
        (["field.csv", "--column", "ra=alpha"], "no column 'alpha'"),
    ],
)
def test_bad_input_is_one_line_and_loses_nothing(file, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(file.parent)
    before = file.read_bytes()
    assert run(*arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert file.read_bytes() == before


def test_a_port_in_use_is_named(file, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", str(file), "--port", str(taken.getsockname()[1]), "--no-browser"]) == 1
    assert "Try another --port" in capsys.readouterr().err
