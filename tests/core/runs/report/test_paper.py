"""The report on a batch or a search: what it covers, that it is true to the run, and that it compiles."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from mlmoc_app.cli.main import main
from mlmoc_core import MlmocError, Settings, Watch, mark_cluster, open_search, run_batch, simulate_field, write_report
from mlmoc_core.runs.opening import open_run
from mlmoc_core.runs.report.choice import USUAL_MARKS, choose_rows
from mlmoc_core.runs.report.diagrams import isochrone_line
from mlmoc_core.runs.report.files import paper_on
from tests.conftest import needs
from tests.simulated import catalogue

pytestmark = pytest.mark.slow

ODD_NAME = r"$x_1^2 <b> & \input{a} 50% é"


def complaints_of_latex(folder):
    needs(shutil.which("pdflatex"), "pdflatex")
    call = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "report.tex"]
    for _ in range(2):
        log = subprocess.run(call, cwd=folder, capture_output=True, text=True, errors="replace").stdout
    assert "Output written on report.pdf" in log
    return re.findall(r"^(?:!|Overfull|LaTeX Warning).*", log, re.MULTILINE)


def paper(folder, **choice):
    choice = {"clusters": None, "where": (), "marks": USUAL_MARKS} | choice
    return paper_on(open_run(folder), **choice, watch=Watch())


def test_a_search_gives_a_paper_with_its_values_and_members_but_for_a_false_cluster(searched, tmp_path, capsys):
    found, out = open_search(searched), tmp_path / "paper"
    false, doubtful = found.catalogue["cluster"][[1, 2]]
    mark_cluster(searched, false, "false")
    mark_cluster(searched, doubtful, "doubtful", ODD_NAME)
    assert main(["report", str(searched), "--out", str(out)]) == 0
    told = capsys.readouterr()
    assert "covers 6 of the run's 7 rows. Left out: 1 marked false." in told.out
    assert "Drawing page 1 of" in told.err

    kept = found.catalogue.drop(index=1)
    assert pd.read_csv(out / "clusters.csv")["cluster"].tolist() == kept["cluster"].tolist()
    members = Table.read(out / "members.mrt", format="ascii.mrt").to_pandas()
    assert members.groupby("Seq").size().tolist() == kept["n_members"].tolist()
    stored = found.members.query("cluster != @false")
    assert members["Source"].tolist() == stored["source_id"].tolist()
    assert members["Prob"].to_numpy() == pytest.approx(stored["probability"].to_numpy(), abs=1e-4)
    first_line = next(line for line in (out / "table_astrometry.tex").read_text().splitlines() if line[:4] == "1 & ")
    assert f"${kept['parallax'][0]:.3f}" in first_line

    page = (out / "report.html").read_text("utf-8")
    assert all(words in page for words in ("6 simulated clusters", "Marked as doubtful.", "&lt;b&gt; &amp;"))
    assert "Gaia mission" not in page
    assert complaints_of_latex(out) == []


def test_each_isochrone_runs_through_its_cluster(searched):
    lines = {each: line for each in paper(searched).sample if (line := isochrone_line(each))}
    assert len(lines) >= 5
    for cluster, line in lines.items():
        colour, g_mag = cluster.members[["bp_rp", "phot_g_mean_mag"]].dropna().to_numpy(float).T
        misses_mag = np.hypot(colour[:, None] - line.x, (g_mag[:, None] - line.y) / 5)
        assert np.median(np.nanmin(misses_mag, axis=1)) < 0.05


def test_rows_are_chosen_by_conditions_names_and_marks(searched):
    run = open_run(searched)

    def chosen(clusters=None, where=(), marks=USUAL_MARKS):
        return choose_rows(run, clusters, where, marks).table["cluster"].tolist()

    labels = run.table["cluster"].tolist()
    rich = run.table.query("n_members >= 150 and status == 'known'")["cluster"].tolist()
    assert chosen(where=["n_members >= 150", "status=Known"]) == rich != []
    assert len(chosen(where=["name~mock"])) == 4
    assert chosen([labels[3], labels[0], labels[3]]) == [labels[3], labels[0]]
    mark_cluster(searched, labels[2], "real")
    assert chosen(marks=["real"]) == [labels[2]]
    refusals = {
        "n_member>1": "Did you mean n_members",
        "n_members>many": "holds numbers",
        "status>1": "holds text",
        "is_bound=perhaps": "true or false",
        "__import__('os')": "A condition is like",
        "n_members<0": "no cluster to report. Left out: 7 not meeting n_members<0",
    }
    for condition, cause in refusals.items():
        with pytest.raises(MlmocError, match=cause):
            chosen(where=[condition])


def test_a_report_replaces_only_its_own_files(searched, tmp_path):
    labels, out = open_search(searched).catalogue["cluster"].tolist(), tmp_path / "paper"
    write_report(open_search(searched), out, clusters=labels[:5])
    (out / "notes.txt").write_text("mine")
    write_report(searched, out, clusters=labels[0])
    assert [file.name for file in out.glob("views*")] == ["views_01.pdf"]
    (out / "methods.tex").write_text("my words")
    with pytest.raises(MlmocError, match=r"methods\.tex"):
        write_report(searched, out)
    assert [(out / name).read_text() for name in ("notes.txt", "methods.tex")] == ["mine", "my words"]
    for inside in (searched, searched / "search_work" / "paper"):
        with pytest.raises(MlmocError, match="a folder of its own"):
            write_report(searched, inside)


def test_a_batch_counts_a_repeated_cluster_once_and_tells_of_what_is_amiss(small, scheduler, tmp_path):
    stars, out = small.table.filter(regex="^(?!simulated)"), tmp_path / "batch"
    tables = {"whole": stars, "no_colours": stars.filter(regex="^(?!.*(bp|rp))"), "gone": stars[1:]}
    for name, table in (tables | {"empty": simulate_field([], n_field_stars=1500).table, "bad": stars[:0]}).items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    files = sorted(tmp_path.glob("*.csv"), reverse=True)
    (known := tmp_path / "known.txt").write_text(catalogue(small).assign(Name=ODD_NAME, logAge50=9.0).to_csv())
    run_batch(files, out, Settings(max_g_mag=19), catalogues=[known], scheduler=scheduler)
    (out / "gone_members.csv").unlink()
    for file in files:
        file.unlink()
    on_rows, on_repeats, on_files = write_report(out, tmp_path / "paper")
    assert on_rows.endswith("3 of the run's 5 rows. Left out: 1 that failed; 1 with no cluster.")
    assert on_repeats.startswith("The 3 rows hold only 1 distinct cluster")
    assert "(gone), the member table is missing" in on_files
    made = paper(out)
    assert "max_g_mag = 19 for all 3 rows" in " ".join(made.methods)
    assert f"{made.sample[0].values['log_age'] - 9:+.2f} dex in log age (1 cluster)" in made.comparison
    assert complaints_of_latex(tmp_path / "paper") == []


def test_real_fields_are_compared_with_the_catalogue_which_is_cited(data, hunt_file, scheduler, tmp_path):
    files = [data / "fields" / name for name in ("m67.csv", "hyades.csv", "berkeley56.dat")]
    run_batch(files, tmp_path, catalogues=[hunt_file], scheduler=scheduler)
    made = paper(tmp_path)
    assert [each.label for each in made.sample] == ["NGC 2682", "Melotte 25", "Berkeley 56"]
    assert {"Hunt & Reffert 2024", "Bressan et al. 2012", "Lindegren et al. 2021"} <= {c.name for c in made.citations}
    structure, population, comparison = made.tables[1:]
    assert [cell.value for cell in comparison.lines[0].cells[:2]] == ["-10.964", "-10.965"]
    assert structure.lines[1].cells[2].value.startswith(">")  # the field cuts the Hyades off
    assert [line.cells[0] is None for line in population.lines] == [False, True, True]  # no colours; a rejected fit
