"""A new measurement needs one declaration and one call. This file is all that mlmoc knows of this one."""

import html
import json
import re

import numpy as np
import pytest
from astropy.table import Table

from mlmoc_app.cli.main import main
from mlmoc_core import (
    Citation,
    Estimate,
    Quantity,
    find_members,
    register_quantity,
    stars_from_table,
    summarise,
    write_stars,
)
from mlmoc_core.analysis.quantities.registry import QUANTITIES

PAPER = Citation("Toy & Model 2021", "Journal of Examples, 3, 4 (mean magnitudes)")


def mean_magnitude(study):
    g_mag = study.result.stars["phot_g_mean_mag"][study.result.member]
    return Estimate(g_mag.mean(), error=g_mag.std() / np.sqrt(len(g_mag)))


MEAN_G = Quantity(
    "mean_g_mag",
    "Mean magnitude",
    "mag",
    mean_magnitude,
    interval="error",
    decimals=2,
    methods_text=f"The mean magnitude is that of the members in G ({PAPER}).",
    citations=(PAPER,),
)


@pytest.fixture(autouse=True)
def _registered():
    register_quantity(MEAN_G)
    yield
    del QUANTITIES[MEAN_G.key]


@pytest.fixture
def run(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_stars(small, "field.csv")
    return lambda flags: main(["run", "field.csv", *flags.split()])


@pytest.fixture(scope="module")
def expected(small):
    """The mean and its error."""
    g_mag = small.table["phot_g_mean_mag"][find_members(small).member]
    return g_mag.mean(), g_mag.sem(ddof=0)


def test_it_is_in_the_terminal_the_summary_the_member_table_and_latex(run, expected, tmp_path, capsys):
    assert run("--summary summary.json --out members.ecsv --latex table.tex") == 0
    mean, error = expected
    assert re.search(rf"Mean magnitude +{mean:.2f} ± {error:.2f} mag", capsys.readouterr().out)
    for text in ((tmp_path / "summary.json").read_text(), Table.read("members.ecsv").meta["SUMMARY"]):
        summary = json.loads(text)
        assert (summary["mean_g_mag"], summary["mean_g_mag_error"]) == pytest.approx(expected)
    assert rf"Mean magnitude & ${mean:.2f} \pm {error:.2f}$ & mag \\" in (tmp_path / "table.tex").read_text()


def test_it_is_in_the_report_with_its_text_and_its_citation(run, expected, tmp_path):
    assert run("--report report.html") == 0
    report, (mean, error) = html.unescape((tmp_path / "report.html").read_text("utf-8")), expected
    assert f"<td>Mean magnitude</td><td>{mean:.2f} ± {error:.2f}</td>" in report
    assert "The mean magnitude is that of the members in G (Toy & Model 2021)." in report
    assert "<li>Toy & Model 2021, Journal of Examples, 3, 4 (mean magnitudes)</li>" in report


def test_with_no_members_its_keys_are_there_and_empty(small):
    summary = summarise(find_members(stars_from_table(small.table.query("simulated_cluster == 0"))))
    assert (summary["mean_g_mag"], summary["mean_g_mag_error"]) == (None, None)
