"""Read a catalogue of clusters in any of three layouts, and give it Hunt & Reffert's columns."""

from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.io.files import read_file
from mlmoc_core.io.formats.reading import read_tables
from mlmoc_core.support.errors import MlmocError, naming

# In Hunt & Reffert's catalogue a tidal radius is typically this many half-number radii, which the others give.
_TIDAL_PER_HALF_RADIUS = 3.5
# The Unified Cluster Catalogue takes an entry with a greater P_dup for a second name of another.
_MOST_DUPLICATE_PROBABILITY = 0.5


def read_catalogue(path: str | Path) -> Catalogue:
    """Read Hunt & Reffert's clusters, the Unified Cluster Catalogue or Vasiliev & Baumgardt's, as the columns tell."""
    path = Path(path)
    data = read_file(path)
    with naming(path.name):
        frame = _first_table(data)
        if "rt" in frame:
            return Catalogue(frame, path.name)
        if {"name(s)", "r_50"} <= set(frame):
            names = frame["name(s)"].astype("str").str.replace(r"\s*;.*", "", regex=True)
            is_duplicate = _numbers(frame.get("p_dup", np.zeros(len(frame)))) > _MOST_DUPLICATE_PROBABILITY
            frame = frame.assign(name=names, rt=_tidal_radius_deg(frame["r_50"]))
            return Catalogue(frame, path.name, names[is_duplicate])
        if {"name", "rscale"} <= set(frame):
            frame = frame.rename(columns={"raj2000": "ra_icrs", "dej2000": "de_icrs"})
            return Catalogue(frame.assign(rt=_tidal_radius_deg(frame["rscale"]), type="g"), path.name)
        raise MlmocError(
            "It has no radius of a known catalogue of clusters: Hunt & Reffert's rt, the Unified Cluster Catalogue's"
            " r_50 with Name(s), or the globular clusters' Rscale."
        )


def catalogue_from_bytes(data: bytes, name: str) -> Catalogue:
    """Read Hunt & Reffert's clusters from a file that is already in memory."""
    with naming(name):
        return Catalogue(_first_table(data))


def _first_table(data: bytes) -> pd.DataFrame:
    return next((table.frame for table in read_tables(data)), pd.DataFrame()).rename(columns=str.lower)


def _numbers(cells: object) -> np.ndarray:
    return np.asarray(pd.to_numeric(cells, errors="coerce"), float)


def _tidal_radius_deg(half_radius_arcmin: pd.Series) -> pd.Series:
    """Estimate tidal radii from half-number radii. A cell that is no number is left for `Catalogue` to refuse."""
    numbers = _numbers(half_radius_arcmin)
    return half_radius_arcmin.astype(object).mask(np.isfinite(numbers), _TIDAL_PER_HALF_RADIUS * numbers / 60)
