"""Read a catalogue of clusters in any of three layouts, and give it Hunt & Reffert's columns."""

import numpy as np
import pandas as pd

from mlmoc_core.io.catalogues.catalogue import TIDAL_PER_HALF_RADIUS, Catalogue, numbers_in
from mlmoc_core.io.catalogues.credit import GLOBULARS_CREDIT, HUNT_REFFERT_CREDIT, UCC_CREDIT
from mlmoc_core.io.formats.reading import read_tables
from mlmoc_core.support.errors import MlmocError, naming

# These columns tell Hunt & Reffert's own table from one that a user has made in its layout.
_HUNT_REFFERT_COLUMNS = {"allnames", "cst"}
# The Unified Cluster Catalogue (UCC) takes an entry with a greater P_dup for a second name of another.
_MOST_DUPLICATE_PROBABILITY = 0.5
# It gives a median radial velocity no error. Gaia's velocities of one cluster's members scatter by about this much.
_VELOCITY_SCATTER_KM_S = 8.0
# Its flag bad_oc marks a likely asterism, moving group or artefact.
_TYPE_BY_BAD_OC = {"y": "likely not an open cluster", "n": "open cluster"}


def catalogue_from_bytes(data: bytes, name: str, own_label: str | None = None) -> Catalogue:
    """Read a catalogue of clusters from a file's content. The columns tell which catalogue it is.

    A table that only borrows Hunt & Reffert's layout gets ``own_label``, which is by default the file's ``name``.
    """
    with naming(name):
        frame = next((table.frame for table in read_tables(data)), pd.DataFrame()).rename(columns=str.lower)
        frame = frame.loc[:, ~frame.columns.duplicated()]
        if "rt" in frame:
            is_theirs = _HUNT_REFFERT_COLUMNS & set(frame)
            return Catalogue(frame, HUNT_REFFERT_CREDIT.label if is_theirs else own_label or name)
        if {"name(s)", "r_50"} <= set(frame):
            return _unified(frame)
        if {"name", "rscale"} <= set(frame):
            return _globulars(frame)
        raise MlmocError(
            "It has no radius of a known catalogue of clusters: Hunt & Reffert's rt, the Unified Cluster Catalogue's"
            " r_50 with Name(s), or the globular clusters' Rscale."
        )


def _unified(frame: pd.DataFrame) -> Catalogue:
    """Convert the Unified Cluster Catalogue, whose ages are in Myr and whose first name for a cluster is its own."""
    names = frame["name(s)"].astype("str")
    is_duplicate = numbers_in(frame, "p_dup") > _MOST_DUPLICATE_PROBABILITY
    flags = frame.reindex(columns=["bad_oc"])["bad_oc"].astype("str").str.strip().str.lower()
    # It rounds both to whole numbers, so 0 is no measurement.
    age_myr, mass_msun = (numbers_in(frame, name).where(lambda each: each > 0) for name in ("age_[myr]", "mass_[msun]"))
    converted = frame.assign(
        name=names.str.replace(r"\s*;.*", "", regex=True),
        allnames=names.str.replace(";", ","),
        rt=_tidal_radius_deg(frame, "r_50"),
        type=flags.map(_TYPE_BY_BAD_OC).mask(is_duplicate & (flags == "n")),  # it does not judge a duplicate
        logage50=np.log10(1e6 * age_myr).round(3),
        av50=numbers_in(frame, "av_[mag]"),
        masstot=mass_msun,
        e_rv=_VELOCITY_SCATTER_KM_S / np.sqrt(numbers_in(frame, "n_rv")),
    )
    return Catalogue(converted, UCC_CREDIT.label, is_duplicate)


def _globulars(frame: pd.DataFrame) -> Catalogue:
    """Convert Vasiliev & Baumgardt's table of globular clusters."""
    frame = frame.rename(columns={"raj2000": "ra_icrs", "dej2000": "de_icrs", "oname": "allnames"})
    return Catalogue(frame.assign(rt=_tidal_radius_deg(frame, "rscale"), type="g"), GLOBULARS_CREDIT.label)


def _tidal_radius_deg(frame: pd.DataFrame, half_radius_column: str) -> pd.Series:
    """Estimate tidal radii from a column of half-number radii in arcmin."""
    return TIDAL_PER_HALF_RADIUS * numbers_in(frame, half_radius_column) / 60
