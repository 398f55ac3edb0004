"""The LaTeX tables are compiled, and must say what their numbers are for."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from mlmoc_core import Settings, Study, find_members
from mlmoc_core.export.parameters import LEFT_OUT, latex_table, parameter_rows
from tests.conftest import needs
from tests.core.export.studies import REAL, SIMULATED, real_study, simulated_study

# LaTeX's own page is the shortest that the tables meet. A journal's has two columns of 240 points or a little more.
PLAIN_PAGE = r"\documentclass[letterpaper]{article}"
JOURNAL_PAGE = r"\documentclass[a4paper,twocolumn]{article}\textwidth=500pt\columnsep=20pt\textheight=680pt"


def compiled(tables, page, folder):
    """Run pdflatex on these texts, each from a new page, and give its complaints and the number of pages."""
    needs(shutil.which("pdflatex"), "pdflatex")
    body = "\\clearpage\n".join(tables)
    (folder / "paper.tex").write_text(f"{page}\n\\begin{{document}}\n{body}\\end{{document}}\n", "ascii")
    call = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    log = subprocess.run(call, cwd=folder, capture_output=True, text=True, errors="replace").stdout
    pages = re.search(r"Output written on paper.pdf \((\d+) page", log)
    return re.findall(r"^(?:!|Overfull|LaTeX Warning).*", log, re.MULTILINE), pages and int(pages[1])


def assert_each_fits_a_page(studies, folder):
    tables = [latex_table(study) for study in studies]
    assert compiled(tables, JOURNAL_PAGE, folder) == ([], len(tables))
    assert compiled(tables, PLAIN_PAGE, folder)[0] == []


@pytest.mark.slow
def test_the_tables_of_simulated_fields_compile_and_fit_a_page(tmp_path):
    assert_each_fits_a_page(map(simulated_study, SIMULATED), tmp_path)


def test_the_tables_of_real_fields_compile_and_fit_a_page(data, tmp_path):
    assert_each_fits_a_page([real_study(data, kind) for kind in REAL], tmp_path)


@pytest.mark.slow
def test_a_name_in_any_alphabet_compiles(small, tmp_path):
    letters = "".join(map(chr, [*range(0x20, 0x460), *range(0x1E00, 0x2300)]))
    result = find_members(small, Settings(fit_isochrone=False))
    names = [letters[start : start + 400] for start in range(0, len(letters), 400)]
    studies = [Study(replace(result, stars=replace(result.stars, name=name))) for name in names]
    assert compiled(map(latex_table, studies), PLAIN_PAGE, tmp_path)[0] == []


@pytest.mark.slow
def test_a_slope_a_binary_fraction_and_a_core_radius_come_with_their_ranges():
    study = simulated_study("old, with a long name")
    text, counted, pairs = latex_table(study), study.mass_function, study.binaries
    assert text.count(r" \\") == text.count(r"\begin{table}") + sum(r.value != LEFT_OUT for r in parameter_rows(study))

    def note_on(label):
        return re.search(rf"{label}(\$\^\\mathrm{{\w}}\$) &.*?\n\1 ([^\n]*)", text, re.DOTALL)[2]

    g_mag = study.result.stars["phot_g_mean_mag"][study.result.member]
    assert f"{counted.lightest_msun:.2f} to {counted.heaviest_msun:.2f} solar masses" in note_on("function slope")
    assert f"G = {pairs.brightest_mag:.1f} to {pairs.faintest_mag:.1f}" in note_on("q above 0.6")
    assert f"G = {g_mag.min():.1f} to {g_mag.max():.1f}" in note_on("core radius")
    assert f"out to {study.rings.edges_arcmin[-1]:.1f} arcmin" in note_on("core radius")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["poor fit", "wrong age"])
def test_a_rejected_fit_has_no_row(kind):
    text = latex_table(simulated_study(kind))
    assert "The isochrone fit is rejected" in text
    assert not re.search("^(Age|Log age|Extinction|Metallicity|Total mass|Binaries)", text, re.MULTILINE)


@pytest.mark.slow
def test_a_fixed_value_is_said_to_be_fixed():
    text = latex_table(simulated_study("fixed values"))
    assert "Log age, fixed & $9.60$ &" in text
    assert "Fixed, not fitted: log age 9.60" in text
