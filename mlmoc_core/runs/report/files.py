"""The files of a report on a batch or a search. Nothing is refitted, and no input is opened."""

import base64
import re
from collections.abc import Collection, Mapping, Sequence

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from mlmoc_core.io.formats.writers import table_bytes
from mlmoc_core.runs.catalogue import RunCatalogue
from mlmoc_core.runs.report.choice import USUAL_MARKS, choose_rows
from mlmoc_core.runs.report.latex import latex_files
from mlmoc_core.runs.report.members import MEMBERS_FILE, members_mrt
from mlmoc_core.runs.report.methods import settings_in_use
from mlmoc_core.runs.report.paper import Paper, compose
from mlmoc_core.runs.report.sample import read_sample, warnings_on
from mlmoc_core.support.watch import Progress, Watch

# Every name that a file of a report can have.
FILE_NAMES = re.compile(
    r"report\.(html|tex)|(methods|table_(astrometry|structure|population|comparison))\.tex|members\.mrt|clusters\.csv"
    r"|completeness\.(csv|pdf)"
    r"|(galaxy|comparison|(diagrams|views)_\d+)\.pdf"
)
# Reading the members takes about this share of the time, and drawing most of the rest.
_READING_SHARE, _DRAWING_SHARE = 0.25, 0.65
_CLUSTERS_PER_PROGRESS = 50


def report_files(
    run: RunCatalogue, clusters: Sequence[str] | None = None, watch: Watch | None = None
) -> dict[str, bytes]:
    """Make every file of the report on a run, by name, without the clusters that are marked false.

    ``clusters`` chooses the rows and their order. This may be called in any thread, and ``watch`` can cancel it.
    """
    watch = watch or Watch()
    return files_of(paper_on(run, clusters, (), USUAL_MARKS, watch), watch)


def paper_on(
    run: RunCatalogue, clusters: Sequence[str] | None, where: Sequence[str], marks: Collection[str], watch: Watch
) -> Paper:
    """Choose a run's rows, read what is stored of them, and compose the report."""
    chosen = choose_rows(run, clusters, where, marks)
    n_rows = len(chosen.table)

    def advance(n_done: int) -> None:
        watch.check()
        if not n_done % _CLUSTERS_PER_PROGRESS:
            text = f"Reading the members of cluster {n_done + 1:,} of {n_rows:,}"
            watch.report(Progress(text, _READING_SHARE * n_done / n_rows))

    return compose(run, read_sample(run, chosen.table, advance), chosen.account)


def files_of(paper: Paper, watch: Watch) -> dict[str, bytes]:
    """Draw a report's figures and write its text and tables, and give each file's bytes by its name."""
    files, images, n_figures = {}, {}, len(paper.figures)
    for n_done, figure in enumerate(paper.figures):
        share = _READING_SHARE + _DRAWING_SHARE * n_done / n_figures
        watch.advance(Progress(f"Drawing page {n_done + 1:,} of {n_figures:,}", share))
        files[f"{figure.name}.pdf"], images[figure.name] = figure.pdf_and_png()
    watch.advance(Progress("Writing the tables", _READING_SHARE + _DRAWING_SHARE))
    files |= {name: text.encode() for name, text in latex_files(paper).items()}
    files |= {"report.html": _page(paper, images), "clusters.csv": _catalogue(paper)}
    if paper.completeness is not None:
        files["completeness.csv"] = table_bytes(paper.completeness, {}, {}, "csv")
    if any(len(each.members) for each in paper.sample):
        files[MEMBERS_FILE] = members_mrt(paper.sample, warnings_on(paper.sample))
    watch.check()
    return files


def _page(paper: Paper, images: Mapping[str, bytes]) -> bytes:
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    encoded = {name: base64.b64encode(data).decode() for name, data in images.items()}
    return environment.get_template("report.html").render(paper=paper, images=encoded).encode()


def _catalogue(paper: Paper) -> bytes:
    """Write every stored value of the report's rows as CSV, with their numbers in the report and their settings."""
    rows = [
        {"number": each.number, "same_as_number": each.repeats, **each.values}
        | {"settings": "; ".join(f"{name} = {value}" for name, value in settings_in_use(each).items())}
        for each in paper.sample
    ]
    return table_bytes(pd.DataFrame(rows).convert_dtypes(), {}, {}, "csv")
