"""What a star table keeps of another table that was joined to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

# The quantities that spectra give, with what to call them. A star gets the best of those that its tables have.
SPECTROSCOPIC = {"radial_velocity": "radial velocities", "fe_h": "[Fe/H]"}
# The columns that a join adds, on how each star was matched.
N_ROWS, SEPARATION, IS_AMBIGUOUS = "match_rows", "match_arcsec", "match_ambiguous"


@dataclass(frozen=True, eq=False)
class Matching:
    """How the rows of a table were found among a field's stars.

    Attributes
    ----------
    how : str
        A sentence on whether ids or positions were used, and at what epoch.
    n_rows : int
        The number of rows in the table.
    n_ambiguous : int
        How many rows had a second star within the radius. Each went to the nearest.
    n_by_chance : float
        How many rows would match by position if none were of a star of the field.
    radius_arcsec : float
        The radius of a match by position.
    nearest_arcsec : numpy.ndarray
        The angle from each row to its nearest star, where that is within a few radii. Empty without positions.
    """

    how: str
    n_rows: int
    n_ambiguous: int
    n_by_chance: float
    radius_arcsec: float
    nearest_arcsec: np.ndarray = field(repr=False)


@dataclass(frozen=True, eq=False)
class Join:
    """The rows of another table that belong to a field's stars. `join` makes it, and ``stars.joins`` lists them.

    Attributes
    ----------
    name : str
        What to call the table.
    rows : numpy.ndarray
        The field's row for each row of ``table``. A star that was observed several times is there as often.
    table, units : pandas.DataFrame, mapping
        The matched rows, under the table's own column names, and their units.
    columns : mapping
        The table's column for each quantity that it gives the stars, such as ``radial_velocity``.
    matching : Matching
    notes : tuple of str
        What the user should know about the table.
    digest : str
        What a link knows the table's file by.
    names : mapping
        The name that each column has in the field's table, where its own may have been taken.
    supplied : mapping
        For each of those quantities, the field's rows whose value in use is this table's.
    remarks : mapping
        For each quantity from spectra, a sentence on how it was used, or on why it was not.
    """

    name: str
    rows: np.ndarray = field(repr=False)
    table: pd.DataFrame = field(repr=False)
    units: Mapping[str, str] = field(repr=False)
    columns: Mapping[str, str]
    matching: Matching
    notes: tuple[str, ...] = ()
    digest: str = field(default="", repr=False)
    names: Mapping[str, str] = field(default_factory=dict, repr=False)
    supplied: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    remarks: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def n_stars(self) -> int:
        """The number of the field's stars that have a row in the table."""
        return len(np.unique(self.rows))

    def describe(self) -> str:
        """Say in a few sentences how many stars matched, how surely, and what they got."""
        matching, n_stars = self.matching, self.n_stars
        if not n_stars:
            return f"None of the {matching.n_rows:,} rows of {self.name} is a star of this field."
        counts = f"{len(self.rows):,} of its {matching.n_rows:,} rows match {n_stars:,} stars"
        sentences = [f"Joined {self.name}: {counts}.", matching.how]
        if matching.n_by_chance or matching.n_ambiguous:
            sentences.append(f"Ambiguous: {matching.n_ambiguous:,}. Chance would give {matching.n_by_chance:,.1f}.")
        if n_repeated := int((np.bincount(self.rows) > 1).sum()):
            sentences.append(f"Stars with several rows, which are combined: {n_repeated:,}.")
        return " ".join([*sentences, *self.remarks.values(), *self.notes])
