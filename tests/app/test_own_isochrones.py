"""Every table carries the masses of the user's own isochrones, wherever it is asked for."""

import ast
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from panel.widgets import Button

from mlmoc_app import explore
from mlmoc_app.cli.main import main
from mlmoc_core import (
    Pipeline,
    Settings,
    SimulatedCluster,
    Study,
    compare,
    found_in,
    member_table,
    read_isochrones,
    read_stars,
    save_analysis,
    simulate_field,
)
from mlmoc_core.export import extras
from mlmoc_core.export.report import report_bytes
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.trials.embedding import Embedding
from mlmoc_core.trials.scan import Scan
from tests.app.rig import Rig
from tests.simulated import CLUSTER_NAME, catalogue, parsec_text

pytestmark = pytest.mark.slow

# The user's stars are this many times as heavy as the built-in ones of the same brightness.
HEAVIER = 1.5


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A field with two clusters, and a file of isochrones."""
    folder = tmp_path_factory.mktemp("own")
    clusters = [SimulatedCluster(250), SimulatedCluster(150, 2.0, 4.0, 1.0)]
    simulate_field(clusters, n_field_stars=800, seed=1).table.to_csv(folder / "field.csv", index=False)
    heading, rows = parsec_text(np.arange(92, 100) / 10, (-0.2, 0.0, 0.2)).split("\n", 1)
    values = np.loadtxt(io.StringIO(rows))
    values[:, heading.split()[1:].index("Mini")] *= HEAVIER
    np.savetxt(folder / "heavy.dat", values, "%.10g", header=heading, comments="")
    return folder


@pytest.fixture(scope="module")
def pipeline(folder):
    return Pipeline(read_stars(folder / "field.csv"))


@pytest.fixture(scope="module")
def study(folder, pipeline):
    return Study(pipeline.run(), read_isochrones(folder / "heavy.dat"), Catalogue(catalogue(pipeline.stars)))


@pytest.fixture(scope="module")
def own_masses(pipeline, study):
    """The masses of the chosen cluster and of its neighbour, as the member table of each has them."""
    (neighbour,) = (found for found in found_in(study.result) if not found.chosen)
    studies = study, Study(pipeline.run(neighbour.choose(Settings())), study.isochrones)
    return [masses_in(member_table(each)) for each in studies]


@pytest.fixture(autouse=True)
def _quick_umap(monkeypatch):
    """UMAP compiles for a minute, and where it puts a star does not matter here."""
    monkeypatch.setattr("mlmoc_core.trials.embedding.run_until_cancelled", lambda watch, umap, points: points[:, :2])


def masses_in(table):
    return table.set_index("source_id")["mass_msun"].dropna().sort_index()


def assert_has_masses(table, *clusters):
    masses, expected = masses_in(table), pd.concat(clusters)
    assert len(masses) > 0.8 * len(expected) > 100
    assert masses.to_numpy() == pytest.approx(expected[masses.index].to_numpy())


def python_tables(pipeline, subject):
    member = Study.of(subject).result.member
    return [
        extras.comparison_export(compare(subject, pipeline.run(Settings(max_g_mag=17)))),
        extras.scan_export(result=subject, scan=Scan(pd.DataFrame(), member.astype(float))),
        extras.embedding_export(result=subject, embedding=Embedding(np.zeros((len(member), 2)))),
    ]


def test_no_module_makes_a_study_without_saying_which_isochrones():
    root = Path(__file__).parents[2]
    bare = [
        f"{path.name}:{node.lineno}"
        for path in (*root.glob("mlmoc_core/**/*.py"), *root.glob("app/**/*.py"))
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "Study"
        if len(node.args) < 2 and "isochrones" not in [keyword.arg for keyword in node.keywords]
    ]
    assert bare == []


def test_python_gives_each_table_the_studys_isochrones_and_catalogue(pipeline, study, own_masses):
    for export in python_tables(pipeline, study):
        assert_has_masses(export.frame, own_masses[0])
        assert export.metadata["OBJECT"] == study.name
    export = extras.all_clusters_export(pipeline, study)
    assert_has_masses(export.frame, *own_masses)
    assert set(export.frame["cluster_name"]) == {CLUSTER_NAME, ""}
    assert "OBJECT" not in export.metadata


def test_a_bare_result_still_gives_the_masses_of_its_member_table(pipeline, study, own_masses):
    built_in = masses_in(member_table(study.result))
    assert (own_masses[0] / built_in).median() == pytest.approx(HEAVIER, rel=0.05)
    for export in python_tables(pipeline, study.result):
        assert_has_masses(export.frame, built_in)


def test_the_command_line_writes_the_users_masses(folder, own_masses, tmp_path):
    flags = [f"--{name}={tmp_path / name}.csv" for name in ("comparison", "scan", "umap", "all-clusters")]
    inputs = [str(folder / "field.csv"), f"--isochrones={folder / 'heavy.dat'}", "--compare=mlmoc"]
    assert main(["run", *inputs, *flags]) == 0
    for name in ("comparison", "scan", "umap"):
        assert_has_masses(pd.read_csv(tmp_path / f"{name}.csv"), own_masses[0])
    assert_has_masses(pd.read_csv(tmp_path / "all-clusters.csv"), *own_masses)


@pytest.fixture(scope="module")
def page(folder, pipeline):
    rig = Rig(pipeline.stars)
    rig.upload("heavy.dat", (folder / "heavy.dat").read_bytes(), "isochrone")
    yield rig
    rig.tab.close()


def downloaded(rig, button):
    files = []
    watcher = rig.state.param.watch(lambda event: files.append(event.new), "download")
    rig.click(button)
    rig.state.param.unwatch(watcher)
    return pd.read_csv(io.BytesIO(files[0][1]))


@pytest.mark.parametrize("trial", ["scan", "umap"])
def test_the_dashboard_downloads_a_trial_with_the_users_masses(page, own_masses, trial):
    card = page.card("checks", trial)
    page.click(card.start)
    assert_has_masses(downloaded(page, card.downloads[0]), own_masses[0])


def test_the_dashboard_downloads_a_comparison_with_the_users_masses(page, own_masses):
    card = page.card("checks", "compare")
    page.do(card.tools.references.keep_this_list)
    assert_has_masses(downloaded(page, card.ends[0]), own_masses[0])


def test_the_dashboard_downloads_all_clusters_with_the_users_masses(page, own_masses):
    (button,) = (each for each in page.card("cluster", "found").layout.select(Button) if each.label == "Members of all")
    assert_has_masses(downloaded(page, button), *own_masses)


def test_a_notebook_opens_a_saved_analysis_with_its_isochrones_and_catalogue(study, own_masses, tmp_path):
    save_analysis(study, tmp_path / "saved.mlmoc")
    view = explore(read_stars(tmp_path / "saved.mlmoc"))
    assert_has_masses(member_table(view.study), own_masses[0])
    assert view.study.name == study.name
    view.state.close()


def test_the_report_names_the_isochrones(pipeline, study, monkeypatch):
    monkeypatch.setattr("mlmoc_core.export.figures.figure_files", lambda *_: {"overview": b""})
    monkeypatch.setattr("mlmoc_core.export.report.CHARTS", {})
    mist = replace(study, isochrones=replace(study.isochrones, family="MIST", name="<mist>.cmd"))
    subjects = {
        "PARSEC, from the file heavy.dat": study,
        "MIST, from the file &lt;mist&gt;.cmd": mist,
        "PARSEC, built into mlmoc": study.result,
        "none were fitted": replace(study, result=pipeline.run(Settings(fit_isochrone=False))),
    }
    for words, subject in subjects.items():
        assert f"Isochrones: {words}." in report_bytes(subject).decode()
