"""Start Dask's processes, or reach a running cluster, and end quietly on Ctrl-C."""

import logging
import multiprocessing
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
from distributed import Client, LocalCluster

from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.machine import usable_cores, usable_memory_bytes

# Each worker holds the libraries and a field or a tile, in up to this much memory. A laptop seldom has room for more.
_BYTES_PER_WORKER, _MOST_DEFAULT_WORKERS = 10**9, 8
# The archive asks for few queries at once.
DEFAULT_DOWNLOADS = 2
_CONNECT_S = 10
# Dask has Linux's allocator give freed memory back at once. Asking for it again, array by array, doubles a fit's time.
_MEMORY_KEPT = {
    f"distributed.nanny.pre-spawn-environ.{name}": size_bytes
    for name, size_bytes in (("MALLOC_TRIM_THRESHOLD_", 256 * 2**20), ("MALLOC_MMAP_THRESHOLD_", 32 * 2**20))
}
# These serve only Dask's own dashboard, which is off, and take several percent of a core.
_UNWATCHED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "10s",
}
# Dask would try a task on three more workers before it gave up. The task loop tries it again by itself.
_NO_RETRIES = {"distributed.scheduler.allowed-failures": 0}


def default_workers() -> int:
    """Count the workers to start unless the user says otherwise: one for each core, as far as the memory goes."""
    return max(min(usable_cores(), usable_memory_bytes() // _BYTES_PER_WORKER, _MOST_DEFAULT_WORKERS), 1)


@contextmanager
def connect(scheduler: str | None, workers: int | None) -> Iterator[Client]:
    """Connect to a scheduler, or start this many processes that listen on loopback alone."""
    workers = workers or default_workers()
    stack = ExitStack()
    try:
        with uninterrupted():  # Dask cannot close what it has only half started
            client = _remote(scheduler, stack) if scheduler else _local(workers, stack)
        yield client
    finally:
        with uninterrupted():
            stack.close()


def _remote(scheduler: str, stack: ExitStack) -> Client:
    try:
        return stack.enter_context(Client(scheduler, timeout=_CONNECT_S, set_as_default=False))
    except (OSError, ValueError) as error:
        raise MlmocError(f"Cannot reach a Dask scheduler at {scheduler}.") from error


def _local(workers: int, stack: ExitStack) -> Client:
    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    try:
        with _children_deaf_to_interrupts(), dask.config.set(_MEMORY_KEPT | _UNWATCHED | _NO_RETRIES):
            cluster = LocalCluster(
                n_workers=workers, threads_per_worker=1, memory_limit=0, silence_logs=logging.CRITICAL, **private
            )
    except (OSError, RuntimeError) as error:  # Dask wraps the system's error, such as a full temporary folder
        raise MlmocError(f"Cannot start the worker processes: {error.__cause__ or error}") from error
    return stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C until the block has ended."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield  # only the main thread is interrupted, and a handler from outside Python could not be put back
        return
    pressed = threading.Event()
    usual = signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if pressed.is_set():
            signal.raise_signal(signal.SIGINT)


@contextmanager
def _children_deaf_to_interrupts() -> Iterator[None]:
    """Have new processes inherit a blocked Ctrl-C. A terminal sends it to them too, and each would print a trace."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    # The first lock starts a helper process of Python's, which unblocks the signal. So have that done beforehand.
    multiprocessing.get_context("spawn").Lock()
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)
