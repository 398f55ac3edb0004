"""Member tables with more to say: a comparison, a scan, an embedding, or every cluster in a field."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mlmoc_core.analysis.comparison import Comparison
from mlmoc_core.analysis.crossmatch import Match
from mlmoc_core.analysis.groups import found_in
from mlmoc_core.analysis.study import Study
from mlmoc_core.export.members import Export, export_rows
from mlmoc_core.io.catalogue import Catalogue
from mlmoc_core.io.writers import provenance
from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.stages import Pipeline
from mlmoc_core.trials.embedding import Embedding
from mlmoc_core.trials.scan import Scan


def comparison_export(comparison: Comparison) -> Export:
    """The stars on either list, with ``listed_by``: both, only_ours or only_theirs.

    Parameters
    ----------
    comparison : Comparison

    Returns
    -------
    Export
        Its ``frame`` is the table, and its ``write(path)`` writes that.
    """
    listed_by = np.full(len(comparison.result.stars), "", object)
    for name in ("both", "only_ours", "only_theirs"):
        listed_by[getattr(comparison, name)] = name
    export = export_rows(Study(comparison.result), np.flatnonzero(listed_by), {"listed_by": pd.array(listed_by, "str")})
    return replace(export, metadata={**export.metadata, "COMPARED": comparison.other.name})


def scan_export(result: Result, scan: Scan) -> Export:
    """The stars that any run of a scan kept, with ``kept_share``.

    Parameters
    ----------
    result : Result
    scan : Scan

    Returns
    -------
    Export
        Its ``frame`` is the table, and its ``write(path)`` writes that.
    """
    export = export_rows(Study(result), np.flatnonzero(scan.kept_share), {"kept_share": scan.kept_share})
    return replace(export, metadata={**export.metadata, "SCAN": scan.cells.to_json(orient="records")})


def embedding_export(result: Result, embedding: Embedding) -> Export:
    """The embedded stars, with ``umap_1`` and ``umap_2``.

    Parameters
    ----------
    result : Result
    embedding : Embedding

    Returns
    -------
    Export
        Its ``frame`` is the table, and its ``write(path)`` writes that.
    """
    x, y = embedding.xy.T
    return export_rows(Study(result), np.flatnonzero(np.isfinite(x)), {"umap_1": x, "umap_2": y})


def all_clusters_export(pipeline: Pipeline, result: Result, catalogue: Catalogue | None = None) -> Export:
    """The members of every significant cluster, each fitted in turn, with its number as ``cluster``.

    Parameters
    ----------
    pipeline : Pipeline
    result : Result
        A run of that pipeline, whose settings are used.
    catalogue : Catalogue, optional
        From `hunt_reffert`. It adds ``cluster_name`` and ``cluster_type``, which are empty where no entry matches.

    Returns
    -------
    Export
        Its ``frame`` is the table, and its ``write(path)`` writes that.
    """

    def members(own: Result, label: int, match: Match | None) -> Export:
        cells: dict[str, int | str] = {"cluster": label}
        if catalogue:
            cells["cluster_name"] = match.published.label if match else ""
            cells["cluster_type"] = match.published.kind if match else ""
        columns = {name: pd.Series([cell]).repeat(len(own.stars)).array for name, cell in cells.items()}
        return export_rows(Study(own), np.flatnonzero(own.member), columns)

    pipeline, export = pipeline.branch(), members(result, 0, None)
    frames = []
    for found in found_in(result, catalogue):
        if found.validated or (found.chosen and result.detected):  # a list is not validated, but is its one cluster
            own = result if found.chosen else pipeline.run(found.choose(result.settings.for_another_field()))
            frames.append(members(own, found.label, found.match).frame)
    frame = pd.concat(frames or [export.frame[:0]], ignore_index=True)
    # A flag that only some of the clusters have would otherwise become a column of objects.
    return replace(export, frame=frame.astype({"rv_outlier": "boolean"} if "rv_outlier" in frame else {}))


def plain_export(result: Result, frame: pd.DataFrame) -> Export:
    """A table about a result that is not one of stars, such as a trial gives.

    Parameters
    ----------
    result : Result
    frame : pandas.DataFrame

    Returns
    -------
    Export
        Its ``frame`` is the table, and its ``write(path)`` writes that.
    """
    return Export(frame, {}, provenance(result.stars))
