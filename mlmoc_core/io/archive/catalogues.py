"""Hunt & Reffert's (2024) clusters and their members, from VizieR or the cache."""

from functools import partial
from pathlib import Path

from mlmoc_core.io.archive.cache import cached, kept
from mlmoc_core.io.archive.cds import vizier_table
from mlmoc_core.io.catalogues.catalogue import NUMBER_COLUMNS, OPTIONAL_COLUMNS, Catalogue, Published
from mlmoc_core.io.catalogues.layouts import catalogue_from_bytes
from mlmoc_core.io.files import read_file
from mlmoc_core.io.raw import RawTable
from mlmoc_core.support.watch import Watch

_CLUSTERS, _MEMBERS = "J/A+A/686/A42/clusters", "J/A+A/686/A42/members"
_MEMBER_COLUMNS = ("GaiaDR3", "RA_ICRS", "DE_ICRS", "pmRA", "pmDE", "Prob")


def hunt_reffert(path: str | Path | None = None, watch: Watch | None = None) -> Catalogue:
    """Load Hunt & Reffert's (2024) catalogue of clusters, to name what is found.

    Parameters
    ----------
    path : str or pathlib.Path, optional
        A table with their columns. Without one they come from VizieR once, and from the cache after that.
    watch : Watch, optional
        For the download.

    Returns
    -------
    Catalogue
    """
    if path is not None:
        return catalogue_from_bytes(read_file(Path(path)), Path(path).name)
    fetch = partial(vizier_table, _CLUSTERS, ("Name", "AllNames", *NUMBER_COLUMNS), watch or Watch(), OPTIONAL_COLUMNS)
    return Catalogue(cached("catalogues", _CLUSTERS, fetch).frame)


def cached_hunt_reffert() -> Catalogue | None:
    """Load Hunt & Reffert's catalogue if it has been fetched before, and never use the network."""
    table = kept("catalogues", _CLUSTERS)
    return None if table is None else Catalogue(table.frame)


def hunt_reffert_members(cluster: Published, watch: Watch | None = None) -> RawTable:
    """Fetch Hunt & Reffert's members of one cluster from VizieR, or take them from the cache."""
    fetch = partial(vizier_table, _MEMBERS, _MEMBER_COLUMNS, watch or Watch(), Name=f"=={cluster.name}")
    return cached("catalogues", [_MEMBERS, cluster.name], fetch)
