"""A grid of isochrones, and the isochrone at any age and metallicity inside it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mlmoc_core.models.stages import N_DWARF_POINTS, N_POINTS
from mlmoc_core.support.citations import Citation
from mlmoc_core.support.errors import MlmocError

# The papers that the makers of each family of models ask to have cited.
MODEL_CITATIONS = {
    "PARSEC": (
        Citation("Bressan et al. 2012", "MNRAS, 427, 127 (PARSEC)"),
        Citation("Chen et al. 2014", "MNRAS, 444, 2525 (PARSEC, low-mass stars)"),
        Citation("Chen et al. 2015", "MNRAS, 452, 1068 (PARSEC, massive stars)"),
        Citation("Tang et al. 2014", "MNRAS, 445, 4287 (PARSEC, massive stars)"),
        Citation("Marigo et al. 2017", "ApJ, 835, 77 (PARSEC-COLIBRI isochrones)"),
        Citation("Pastorelli et al. 2019", "MNRAS, 485, 5666 (COLIBRI)"),
        Citation("Pastorelli et al. 2020", "MNRAS, 498, 3283 (COLIBRI)"),
    ),
    "MIST": (
        Citation("Dotter 2016", "ApJS, 222, 8 (MIST)"),
        Citation("Choi et al. 2016", "ApJ, 823, 102 (MIST)"),
        Citation("Paxton et al. 2011", "ApJS, 192, 3 (MESA)"),
        Citation("Paxton et al. 2013", "ApJS, 208, 4 (MESA)"),
        Citation("Paxton et al. 2015", "ApJS, 220, 15 (MESA)"),
    ),
    "BaSTI": (Citation("Hidalgo et al. 2018", "ApJ, 856, 125 (BaSTI)"),),
}

BUILT_IN_TABLE = files("mlmoc_core.models") / "data" / "parsec.npz"
_BUILT_IN_NAME, _BUILT_IN_PASSBANDS = "built in", "EDR3"
POINT_COLUMNS = ("log_mass", "g_mag", "bp_mag", "rp_mag")
# The built-in table holds whole numbers of these steps. A giant branch spans so little mass that it needs fine ones.
TABLE_STEPS = np.array([1e-8, 1e-3, 1e-3, 1e-3])[:, None]


@dataclass(frozen=True, eq=False)
class Isochrone:
    """One isochrone, in order of mass.

    Attributes
    ----------
    log_age, metallicity : float
        Log of years, and [M/H] in dex.
    log_mass : numpy.ndarray
        The log of each point's initial mass in solar masses.
    magnitudes : numpy.ndarray
        Rows of absolute G, BP and RP.
    """

    log_age: float
    metallicity: float
    log_mass: np.ndarray
    magnitudes: np.ndarray

    @property
    def colour(self) -> np.ndarray:
        """The BP - RP of each point, without dust."""
        return self.magnitudes[1] - self.magnitudes[2]

    @property
    def turn_off_point(self) -> int:
        """The index of the turn-off, which is the point of the bluest dwarf."""
        return int(self.colour[:N_DWARF_POINTS].argmin())


@dataclass(frozen=True, eq=False)
class Isochrones:
    """A grid of isochrones.

    Attributes
    ----------
    name : str
        The name of its file.
    family : str
        ``"PARSEC"``, ``"MIST"`` or ``"BaSTI"``.
    metallicities, log_ages : numpy.ndarray
        The grid's values of [M/H] and of log age, in rising order.
    points : numpy.ndarray
        For each metallicity and age, rows of log mass and absolute G, BP and RP, at like stages of evolution.
    passbands : str or None
        The Gaia release that defined its G, BP and RP, such as ``"DR2"``; None if its file does not say. DR3 has the
        passbands of ``"EDR3"``.
    """

    name: str
    family: str
    metallicities: np.ndarray
    log_ages: np.ndarray
    points: np.ndarray
    passbands: str | None = None

    @classmethod
    def of(
        cls, name: str, family: str, points: Mapping[tuple[float, float], np.ndarray], passbands: str | None = None
    ) -> "Isochrones":
        """Make a grid from the points for each metallicity and log age. It spans the ages that all of them share."""
        metallicities = np.unique([metallicity for metallicity, _ in points])
        own_ages = [np.sort([age for other, age in points if other == metallicity]) for metallicity in metallicities]
        log_ages = np.unique(np.concatenate(own_ages))
        log_ages = log_ages[(log_ages >= max(map(min, own_ages))) & (log_ages <= min(map(max, own_ages)))]
        if not len(log_ages):
            raise MlmocError("Its metallicities have no range of ages in common.")
        rows = []
        for metallicity, ages in zip(metallicities, own_ages, strict=True):
            own = np.array([points[metallicity, age] for age in ages])
            below, above, share = _bracket(ages, log_ages)
            rows.append((1 - share) * own[below] + share * own[above])
        return cls(name, family, metallicities, log_ages, np.array(rows), passbands)

    def points_at(self, log_ages: ArrayLike, metallicities: ArrayLike) -> np.ndarray:
        """Give the ``points`` of several isochrones, each interpolated between the four around it."""
        younger, older, to_older = _bracket(self.log_ages, log_ages)
        poorer, richer, to_richer = _bracket(self.metallicities, metallicities)
        poor, rich = (
            (1 - to_older) * self.points[row, younger] + to_older * self.points[row, older] for row in (poorer, richer)
        )
        return (1 - to_richer) * poor + to_richer * rich

    def at(self, log_age: float, metallicity: float) -> Isochrone:
        """Give the isochrone of this log age and [M/H]. Beyond the grid, it is the one on the edge."""
        points = self.points_at([log_age], [metallicity])[0]
        return Isochrone(log_age, metallicity, points[0], points[1:])

    def as_table(self) -> pd.DataFrame:
        """Make a table with a row for each point of each isochrone, which `from_table` reads."""
        index = pd.MultiIndex.from_product(
            [[self.family], self.metallicities, self.log_ages, range(N_POINTS)],
            names=["family", "metallicity", "log_age", "point"],
        )
        values = self.points.swapaxes(2, 3).reshape(len(index), -1)
        return pd.DataFrame(values, index, POINT_COLUMNS).reset_index().assign(passbands=self.passbands or "")

    @classmethod
    def from_table(cls, name: str, table: pd.DataFrame) -> "Isochrones":
        """Make a grid of isochrones from the table that `as_table` gives."""
        parts = table.groupby(["metallicity", "log_age"])
        points = {key: part[[*POINT_COLUMNS]].to_numpy().T for key, part in parts}
        first = table.iloc[0]
        # Older saved analyses did not record the passbands.
        passbands = first.get("passbands", _BUILT_IN_PASSBANDS if name == _BUILT_IN_NAME else None)
        return cls.of(name, first["family"], points, passbands or None)


def _bracket(nodes: np.ndarray, values: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the nodes on either side of each value, and how far along from the first it is, shaped to weigh points."""
    place = np.interp(values, nodes, np.arange(len(nodes)))  # type: ignore[arg-type]
    below = np.floor(place).astype(int)
    return below, np.ceil(place).astype(int), (place - below)[:, None, None]


@cache
def built_in_isochrones() -> Isochrones:
    """Load the PARSEC grid that comes with mlmoc, in Gaia's EDR3 bands.

    Returns
    -------
    Isochrones
        Log ages from 6.0 to 10.2, and [M/H] from -2.19 to +0.3.
    """
    with BUILT_IN_TABLE.open("rb") as file, np.load(file) as table:
        points = np.cumsum(table["point_steps"], axis=-1) * TABLE_STEPS
        nodes = table["metallicities"], table["log_ages"]
        return Isochrones(_BUILT_IN_NAME, "PARSEC", *nodes, points, _BUILT_IN_PASSBANDS)
