"""Name the clusters of a run from catalogues, and list the catalogued ones that it did not find."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mlmoc_core.analysis.kinematics.distance import BEYOND_GALAXY
from mlmoc_core.analysis.validation.crossmatch import Identities, agreeing_entries, nearest_entry
from mlmoc_core.analysis.validation.crossmatch import Shape as Shape
from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.io.archive.catalogues import cached_hunt_reffert, hunt_reffert, read_catalogue
from mlmoc_core.io.catalogues.catalogue import PUBLISHED_KEYS, Catalogue, plain_name
from mlmoc_core.runs.store.coverage import could_hold
from mlmoc_core.runs.store.stars import StarStore
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Progress, Stopped, Watch

KNOWN, CANDIDATE, UNCHECKED = "known", "candidate", "unchecked"
_NOT_FOUND_COLUMNS = ["name", "other_names", "catalogue", "type", "ra", "dec", *KINEMATICS, "near_miss"]


def cluster_lists(given: Sequence[str | Path] | None, may_fetch: bool, watch: Watch) -> list[Catalogue]:
    """Read the given catalogues. With None, take Hunt & Reffert's from the cache or, if it ``may_fetch``, VizieR."""
    if isinstance(given, str | Path):
        raise MlmocError("Give the catalogues as a list, even if there is only one.")
    if given is not None:
        return [read_catalogue(each, watch=watch) for each in given]
    if may_fetch:
        try:
            return [hunt_reffert(watch=watch)]
        except Stopped:
            raise
        except MlmocError as error:
            watch.report(Progress(f"Hunt & Reffert's catalogue cannot be had. {error}"))
    return [cached] if (cached := cached_hunt_reffert()) else []


class Names:
    """The columns that name a run's clusters, from the `Identities` that its catalogues give them.

    Attributes
    ----------
    owners : dict
        For each row of the `Catalogue.joined` catalogues that names one of the shapes, the number of that shape.
    """

    def __init__(self, shapes: Sequence[Shape], lists: Sequence[Catalogue]) -> None:
        self._shapes, self._catalogue = shapes, Catalogue.joined(lists) if lists else None
        self._identities = Identities(self._catalogue, shapes) if self._catalogue else None
        self.owners = self._identities.owners if self._identities else {}

    def columns(self, number: int, is_beyond_galaxy: bool = False) -> dict[str, Any]:
        """Give the name and the published values of one of the shapes. The first catalogue that knows it names it."""
        catalogue, identities = self._catalogue, self._identities
        rows = identities.rows(number) if identities else []
        entry = catalogue.merged(rows) if catalogue and rows else None
        return {
            "name": entry and entry.label,
            "status": KNOWN if entry else BEYOND_GALAXY if is_beyond_galaxy else CANDIDATE if catalogue else UNCHECKED,
            "type": (entry and entry.kind) or None,
            "named_by": entry and entry.named_by.label,
            "other_names": catalogue and _other_names(catalogue, rows),
            "near": identities.near(number) if identities and not entry else None,
            **_nearest(None if entry else catalogue, self._shapes[number]),
            "catalogues_checked": catalogue and catalogue.label,
            **{f"published_{key}": entry and entry.properties.get(key) for key in PUBLISHED_KEYS},
            **{f"published_{key}": entry and entry.mean[i] for i, key in enumerate(KINEMATICS)},
            "published_by": entry and entry.published_by and entry.published_by.label,
        }


def _nearest(catalogue: Catalogue | None, shape: Shape) -> dict[str, Any]:
    """Name the entry that is most like a cluster in place, motion and parallax together, and say how far off it is."""
    keys = ("nearest", "nearest_separation_deg", "nearest_pm_gap_mas_yr", "nearest_parallax_gap_mas")
    if catalogue is None:
        return dict.fromkeys(keys)
    entry = nearest_entry(catalogue, shape)
    pmra, pmdec, parallax = np.subtract(shape.median, entry.mean).tolist()
    gaps = shape.centre.apart_deg(entry.centre), float(np.hypot(pmra, pmdec)), parallax
    return dict(zip(keys, (entry.label, *gaps), strict=True))


def _other_names(catalogue: Catalogue, rows: Sequence[int]) -> str | None:
    """List the names of all these entries but the first. Two spellings of one name count as one."""
    labels: dict[str, str] = {}
    for row in rows:
        labels.setdefault(plain_name(label := catalogue[row].label), label)
    return "; ".join(list(labels.values())[1:]) or None


def not_found(
    lists: Sequence[Catalogue], found: Names, near_misses: Names, miss_labels: Sequence[str], store: StarStore
) -> pd.DataFrame:
    """List the catalogued clusters that the stars could have held but that were not found, each in one row."""
    if not lists:
        return pd.DataFrame(columns=_NOT_FOUND_COLUMNS)
    catalogue, table = Catalogue.joined(lists), []
    originals = np.flatnonzero(~catalogue.is_duplicate)
    held = originals[could_hold(store, catalogue, originals)].tolist()
    for rows in _clusters_among(catalogue, lists, sorted(found.owners), held):
        entry, labels = catalogue.merged(rows), dict.fromkeys(catalogue[row].named_by.label for row in rows)
        names = entry.label, _other_names(catalogue, rows), "; ".join(labels), entry.kind or None
        near_miss = next((miss_labels[near_misses.owners[row]] for row in rows if row in near_misses.owners), None)
        table.append([*names, entry.centre.ra_deg, entry.centre.dec_deg, *entry.mean, near_miss])
    return pd.DataFrame(table, columns=_NOT_FOUND_COLUMNS)


def _clusters_among(
    catalogue: Catalogue, lists: Sequence[Catalogue], found: Sequence[int], wanted: Sequence[int]
) -> Iterator[list[int]]:
    """Group the ``wanted`` rows by cluster, with each one's other entries, and leave out the clusters ``found``.

    An entry claims those that agree with it, and its namesake in each other catalogue. A claimed entry claims no more,
    or a chain of neighbours and aliases would join distinct clusters.
    """
    agreeing, starts = agreeing_entries(catalogue), np.cumsum([0, *(len(each.table) for each in lists[:-1])]).tolist()

    def same_cluster(row: int) -> set[int]:
        entry, names, rows = catalogue[row], catalogue.plain_names(row), {row, *agreeing[row]}
        for start, each in zip(starts, lists, strict=True):
            if not 0 <= row - start < len(each.table) and (namesake := each.row_named(names)) is not None:
                other = each[namesake]
                if entry.centre.apart_deg(other.centre) <= entry.tidal_radius_deg + other.tidal_radius_deg:
                    rows.add(start + namesake)
        return rows

    claimed = set(found).union(*map(same_cluster, found))
    for row in wanted:
        if row not in claimed:
            others = same_cluster(row) - claimed - {row}
            claimed |= {row, *others}
            yield [row, *sorted(others, key=lambda other: (catalogue.numbers[other], catalogue.is_duplicate[other]))]
