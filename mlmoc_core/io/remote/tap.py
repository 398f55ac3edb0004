"""One query to one TAP server, tried until it gives a whole reply."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import requests
from pyvo.dal import DALAccessError, TAPService
from urllib3.exceptions import MaxRetryError

from mlmoc_core.io.formats import read_tables
from mlmoc_core.io.raw import RawTable
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Progress, Stopped, Watch

_TRIES = 4
_CONNECT_S = 3.0


class ServerError(MlmocError):
    """This server has failed. A mirror may do better."""


class Unreachable(ServerError):
    """No connection could be made."""


class _Session(requests.Session):
    def __init__(self, silence_s: float) -> None:
        super().__init__()
        self._timeout = (_CONNECT_S, silence_s)

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        options["timeout"] = self._timeout
        return super().request(*arguments, **options)


class TapServer:
    def __init__(self, url: str, watch: Watch) -> None:
        self.url, self.host = url, urlsplit(url).hostname
        self._watch = watch
        self._session = _Session(watch.silence_s)
        self._service = TAPService(url, session=self._session)
        self._has_answered = False

    def query(self, adql: str, most_rows: int, tries: int = _TRIES) -> RawTable:
        """Tries alternate between a direct query, which is quick, and a job, which a server lets run longer."""
        for attempt in range(tries):
            try:
                reply = self._as_job(adql, most_rows) if attempt % 2 else self._directly(adql, most_rows)
                self._has_answered = True
                return _table_in(reply)
            except Stopped:
                raise
            except Exception as error:  # requests, urllib3, pyvo and astropy each have their own
                if is_unreachable(error) and not self._has_answered:
                    raise Unreachable(f"Cannot reach {self.host}.") from error
                if not attempt:  # the first reason says most: a server without jobs fails those for that alone
                    reason = failure_reason(error)
            if attempt + 1 < tries:
                self._watch.report(Progress(f"{self.host} failed; trying again"))
                self._watch.pause(self._watch.back_off_s * 2**attempt)
        raise ServerError(f"{self.host}: {reason}")

    def _directly(self, adql: str, most_rows: int) -> bytes:
        query = self._service.create_query(adql, maxrec=most_rows)
        return self._watch.call(lambda: _content(query.submit()))

    def _as_job(self, adql: str, most_rows: int) -> bytes:
        watch = self._watch
        job = watch.call(lambda: self._service.submit_job(adql, maxrec=most_rows))
        try:
            watch.call(job.run)
            pause_s = 0.1
            while watch.call(lambda: job.phase) not in ("COMPLETED", "ERROR", "ABORTED"):
                watch.pause(pause_s := min(1.5 * pause_s, 5))
            job.raise_if_error()
            return watch.call(lambda: _content(self._session.get(job.result_uri)))
        finally:
            with suppress(DALAccessError, TimeoutError):  # this also stops a job that still runs
                Watch().call(job.delete, limit_s=2)


def _content(response: requests.Response) -> bytes:
    if b"QUERY_STATUS" not in response.content:  # a VOTable gives a better reason than the HTTP status
        response.raise_for_status()
    return response.content


def _table_in(reply: bytes) -> RawTable:
    if b"VOTABLE" not in reply[:4096] or not (tables := read_tables(reply)):
        raise MlmocError("The reply is not a table.")
    return tables[0]


def is_unreachable(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, MaxRetryError):
        error = error.__cause__ or error.__context__
    return error is not None


def failure_reason(error: Exception) -> str:
    if isinstance(error, MlmocError):
        return str(error).rstrip(".") + "."
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"It answered with HTTP status {error.response.status_code}."
    if isinstance(error, TimeoutError | requests.Timeout) or "timed out" in str(error):
        return "It stopped answering."
    return "The connection broke, or the reply could not be read."
