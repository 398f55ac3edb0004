"""The members as a machine-readable table, for a journal or CDS."""

import io
import warnings

import numpy as np
import pandas as pd
from astropy.table import MaskedColumn, Table

from mlmoc_core.analysis.study import Study
from mlmoc_core.export.members import verdict_columns
from mlmoc_core.gaia.stars import UNITS
from mlmoc_core.support.errors import MlmocError

_MEASURED = {
    "ra": ("RAdeg", "Right ascension (ICRS)"),
    "dec": ("DEdeg", "Declination (ICRS)"),
    "parallax": ("Plx", "Parallax, with no zero-point correction"),
    "parallax_error": ("e_Plx", "Error of Plx"),
    "pmra": ("pmRA", "Proper motion in RA, times cos Dec"),
    "pmra_error": ("e_pmRA", "Error of pmRA"),
    "pmdec": ("pmDE", "Proper motion in Dec"),
    "pmdec_error": ("e_pmDE", "Error of pmDE"),
    "phot_g_mean_mag": ("Gmag", "Gaia G magnitude"),
    "bp_rp": ("BP-RP", "Gaia colour"),
    "radial_velocity": ("RV", "Radial velocity"),
    "ruwe": ("RUWE", "Renormalised unit weight error"),
}
_VERDICTS = {
    "tier": ("Tier", "high, moderate, or added by hand"),
    "rv_outlier": ("RVout", "1 if RV is 3 sigma from the mean"),
    "off_sequence": ("OffSeq", "1 if far from the main sequence"),
    "unreliable_colour": ("BadCol", "1 if BP or RP is unreliable"),
    "white_dwarf_candidate": ("WD", "1 for a white-dwarf candidate"),
    "blue_straggler_candidate": ("BSS", "1 for a blue-straggler candidate"),
    "binary_candidate": ("Bin", "1 for a photometric binary candidate"),
}
_MOST_DECIMALS = 20


def mrt_bytes(study: Study) -> bytes:
    """The members as a machine-readable table, for a journal or CDS.

    Parameters
    ----------
    study : Study

    Returns
    -------
    bytes
        Each column has as many decimals as it needs to read back exactly.
    """
    result, stars = study.result, study.result.stars
    if not result.n_members:
        raise MlmocError("There are no members to write.")
    rows, table, formats = np.flatnonzero(result.member), Table(), {}
    if stars.source_id is not None and (ids := stars.source_id.iloc[rows]).notna().any():
        about = (
            "Simulated identifier" if stars.simulated else f"Gaia {stars.release or ''} source_id".replace("  ", " ")
        )
        table["Source"] = MaskedColumn(ids.to_numpy("int64", na_value=0), mask=ids.isna(), description=about)
    columns = {name: stars[name] for name in _MEASURED} | verdict_columns(study)
    method = result.method_class
    score = "Prob" if method.gives_probabilities else method.score_name, method.score_description
    own = {column.name: (column.cds_label, column.description) for column in method.columns}
    names = {**_MEASURED, "probability": score, **own, **_VERDICTS}
    for name, (label, about) in names.items():
        values = np.asarray(columns.get(name, np.full(len(stars), np.nan)))[rows]
        if (missing := pd.isna(values)).all():
            continue
        if values.dtype.kind == "f":
            formats[label] = f".{_decimals(values[~missing])}f"
        values = values.astype({"f": float, "O": str}.get(values.dtype.kind, int))
        table[label] = MaskedColumn(values, mask=missing, unit=UNITS.get(name) or None, description=about)

    with warnings.catch_warnings(action="ignore"):
        table.write(text := io.StringIO(), format="ascii.mrt", formats=formats)
    title = f"Members of {stars.name}"
    if stars.simulated:
        title += " (simulated)"
    if not result.detected:
        title += " (unconfirmed)"
    return text.getvalue().replace("Table:", f"Table: {' '.join(title.split())}", 1).encode("ascii", errors="replace")


def _decimals(values: np.ndarray) -> int:
    longest = max(len(np.format_float_positional(value).partition(".")[2]) for value in values)
    return min(max(longest, 1), _MOST_DECIMALS)
