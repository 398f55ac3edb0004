"""Scripts rely on these names, paths and arguments, which the manual has listed since commit 9ec0f19."""

import inspect
import subprocess
import sys
from importlib import import_module

import pytest

import mlmoc_core as mlmoc

# Each callable, and the arguments that the manual names, in their order.
CALLS = {
    "read_stars": "path columns",
    "stars_from_table": "table name columns",
    "fetch_stars": "request tap_url watch",
    "Request": "target radius_deg release cuts",
    "simulate_field": "clusters",
    "SimulatedCluster": "n_stars",
    "find_members": "stars settings",
    "Pipeline": "stars",
    "found_in": "result catalogue",
    "with_edit": "settings stars rows member",
    "Study": "result isochrones catalogue",
    "read_isochrones": "path",
    "hunt_reffert": "path",
    "read_catalogue": "path",
    "compare": "result other",
    "read_member_list": "path",
    "published_members": "result",
    **dict.fromkeys(["stability", "recovery", "scan", "embed"], "pipeline settings watch"),
    "Watch": "report",
    **dict.fromkeys(["member_table", "summarise", "send_members"], "subject"),
    **dict.fromkeys(["write_members", "write_summary", "write_report"], "subject path"),
    "save_analysis": "result path",
    "write_stars": "stars path",
}
EXPORTS = {
    "figures": ["write_figures", "figure_files"],
    "parameters": ["latex_table"],
    "mrt": ["mrt_bytes"],
    "extras": ["comparison_export", "scan_export", "embedding_export", "all_clusters_export"],
}


@pytest.mark.parametrize("name", CALLS)
def test_a_function_keeps_its_name_and_its_arguments(name):
    expected = CALLS[name].split()
    assert list(inspect.signature(getattr(mlmoc, name)).parameters)[: len(expected)] == expected


def test_every_public_name_loads_and_has_a_docstring():
    assert {"Settings", "Result", "Stars", "Tier", "MlmocError", "ColumnError", "__version__"} <= set(mlmoc.__all__)
    assert [name for name in mlmoc.__all__ if not getattr(mlmoc, name).__doc__] == []


@pytest.mark.parametrize("module", EXPORTS)
def test_the_exports_keep_their_paths(module):
    assert all(callable(getattr(import_module(f"mlmoc_core.export.{module}"), name)) for name in EXPORTS[module])


def test_the_exports_need_no_import_of_their_own():
    code = "import mlmoc_core; print(mlmoc_core.export.parameters.latex_table.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "latex_table"


def test_stars_settings_and_results_keep_their_attributes(small):
    assert small["pmra"].tolist() == small.table["pmra"].tolist()
    assert small.source_id.tolist() == small.table["source_id"].tolist()
    assert mlmoc.Settings.preset("paper").updated({"max_g_mag": 18}).method == "mlmoc"

    result = mlmoc.Pipeline(small).run(mlmoc.Settings().pointed_at(-11, -3))
    assert result.detected
    assert result.verdict.startswith("Cluster found")
    assert result.steps[-1].n_stars == result.n_members
    assert result.means.parallax_mas == pytest.approx(1.15, abs=0.02)
    assert "These stars are simulated." in result.notes
    for name in ("probability", "probability_no_position", "member", "tier", "group"):
        assert len(getattr(result, name)) == len(small)
    (found,) = mlmoc.found_in(result, None)
    assert mlmoc.find_members(small, found.choose(mlmoc.Settings())).n_members == result.n_members

    study = mlmoc.Study(result)
    assert None not in (study.distance, study.velocities, study.king, study.contamination)
    assert study.overlay.track.log_age == pytest.approx(9.6, abs=0.1)
    assert mlmoc.export.mrt.mrt_bytes(study).startswith(b"Title")


def test_a_watch_stops_a_trial(small):
    watch = mlmoc.Watch(lambda progress: watch.cancel())
    with pytest.raises(mlmoc.MlmocError, match="Cancelled"):
        mlmoc.stability(mlmoc.Pipeline(small), mlmoc.Settings(), watch)
