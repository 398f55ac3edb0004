"""What a saved analysis holds besides its stars."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mlmoc_core.gaia.joined import Join


@dataclass(frozen=True, eq=False)
class Saved:
    """The record in a saved analysis: the field's name, columns and notes, the settings, and what they gave.

    Attributes
    ----------
    version
        The version of mlmoc that saved it. Format version 1 has neither this nor any table.
    tables
        ``verdicts`` has the member table's own columns, and the ``row`` of the input, for each star that was a
        member or had a chance of being one. The others are what was in use: ``isochrones``, ``catalogue`` and
        ``comparison``.
    details
        What goes with those tables, such as the names of their files.
    joins
        The tables that were joined to the stars.
    """

    name: str
    columns: dict[str, str]
    notes: tuple[str, ...]
    settings_toml: str
    version: str = ""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    details: Mapping[str, str] = field(default_factory=dict)
    joins: tuple[Join, ...] = ()

    @property
    def member_rows(self) -> np.ndarray | None:
        """The stored members, as rows of the input, or None if no list was stored."""
        if (verdicts := self.tables.get("verdicts")) is None:
            return None
        return verdicts["row"].to_numpy(int)[verdicts["member"].to_numpy(bool)]

    def difference(self, member_rows: np.ndarray) -> tuple[int, int]:
        """Count the members that are not on the stored list, and the stored members that are not among these."""
        stored = self.member_rows
        if stored is None:
            return 0, 0
        return len(np.setdiff1d(member_rows, stored)), len(np.setdiff1d(stored, member_rows))

    def describe(self, member_rows: np.ndarray) -> str:
        """Say in a sentence or two how these members compare with the stored list."""
        if (stored := self.member_rows) is None:
            return "The analysis was saved without its member list, so this list is found anew, and may differ."
        n_new, n_dropped = self.difference(member_rows)
        saved = f"the {len(stored):,} members that mlmoc {self.version} saved"
        if not n_new + n_dropped:
            return f"This list is the same as {saved}."
        return (
            f"This list differs from {saved} by {n_new + n_dropped:,} stars: {n_new:,} new, {n_dropped:,} dropped."
            " The stored list can still be exported."
        )
