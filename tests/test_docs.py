import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell

import mlmoc_core
from mlmoc_app.cli.main import main
from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.methods.registry import METHODS
from tests import settings_page

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


def run_examples(page, capsys):
    """Run a page's Python as one script. A comment after a print is what it must print."""
    code, names = "\n".join(blocks(page, "python")), {"__name__": __name__}
    exec(compile(code, page, "exec", dont_inherit=True), names)
    promised = re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)
    assert promised
    assert set(promised) <= set(capsys.readouterr().out.splitlines())
    return names


@pytest.fixture
def registries(monkeypatch):
    """Forgets the methods, evidence and quantities that a test registers."""
    for name in ("settings", "main_settings"):
        monkeypatch.setattr(METHODS["error-aware"], name, getattr(METHODS["error-aware"], name))
    before = [(registry, dict(registry)) for registry in (METHODS, QUANTITIES)]
    yield
    for registry, entries in before:
        registry.clear()
        registry.update(entries)


def test_the_tables_of_settings_and_of_measured_keys_are_up_to_date():
    assert settings_page.PATH.read_text(encoding="utf-8") == settings_page.page()
    assert settings_page.FORMATS_PATH.read_text(encoding="utf-8") == settings_page.formats_page()


def test_every_link_in_the_docs_leads_somewhere():
    pages, link_pattern = [*ROOT.glob("*.md"), *DOCS.glob("*.md")], r"\]\(([\w./-]+)(?:#[\w-]+)?\)"
    links = [(page, link) for page in pages for link in re.findall(link_pattern, page.read_text("utf-8"))]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^- `(\w+)[\w.]*`$", (DOCS / "api.md").read_text("utf-8"), re.MULTILINE)
    assert {*listed, "__version__"} == set(mlmoc_core.__all__)


@pytest.mark.slow
def test_the_manual_builds_with_no_warning(tmp_path):
    build = subprocess.run([sys.executable, "-m", "sphinx", "-W", "-q", DOCS, tmp_path], capture_output=True, text=True)
    assert build.returncode == 0, build.stderr
    reference = (tmp_path / "api.html").read_text("utf-8")
    for name in ("find_members", "Settings.updated", "export.figures.write_figures", "export.extras.scan_export"):
        assert f'id="mlmoc_core.{name}"' in reference


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "files"),
    [
        ("tutorial.md", {"members.csv", "report.html", "figures", "bright.fits"}),
        ("search-tutorial.md", {"first.html"}),
        ("tails-tutorial.md", {"members.csv"}),
        ("other-data-tutorial.md", {"odd.csv", "figures"}),
    ],
)
def test_a_tutorial_prints_what_it_says(tmp_path, monkeypatch, capsys, page, files):
    """But for the commands that open a browser, or call the archive."""
    monkeypatch.chdir(tmp_path)
    preamble = (DOCS / page).read_text("utf-8").partition("```sh")[0]  # it may write the commands' input
    exec("".join(re.findall(r"^```python\n(.*?)^```", preamble, re.MULTILINE | re.DOTALL)), {})
    for command in "".join(blocks(page, "sh")).splitlines():
        if not command.startswith(("mlmoc serve", "mlmoc search l=")):
            assert main(shlex.split(command)[1:]) == 0
    (shown,) = blocks(page, "text")
    assert set(shown.splitlines()) <= set(capsys.readouterr().out.splitlines())
    run_examples(page, capsys)
    assert files <= {path.name for path in tmp_path.iterdir()}


def test_the_examples_of_the_python_page_run(tmp_path, monkeypatch, capsys):
    """All but the batch, which waits behind its guard, as it would call the archive."""
    monkeypatch.chdir(tmp_path)
    mlmoc_core.write_stars(mlmoc_core.simulate_field(), "field.csv")
    assert run_examples("python.md", capsys)["result"].detected


def test_the_examples_of_the_notebook_page_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mlmoc_core.write_stars(mlmoc_core.simulate_field(), "field.csv")
    exec("\n".join(blocks("notebook.md", "python")), names := {})
    assert names["view"].result.settings.max_g_mag == 18
    assert len(names["view"].selected) > 0


def test_the_example_of_a_settings_file_means_what_it_says():
    (text,) = blocks("formats.md", "toml")
    settings = mlmoc_core.Settings().updated_from_toml(text)
    settings.check()
    switched = settings.updated({"method": "hdbscan"})
    assert (settings.max_ruwe, switched.max_ruwe, switched.min_cluster_size) == (1.4, 1.4, 50)


@pytest.mark.slow
def test_the_examples_of_a_method_and_a_measurement_work(tmp_path, monkeypatch, capsys, registries):
    monkeypatch.chdir(tmp_path)
    run_examples("extending.md", capsys)
    assert "using a 4σ clip" in Path("clip.html").read_text("utf-8")
    assert "Tangential velocity" in Path("velocity.html").read_text("utf-8")
    empty = mlmoc_core.simulate_field([], n_field_stars=2000)
    summary = mlmoc_core.summarise(mlmoc_core.find_members(empty, mlmoc_core.Settings(method="clip")))
    assert (summary["detected"], summary["tangential_velocity_km_s"]) == (False, None)


@pytest.mark.slow
def test_the_example_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook, shell = nbformat.read(ROOT / "docs" / "example.ipynb", as_version=4), InteractiveShell()
    nbformat.validate(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            shell.run_cell(cell.source).raise_error()
    assert shell.user_ns["result"].detected
    assert {"members.fits", "report.html", "work.mlmoc"} <= {path.name for path in tmp_path.iterdir()}
