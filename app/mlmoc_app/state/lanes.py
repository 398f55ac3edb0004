"""Run long work in threads. Each kind of work has a lane, in which a new request replaces one that is waiting."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from mlmoc_core import MlmocError
from mlmoc_core.support.errors import as_sentence

# The lanes of work that the user can follow and cancel. An upload names its lane too, to say what the file is for.
OPEN, COMPARE, CATALOGUE, ISOCHRONE = "open", "compare", "catalogue", "isochrone"
SEARCH, REPORT, VOLUME = "search", "report", "volume"
# An upload with this purpose is a table to join. It takes the lane OPEN, as the field opens anew with it.
JOIN = "join"
# These do not depend on the open field, so opening another does not stop them.
OUTLAST_A_FIELD = frozenset({CATALOGUE, ISOCHRONE, SEARCH, REPORT})


@dataclass(eq=False)
class Job:
    """``work`` runs in a thread. ``done`` gets its value, or ``failed`` its error, back on the page's thread.

    A job with a ``label`` shows as busy. It starts after ``quiet_s``, unless another replaces it by then.
    """

    work: Callable[[], Any]
    done: Callable[[Any], object]
    failed: Callable[[MlmocError], object]
    label: str = ""
    quiet_s: float = 0.0


class Jobs:
    """Each lane runs one job at a time, and keeps only the newest of those that wait.

    Parameters
    ----------
    on_page
        Calls a function later, on the page's thread.
    """

    def __init__(self, on_page: Callable[[Callable[[], None]], None]) -> None:
        self._on_page = on_page
        self._lock = threading.Lock()
        self._waiting: dict[str, Job] = {}
        self._running: set[str] = set()
        self._unfinished: dict[str, list[Job]] = {}

    @property
    def busy(self) -> list[str]:
        return [jobs[-1].label for jobs in self._unfinished.values() if jobs and jobs[-1].label]

    @property
    def is_idle(self) -> bool:
        return not any(self._unfinished.values())

    def submit(self, lane: str, job: Job) -> None:
        with self._lock:
            replaced = self._waiting.get(lane)
            self._waiting[lane] = job
            self._unfinished[lane] = [*(j for j in self._unfinished.get(lane, ()) if j is not replaced), job]
            if lane not in self._running:
                self._running.add(lane)
                threading.Thread(target=self._drain, args=(lane,), daemon=True).start()

    def drop(self, lane: str) -> None:
        """Nothing that was submitted to this lane is delivered."""
        with self._lock:
            self._waiting.pop(lane, None)
            self._unfinished.pop(lane, None)

    def drop_all(self) -> None:
        for lane in list(self._unfinished):
            self.drop(lane)

    def _drain(self, lane: str) -> None:
        while True:
            if waiting := self._waiting.get(lane):
                time.sleep(waiting.quiet_s)
            with self._lock:
                if lane not in self._waiting:
                    self._running.discard(lane)
                    return
                if self._waiting[lane] is not waiting:
                    continue
                job = self._waiting.pop(lane)
            self._on_page(partial(self._deliver, lane, job, _outcome(job)))

    def _deliver(self, lane: str, job: Job, outcome: Callable[[], object]) -> None:
        unfinished = self._unfinished.get(lane, [])
        if job in unfinished:
            self._unfinished[lane] = unfinished[unfinished.index(job) + 1 :]
            outcome()


def _outcome(job: Job) -> Callable[[], object]:
    try:
        return partial(job.done, job.work())
    except Exception as error:
        return partial(job.failed, as_sentence(error))
