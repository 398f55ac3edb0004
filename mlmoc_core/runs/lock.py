"""One process at a time in a folder of results."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mlmoc_core.support.errors import MlmocError

_TRY_S = 0.2
# What a file system without locks answers, as some network drives do.
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP)


@contextmanager
def holding(
    path: Path, announce_wait: Callable[[], object] = lambda: None, check: Callable[[], object] = lambda: None
) -> Iterator[None]:
    """Wait for a lock, and hold it. The system frees that of a process that is killed.

    Parameters
    ----------
    announce_wait, check
        If another process has the lock, the first is called once, and the second often. It may raise, to give up.
    """
    lock, has_waited = FileLock(path, fallback_to_soft=False), False  # a soft lock would outlive a killed process
    while not lock.is_locked:
        try:
            lock.acquire(timeout=_TRY_S)
        except Timeout:
            check()
            if not has_waited:
                announce_wait()
            has_waited = True
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            raise MlmocError(
                f"The file system of {path.parent} has no locks, which mlmoc needs to keep two programs from writing"
                " there at once. Use a folder on another disk, such as this machine's own."
            ) from error
    try:
        yield
    finally:
        lock.release()
