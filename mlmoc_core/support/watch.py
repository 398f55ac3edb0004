"""Progress, cancelling and a deadline for long work."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import TypeVar

from mlmoc_core.support.errors import MlmocError

T = TypeVar("T")

DEADLINE_S = 1800.0
OFFLINE_ADVICE = "Check the network, or open a file or the demo, which need none."


class Stopped(MlmocError):
    """An error for work that was cancelled or ran out of time, and so must not be retried."""


@dataclass(frozen=True)
class Progress:
    """How far some work has come.

    Attributes
    ----------
    text : str
    share : float or None
        The part that is done, from 0 to 1, where it is known.
    """

    text: str
    share: float | None = None


@dataclass
class Watch:
    """A handle on long work, such as `fetch_stars` or a trial, that reports its progress and can cancel it.

    Parameters
    ----------
    report : callable
        Called with each `Progress`.
    deadline_s : float
        The time allowed for the whole of the work, in seconds from when the watch is made.
    silence_s : float
        How long a server may say nothing before the request is tried again. The Gaia archive gets at most 20 s at
        first, and longer if every server is slow.
    back_off_s : float
        The first pause between tries. Each further one is twice as long.
    """

    report: Callable[[Progress], None] = lambda progress: None
    deadline_s: float = DEADLINE_S
    silence_s: float = 75.0
    back_off_s: float = 2.0
    _started_s: float = field(default_factory=time.monotonic, init=False)
    _cancelled: threading.Event = field(default_factory=threading.Event, init=False)

    def cancel(self) -> None:
        """Stop the work, which then raises `MlmocError`. It may be called from any thread."""
        self._cancelled.set()

    def check(self) -> None:
        """Raise `MlmocError` after a cancel, or past the deadline."""
        if self._cancelled.is_set():
            raise Stopped("Cancelled. Nothing was kept.")
        if time.monotonic() - self._started_s > self.deadline_s:
            raise Stopped(f"It was not done in {self.deadline_s:g} s. Try later, or ask for fewer stars.")

    def advance(self, progress: Progress) -> None:
        """Report some `Progress`, or raise `MlmocError` after a cancel or past the deadline."""
        self.check()
        self.report(progress)

    def pause(self, seconds: float) -> None:
        """Wait this many seconds, or until a cancel or the deadline."""
        self._cancelled.wait(min(seconds, self._started_s + self.deadline_s - time.monotonic()))
        self.check()

    def call(self, blocking: Callable[[], T], limit_s: float = float("inf")) -> T:
        """Wait for a call that cannot be interrupted, and abandon it on a cancel, the deadline or ``limit_s``."""
        self.check()
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(blocking())
            except Exception as error:
                outcome.set_exception(error)

        started_s = time.monotonic()
        threading.Thread(target=run, daemon=True).start()
        while not wait([outcome], 0.1).done:
            self.check()
            if time.monotonic() - started_s > limit_s:
                raise TimeoutError
        return outcome.result()
