"""Give each job its row in a folder: the one that it had before, or a new one with a name of its own."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from mlmoc_core.runs.batch.jobs import BatchJob
from mlmoc_core.runs.targets import Target


def named(jobs: Sequence[BatchJob], earlier: Iterable[BatchJob], taken: Iterable[str]) -> list[BatchJob]:
    """Give jobs the stems that they have in a folder. Those that ask for the same thing share one.

    Parameters
    ----------
    earlier
        The job of each row that the folder has.
    taken
        Stems that a new row must not have.
    """
    keys = [(_source(job.target), job.options) for job in jobs]
    rows = [((_source(job.target), job.options), job.stem) for job in earlier]
    stems = dict(reversed(rows))  # where two rows hold the same job, the first stands for it

    # A target whose options have changed keeps its row. Where it has several, that is safe only if they pair off.
    asked = dict.fromkeys(keys)
    changed, spare = defaultdict(list), defaultdict(list)
    for source, options in asked:
        if (source, options) not in stems:
            changed[source].append((source, options))
    for (source, options), stem in rows:
        if (source, options) not in asked:
            spare[source].append(stem)
    for source, waiting in changed.items():
        if len(waiting) == len(spare[source]):
            stems.update(zip(waiting, spare[source], strict=True))

    fresh = _FreshStems([*taken, *(stem for _, stem in rows)])
    for key, job in zip(keys, jobs, strict=True):
        if key not in stems:
            stems[key] = fresh.like(job.stem)
    return [replace(job, stem=stems[key]) for key, job in zip(keys, jobs, strict=True)]


def _source(target: Target) -> Hashable:
    """Identify a target, so that a file is the same by any path, and a name in any letter case."""
    if target.path:
        with suppress(OSError):
            status = target.path.stat()
            if status.st_ino:  # some network drives give 0 for every file
                return status.st_dev, status.st_ino
        return target.path
    text = " ".join(target.request.target.casefold().split())
    is_name = text[:1].isalpha()  # in a position, the spaces have meaning
    return target.is_remote, re.sub(r"(?<=[a-z])[ _](?=\d)", "", text) if is_name else text


class _FreshStems:
    """A source of stems that are not yet taken: field, field-2, field-3 and so on."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(map(_folded, taken))
        self._copies: Counter[str] = Counter()  # so that a thousand files of one name do not each count from 2

    def like(self, base: str) -> str:
        stem = base
        while _folded(stem) in self._taken:
            self._copies[_folded(base)] += 1
            stem = f"{base}-{self._copies[_folded(base)] + 1}"
        self._taken.add(_folded(stem))
        return stem


def _folded(stem: str) -> str:
    """Fold a name as macOS and Windows do to compare it, so that a folder can be copied to them."""
    return unicodedata.normalize("NFC", stem).casefold()
