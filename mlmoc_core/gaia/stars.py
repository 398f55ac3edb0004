"""The star table that every method takes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mlmoc_core.gaia.joined import Join
from mlmoc_core.gaia.saved import Saved
from mlmoc_core.gaia.selection import SelectionFunction
from mlmoc_core.sky.geometry import SkyPoint, carry_matrices, moved_directions
from mlmoc_core.sky.space_motion import SpaceMotion
from mlmoc_core.support.errors import MlmocError

KINEMATICS = ("pmra", "pmdec", "parallax")
REQUIRED = ("ra", "dec", "parallax", "pmra", "pmdec")

# The measured columns that mlmoc reads, by their Gaia archive names, and the units it holds them in.
UNITS = {
    "ra": "deg",
    "dec": "deg",
    "parallax": "mas",
    "pmra": "mas/yr",
    "pmdec": "mas/yr",
    "parallax_error": "mas",
    "pmra_error": "mas/yr",
    "pmdec_error": "mas/yr",
    "parallax_pmra_corr": "",
    "parallax_pmdec_corr": "",
    "pmra_pmdec_corr": "",
    "phot_g_mean_mag": "mag",
    "phot_bp_mean_mag": "mag",
    "phot_rp_mean_mag": "mag",
    "bp_rp": "mag",
    "phot_g_mean_mag_error": "mag",
    "phot_g_mean_flux": "",
    "phot_g_mean_flux_error": "",
    "phot_g_mean_flux_over_error": "",
    "ruwe": "",
    "radial_velocity": "km/s",
    "radial_velocity_error": "km/s",
    "fe_h": "dex",
    "fe_h_error": "dex",
    "rv_template_teff": "K",
    "grvs_mag": "mag",
    "astrometric_params_solved": "",
    "nu_eff_used_in_astrometry": "1/um",
    "pseudocolour": "1/um",
    "tentative_parallax_bias": "mas",
    "r_med_geo": "pc",
}


@dataclass(frozen=True, eq=False)
class Stars:
    """A field of Gaia stars, in the rows and the order of the input.

    Make one with `read_stars`, `fetch_stars`, `stars_from_table` or `simulate_field`. ``stars["pmra"]`` is a read-only
    array in the Gaia archive's unit, with NaN where a value, or the whole column, is missing.

    Attributes
    ----------
    name : str
        What to call the field. It never affects a result.
    table : pandas.DataFrame
        Every input column, as it came, and then those of any joined table.
    table_units : mapping
        The units of those columns, where stated or implied by a Gaia name.
    values : mapping
        The columns that mlmoc reads, by Gaia archive name.
    source_id : pandas.Series or None
        Exact ids, with NA where one is missing; None if the input has none.
    repeated : numpy.ndarray
        True for each copy of a star except the one that is used.
    notes : tuple of str
        What the user should know about the input.
    release : str or None
        Such as ``"DR3"``, where the input tells.
    query : str or None
        The ADQL that fetched the stars, where known.
    simulated : bool
    expected : tuple or None
        Where a cluster was asked for by name, its published pmra and pmdec in mas/yr and parallax in mas.
    columns : mapping
        The input's column for each Gaia name.
    saved : object or None
        What a saved analysis holds besides its stars. `Settings.saved_with` and `stored_in` read it.
    lookalikes : mapping
        For a Gaia name that the input lacks, a column that looks like it. Give these as ``columns`` to use them.
    sighted : str
        In a field that was cut out of a searched region, the clusters that the search saw there, as JSON.
    joins : tuple of Join
        The tables that `join` has added, in their order.
    before_joins : Stars or None
        The field without them, if there are any. `unjoined` gives it in either case.
    """

    name: str
    table: pd.DataFrame = field(repr=False)
    table_units: Mapping[str, str] = field(repr=False)
    values: Mapping[str, np.ndarray] = field(repr=False)
    source_id: pd.Series | None = field(repr=False)
    repeated: np.ndarray = field(repr=False)
    notes: tuple[str, ...] = ()
    release: str | None = None
    query: str | None = None
    simulated: bool = False
    expected: tuple[float, float, float] | None = None
    columns: Mapping[str, str] = field(default_factory=dict, repr=False)
    saved: Saved | None = field(default=None, repr=False)
    lookalikes: Mapping[str, str] = field(default_factory=dict, repr=False)
    sighted: str = field(default="", repr=False)
    joins: tuple[Join, ...] = field(default=(), repr=False)
    before_joins: "Stars | None" = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, column: str) -> np.ndarray:
        if column not in UNITS:
            raise KeyError(column)
        return self.values[column] if column in self.values else np.broadcast_to(np.nan, len(self))

    def has(self, column: str) -> bool:
        """Say whether any star has a value in this column."""
        return column in self.values

    def is_same_field(self, other: "Stars") -> bool:
        """Say whether two tables come from one reading of one input, whichever release each is taken to be of."""
        return self.values is other.values

    @property
    def unjoined(self) -> "Stars":
        """The field as it was read, without any joined table."""
        return self if self.before_joins is None else self.before_joins

    def is_joined(self, quantity: str, rows: np.ndarray) -> np.ndarray:
        """Mark those of these rows whose ``radial_velocity`` or ``fe_h`` is from a joined table."""
        supplied = (each.supplied[quantity] for each in self.joins if quantity in each.supplied)
        return np.isin(rows, np.concatenate([rows[:0], *supplied]))

    @property
    def errors_lacking(self) -> list[str]:
        """The names, among pmra, pmdec and parallax, for which the input gives no errors."""
        return [name for name in KINEMATICS if not self.has(f"{name}_error")]

    def space_motion(self, rows: np.ndarray, centre: SkyPoint) -> SpaceMotion:
        """Fit the one space velocity that best explains these rows, as a cluster with this centre."""
        return SpaceMotion.fit(centre, self.positions_deg(rows), self.kinematics(rows))

    def without_perspective(self, rows: np.ndarray, motion: SpaceMotion) -> np.ndarray:
        """Give rows of pmra, pmdec and parallax as each star would show them at the centre of this moving cluster."""
        return motion.seen_at_centre(self.positions_deg(rows), self.kinematics(rows))

    def kinematics(self, rows: np.ndarray, at: SkyPoint | None = None) -> np.ndarray:
        """Give rows of pmra, pmdec and parallax, with the motions parallel-transported to ``at`` if it is given."""
        values = np.array([self[name][rows] for name in KINEMATICS]).T  # by columns, which is how they are used
        if at is not None:
            values[:, :2] = np.einsum("nij,nj->ni", carry_matrices(*self.positions_deg(rows), at), values[:, :2])
        return values

    def positions_deg(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the RA and the Dec of these rows, in degrees."""
        return self["ra"][rows], self["dec"][rows]

    def rows_from(self, chosen: ArrayLike) -> np.ndarray:
        """Turn row numbers, or a mask of the rows, into distinct row numbers; or raise `MlmocError`."""
        given = np.atleast_1d(chosen)
        if given.dtype == bool and given.shape == (len(self),):
            given = np.flatnonzero(given)
        if given.size and not (given.dtype.kind in "iu" and 0 <= given.min() <= given.max() < len(self)):
            raise MlmocError(f"Select row numbers from 0 to {len(self) - 1:,}, or give true or false for each row.")
        return np.unique(given).astype(int)

    def directions(self, rows: np.ndarray, years: float) -> np.ndarray:
        """Give the unit vectors to these rows' stars this long after the epoch of their positions."""
        return moved_directions(*self.positions_deg(rows), self["pmra"][rows], self["pmdec"][rows], years)

    @cached_property
    def is_usable(self) -> np.ndarray:
        """A mask of the distinct stars that have all five astrometric values."""
        return np.logical_and.reduce([np.isfinite(self[name]) for name in REQUIRED]) & ~self.repeated

    @cached_property
    def usable_rows(self) -> np.ndarray:
        """The rows of the usable stars, sorted by value so that no result depends on the order of the input."""
        rows = np.flatnonzero(self.is_usable)
        rows = rows[np.argsort(self[REQUIRED[-1]][rows])]
        # Sorting by all five values is ten times slower, and only ties need it.
        same = np.diff(self[REQUIRED[-1]][rows]) == 0
        tied = np.r_[same, False] | np.r_[False, same] if len(rows) else same
        rows[tied] = rows[tied][np.lexsort([self[name][rows[tied]] for name in REQUIRED])]
        return rows

    def usable_down_to(self, faintest_mag: float) -> np.ndarray:
        """Give those of the `usable_rows` that are no fainter than this G, or have no G."""
        return self.usable_rows[~(self["phot_g_mean_mag"][self.usable_rows] > faintest_mag)]

    @cached_property
    def selection(self) -> SelectionFunction:
        """The selection function of the usable stars: the sky that they cover, and the cuts that they show."""
        return SelectionFunction(self.values, self.usable_rows)

    def selection_among(self, rows: np.ndarray) -> SelectionFunction:
        """Read how some of the usable stars were chosen, such as a list or one patch of sky."""
        return self.selection if len(rows) == len(self.usable_rows) else SelectionFunction(self.values, rows)

    @property
    def centre(self) -> SkyPoint:
        """The middle of the area that the field covers."""
        return self.selection.centre

    @cached_property
    def cone_centre(self) -> SkyPoint:
        """The centre of the cone that the field is a part of, as when half of it was cut off; else `centre`."""
        return self.centre.shifted(self.selection.footprint.arc_centre_deg())

    @property
    def radius_deg(self) -> float:
        """The angle from the field's `centre` to its farthest star."""
        return self.selection.radius_deg

    @property
    def file_stem(self) -> str:
        """The field's name, in a form that is safe at the start of a file's name."""
        return safe_stem(self.name)


def safe_stem(name: str) -> str:
    """Strip a name of its extension, and of anything that a file system or a shell would read as syntax."""
    stem = re.sub(r"(\.[a-z]{2,7}){1,2}$", "", name, flags=re.IGNORECASE)
    return re.sub(r"[^\w+.-]+", "_", stem).strip("_.+-")[:60] or "field"
