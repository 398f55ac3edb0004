"""Work in helper processes, for code that holds Python's lock or cannot be interrupted."""

from collections.abc import Callable
from typing import Any, TypeVar

from mlmoc_core.support.watch import Watch

T = TypeVar("T")

_MOST_PROCESSES = 4
# An idle helper ends after this long, also where its parent was killed.
_IDLE_S = 120

Runner = Callable[..., Any]


def run_here(function: Callable[..., T], *arguments: object) -> T:
    """Call a function in this process."""
    return function(*arguments)


def run_apart(function: Callable[..., T], *arguments: object) -> T:
    """Call a function in a shared pool of processes, which starts afresh if the system has killed one."""
    import loky

    return loky.get_reusable_executor(_MOST_PROCESSES, timeout=_IDLE_S).submit(function, *arguments).result()


def run_until_cancelled(watch: Watch, function: Callable[..., T], *arguments: object) -> T:
    """Call a function in a process of its own, which is killed on a cancel or at the deadline."""
    import loky

    pool = loky.ProcessPoolExecutor(1, timeout=_IDLE_S)
    try:
        return watch.call(pool.submit(function, *arguments).result)
    finally:
        pool.shutdown(kill_workers=True)
