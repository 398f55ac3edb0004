"""One query to one TAP server, tried until it gives a whole reply."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import requests
from pyvo.dal import AsyncTAPJob, DALAccessError, DALQueryError, TAPService
from urllib3.exceptions import MaxRetryError, ReadTimeoutError

from mlmoc_core.io.formats.reading import read_tables
from mlmoc_core.io.raw import RawTable
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Progress, Stopped, Watch

# At first a server may stay silent or keep a job this long, and then another is asked. A healthy one needs seconds.
PATIENCE_S = 20.0
_MOST_PATIENCE_S = 1200.0
_TRIES = 4
_CONNECT_S = 3.0
# A job is polled often at first, as most are quick, and then at this interval.
_FIRST_POLL_S, _LONGEST_POLL_S = 0.1, 2.0
# Tidying a job away is a courtesy, and must not hold up the download.
_TIDY_S = 2.0
_ENDED_PHASES = ("COMPLETED", "ERROR", "ABORTED")

# TAP has no codes for its errors, so these are told by their words.
_SAYS_TIMED_OUT = re.compile(r"time[d -]*out|time limit|execution (time|duration)|too long to", re.IGNORECASE)
_SAYS_NO_TABLE = re.compile(
    r"(no such|unknown|could not locate) (table|schema)|(table|schema|relation) \S+ (not found|does not exist)",
    re.IGNORECASE,
)


class ServerError(MlmocError):
    """A server has failed, and a mirror may do better."""


class Unreachable(ServerError):
    """No connection to a server could be made."""


class NoTable(ServerError):
    """The server said for certain that it has no such table."""


class Slow(ServerError):
    """The server makes no progress now, but may later."""


class TimedOut(Slow):
    """The query ran for too long. A smaller one may not."""


class _Session(requests.Session):
    """An HTTP session with a time limit, as pyvo sets none on most of its requests."""

    def __init__(self, silence_s: float) -> None:
        super().__init__()
        self.silence_s = silence_s

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        options["timeout"] = (_CONNECT_S, self.silence_s)
        return super().request(*arguments, **options)


class TapServer:
    def __init__(self, url: str, watch: Watch) -> None:
        self.url, self.host = url, urlsplit(url).hostname
        self._watch = watch
        self._session = _Session(min(PATIENCE_S, watch.silence_s))
        self._service = TAPService(url, session=self._session)
        self._has_answered = self._limits_direct_queries = self._starts_with_job = False

    @property
    def patience_s(self) -> float:
        """The time for which the server may stay silent, or keep a job."""
        return self._session.silence_s

    def allow_longer(self) -> None:
        """Wait twice as long from now on, and prefer jobs if the server itself has stopped a direct query."""
        self._session.silence_s = min(2 * self.patience_s, _MOST_PATIENCE_S)
        self._starts_with_job = self._limits_direct_queries

    def query(self, adql: str, most_rows: int, tries: int = _TRIES, can_split: bool = False) -> RawTable:
        """Run a query. Tries alternate between a direct query, which is quick, and a job, which may run longer.

        With ``can_split``, a query that times out raises `TimedOut` at once, for the caller to send smaller ones.
        """
        started_s, as_job = time.monotonic(), self._starts_with_job
        failures: list[ServerError] = []
        for attempt in range(tries):
            if attempt:
                self._watch.report(Progress(f"{self.host} failed; trying again"))
                self._watch.pause(self._watch.back_off_s * 2 ** (attempt - 1))
            try:
                return self._try(adql, most_rows, as_job)
            except TimedOut as failure:
                if can_split:
                    raise
                failures.append(failure)
            except (Unreachable, NoTable, Slow):
                raise
            except ServerError as failure:
                failures.append(failure)
            if time.monotonic() - started_s >= self.patience_s:
                raise Slow(str(failures[0]))
            as_job = not as_job
        # The first reason says most: a server without jobs fails those for that alone.
        raise Slow(str(failures[0])) if isinstance(failures[0], TimedOut) else failures[0]

    def _try(self, adql: str, most_rows: int, as_job: bool) -> RawTable:
        """Send one request, and raise any failure as the kind of `ServerError` that says what to do next."""
        try:
            reply = self._as_job(adql, most_rows) if as_job else self._directly(adql, most_rows)
            self._has_answered = True
            return _table_in(reply)
        except (Stopped, ServerError):
            raise
        except Exception as error:  # requests, urllib3, pyvo and astropy each have their own
            reason = f"{self.host}: {failure_reason(error)}"
            if is_unreachable(error) and not self._has_answered:
                raise Unreachable(f"Cannot reach {self.host}.") from error
            if any(isinstance(cause, ReadTimeoutError) for cause in _causes(error)):
                raise TimedOut(f"{self.host}: It stopped answering.") from error
            if _server_timed_out(error):
                self._limits_direct_queries |= not as_job
                raise TimedOut(reason) from error
            if _SAYS_NO_TABLE.search(_server_message(error)):
                raise NoTable(reason) from error
            raise ServerError(reason) from error

    def _directly(self, adql: str, most_rows: int) -> bytes:
        query = self._service.create_query(adql, maxrec=most_rows)
        return self._watch.call(lambda: _content(query.submit()))

    def _as_job(self, adql: str, most_rows: int) -> bytes:
        watch, phase = self._watch, "PENDING"
        job = watch.call(lambda: self._service.submit_job(adql, maxrec=most_rows))
        try:
            watch.call(job.run)
            phase = self._wait_for(job)
            if phase in ("EXECUTING", "ABORTED"):  # a server aborts a job that passes its time limit
                raise TimedOut(f"{self.host}: The job ran for too long.")
            if phase not in _ENDED_PHASES:
                self._limits_direct_queries = self._starts_with_job = False  # direct queries skip the queue
                raise Slow(f"{self.host}: The job stayed in its queue.")
            job.raise_if_error()
            return watch.call(lambda: _content(self._session.get(job.result_uri)))
        finally:
            for tidy in [job.delete] if phase in _ENDED_PHASES else [job.abort, job.delete]:
                with suppress(DALAccessError, TimeoutError):
                    Watch().call(tidy, limit_s=_TIDY_S)  # a new watch, as this must happen after a cancel too

    def _wait_for(self, job: AsyncTAPJob) -> str:
        """Poll a job until it ends or ``patience_s`` is over, and give its phase. Leaving the queue restarts that."""
        since_s, pause_s, has_begun = time.monotonic(), _FIRST_POLL_S, False
        while (phase := self._watch.call(lambda: job.phase)) not in _ENDED_PHASES:
            if phase == "EXECUTING" and not has_begun:
                since_s, has_begun = time.monotonic(), True
            if (left_s := since_s + self.patience_s - time.monotonic()) <= 0:
                break
            self._watch.pause(min(pause_s, left_s))
            pause_s = min(1.5 * pause_s, _LONGEST_POLL_S)
        return phase


def _content(response: requests.Response) -> bytes:
    if b"QUERY_STATUS" not in response.content:  # a VOTable gives a better reason than the HTTP status
        response.raise_for_status()
    return response.content


def _table_in(reply: bytes) -> RawTable:
    if b"VOTABLE" not in reply[:4096] or not (tables := read_tables(reply)):
        raise MlmocError("The reply is not a table.")
    return tables[0]


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _server_message(error: Exception) -> str:
    """Give what the server wrote in a VOTable or a failed job, or nothing if the connection failed."""
    return str(error) if isinstance(error, MlmocError | DALQueryError) else ""


def _server_timed_out(error: Exception) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.GATEWAY_TIMEOUT)
    return bool(_SAYS_TIMED_OUT.search(_server_message(error)))


def is_unreachable(error: BaseException | None) -> bool:
    return any(isinstance(cause, MaxRetryError) for cause in _causes(error))


def failure_reason(error: Exception) -> str:
    if isinstance(error, MlmocError):
        return str(error).rstrip(".") + "."
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"It answered with HTTP status {error.response.status_code}."
    if isinstance(error, TimeoutError | requests.Timeout) or "timed out" in str(error):
        return "It stopped answering."
    return "The connection broke, or the reply could not be read."
