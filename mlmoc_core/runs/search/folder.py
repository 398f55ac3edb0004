"""A search's folder of results, which a later search of the same region replaces without losing anything."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from mlmoc_core.runs.folder import CATALOGUE, RunFolder
from mlmoc_core.runs.marks import MARKS_FILE, read_marks, relabel_marks
from mlmoc_core.runs.search.earlier import holds_members, new_labels, read_members
from mlmoc_core.runs.search.region import Region
from mlmoc_core.runs.search.work import StoredWork
from mlmoc_core.runs.stamps import check_version, read_json
from mlmoc_core.runs.store.stars import StarStore
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.digests import digest_of
from mlmoc_core.support.errors import MlmocError

FORMAT_VERSION = 1
MEMBERS, NEAR_MISSES, NOT_FOUND, SUMMARY = "members.parquet", "near_misses.csv", "not_found.csv", "search.json"
OUTPUTS = (CATALOGUE, MEMBERS, NEAR_MISSES, NOT_FOUND, SUMMARY)
# The results of planting clusters. The first has a row for each, and the others follow from it.
INJECTED, COMPLETENESS, COMPLETENESS_FIGURE = INJECTION_OUTPUTS = "injected.csv", "completeness.csv", "completeness.pdf"
# Results that can no longer be told from a user's edits are copied to this folder before they are replaced.
SET_ASIDE = "earlier_results"
_SUMMARY_KEYS = {"format_version", "region", "n_stars", "failures"}


class SearchFolder(RunFolder):
    """A search's folder, which need not exist yet.

    Attributes
    ----------
    results
        The catalogue as mlmoc reads it back, which no spreadsheet has saved over.
    earlier
        The summary of the results that it holds, if any. `enter` reads it.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "search_work")
        self.stored = StoredWork(self.work)
        self.results, self._plan = self.work / "results.parquet", self.work / "region.json"
        self._loose_members = self.work / "loose_marks.parquet"
        self.earlier: dict[str, Any] | None = None

    def enter(self) -> None:
        """Read the summary of any earlier results, and refuse if a file of the user's is in the way."""
        summary = read_json(self.path / SUMMARY)
        self.earlier = summary if isinstance(summary, dict) and summary.keys() >= _SUMMARY_KEYS else None
        for stored in filter(None, (self.earlier, read_json(self._plan))):
            check_version(stored, FORMAT_VERSION)
        # The summary is the last line of the ledger. Without that, the ledger has been deleted or cut short.
        if self.earlier and not self.owns(SUMMARY):
            for name in (*OUTPUTS, *INJECTION_OUTPUTS):
                if (content := digest_of(self.path / name)) and not self.owns(name):
                    self.adopt(name, self.path / SET_ASIDE / f"{content[:8]}_{name}")
        self.check_replaceable(*OUTPUTS)

    def check_region(self, region: Region, store: StarStore | None = None) -> None:
        """Refuse to replace the results of another region. Files are judged by their stars, in ``store``."""
        plan = read_json(self._plan)
        if self.earlier is None or (plan and plan["is"] == _plain(region.identity)):
            return
        if store is None:
            is_same = not plan and region.label == self.earlier["region"]
        elif len(members := read_members(self.path / MEMBERS)):
            is_same = holds_members(store, members)
        else:
            is_same = store.n_stars == self.earlier["n_stars"]
        if not is_same:
            raise MlmocError(
                f"{self.path} holds the search of another region, {self.earlier['region']}. Use another folder."
            )

    def note_region(self, region: Region) -> None:
        """Store which region the results are of."""
        plan = {"format_version": FORMAT_VERSION, "label": region.label, "is": region.identity}
        write_atomically(self._plan, json.dumps(plan).encode())

    def move_marks(self, members: pd.DataFrame) -> list[str]:
        """Move each mark to its cluster's label among these new members, and list the marks that find no cluster.

        The members of those are kept, so that the mark finds its cluster if a later search does.
        """
        if not (self.path / MARKS_FILE).exists():
            return []
        before, listed = read_members(self.path / MEMBERS, self._loose_members), set(members["cluster"].unique())
        labels = relabel_marks(self.path, lambda marked: new_labels(marked, before, members))
        loose = {old: new for old, new in labels.items() if new not in listed}
        kept = before.assign(cluster=before["cluster"].map(loose)).dropna()
        write_atomically(self._loose_members, kept.to_parquet(index=False))
        return [label for label in read_marks(self.path).index if label not in listed]

    def drop_needless_copies(self) -> None:
        """Delete what `enter` set aside, where the results have come out the same."""
        with suppress(OSError):
            for name in OUTPUTS:
                copy = self.path / SET_ASIDE / f"{str(digest_of(self.path / name))[:8]}_{name}"
                if digest_of(copy) == digest_of(self.path / name):
                    copy.unlink()
            (self.path / SET_ASIDE).rmdir()


def _plain(data: object) -> object:
    """Give data as they are once they have been stored as JSON, where a tuple becomes a list."""
    return json.loads(json.dumps(data))
