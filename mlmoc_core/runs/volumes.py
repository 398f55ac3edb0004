"""Get the stars that tidal tails need: a volume around a cluster from the archive, or a whole folder of files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.raw import RawTable, check_size
from mlmoc_core.io.request import Request
from mlmoc_core.io.tables import stars_from_raw
from mlmoc_core.methods.error_aware.tails.space import progenitor_of
from mlmoc_core.models.tails import FARTHEST_PC
from mlmoc_core.pipeline.result import Result
from mlmoc_core.runs.search.sources import FileLeftOut, file_sources, no_table_in
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch


def volume_request(result: Result, like: Request | None = None) -> Request:
    """Make the request for the stars around a cluster that its tidal tails need.

    Parameters
    ----------
    result : Result
        Of any field that shows the cluster, whose members give its place and its velocity.
    like : Request, optional
        Its name, release and cuts are kept.

    Returns
    -------
    Request
        For `fetch_stars`. It is of a sphere of 250 pc, cut in velocity, which may cover the whole sky.
    """
    result = result.without_tails
    if not result.detected or result.means is None:
        raise MlmocError(f"There is no cluster to fetch a volume around. {result.verdict}")
    if result.means.parallax_mas < 1000 / FARTHEST_PC:
        raise MlmocError(f"The cluster is beyond {FARTHEST_PC:,.0f} pc, too far for parallaxes to show its tails.")
    cluster = np.round(progenitor_of(result.stars, result.member_rows).as_seen(), 3).tolist()
    like = like or Request(f"{cluster[0]} {cluster[1]:+}", release=result.release_name)
    return replace(like, radius_deg=None, volume=tuple(cluster))


def stars_in_folder(folder: Path, columns: Mapping[str, str], watch: Watch) -> Stars:
    """Read every table of stars under a folder as one field. A star that several files hold counts once."""
    sources, left_out = file_sources(folder, columns, folder / "no output", watch)
    tables, origins, n_rows = [], set(), 0
    for source in sources:
        try:
            for stars, _ in source.pieces():
                check_size(rows=(n_rows := n_rows + len(stars)))
                # The files may differ in their columns' names and units, so each is given the archive's.
                others = stars.table.drop(columns=list(stars.columns.values()), errors="ignore")
                ids = {} if stars.source_id is None else {"source_id": stars.source_id}
                tables.append(others.assign(**ids, **stars.values))
                origins.add((stars.release, stars.simulated))
        except FileLeftOut as reason:
            left_out[source.label] = str(reason)
    if not tables:
        raise no_table_in(folder.name, left_out)
    if len(releases := sorted({release for release, _ in origins if release})) > 1:
        raise MlmocError(f"The files in {folder.name} are of {' and '.join(releases)}. Use those of one release.")
    notes = tuple(f"{label} is left out. {reason}" for label, reason in left_out.items())
    release, simulated = next(iter(releases), None), any(simulated for _, simulated in origins)
    raw = RawTable(pd.concat(tables, ignore_index=True), notes=notes, release=release, simulated=simulated)
    return stars_from_raw(raw, folder.resolve().name)
