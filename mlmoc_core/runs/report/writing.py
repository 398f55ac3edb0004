"""The one public call that writes a report, on one cluster or on a whole run."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mlmoc_core.analysis.comparison import Comparison
from mlmoc_core.analysis.study import Study
from mlmoc_core.export.report import report_bytes
from mlmoc_core.pipeline.result import Result
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch

if TYPE_CHECKING:
    from mlmoc_core.runs.search.results import SkySearch


def write_report(
    subject: "Result | Study | SkySearch | str | Path",
    path: str | Path,
    comparison: Comparison | None = None,
    *,
    clusters: Sequence[str] | None = None,
    where: str | Sequence[str] = (),
    marks: Collection[str] | None = None,
    watch: Watch | None = None,
) -> list[str]:
    """Write one HTML page on a cluster, or the tables, figures and methods of a paper on a batch or a search.

    Parameters
    ----------
    subject : Result, Study, SkySearch, str or pathlib.Path
        One cluster, for which a `Study` adds what its isochrones and catalogue give; or a search, or the folder of a
        batch or a search. The arguments after ``comparison`` are for such a run.
    path : str or pathlib.Path
        The page of one cluster; or the folder for a run's report, which is made if need be.
    comparison : Comparison, optional
        From `compare`, to include in the page of one cluster.
    clusters : sequence of str, optional
        The rows to cover, in this order, as in the column ``cluster`` or ``name``. By default all.
    where : str or sequence of str
        Conditions that each row must meet, such as ``"n_members>=50"``, ``"status=known"`` or ``"name~NGC"``.
    marks : collection of str, optional
        Which of ``"real"``, ``"doubtful"``, ``"false"`` and ``"unmarked"`` to cover. By default all but ``"false"``.
    watch : Watch, optional
        To follow the work, or to cancel it.

    Returns
    -------
    list of str
        For a run, sentences on which rows were left out, and on any that are repeated, missing or edited.
    """
    if isinstance(subject, Result | Study):
        if clusters is not None or where or marks is not None or watch:
            raise MlmocError("clusters, where, marks and watch apply only to the report on a batch or a search.")
        write_atomically(Path(path), report_bytes(subject, comparison))
        return []
    if comparison is not None:
        raise MlmocError("A comparison applies only to the report on one cluster.")
    # The report on one cluster need not wait for these to load.
    from mlmoc_core.runs.report.choice import USUAL_MARKS
    from mlmoc_core.runs.report.folder import write_run_report

    run_folder = Path(subject) if isinstance(subject, str | Path) else subject.folder
    clusters = None if clusters is None else _listed(clusters)
    marks = USUAL_MARKS if marks is None else _listed(marks)
    return write_run_report(run_folder, Path(path), clusters, _listed(where), marks, watch or Watch())


def _listed(texts: Collection[str]) -> list[str]:
    """Take a single text for a list of one, and not for a list of its letters."""
    return [texts] if isinstance(texts, str) else list(texts)
