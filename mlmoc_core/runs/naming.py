"""Name the clusters of a run from catalogues, and list the catalogued ones that it did not find."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mlmoc_core.analysis.validation.crossmatch import Shape as Shape
from mlmoc_core.analysis.validation.crossmatch import entries_like
from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.io.archive.catalogues import cached_hunt_reffert, hunt_reffert
from mlmoc_core.io.catalogues.catalogue import PUBLISHED_KEYS, Catalogue
from mlmoc_core.io.catalogues.layouts import read_catalogue
from mlmoc_core.io.request import VIZIER
from mlmoc_core.regions.store import BIN_LEVEL, StarStore
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.sky.healpix import pixels_at
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Progress, Stopped, Watch

KNOWN, CANDIDATE, UNCHECKED = "known", "candidate", "unchecked"
# A catalogued cluster is in the region if stars lie on all four sides of it, within this radius.
_COVERED_DEG = 0.12
_NOT_FOUND_COLUMNS = ["name", "catalogue", "type", "ra", "dec", *KINEMATICS, "near_miss"]


def cluster_lists(given: Sequence[str | Path] | None, may_fetch: bool, watch: Watch) -> list[Catalogue]:
    """Read the given catalogues. With None, take Hunt & Reffert's from the cache or, if it ``may_fetch``, VizieR."""
    if isinstance(given, str | Path):
        raise MlmocError("Give the catalogues as a list, even if there is only one.")
    if given is not None:
        return [hunt_reffert(watch=watch) if each == VIZIER else read_catalogue(each) for each in given]
    if may_fetch:
        try:
            return [hunt_reffert(watch=watch)]
        except Stopped:
            raise
        except MlmocError as error:
            watch.report(Progress(f"Hunt & Reffert's catalogue cannot be had. {error}"))
    return [cached] if (cached := cached_hunt_reffert()) else []


class Names:
    """The catalogues' names for a run's clusters. An entry names only the cluster that fits it best."""

    def __init__(self, shapes: Sequence[Shape], lists: Sequence[Catalogue]) -> None:
        self._lists = lists
        self._agreeing: list[list[tuple[Catalogue, int]]] = [[] for _ in shapes]
        self._near: list[list[tuple[Catalogue, int]]] = [[] for _ in shapes]
        for each in lists:
            like = [entries_like(each, shape) for shape in shapes]
            pairs = [(misfit, number, row) for number, (rows, _) in enumerate(like) for row, misfit in rows.items()]
            owners = {row: number for _, number, row in sorted(pairs, reverse=True)}
            for number, (agreeing, near) in enumerate(like):
                own = [row for row in agreeing if owners[row] == number]
                own.sort(key=lambda row: each[row].name in each.duplicates)
                self._agreeing[number] += [(each, row) for row in own]
                self._near[number] += [(each, row) for row in near]

    def columns(self, number: int) -> dict[str, Any]:
        """Give the name and the published values of one of the shapes. The first catalogue that knows it names it."""
        entries = [each[row] for each, row in self._agreeing[number]]
        names, near = list(dict.fromkeys(entry.label for entry in entries)), self._near[number]
        properties = next((entry.properties for entry in entries if entry.properties), {})
        return {
            "name": names[0] if names else None,
            "status": KNOWN if names else CANDIDATE if self._lists else UNCHECKED,
            "type": next((entry.kind for entry in entries if entry.kind), None),
            "named_by": self._agreeing[number][0][0].label if names else None,
            "other_names": "; ".join(names[1:]) or None,
            "near": near[0][0][near[0][1]].label if near and not names else None,
            "catalogues_checked": "; ".join(each.label for each in self._lists) or None,
            **{f"published_{key}": properties.get(key) for key in PUBLISHED_KEYS},
            **{f"published_{key}": entries[0].mean[i] if entries else None for i, key in enumerate(KINEMATICS)},
        }

    def entries(self) -> dict[tuple[Catalogue, int], int]:
        """Map each entry that names one of the shapes to the number of that shape."""
        return {entry: number for number, entries in enumerate(self._agreeing) for entry in entries}


def not_found(
    lists: Iterable[Catalogue], found: Names, near_misses: Names, miss_labels: Sequence[str], store: StarStore
) -> pd.DataFrame:
    """List the entries that are centred in the region and name no cluster, each with any near-miss that it is."""
    named, nearly, rows = found.entries(), near_misses.entries(), []
    for each in lists:
        ra_deg, dec_deg = each.values[:, :2].T
        is_in_a_bin = np.isin(pixels_at(ra_deg, np.clip(dec_deg, -90, 90), BIN_LEVEL), store.pixels)
        for row in np.flatnonzero(is_in_a_bin).tolist():
            entry = each[row]
            if (each, row) not in named and entry.name not in each.duplicates and _is_covered(entry.centre, store):
                near_miss = miss_labels[nearly[each, row]] if (each, row) in nearly else None
                place = entry.centre.ra_deg, entry.centre.dec_deg
                rows.append([entry.label, each.label, entry.kind or None, *place, *entry.mean, near_miss])
    return pd.DataFrame(rows, columns=_NOT_FOUND_COLUMNS)


def _is_covered(point: SkyPoint, store: StarStore) -> bool:
    positions = store.patch(point, _COVERED_DEG, -np.inf, with_faint=True).positions_deg()
    offsets_deg = point.offsets_deg(*positions)
    return bool((offsets_deg > 0).any(axis=0).all() and (offsets_deg < 0).any(axis=0).all())
