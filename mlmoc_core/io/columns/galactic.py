"""Compute RA and Dec for a table that has only Galactic coordinates."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from mlmoc_core.io.columns.matching import gaia_names, plain_name, units_in_names
from mlmoc_core.io.columns.values import read_values
from mlmoc_core.io.raw import RawTable

# Pairs of names for the longitude and the latitude, without case or punctuation.
_PAIRS = (("l", "b"), ("glon", "glat"), ("ldeg", "bdeg"), ("gall", "galb"), ("gl", "gb"), ("lii", "bii"))


def with_equatorial_positions(raw: RawTable, given: Mapping[str, str]) -> RawTable:
    """Add the columns ra and dec to a table that has l and b in their place. ``given`` is the user's own mapping."""
    frame = raw.frame
    if {"ra", "dec"} & (gaia_names(frame.columns) | given.keys()):
        return raw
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
