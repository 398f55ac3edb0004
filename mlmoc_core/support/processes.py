"""Helper processes that never outlive the program."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any


def die_with_parent() -> None:
    def wait() -> None:
        if (parent := multiprocessing.parent_process()) is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


class ProcessPool(Executor):
    """Starts processes as they are needed, and starts afresh if the system has killed one."""

    def __init__(self, most_processes: int) -> None:
        self._most_processes = most_processes
        self._pool = self._new_pool()

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._most_processes, multiprocessing.get_context("spawn"), die_with_parent)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future:
        try:
            return self._pool.submit(function, *arguments, **options)
        except BrokenProcessPool:
            self._pool = self._new_pool()
            return self._pool.submit(function, *arguments, **options)
