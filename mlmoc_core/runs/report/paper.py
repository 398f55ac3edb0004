"""Everything that a report says, before it is written as LaTeX or as HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from mlmoc_core.runs.catalogue import RunCatalogue
from mlmoc_core.runs.marks import note_on, read_marks
from mlmoc_core.runs.report.choice import counted
from mlmoc_core.runs.report.comparison import comparison_figures, comparison_text
from mlmoc_core.runs.report.diagrams import MOST_WITH_FOUR_VIEWS, cluster_pages
from mlmoc_core.runs.report.drawing import PlannedFigure
from mlmoc_core.runs.report.galaxy import galaxy_figure
from mlmoc_core.runs.report.methods import acknowledgement, catalogues_of, cited_in, methods_paragraphs
from mlmoc_core.runs.report.sample import Sample, distinct, warnings_on
from mlmoc_core.runs.report.tables import PaperTable, cluster_tables
from mlmoc_core.runs.search.completeness_figure import CAPTION, draw_completeness
from mlmoc_core.support.citations import Citation


@dataclass(frozen=True, eq=False)
class Paper:
    """The parts of a report, with all text as plain text.

    Attributes
    ----------
    account
        Sentences on which rows are covered, and on anything that is counted twice, missing or edited.
    run_notes
        What the run says of itself.
    """

    title: str
    sample: Sample
    account: Sequence[str]
    run_notes: Sequence[str]
    methods: Sequence[str]
    comparison: str
    acknowledgement: str
    citations: Sequence[Citation]
    tables: Sequence[PaperTable]
    figures: Sequence[PlannedFigure]
    completeness: pd.DataFrame | None


def compose(run: RunCatalogue, sample: Sample, on_rows: str) -> Paper:
    """Put together the report on a sample. ``on_rows`` says which of the run's rows were left out, and why."""
    catalogue = " and ".join(str(paper or f"the catalogue in {name}") for name, paper in catalogues_of(sample).items())
    account = list(filter(None, [on_rows, *warnings_on(sample), note_on(read_marks(run.folder), run.table["cluster"])]))
    notes = [run.headline, *run.notes]
    if len(sample) > MOST_WITH_FOUR_VIEWS:
        notes.append(f"The four views of each cluster are drawn only for up to {MOST_WITH_FOUR_VIEWS} rows.")
    methods = methods_paragraphs(sample, run.how_found, catalogue)
    kind = "simulated cluster" if all(each.is_simulated for each in sample) else "cluster"
    figures = [galaxy_figure(sample), *comparison_figures(sample, catalogue)]
    if run.completeness is not None:
        figures.append(PlannedFigure("completeness", CAPTION, partial(draw_completeness, run.completeness)))
    return Paper(
        title=f"Members and parameters of {counted(len(distinct(sample)), kind)}",
        sample=sample,
        account=account,
        run_notes=notes,
        methods=methods,
        comparison=comparison_text(sample, catalogue),
        acknowledgement=acknowledgement(sample),
        citations=cited_in(methods, sample),
        tables=cluster_tables(sample, catalogue),
        figures=[*figures, *cluster_pages(sample)],
        completeness=run.completeness,
    )
