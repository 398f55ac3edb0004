import re
from pathlib import Path

import nbformat
from IPython.core.interactiveshell import InteractiveShell

from tests import settings_page

ROOT = Path(__file__).parents[1]


def test_the_settings_page_is_up_to_date():
    assert settings_page.PATH.read_text(encoding="utf-8") == settings_page.page()


def test_every_link_in_the_docs_leads_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+)\)", page.read_text("utf-8"))]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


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
