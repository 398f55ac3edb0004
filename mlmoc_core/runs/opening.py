"""Open a folder of results, whether a batch or a search wrote it."""

import os
from pathlib import Path

import pandas as pd

from mlmoc_core.exploring.finding import NamedStar
from mlmoc_core.runs.batch.folder import BatchFolder
from mlmoc_core.runs.batch.results import batch_catalogue
from mlmoc_core.runs.catalogue import RunCatalogue, place_of
from mlmoc_core.runs.marks import write_mark
from mlmoc_core.runs.search.folder import SUMMARY, SearchFolder
from mlmoc_core.runs.search.results import open_search


def holds_a_run(folder: Path) -> bool:
    """Tell whether a search or a batch has been started in a folder."""
    search = SearchFolder(folder)
    return any(map(os.path.exists, (search.work, search.path / SUMMARY, BatchFolder(folder).order)))


def open_run(folder: str | Path) -> RunCatalogue:
    """Read the catalogue of the search or the batch in a folder."""
    if not os.path.isfile((batch := BatchFolder(Path(folder))).order):  # noqa: PTH113
        return open_search(folder).run_catalogue
    batch.load()
    return batch_catalogue(batch.path, [batch.records[stem] for stem in batch.jobs if stem in batch.records])


def which_cluster(folder: str | Path, star: str | int) -> pd.DataFrame:
    """Find which of a search's or a batch's clusters a star is a member of. Nothing is fitted again.

    Parameters
    ----------
    folder : str or pathlib.Path
    star : str or int
        Its source_id, or its RA and Dec, as for `explain`.

    Returns
    -------
    pandas.DataFrame
        The cluster, name, source_id and probability of each list that has it. It is empty if none has.
    """
    return open_run(folder).clusters_with(NamedStar.typed(star))


def mark_cluster(folder: str | Path, cluster: str, mark: str | None = None, remark: str | None = None) -> None:
    """Note what you think of a cluster, in the folder's ``marks.csv``.

    Parameters
    ----------
    folder : str or pathlib.Path
        Of a search or a batch.
    cluster : str
        As in a search's column ``cluster`` or ``name``; or a batch's target, as its member table is named.
    mark : str, optional
        ``"real"``, ``"doubtful"`` or ``"false"``. None leaves it as it is, and empty text removes it.
    remark : str, optional
        Likewise.
    """
    run = open_run(folder)
    write_mark(run.folder, run.table["cluster"].iloc[place_of(cluster, run.table)], mark, remark)
