"""Compute RA and Dec for a table that has its positions in another form: Galactic, or split into several columns."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from mlmoc_core.io.columns.matching import gaia_names, plain_name, units_in_names
from mlmoc_core.io.columns.values import read_values
from mlmoc_core.io.raw import RawTable

# Pairs of names for the longitude and the latitude, without case or punctuation.
_PAIRS = (("l", "b"), ("glon", "glat"), ("ldeg", "bdeg"), ("gall", "galb"), ("gl", "gb"), ("lii", "bii"))
# A journal's machine-readable table splits a position into these columns, and a sign.
_RA_PARTS, _DEC_PARTS, _DEC_SIGN = ["RAh", "RAm", "RAs"], ["DEd", "DEm", "DEs"], "DE-"


def with_equatorial_positions(raw: RawTable, given: Mapping[str, str]) -> RawTable:
    """Add the columns ra and dec to a table that has others in their place. ``given`` is the user's own mapping."""
    frame = raw.frame
    if "ra" in gaia_names(frame.columns) or {"ra", "dec"} & given.keys():
        return raw
    if {*_RA_PARTS, *_DEC_PARTS, _DEC_SIGN} <= set(frame):
        return _from_parts(raw)
    return raw if "dec" in gaia_names(frame.columns) else _from_galactic(raw)


def _from_parts(raw: RawTable) -> RawTable:
    frame = raw.frame
    hours, size_deg = (
        frame[parts].apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan) @ [1, 1 / 60, 1 / 3600]
        for parts in (_RA_PARTS, _DEC_PARTS)
    )
    # In a text table a lone minus sign is read as an empty cell. So an empty one is north only beside a minus sign.
    signs = frame[_DEC_SIGN].astype("str").str.strip()
    is_north = (signs != "-" if (signs == "-").any() else signs == "+").to_numpy(bool)
    return replace(raw, frame=frame.assign(ra=15 * hours, dec=np.where(is_north, size_deg, -size_deg)))


def _from_galactic(raw: RawTable) -> RawTable:
    frame = raw.frame
    # Lower case wins, as a column B beside b is a magnitude.
    numeric = (column for column in sorted(frame.columns) if pd.api.types.is_numeric_dtype(frame[column]))
    named = {plain_name(column): column for column in numeric}
    pair = next(([named[name] for name in pair] for pair in _PAIRS if set(pair) <= named.keys()), None)
    if pair is None:
        return raw
    angles_deg, _ = read_values(frame, dict(zip(("ra", "dec"), pair, strict=True)), units_in_names(pair) | raw.units)
    if len(angles_deg) < len(pair):
        return raw

    from astropy.coordinates import SkyCoord  # slow to load

    icrs = SkyCoord(angles_deg["ra"], angles_deg["dec"], unit="deg", frame="galactic").icrs
    note = f"RA and Dec are computed from the Galactic coordinates in {' and '.join(pair)}."
    return replace(raw, frame=frame.assign(ra=icrs.ra.deg, dec=icrs.dec.deg), notes=(*raw.notes, note))
