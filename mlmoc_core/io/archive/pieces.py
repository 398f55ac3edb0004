"""How a cone is cut into pieces that a server can answer in time."""

import time
from dataclasses import dataclass, field

from mlmoc_core.io.archive.cone import Cone, adql_number

# A piece stays under the 50,000 rows at which ESA is reported to stop anonymous jobs.
_PIECE_ROWS = 40_000
# Each time-out costs a wait, so pieces shrink by much more than half.
_PIECE_SHRINKAGE = 8
# After this many time-outs in a row, or one with so few rows, it is the server that is slow, and not the pieces large.
_TELLING_TIME_OUTS, _FEW_ROWS = 3, 50
# Pieces double after coming steadily for as long as this many time-outs take, so a wrong guess costs a small share.
_STEADY_TIME_OUTS = 3
# A count that times out is halved twice, and at most four times in all. Beyond that it is given longer instead.
_COUNT_HALVINGS_STEP, _MOST_COUNT_HALVINGS = 2, 4
# Stars that are this close in declination cannot be put in different bands.
_THINNEST_BAND_DEG = 1e-9


@dataclass(frozen=True)
class Band:
    """A band of declination from ``low_deg`` up to but not including ``high_deg``, so that bands share no star.

    ``halvings`` is how often the whole cone was halved to give it.
    """

    low_deg: float
    high_deg: float
    halvings: int = 0

    @classmethod
    def around(cls, cone: Cone) -> "Band":
        reach_deg = 1.001 * cone.radius_deg  # so that rounding loses no star on the rim
        return cls(cone.centre.dec_deg - reach_deg, cone.centre.dec_deg + reach_deg)

    @property
    def adql(self) -> str:
        return f"\nAND g.dec >= {adql_number(self.low_deg)} AND g.dec < {adql_number(self.high_deg)}"

    @property
    def can_halve(self) -> bool:
        return self.high_deg - self.low_deg >= _THINNEST_BAND_DEG

    @property
    def can_halve_count(self) -> bool:
        return self.halvings < _MOST_COUNT_HALVINGS

    def halves(self) -> tuple["Band", "Band"]:
        """Split the band into its southern and its northern half."""
        middle_deg, halvings = (self.low_deg + self.high_deg) / 2, self.halvings + 1
        return Band(self.low_deg, middle_deg, halvings), Band(middle_deg, self.high_deg, halvings)


@dataclass
class PieceSizes:
    """The size of query that time-outs allow. Servers share it, so what timed out on one is split for the next.

    Attributes
    ----------
    most_rows
        In one query for stars.
    count_halvings
        How often the cone is halved before its stars are counted.
    """

    most_rows: int = _PIECE_ROWS
    count_halvings: int = 0
    _timed_out_rows: list[int] = field(default_factory=list)  # since the last piece came
    _resized_s: float = field(default_factory=time.monotonic)

    @property
    def splitting_helps(self) -> bool:
        sizes = self._timed_out_rows
        return len(sizes) < _TELLING_TIME_OUTS and all(n_rows > _FEW_ROWS for n_rows in sizes)

    def piece_came(self, patience_s: float) -> None:
        """Note that a piece arrived, and now and then allow larger ones, as the trouble may have passed."""
        self._timed_out_rows.clear()
        if time.monotonic() - self._resized_s > _STEADY_TIME_OUTS * patience_s:
            self._resize(2 * self.most_rows)

    def piece_timed_out(self, n_rows: int) -> None:
        self._timed_out_rows.append(n_rows)
        if self.splitting_helps:
            # The first piece may have been a whole small cone, far below the limit that was set.
            too_many = n_rows if len(self._timed_out_rows) == 1 else self.most_rows
            self._resize(too_many // _PIECE_SHRINKAGE)
        else:  # a server that is slow at any size would never get through many small pieces
            self._resize(self._timed_out_rows[0] // 2)

    def _resize(self, n_rows: int) -> None:
        self.most_rows, self._resized_s = min(max(n_rows, _FEW_ROWS), _PIECE_ROWS), time.monotonic()

    def count_timed_out(self, band: Band) -> None:
        self.count_halvings = min(band.halvings + _COUNT_HALVINGS_STEP, _MOST_COUNT_HALVINGS)
