"""Run work in helper processes, for code that holds Python's global interpreter lock or cannot be interrupted."""

import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, TypeVar

from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch

T = TypeVar("T")

_MOST_PROCESSES = 4
# An idle helper ends after this long, also where its parent was killed.
_IDLE_S = 120
_HELPER_DIED = "The process that did this work was stopped. It may have needed more memory."

Runner = Callable[..., Any]

# One pool of several processes would use them in turn, and each would take a second to start.
_idle_helpers: list[Executor] = []
atexit.register(_idle_helpers.clear)  # loky prints an error if one outlives its own module
_free_places = threading.Semaphore(_MOST_PROCESSES)


def run_here(function: Callable[..., T], *arguments: object) -> T:
    """Call a function in this process."""
    return function(*arguments)


def run_apart(function: Callable[..., T], *arguments: object) -> T:
    """Call a function in a helper process, reusing the last free one, which has already loaded the libraries."""
    import loky

    with _free_places:
        try:
            helper = _idle_helpers.pop()
        except IndexError:
            helper = loky.ProcessPoolExecutor(1, timeout=_IDLE_S)
        try:
            outcome = helper.submit(function, *arguments)
        except loky.BrokenProcessPool:  # the system killed it, in its last job or since
            helper = loky.ProcessPoolExecutor(1, timeout=_IDLE_S)
            outcome = helper.submit(function, *arguments)
        try:
            return outcome.result()
        except loky.BrokenProcessPool as error:
            raise MlmocError(_HELPER_DIED) from error
        finally:
            _idle_helpers.append(helper)


def run_until_cancelled(watch: Watch, function: Callable[..., T], *arguments: object) -> T:
    """Call a function in a process of its own, which is killed on a cancel or at the deadline."""
    import loky

    pool = loky.ProcessPoolExecutor(1, timeout=_IDLE_S)
    try:
        return watch.call(pool.submit(function, *arguments).result)
    except loky.BrokenProcessPool as error:
        raise MlmocError(_HELPER_DIED) from error
    finally:
        pool.shutdown(kill_workers=True)
