"""Member tables with further columns: for a comparison, a scan, an embedding, or every cluster in a field.

Each has the columns of the member table, measured by the caller's own `Study`, so that all tables of a run agree.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from mlmoc_core.analysis.comparison import Comparison
from mlmoc_core.analysis.study import Study
from mlmoc_core.analysis.validation.crossmatch import Match
from mlmoc_core.analysis.validation.groups import found_in
from mlmoc_core.export.members import Export, export_rows
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.io.formats.writers import provenance
from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.stages import Pipeline
from mlmoc_core.trials.embedding import Embedding
from mlmoc_core.trials.scan import Scan


def comparison_export(comparison: Comparison) -> Export:
    """Tabulate the stars on either list of a comparison, with ``listed_by``: both, only_ours or only_theirs.

    Parameters
    ----------
    comparison : Comparison
        From `compare`. If that was given a `Study`, the table has what its isochrones and catalogue give.

    Returns
    -------
    Export
        Its ``frame`` is the table, and its ``write(path)`` writes that.
    """
    listed_by = np.full(len(comparison.result.stars), "", object)
    for name in ("both", "only_ours", "only_theirs"):
        listed_by[getattr(comparison, name)] = name
    export = export_rows(comparison.study, np.flatnonzero(listed_by), {"listed_by": pd.array(listed_by, "str")})
    return replace(export, metadata={**export.metadata, "COMPARED": comparison.other.name})


def scan_export(result: Result | Study, scan: Scan) -> Export:
    """Tabulate the stars that any run of a scan kept, with ``kept_share``.

    Parameters
    ----------
    result : Result or Study
        A `Study` adds what its isochrones and catalogue give.
    scan : Scan

    Returns
    -------
    Export
        Its ``frame`` is the table, and its ``write(path)`` writes that.
    """
    export = export_rows(Study.of(result), np.flatnonzero(scan.kept_share), {"kept_share": scan.kept_share})
    return replace(export, metadata={**export.metadata, "SCAN": scan.cells.to_json(orient="records")})


def embedding_export(result: Result | Study, embedding: Embedding) -> Export:
    """Tabulate the stars of a UMAP embedding, with ``umap_1`` and ``umap_2``.

    Parameters
    ----------
    result : Result or Study
        A `Study` adds what its isochrones and catalogue give.
    embedding : Embedding

    Returns
    -------
    Export
        Its ``frame`` is the table, and its ``write(path)`` writes that.
    """
    x, y = embedding.xy.T
    return export_rows(Study.of(result), np.flatnonzero(np.isfinite(x)), {"umap_1": x, "umap_2": y})


def all_clusters_export(pipeline: Pipeline, result: Result | Study, catalogue: Catalogue | None = None) -> Export:
    """Fit every significant cluster in turn, and tabulate the members, with its number as ``cluster``.

    Tails are fitted for one cluster at a time. A star that two would list is given once, to the likelier.

    Parameters
    ----------
    pipeline : Pipeline
    result : Result or Study
        A run of that pipeline, whose settings are used. A `Study` lends its isochrones and catalogue to every cluster.
    catalogue : Catalogue, optional
        From `read_catalogue`, in place of the study's. Either adds ``cluster_name`` and ``cluster_type``, which are
        empty where no entry matches.

    Returns
    -------
    Export
        Its ``frame`` is the table, and its ``write(path)`` writes that.
    """
    study, pipeline = Study.of(result), pipeline.branch()
    catalogue, settings = catalogue or study.catalogue, study.result.settings.for_another_field()

    def members(own: Study, label: int, match: Match | None) -> Export:
        cells: dict[str, int | str] = {"cluster": label}
        if catalogue:
            cells["cluster_name"] = match.published.label if match else ""
            cells["cluster_type"] = match.published.kind if match else ""
        columns = {name: pd.Series([cell]).repeat(len(own.result.stars)).array for name, cell in cells.items()}
        return export_rows(own, np.flatnonzero(own.result.member), columns)

    export, frames, claims = members(study, 0, None), [], []
    for found in found_in(study.result, catalogue):
        # A list is not validated, but is its one cluster.
        if found.validated or (found.chosen and study.result.detected):
            own = study if found.chosen else replace(study, result=pipeline.run(found.choose(settings)))
            frames.append(members(own, found.label, found.match).frame)
            claims.append(_claims(own.result))
    frame = export.frame[:0]
    if frames:
        strongest = pd.concat(claims, ignore_index=True).groupby("row")["strength"].idxmax()
        frame = pd.concat(frames, ignore_index=True).loc[np.sort(strongest)].reset_index(drop=True)
    # A flag that only some of the clusters have would otherwise become a column of objects.
    frame = frame.astype({"rv_outlier": "boolean"} if "rv_outlier" in frame else {})
    # A table of several clusters is not of the one object that the study names.
    metadata = {key: text for key, text in export.metadata.items() if key != "OBJECT"}
    return replace(export, frame=frame, metadata=metadata)


def _claims(result: Result) -> pd.DataFrame:
    """List each member's row, with the strength of its claim: the probability, or infinity if added by hand."""
    rows = np.flatnonzero(result.member)
    return pd.DataFrame(
        {"row": rows, "strength": np.where(result.member_before_edits, result.probability, np.inf)[rows]}
    )


def plain_export(result: Result | Study, frame: pd.DataFrame) -> Export:
    """Prepare for writing a table about a result whose rows are not stars, such as a trial gives.

    Parameters
    ----------
    result : Result or Study
    frame : pandas.DataFrame

    Returns
    -------
    Export
        Its ``frame`` is the table, and its ``write(path)`` writes that.
    """
    return Export(frame, {}, provenance(Study.of(result).result.stars))
