"""Run one stage of a search on Dask: a few tasks at a time, each tried again if it fails."""

import uuid
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, Future

from mlmoc_core.runs.workers import result_of, uninterrupted
from mlmoc_core.support.errors import ColumnError, MlmocError, as_sentence
from mlmoc_core.support.watch import Progress, Watch

_TRIES = 2
# Dask is given this many tasks for each worker, so that none waits and the scheduler holds little.
_TASKS_PER_WORKER = 3
_POLL_S = 0.1


@dataclass(frozen=True, eq=False)
class WorkerTask:
    """``work`` runs on a worker. ``keep`` gets its value, in the process that runs the search."""

    label: str
    work: Callable[[], Any]
    keep: Callable[[Any], object] = lambda value: None


class Workers:
    """They are started only once there is work for them, and end with ``stack``."""

    def __init__(self, connect: Callable[[], AbstractContextManager[Client]], stack: ExitStack, watch: Watch) -> None:
        self._connect, self._stack, self._watch = connect, stack, watch
        self._client: Client | None = None

    def run(
        self, what: str, tasks: Sequence[WorkerTask], n_done: int, at_once: int | None = None
    ) -> dict[str, MlmocError]:
        """The error of each task that failed at every try, by label.

        Parameters
        ----------
        what, n_done
            For the progress: what the tasks are, and how many more an earlier run has done.
        at_once
            The most that may be under way. By default, enough to keep every worker busy.
        """
        total, failures, tries = n_done + len(tasks), {}, Counter[WorkerTask]()
        self._watch.advance(Progress(f"{what}: {n_done:,} of {total:,}", n_done / total if total else 1))
        if not tasks:
            return {}
        client = self._client = self._client or self._stack.enter_context(self._connect())
        waiting, running, ended = deque(tasks), dict[Future, WorkerTask](), SimpleQueue[Future]()
        at_once = at_once or _TASKS_PER_WORKER * max(sum(client.nthreads().values()), 1)
        while waiting or running:
            while waiting and len(running) < at_once:
                task = waiting.popleft()
                running[future := client.submit(_attempt, task.work, key=f"search-{uuid.uuid4().hex}")] = task
                future.add_done_callback(ended.put)
            task = running.pop(future := self._next(ended))
            tries[task] += 1
            if not isinstance(outcome := result_of(future), MlmocError):
                with uninterrupted():
                    task.keep(outcome)
            elif tries[task] < _TRIES and not isinstance(outcome, ColumnError):
                waiting.append(task)
                continue
            else:
                failures[task.label] = outcome
            n_done += 1
            self._watch.advance(Progress(f"{what}: {n_done:,} of {total:,}", n_done / total))
        return failures

    def _next(self, ended: SimpleQueue[Future]) -> Future:
        while True:
            try:
                return ended.get(timeout=_POLL_S)
            except Empty:
                self._watch.check()
                if self._client and self._client.status in ("closing", "closed"):
                    raise MlmocError("The Dask cluster has gone. Run again to resume.") from None


def _attempt(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except Exception as error:
        return as_sentence(error)
