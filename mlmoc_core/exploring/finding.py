"""Find the one star that a user names, by its id or by its position."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlmoc_core.gaia.releases import RELEASES, release_or_default
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.archive.names import typed_position
from mlmoc_core.io.meanings import J2000_EPOCH_YR, position_epoch_yr
from mlmoc_core.sky.geometry import ARCSEC_PER_RAD, SkyPoint, moved_directions, unit_vectors
from mlmoc_core.support.errors import MlmocError

REACH_ARCSEC = 2.0
_ID = re.compile(r"(?i)(?:Gaia[ _]*(E?DR\d)[ _]+)?(\d{1,19})")


@dataclass(frozen=True)
class NamedStar:
    """A star as it was typed: a ``source_id``, with its ``release`` if that was given, or else a ``position``."""

    source_id: int | None = None
    release: str | None = None
    position: SkyPoint | None = None

    @classmethod
    def if_typed(cls, text: str | int) -> "NamedStar | None":
        """Read an id, such as ``Gaia DR3 604917663813843072``, or RA and Dec. Any other text gives None."""
        text = " ".join(str(text).split())
        if match := _ID.fullmatch(text):
            return cls(int(match[2]), match[1] and match[1].upper()) if int(match[2]) < 2**63 else None
        return cls(position=position) if (position := typed_position(text)) else None

    @classmethod
    def typed(cls, text: str | int) -> "NamedStar":
        """Read an id or a position, or raise `MlmocError`."""
        if star := cls.if_typed(text):
            return star
        raise MlmocError(f"{str(text)[:60]!r} names no star. Give its source_id, or its RA and Dec.")

    def __str__(self) -> str:
        if self.position is None:
            return f"with the id {self.source_id}"
        return f"within {REACH_ARCSEC:g}″ of {self.position.ra_deg:.5f} {self.position.dec_deg:+.5f}"

    def may_be_of(self, release: str | None) -> bool:
        """Tell whether this can name a star of a release. An id that is said to be of another cannot."""
        # EDR3 and DR3 share an epoch and their ids.
        return len({RELEASES[name].epoch_yr for name in (self.release, release) if name in RELEASES}) <= 1

    def check_release(self, release: str | None) -> None:
        """Raise `MlmocError` unless this `may_be_of` a release."""
        if not self.may_be_of(release):
            raise MlmocError(f"That id is of {self.release}, and these stars are of {release}. Give its position.")

    def row_in(self, stars: Stars) -> int | None:
        """Find the star's row in a field. Of the copies of a repeated star, it is the one that is used."""
        self.check_release(stars.release)
        table = pd.DataFrame({name: stars[name] for name in ("ra", "dec", "pmra", "pmdec")}, copy=False)
        table = table.assign(source_id=pd.NA if stars.source_id is None else stars.source_id)[~stars.repeated]
        return self.label_in(table, position_epoch_yr(stars, release_or_default(stars.release)))

    def why_not_in(self, stars: Stars) -> str:
        """Say that a field lacks the star."""
        if self.position is None and stars.source_id is None:
            return f"{stars.name} has no ids. Give the star's RA and Dec."
        return f"{stars.name} has no star {self}."

    def label_in(self, table: pd.DataFrame, epoch_yr: float) -> int | None:
        """Find the star in a table of source_id, ra, dec, pmra and pmdec, at the table's epoch or at 2000."""
        if self.position is None:
            return next(iter(table.index[table["source_id"].isin([self.source_id])]), None)
        wanted = unit_vectors(np.array([self.position.ra_deg]), np.array([self.position.dec_deg]))
        ra_deg, dec_deg, pmra, pmdec = table[["ra", "dec", "pmra", "pmdec"]].to_numpy(float).T
        moved = [moved_directions(ra_deg, dec_deg, pmra, pmdec, years) for years in (0, J2000_EPOCH_YR - epoch_yr)]
        apart_arcsec = ARCSEC_PER_RAD * np.linalg.norm(np.array(moved) - wanted, axis=2).min(axis=0)
        return int(table.index[np.nanargmin(apart_arcsec)]) if (apart_arcsec <= REACH_ARCSEC).any() else None


def find_star(stars: Stars, star: str | int) -> int:
    """Find the row of the star with this source_id or at this RA and Dec, or raise `MlmocError`."""
    if (row := (named := NamedStar.typed(star)).row_in(stars)) is None:
        raise MlmocError(named.why_not_in(stars))
    return int(row)
