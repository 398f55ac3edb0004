"""Download a whole cone from the Gaia archive or its mirrors, or fail. A part is never given."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import pandas as pd

from mlmoc_core.gaia.releases import RELEASES
from mlmoc_core.io.archive import servers
from mlmoc_core.io.archive.cone import Cone
from mlmoc_core.io.archive.holdings import Holdings, holdings
from mlmoc_core.io.archive.pieces import Band, PieceSizes
from mlmoc_core.io.archive.tap import NoTable, ServerError, Slow, TapServer, TimedOut, Unreachable
from mlmoc_core.io.raw import MAX_ROWS, RawTable
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import OFFLINE_ADVICE, Progress, Watch

T = TypeVar("T")

# ESA's server is asked first, and then its mirrors at ARI and AIP.
SERVERS = (
    "https://gea.esac.esa.int/tap-server/tap",
    "https://gaia.ari.uni-heidelberg.de/tap",
    "https://gaia.aip.de/tap",
)
SENSIBLE_ROWS = 300_000
_BYTES_PER_CELL = 8


class NoStars(MlmocError):
    """The archive has answered that the cone holds no stars."""


def servers_for(tap_url: str | None) -> Sequence[str]:
    """List the servers to ask: the user's own, or else ESA's and its mirrors."""
    return [tap_url] if tap_url else SERVERS


def download(cone: Cone, urls: Sequence[str], watch: Watch) -> RawTable:
    """Download a cone from the first server that gives all of it. Rows from two servers are never mixed."""
    return _from_any(_Download.whole_table, cone, urls, watch)


def count_stars(cone: Cone, urls: Sequence[str], watch: Watch) -> int:
    """Ask the archive how many stars a cone holds, without downloading them."""
    return _from_any(_Download.whole_count, cone, urls, watch)


def _from_any(work: "Callable[[_Download], T]", cone: Cone, urls: Sequence[str], watch: Watch) -> T:
    """Try some work on each server in turn, and give the answer of the first to finish it.

    The first of ``urls`` is the archive, and the rest are its mirrors. A server that fails is dropped. One that is
    slow goes to the back of the line, and carries on from where it was when its turn comes again.
    """
    sizes, order = PieceSizes(), servers.in_order(urls)
    line = deque(_Download(TapServer(url, watch), cone, sizes, watch) for url in order)
    failures: dict[str, ServerError] = {}
    while line:
        current = line.popleft()
        url = current.server.url
        try:
            answer = current.take_turn(work)
        except ServerError as failure:
            failures[url] = failure
            # No mirror is worth a wait for a table that the archive itself lacks.
            if isinstance(failure, Slow) and not isinstance(failures.get(urls[0]), NoTable):
                line.append(current)
                watch.report(Progress(f"{current.server.host} is slow; trying {line[0].server.host} next"))
        else:
            if url != order[0]:
                servers.remember(url)
            return answer
    raise MlmocError(_why_none(list(failures.values())))


def _why_none(failures: list[ServerError]) -> str:
    reached = [failure for failure in failures if not isinstance(failure, Unreachable)]
    if not reached:
        return f"Cannot reach the Gaia archive. {OFFLINE_ADVICE}"
    reasons = " ".join(map(str, failures))
    if all(isinstance(failure, NoTable) for failure in reached):
        return reasons
    return f"The download failed, and nothing was kept. {reasons}"


class _Download:
    """A download from one server. It keeps the replies so far, so that it can be broken off and resumed."""

    def __init__(self, server: TapServer, cone: Cone, sizes: PieceSizes, watch: Watch) -> None:
        self.server, self._cone, self._sizes, self._watch = server, cone, sizes, watch
        self._known_holdings: Holdings | None = None
        self._notes: list[str] = []
        self._counts: dict[Band, int] = {}
        self._wanted: list[tuple[Band, int]] = []  # bands yet to fetch, with their counts; the last is next
        self._timed_out: set[Band] = set()
        self._pieces: list[RawTable] = []
        self._row_limit = MAX_ROWS
        self._progress_s = time.monotonic()

    def take_turn(self, work: "Callable[[_Download], T]") -> T:
        """Resume some work, and raise `Slow` once the server has made no progress for as long as it is allowed."""
        self._progress_s = time.monotonic()
        while True:
            try:
                return work(self)
            except TimedOut:
                is_stuck = time.monotonic() - self._progress_s >= self.server.patience_s
                if not self._sizes.splitting_helps:
                    self.server.allow_longer()
                if is_stuck:
                    raise
            except Slow:  # there is nothing to split, so only waiting can help
                self.server.allow_longer()
                raise

    @property
    def _holdings(self) -> Holdings:
        # Not a cached_property: in Python 3.11 that has one lock, so a stall here would hold up every other download.
        if self._known_holdings is None:
            self._watch.report(Progress(f"Asking {self.server.host} how many stars there are"))
            self._known_holdings = holdings(self.server, self._cone)
        return self._known_holdings

    def whole_count(self) -> int:
        return self._count(Band.around(self._cone))

    def whole_table(self) -> RawTable:
        total = self._total()
        if not self._wanted:
            self._wanted.append((Band.around(self._cone), total))
            size_mb = max(total * len(self._holdings.columns) * _BYTES_PER_CELL / 1e6, 0.1)
            self._watch.report(Progress(f"Downloading {total:,} stars, about {size_mb:,.1f} MB", 0))
        while self._wanted:
            band, n_rows = self._wanted[-1]
            is_large = band in self._timed_out or n_rows > min(self._sizes.most_rows, self._row_limit)
            if n_rows == 0:
                self._wanted.pop()
            elif is_large and band.can_halve and n_rows > 1:
                south, north = band.halves()
                n_south = self._count(south)
                self._wanted[-1:] = [(north, n_rows - n_south), (south, n_south)]
            elif self._fetch(band, n_rows):
                self._wanted.pop()
                done = sum(len(piece.frame) for piece in self._pieces)
                self._watch.report(Progress(f"Downloaded {done:,} of {total:,} stars", done / total))
        return self._table()

    def _total(self) -> int:
        """Count the stars in the cone. If they are too many and the cone may shrink, shrink it first."""
        total = self.whole_count()
        while self._cone.may_shrink and total > SENSIBLE_ROWS:
            radius_deg = float(f"{0.95 * self._cone.radius_deg * math.sqrt(SENSIBLE_ROWS / total):.3g}")
            self._notes.append(
                f"A radius of {self._cone.radius_deg:g} deg holds {total:,} stars, so {radius_deg:g} deg was fetched."
                " Give a radius to fetch more."
            )
            self._cone = replace(self._cone, radius_deg=radius_deg)
            self._counts.clear()
            total = self.whole_count()
        if total == 0:
            raise NoStars("The archive has no stars there that pass the cuts.")
        if total > MAX_ROWS:
            raise MlmocError(
                f"The cone holds {total:,} stars; the limit is {MAX_ROWS:,}. Use a smaller radius or a cut, or"
                " mlmoc search, which takes a region in pieces."
            )
        return total

    def _count(self, band: Band) -> int:
        if band in self._counts:
            return self._counts[band]
        if band.halvings < self._sizes.count_halvings:
            return sum(map(self._count, band.halves()))
        adql = self._cone.adql(None, self._holdings.joined) + band.adql
        try:
            reply = self.server.query(adql, 2, can_split=band.can_halve_count).frame
        except TimedOut:
            self._sizes.count_timed_out(band)
            raise
        if reply.shape != (1, 1) or not str(reply.iat[0, 0]).isdigit():
            raise ServerError(f"{self.server.host}: It did not count the rows, so a reply cannot be checked.")
        self._counts[band] = int(reply.iat[0, 0])
        return self._counts[band]

    def _fetch(self, band: Band, n_rows: int) -> bool:
        """Fetch a band, and keep it if it has the rows that were counted. Give False if it must be split."""
        can_split = band.can_halve and n_rows > 1
        try:
            piece = self.server.query(self._adql + band.adql, n_rows + 1, can_split=can_split)
        except TimedOut:
            self._timed_out.add(band)
            self._sizes.piece_timed_out(n_rows)
            raise
        if (n_sent := len(piece.frame)) == n_rows:
            self._pieces.append(piece)
            self._sizes.piece_came(self.server.patience_s)
            self._progress_s = time.monotonic()
            return True
        if not (can_split and 0 < n_sent < n_rows):
            raise ServerError(f"{self.server.host}: It counted {n_rows:,} rows but sent {n_sent:,}.")
        self._row_limit = n_sent
        return False

    @property
    def _adql(self) -> str:
        return self._cone.adql(self._holdings.columns, self._holdings.joined)

    def _table(self) -> RawTable:
        frame = pd.concat(piece.frame.rename(columns=str.lower) for piece in self._pieces)
        return RawTable(
            frame.sort_values([self._holdings.columns[0], "dec"], ignore_index=True),
            {name.lower(): unit for name, unit in self._pieces[-1].units.items()},
            (*self._holdings.notes, *self._notes),
            query=self._adql,
            release=self._cone.release if self._cone.release in RELEASES else None,
        )
