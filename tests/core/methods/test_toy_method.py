"""A new method needs one class and one call. This file is all that mlmoc knows of this one."""

import html
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from mlmoc_app.cli.main import main
from mlmoc_core import (
    Citation,
    Column,
    Fit,
    Method,
    MlmocError,
    SettingGroup,
    Settings,
    find_members,
    register_method,
    setting,
    stars_from_table,
    write_stars,
)
from mlmoc_core.methods.registry import METHODS

PAPER = Citation("Toy & Model 2020", "Journal of Examples, 1, 2 (the circle)")


@dataclass(frozen=True)
class CircleSettings(SettingGroup):
    circle_mas_yr: float = setting(0.6, "Circle", "Members move within this of the cluster.", "mas/yr", (0.01, 10))


def offsets_mas_yr(stars, cluster):
    return np.hypot(stars["pmra"] - cluster.mean[0], stars["pmdec"] - cluster.mean[1])


class Circle(Method):
    """Members lie in a circle in proper motion. The score falls to a half at its edge."""

    name, label = "circle", "Circle"
    settings = (CircleSettings,)
    score_name = score_symbol = "Closeness"
    gives_probabilities = False
    columns = (
        Column(
            "pm_offset",
            "dPM",
            "Offset in proper motion",
            lambda stars, fit: fit.cluster and offsets_mas_yr(stars, fit.cluster),
        ),
    )
    citations = (PAPER,)

    def fit(self, task):
        if (cluster := task.location.target) is None:
            return Fit()
        rows, steps = task.rows_around(cluster.centre)
        radii = offsets_mas_yr(self.stars, cluster)[rows] / task.group(CircleSettings).circle_mas_yr
        return Fit(rows, 0.5 ** (radii**2), steps, centre=cluster.centre, chosen=task.limits.chosen, cluster=cluster)

    @classmethod
    def methods_text(cls, stars, fit, settings):
        return f"a circle of {settings.circle_mas_yr:g} mas/yr in proper motion ({PAPER})."


@pytest.fixture(autouse=True)
def _registered():
    register_method(Circle)
    yield
    del METHODS[Circle.name]


@pytest.fixture
def run(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_stars(small, "field.csv")
    return lambda flags: main(["run", "field.csv", *flags.split()])


@pytest.mark.parametrize("command", ["run", "batch", "serve"])
def test_it_is_in_the_help(capsys, command):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    text = " ".join(capsys.readouterr().out.split())
    assert f"--method {{{','.join(METHODS)}}}" in text
    assert "settings of the method circle: --circle-mas-yr X Members move within this of the cluster. [0.6]" in text


def test_it_is_in_the_terminal_the_summary_and_the_member_table(run, tmp_path, capsys):
    assert run("--method circle --circle-mas-yr 0.4 --all --out all.csv --summary summary.json --mrt cds.txt") == 0
    table, summary = pd.read_csv("all.csv"), json.loads((tmp_path / "summary.json").read_text())
    assert table["member"].tolist() == (table["pm_offset"] <= 0.4).tolist()
    assert table.query("member")["simulated_cluster"].mean() > 0.9
    assert (summary["method"], summary["settings"]["circle_mas_yr"]) == ("circle", 0.4)
    assert summary["n_members"] == table["member"].sum() > 100
    assert f"{summary['n_members']}  Closeness ≥ 0.5" in capsys.readouterr().out
    assert "Offset in proper motion" in (tmp_path / "cds.txt").read_text()


def test_it_is_in_the_report_with_its_text_and_its_citation(run, tmp_path):
    assert run("--method circle --circle-mas-yr 0.4 --report report.html") == 0
    report = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    assert "using a circle of 0.4 mas/yr in proper motion (Toy & Model 2020). Members have a closeness" in report
    assert "<li>Toy & Model 2020, Journal of Examples, 1, 2 (the circle)</li>" in report


def test_another_method_can_be_compared_with_it(run, capsys):
    assert run("--compare circle") == 0
    assert "Against Circle. In both" in capsys.readouterr().out


def test_cuts_and_limits_apply_to_it(small):
    whole = find_members(small, Settings(method="circle"))
    cut = find_members(small, Settings(method="circle", max_ruwe=1.05, max_g_mag=17, radius_arcmin=15))
    apart_arcmin = 60 * cut.fit.centre.separation_deg(small["ra"], small["dec"])
    passes = [small["ruwe"] < 1.05, small["phot_g_mean_mag"] <= 17, apart_arcmin <= 15]
    assert not any(each[whole.member].all() for each in passes)
    assert cut.member.tolist() == (whole.member & np.all(passes, axis=0)).tolist()


def test_its_setting_is_checked_and_belongs_to_it_alone(run, capsys):
    with pytest.raises(MlmocError, match=r"circle_mas_yr must be a number from 0\.01 to 10"):
        Settings(method="circle", circle_mas_yr=50)
    assert run("--circle-mas-yr 0.4") == 1
    assert "applies only with the method circle" in capsys.readouterr().err


def test_it_finds_no_members_in_an_empty_field(small):
    result = find_members(stars_from_table(small.table.query("simulated_cluster == 0")), Settings(method="circle"))
    assert (result.detected, result.n_members) == (False, 0)
