"""Stars added to or removed from a member list by hand."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.pipeline.groups import Edits
from mlmoc_core.pipeline.settings import Settings

# A position in a key has seven decimals, which is 0.4 mas.
_STEPS_PER_DEG = 1e7


def star_keys(stars: Stars, rows: np.ndarray) -> list[str]:
    """Name each star in a way that outlasts the order of the rows: by its source_id, or else by its position."""
    return [keys[0] for keys in _all_keys(stars, rows)]


def _all_keys(stars: Stars, rows: np.ndarray) -> list[tuple[str, ...]]:
    """Give each star's keys: its source_id if it has one, and then its position, which names it either way."""
    ids = [pd.NA] * len(rows) if stars.source_id is None else stars.source_id.iloc[rows]
    places = (f"{ra:.7f} {dec:+.7f}" for ra, dec in zip(*stars.positions_deg(rows), strict=True))
    return [(place,) if each is pd.NA else (str(each), place) for each, place in zip(ids, places, strict=True)]


def rows_of(stars: Stars, keys: Sequence[str]) -> np.ndarray:
    """Find the stars with astrometry that have these keys."""
    rows = stars.usable_rows
    if not keys:
        return rows[:0]
    # Narrow down by number first, as writing out a million keys is slow.
    ras = pd.to_numeric([key.split()[0] for key in keys if len(key.split()) == 2], errors="coerce")
    near = np.isin(np.rint(stars["ra"][rows] * _STEPS_PER_DEG), np.rint(np.add.outer(ras * _STEPS_PER_DEG, [-1, 0, 1])))
    if stars.source_id is not None:
        ids = [int(key) for key in keys if key.isdecimal() and len(key) < 20 and int(key) < 2**63]
        near |= stars.source_id.isin(ids).to_numpy()[rows]
    wanted = set(keys)
    return rows[near][[not wanted.isdisjoint(own) for own in _all_keys(stars, rows[near])]]


def renamed_edits(edits: Edits, before: Stars, after: Stars) -> Edits:
    """Name the same rows again for another reading of one table, whose ids or positions come from other columns."""

    def renamed(keys: tuple[str, ...]) -> tuple[str, ...]:
        rows = rows_of(before, keys)
        strays = set(keys).difference(*_all_keys(before, rows))
        return (*star_keys(after, rows), *strays)

    return Edits(renamed(edits.added), renamed(edits.removed))


def with_edit(settings: Settings, stars: Stars, rows: np.ndarray, member: bool | None) -> Settings:
    """Add or remove stars by hand.

    Parameters
    ----------
    settings : Settings
    stars : Stars
    rows : numpy.ndarray
        Row numbers in the input.
    member : bool or None
        True adds them, False removes them, and None leaves them to the method again.

    Returns
    -------
    Settings
        A copy with those edits.
    """
    keys = _all_keys(stars, rows)
    added, removed = set(settings.added).difference(*keys), set(settings.removed).difference(*keys)
    if member is not None:
        (added if member else removed).update(best for best, *_ in keys)
    return settings.updated({"added": list(added), "removed": list(removed)})
