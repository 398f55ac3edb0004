"""One process at a time in a folder of results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

_TRY_S = 0.2


@contextmanager
def holding(
    path: Path, announce_wait: Callable[[], object], check: Callable[[], object] = lambda: None
) -> Iterator[None]:
    """Wait for a lock, and hold it. The system frees that of a process that is killed.

    Parameters
    ----------
    announce_wait, check
        If another process has the lock, the first is called once, and the second often. It may raise, to give up.
    """
    lock, has_waited = FileLock(path), False
    while not lock.is_locked:
        try:
            lock.acquire(timeout=_TRY_S)
        except Timeout:
            check()
            if not has_waited:
                announce_wait()
            has_waited = True
    try:
        yield
    finally:
        lock.release()
