"""The one loop that runs the tasks of a batch or of a search on Dask."""

import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, Future, KilledWorker, secede

from mlmoc_core.runs.workers import connect, uninterrupted
from mlmoc_core.support.errors import MlmocError, as_sentence
from mlmoc_core.support.watch import Progress, Watch

# Dask is given this many tasks for each worker, so that none waits and the scheduler holds little.
_TASKS_PER_WORKER = 3
_POLL_S = 0.1


@dataclass(frozen=True, eq=False)
class WorkerTask:
    """One piece of a batch or a search.

    Attributes
    ----------
    work
        Runs on a worker.
    keep, fail
        One of them runs in the user's process, with the value of ``work`` or with its error. Any text that it gives is
        added to the progress.
    download
        Runs on a worker first, without taking up a core. Its value is passed to ``work``.
    """

    label: str
    work: Callable[..., Any] = lambda downloaded: downloaded
    keep: Callable[[Any], str | None] = lambda value: None
    fail: Callable[[MlmocError], str | None] = lambda error: None
    download: Callable[[], Any] | None = None


class _Crash(MlmocError):
    """A failure that the task's input does not explain, such as a lack of memory, so that another try may succeed."""


class Workers(ExitStack):
    """The processes that run tasks. They start once there is work for them, and stop at the end of the ``with``."""

    def __init__(self, n_workers: int | None, scheduler: str | None, n_downloads: int, watch: Watch) -> None:
        super().__init__()
        if n_workers is not None and scheduler:
            raise MlmocError("The number of workers has no effect with a scheduler, which has its own.")
        if min(n_downloads, 1 if n_workers is None else n_workers) < 1:
            raise MlmocError("The numbers of workers and of downloads are at least 1.")
        self._n_workers, self._scheduler, self._n_downloads, self._watch = n_workers, scheduler, n_downloads, watch

    @cached_property
    def _client(self) -> Client:
        return self.enter_context(connect(self._scheduler, self._n_workers))

    def run(self, what: str, tasks: Sequence[WorkerTask], n_done: int) -> dict[str, MlmocError]:
        """Run tasks, and give the error of each that failed, by its label.

        The progress calls them ``what``, and also counts the ``n_done`` that an earlier run has finished.
        """
        total, failures = n_done + len(tasks), {}
        already = " are done already" if n_done else ""
        self._watch.advance(Progress(f"{what}: {n_done:,} of {total:,}{already}", n_done / total if total else 1))
        for number, (task, outcome) in enumerate(self._outcomes(tasks), start=n_done + 1):
            if isinstance(outcome, MlmocError):
                failures[task.label] = outcome
            with uninterrupted():
                news = task.fail(outcome) if isinstance(outcome, MlmocError) else task.keep(outcome)
            self._watch.advance(
                Progress(f"{what}: {number:,} of {total:,}{f'. {news}' if news else ''}", number / total)
            )
        return failures

    def _outcomes(self, tasks: Sequence[WorkerTask]) -> Iterator[tuple[WorkerTask, Any]]:
        """Give each task with its value or its error. One that crashes is tried once more, with no other running.

        Dask blames a worker's death on every task that it had queued there. Only a try alone finds the culprit.
        """
        crashed = []
        for task, outcome in self._tries(tasks):
            if isinstance(outcome, _Crash):
                crashed.append(task)
            else:
                yield task, outcome
        for task in crashed:
            yield from self._tries([task])

    def _tries(self, tasks: Sequence[WorkerTask]) -> Iterator[tuple[WorkerTask, Any]]:
        """Try each task once, a few at a time, and give each with its value or its error as it ends."""
        to_download, to_run = deque(t for t in tasks if t.download), deque(t for t in tasks if not t.download)
        downloading: dict[Future, WorkerTask] = {}
        running: dict[Future, WorkerTask] = {}
        ended = SimpleQueue[Future]()

        def submit(*call: object) -> Future:
            future = self._client.submit(_attempt, *call, key=f"mlmoc-{uuid.uuid4().hex}", fifo_timeout="0ms")
            future.add_done_callback(ended.put)
            return future

        while to_download or to_run or downloading or running:
            at_once = _TASKS_PER_WORKER * max(sum(self._client.nthreads().values()), 1)  # a cluster may grow
            while to_download and len(downloading) < self._n_downloads and len(running) < at_once:
                task = to_download.popleft()
                downloading[submit(_without_a_core, task.download)] = task
            while to_run and len(running) < at_once:
                task = to_run.popleft()
                running[submit(task.work)] = task
            if (future := self._next(ended)) in downloading:
                task = downloading.pop(future)
                running[submit(task.work, future)] = task
            else:
                yield running.pop(future), _outcome_of(future)

    def _next(self, ended: SimpleQueue[Future]) -> Future:
        """Wait for a task to end, unless the user cancels or the cluster goes."""
        while True:
            try:
                return ended.get(timeout=_POLL_S)
            except Empty:
                self._watch.check()
                if self._client.status in ("closing", "closed"):
                    raise MlmocError("The Dask cluster has gone. Run again to resume.") from None


def _attempt(work: Callable[..., Any], *inputs: object) -> Any:
    """Run on a worker, and give the value or the error. The error of a download is passed on."""
    if inputs and isinstance(inputs[0], MlmocError):
        return inputs[0]
    try:
        return work(*inputs)
    except Exception as error:
        return as_sentence(error) if isinstance(error, MlmocError) else _Crash(str(as_sentence(error)))


def _without_a_core(download: Callable[[], Any]) -> Any:
    secede()
    return download()


def _outcome_of(future: Future) -> Any:
    """Give a task's value or its error. A failure of the cluster itself is raised."""
    try:
        return future.result()
    except KilledWorker:
        return _Crash("It killed the worker that tried it. It may need more memory.")
    except Exception as error:  # what Dask raises for a lost scheduler, or a worker without mlmoc
        raise MlmocError(f"The Dask cluster failed ({type(error).__name__}). Run again to resume.") from error
