"""The clusters of a report, each with its stored values, members and isochrone."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.gaia.releases import DEFAULT_RELEASE, RELEASES
from mlmoc_core.models.isochrones import Isochrones, built_in_isochrones
from mlmoc_core.pipeline.groups import Population
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.runs.catalogue import LISTED_COLUMNS, RunCatalogue
from mlmoc_core.runs.naming import CANDIDATE
from mlmoc_core.runs.report.choice import counted
from mlmoc_core.support.errors import MlmocError

# Stars are told apart by their cell on the sky, as a file may lack ids, and two releases do not share them.
_CELL_DEG = 0.001
# Two rows are one cluster if they share this much of the smaller's stars, as when a search merges its clumps.
_LEAST_SHARED = 0.3
_MOST_NAMED = 8
_NO_MEMBERS = pd.DataFrame(columns=list(LISTED_COLUMNS), dtype=float).astype({"source_id": "Int64"})


@dataclass(frozen=True, eq=False)
class ReportedCluster:
    """One row of a report.

    Attributes
    ----------
    number, label
        Its place in the report, from 1, and a name that no other row has.
    values
        Its cells of the run's catalogue, without the empty ones.
    members
        Its stored members; none if they cannot be read.
    isochrone, grid
        The stored isochrone, which is empty if none was fitted, and the grid of the fit, unless its file has gone.
    problems
        Sentences on what is amiss with its stored files.
    repeats
        The number of an earlier row that holds the same cluster, if one does.
    """

    number: int
    label: str
    values: Mapping[str, Any]
    settings: Settings
    members: pd.DataFrame
    isochrone: Mapping[str, Any]
    grid: Isochrones | None
    problems: tuple[str, ...]
    repeats: int | None = None

    @property
    def is_simulated(self) -> bool:
        """Whether the cluster's stars are simulated."""
        return bool(self.values.get("simulated"))

    @property
    def stated_release(self) -> str | None:
        """The Gaia release that the settings or the input named, if either did."""
        release = self.settings.gaia_release or self.values.get("release")
        return release if release in RELEASES else None

    @property
    def release(self) -> str:
        """The Gaia release whose calibration was used."""
        return self.stated_release or DEFAULT_RELEASE

    @property
    def flags(self) -> dict[str, str]:
        """What a reader must know beside the cluster's name: words for a figure, each with a sentence for a table."""
        flags, mark, kind = {}, self.values.get("mark"), self.values.get("type", "open cluster")
        if mark in ("doubtful", "false"):
            flags[mark] = f"Marked as {mark}."
        if self.repeats:
            flags["repeat"] = "The same cluster as an earlier row."
        if self.values.get("status") == CANDIDATE:
            flags["candidate"] = "A candidate: it is in none of the catalogues that were checked."
        if kind != "open cluster":
            flags[kind] = f"Its type in the catalogue: {kind}."
        if self.is_simulated:
            flags["simulated"] = "Simulated data."
        return flags

    def estimate(self, key: str) -> Estimate | None:
        """Rebuild a quantity's value, errors or limit from the cells that `Quantity.summary_items` gave."""
        quantity, cell = QUANTITIES[key], self.values.get
        value, low, high = cell(key), cell(f"{key}_low"), cell(f"{key}_high")
        if value is None:
            if (least := cell(quantity.limit_key, low)) is not None:
                return Estimate(least, is_lower_limit=True)
            return None if high is None else Estimate(high, is_upper_limit=True)
        if key in Population.declarations() and getattr(self.settings, key) is not None:
            return Estimate(value, is_fixed=True)
        if low is not None and high is None:
            return Estimate(low, is_lower_limit=True)
        return Estimate(value, low, high, cell(f"{key}_error"), is_lower_limit=bool(cell(quantity.limit_flag_key)))


Sample = Sequence[ReportedCluster]


def read_sample(run: RunCatalogue, rows: pd.DataFrame, advance: Callable[[int], None]) -> Sample:
    """Read what is stored of each of these rows. ``advance`` is told how many are done."""
    records = [{key: cell for key, cell in row.items() if pd.notna(cell)} for row in rows.to_dict("records")]
    n_called = Counter(values.get("name", values["cluster"]) for values in records)
    sample = []
    for number, values in enumerate(records, start=1):
        advance(number - 1)
        label = values.get("name", values["cluster"])
        if n_called[label] > 1 and "name" in values:
            label = f"{label} ({values['cluster']})"
        sample.append(_read_cluster(run, number, label, values))
    return [replace(each, repeats=first) for each, first in zip(sample, _earlier_rows(sample), strict=True)]


def _read_cluster(run: RunCatalogue, number: int, label: str, values: Mapping[str, Any]) -> ReportedCluster:
    entry, problems = run.entries[values["cluster"]], []
    try:
        members = entry.members()
    except (MlmocError, KeyError):
        members = _NO_MEMBERS
        problems.append("the member table is missing or cannot be read, so no stars are listed or drawn")
    else:
        if entry.members_were_edited or len(members) != values["n_members"]:
            problems.append(
                "the member table has been edited since the run, so its stars are listed and drawn as they are now,"
                " while the tables' values are those of the run"
            )
    grid, warning = run.isochrones(values["cluster"])
    if warning and entry.isochrone:
        problems.append("the file of isochrones has gone or changed, so no isochrone is drawn")
    grid = None if warning else grid or built_in_isochrones()
    return ReportedCluster(number, label, values, entry.settings, members, entry.isochrone or {}, grid, tuple(problems))


def _earlier_rows(sample: Sample) -> list[int | None]:
    """Give, for each row that shares its name or many of its stars with earlier ones, the number of the first."""
    stars = pd.concat({row: each.members[["ra", "dec"]].astype(float) for row, each in enumerate(sample)}).dropna()
    cells = (stars // _CELL_DEG).groupby(["ra", "dec"]).ngroup().to_numpy()
    rows = stars.index.get_level_values(0).to_numpy(int)
    holds = csr_array((np.ones(len(rows)), (rows, cells)), (len(sample), len(rows) + 1)).sign()
    n_shared = (holds @ holds.T).toarray()
    n_fewer = np.minimum.outer(n_shared.diagonal(), n_shared.diagonal())
    names = pd.Series([each.values.get("name") for each in sample]).factorize()[0]  # -1 for no name
    is_same = (n_shared > _LEAST_SHARED * n_fewer) | (np.equal.outer(names, names) & (names >= 0))
    _, groups = connected_components(is_same, directed=False)
    firsts = np.unique(groups, return_index=True)[1][groups]
    return [None if first == row else int(first) + 1 for row, first in enumerate(firsts)]


def distinct(sample: Sample) -> Sample:
    """Keep the first row of each cluster, so that none counts twice."""
    return [each for each in sample if not each.repeats]


def grouped(sample: Sample, keys_of: Callable[[ReportedCluster], Iterable[Any]]) -> dict[Any, Sample]:
    """Gather the rows under each key that a function gives for them."""
    groups: dict[Any, Sample] = {}
    for each in sample:
        for key in keys_of(each):
            groups[key] = [*groups.get(key, ()), each]
    return groups


def named(some: Sample, sample: Sample) -> str:
    """Refer to some of a sample's rows in a sentence: by their labels if they are few, and else by their count."""
    if len(some) > _MOST_NAMED or len(some) == len(sample) > 1:
        return f"{'all ' * (len(some) == len(sample))}{counted(len(some), 'row')}"
    *others, last = (each.label for each in some)
    return f"{', '.join(others)} and {last}" if others else last


def warnings_on(sample: Sample) -> list[str]:
    """Point out the clusters that stand in several rows, and the stored files that are missing or edited."""
    sentences = []
    if repeats := [each for each in sample if each.repeats]:
        pairs = [f"{each.label} repeats {sample[each.repeats - 1].label}" for each in repeats if each.repeats]
        more = f"; and {len(pairs) - _MOST_NAMED:,} more, flagged in the tables" * (len(pairs) > _MOST_NAMED)
        sentences.append(
            f"The {len(sample):,} rows hold only {counted(len(sample) - len(repeats), 'distinct cluster')}:"
            f" {'; '.join(pairs[:_MOST_NAMED])}{more}. The tables, the diagrams and the list of members have every row."
            " The other figures and the statistics count each cluster once, by its first row."
        )
    problems = grouped(sample, lambda each: each.problems)
    return sentences + [f"For {named(some, sample)}, {problem}." for problem, some in problems.items()]
