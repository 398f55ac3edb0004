import errno
import json
import socket
from unittest.mock import Mock

import pandas as pd
import pytest
from astropy.table import Table

from mlmoc_app.cli.main import main
from mlmoc_core.support.errors import as_sentence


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
    (toml := tmp_path / "mine.toml").write_text("knn_neighbours = 9\nmax_g_mag = 17")
    run(file, "--preset", "paper", "--settings", toml, "--max-g-mag", 18, "--summary", tmp_path / "summary.json")
    settings = json.loads((tmp_path / "summary.json").read_text())["settings"]
    assert (settings["locator"], settings["knn_neighbours"], settings["max_g_mag"]) == ("knn", 9, 18)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "No such file"),
        (["field.csv", "--radius", "1"], "applies only to downloads"),
        (["field.csv", "--comparison", "both.csv"], "needs --compare"),
        (["field.csv", "--isochrones", "field.csv"], "not a PARSEC"),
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


@pytest.mark.slow
def test_every_output_at_once(file, tmp_path, capsys):
    tables = ["out", "all-clusters", "comparison", "stability", "test-field", "scan"]
    names = {flag: f"{flag}.ecsv" for flag in tables} | {"report": "r.html", "latex": "p.tex", "mrt": "m.txt"}
    flags = [item for flag, name in names.items() for item in (f"--{flag}", tmp_path / name)]
    assert run(file, *flags, "--compare", "mlmoc", "--figures", tmp_path / "figures") == 0
    read = {flag: Table.read(tmp_path / names[flag]) for flag in tables}
    members = set(read["out"]["source_id"])
    assert set(read["all-clusters"]["source_id"]) == members
    assert set(read["comparison"]["source_id"][read["comparison"]["listed_by"] != "only_theirs"]) == members
    assert read["stability"]["n_members"][0] == len(members)
    assert read["test-field"]["recovered"].min() > 0.5
    assert read["scan"]["kept_share"].max() == 1
    assert len(Table.read(tmp_path / "m.txt", format="ascii.mrt")) == len(members)
    assert (tmp_path / "figures" / "field_overview.pdf").read_bytes().startswith(b"%PDF")
    assert "Against ML-MOC. In both" in capsys.readouterr().out


def test_a_saved_analysis_runs_with_its_settings_columns_and_edits(small, file, tmp_path):
    small.table.rename(columns={"ra": "alpha"}).to_csv(file, index=False)
    outsider = small.table.query("simulated_cluster == 0")["source_id"].iloc[0]
    options = ["--column", "ra=alpha", "--method", "mlmoc", "--max-g-mag", 18, "--added", outsider]
    assert run(file, *options, "--save", tmp_path / "work.mlmoc", "--out", tmp_path / "first.csv") == 0
    assert run(tmp_path / "work.mlmoc", "--out", tmp_path / "again.csv") == 0
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "first.csv").read_bytes()
    assert pd.read_csv(tmp_path / "again.csv").query("tier == 'added'")["source_id"].tolist() == [outsider]


def test_no_cluster_and_a_cds_table_is_no_error(small, file, tmp_path, capsys):
    small.table.query("simulated_cluster == 0").to_csv(file, index=False)
    assert run(file, "--mrt", tmp_path / "m.txt") == 0
    said = capsys.readouterr()
    assert "No significant cluster" in said.out
    assert "m.txt is not written" in said.err


@pytest.mark.parametrize(
    ("error", "cause"), [(MemoryError(), "not enough memory"), (OSError(errno.ENOSPC, "No space"), "disk is full")]
)
def test_a_machine_that_runs_short_gets_a_sentence(file, monkeypatch, capsys, error, cause):
    monkeypatch.setattr("mlmoc_app.cli.outputs.say", Mock(side_effect=error))
    assert run(file) == 1
    assert cause in capsys.readouterr().err
    assert cause in str(as_sentence(error))
