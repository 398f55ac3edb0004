"""A whole cone from the Gaia archive, or an error."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from mlmoc_core.gaia.releases import RELEASES
from mlmoc_core.gaia.stars import REQUIRED
from mlmoc_core.io.raw import MAX_ROWS, RawTable
from mlmoc_core.io.remote.cone import COLUMNS, Cone
from mlmoc_core.io.remote.tap import ServerError, TapServer, Unreachable
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import OFFLINE_ADVICE, Progress, Watch

# ESA, then its mirrors at ARI and AIP.
SERVERS = (
    "https://gea.esac.esa.int/tap-server/tap",
    "https://gaia.ari.uni-heidelberg.de/tap",
    "https://gaia.aip.de/tap",
)
SENSIBLE_ROWS = 300_000
_PIECE_ROWS = 40_000
_BYTES_PER_CELL = 8


def download(cone: Cone, servers: Sequence[str], watch: Watch) -> RawTable:
    """From the first server that gives all of it. Rows from two servers are never mixed."""
    failures: list[ServerError] = []
    for url in servers:
        try:
            return _Download(TapServer(url, watch), cone, watch).run()
        except ServerError as failure:
            failures.append(failure)
    if all(isinstance(failure, Unreachable) for failure in failures):
        raise MlmocError(f"Cannot reach the Gaia archive. {OFFLINE_ADVICE}")
    raise MlmocError(f"The download failed, and nothing was kept. {' '.join(map(str, failures))}")


@dataclass(frozen=True)
class _Band:
    """Declinations from ``low_deg`` up to but not including ``high_deg``, so that bands share no star."""

    low_deg: float
    high_deg: float

    @property
    def adql(self) -> str:
        return f"\nAND g.dec >= {self.low_deg!r} AND g.dec < {self.high_deg!r}"


class _Download:
    def __init__(self, server: TapServer, cone: Cone, watch: Watch) -> None:
        self._server, self._cone, self._watch = server, cone, watch
        self._piece_rows = _PIECE_ROWS
        self._notes: list[str] = []
        watch.report(Progress(f"Asking {server.host} how many stars there are"))
        offered = {name.lower() for name in server.query(f"SELECT TOP 1 * FROM {cone.table}", 2).frame}
        self._columns = [name for name in COLUMNS if name in offered]
        self._extras = [extra for extra in cone.extra_tables if self._has(*extra)]
        if missing := {*REQUIRED, *cone.cut_columns} - offered - {column for _, column in self._extras}:
            raise ServerError(f"{server.host}: The table {cone.table} has no {', '.join(sorted(missing))}.")

    def _has(self, table: str, column: str) -> bool:
        try:
            self._server.query(f"SELECT TOP 1 source_id, {column} FROM {table}", 2, tries=1)
        except ServerError:
            self._notes.append(f"{self._server.host} gave no table {table}, so the stars have no {column}.")
            return False
        return True

    def run(self) -> RawTable:
        total = self._count()
        while self._cone.may_shrink and total > SENSIBLE_ROWS:
            radius_deg = float(f"{0.95 * self._cone.radius_deg * math.sqrt(SENSIBLE_ROWS / total):.3g}")
            self._notes.append(
                f"A radius of {self._cone.radius_deg:g} deg holds {total:,} stars, so {radius_deg:g} deg was fetched."
                " Give a radius to fetch more."
            )
            self._cone = replace(self._cone, radius_deg=radius_deg)
            total = self._count()
        if total == 0:
            raise MlmocError("The archive has no stars there that pass the cuts.")
        if total > MAX_ROWS:
            raise MlmocError(
                f"The cone holds {total:,} stars; the limit is {MAX_ROWS:,}. Use a smaller radius or a cut."
            )

        cone, size_mb = self._cone, max(total * len(self._columns) * _BYTES_PER_CELL / 1e6, 0.1)
        self._watch.report(Progress(f"Downloading {total:,} stars, about {size_mb:,.1f} MB", 0))
        reach_deg, pieces, done = 1.001 * cone.radius_deg, [], 0
        for piece in self._pieces(_Band(cone.centre.dec_deg - reach_deg, cone.centre.dec_deg + reach_deg), total):
            pieces.append(piece.frame.rename(columns=str.lower))
            done += len(piece.frame)
            self._watch.report(Progress(f"Downloaded {done:,} of {total:,} stars", done / total))
        frame = pd.concat(pieces)
        frame = frame.sort_values([self._columns[0], "dec"], ignore_index=True)
        return RawTable(
            frame,
            {name.lower(): unit for name, unit in piece.units.items()},
            tuple(self._notes),
            query=cone.adql(self._columns, self._extras),
            release=cone.release if cone.release in RELEASES else None,
        )

    def _count(self, band: _Band | None = None) -> int:
        reply = self._server.query(self._cone.adql(None, self._extras) + (band.adql if band else ""), 2).frame
        if reply.shape != (1, 1) or not str(reply.iat[0, 0]).isdigit():
            raise ServerError(f"{self._server.host}: It did not count the rows, so a reply cannot be checked.")
        return int(reply.iat[0, 0])

    def _pieces(self, band: _Band, n_rows: int) -> Iterator[RawTable]:
        """Replies with just as many rows as the server counted. A band that is too large is halved."""
        if n_rows == 0:
            return
        got = 0
        if n_rows <= self._piece_rows:
            piece = self._server.query(self._cone.adql(self._columns, self._extras) + band.adql, n_rows + 1)
            if (got := len(piece.frame)) == n_rows:
                yield piece
                return
            self._piece_rows = got  # the server's limit
        if not 0 < self._piece_rows < n_rows or band.high_deg - band.low_deg < 1e-9:
            raise ServerError(f"{self._server.host}: It counted {n_rows:,} rows but sent {got:,}.")
        middle_deg = (band.low_deg + band.high_deg) / 2
        n_south = self._count(south := _Band(band.low_deg, middle_deg))
        yield from self._pieces(south, n_south)
        yield from self._pieces(_Band(middle_deg, band.high_deg), n_rows - n_south)
