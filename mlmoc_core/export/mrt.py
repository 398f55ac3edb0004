"""The members as a machine-readable table, for a journal or CDS."""

import io
import math
import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from astropy.table import MaskedColumn, Table
from astropy.units import Unit

from mlmoc_core.analysis.study import Study
from mlmoc_core.exploring.expressions import as_numbers
from mlmoc_core.exploring.meanings import OWN_UNITS
from mlmoc_core.exploring.verdicts import verdict_columns
from mlmoc_core.gaia.stars import UNITS, Stars
from mlmoc_core.io.meanings import GAIA_MEANINGS, position_epoch_yr
from mlmoc_core.support.errors import MlmocError

# Each column's label, and its decimals. The last is a hundredth or less of the smallest errors in Gaia DR3, which are
# near 0.01 mas (3e-9 deg), 0.01 mas/yr, 0.0001 mag and 0.1 km/s.
MEASURED = {
    "ra": ("RAdeg", 11),
    "dec": ("DEdeg", 11),
    "parallax": ("Plx", 4),
    "parallax_error": ("e_Plx", 4),
    "pmra": ("pmRA", 4),
    "pmra_error": ("e_pmRA", 4),
    "pmdec": ("pmDE", 4),
    "pmdec_error": ("e_pmDE", 4),
    "phot_g_mean_mag": ("Gmag", 6),
    "bp_rp": ("BP-RP", 6),
    "radial_velocity": ("RV", 3),
    "ruwe": ("RUWE", 3),
}
_VERDICTS = {
    "tier": ("Tier", "high, moderate, or added by hand"),
    "part": ("Part", "bound, corona, leading or trailing"),
    "rv_outlier": ("RVout", "1 if RV is 3 sigma from the mean"),
    "off_sequence": ("OffSeq", "1 if far from the main sequence"),
    "unreliable_colour": ("BadCol", "1 if BP or RP is unreliable"),
    "white_dwarf_candidate": ("WD", "1 for a white-dwarf candidate"),
    "blue_straggler_candidate": ("BSS", "1 for a blue-straggler candidate"),
    "binary_candidate": ("Bin", "1 for a photometric binary candidate"),
    "mass_msun": ("Mass", "Initial mass; of the primary if Bin is 1"),
    "mass_ratio": ("q", "Mass ratio, if Bin is 1"),
}
# A probability has this many decimals, and so has any other number that a method adds.
SCORE_DECIMALS = 4
# Where a file's errors are unusually small, decimals are added until the smallest has this many figures.
_ERROR_FIGURES = 2
_MOST_DECIMALS = 11


def mrt_bytes(study: Study) -> bytes:
    """Write the members as a machine-readable table, for a journal or CDS.

    Parameters
    ----------
    study : Study

    Returns
    -------
    bytes
        Values are rounded far below their errors, and have no more decimals than the input gave.
    """
    result, stars = study.result, study.result.stars
    if not result.n_members:
        raise MlmocError("There are no members to write.")
    rows, table, formats = np.flatnonzero(result.member), Table(), {}
    epoch_yr, release = position_epoch_yr(stars, result.release), result.settings.gaia_release or stars.release
    if stars.source_id is not None and (ids := stars.source_id.iloc[rows]).notna().any():
        about = "Simulated identifier" if stars.simulated else f"Gaia {release or ''} source_id".replace("  ", " ")
        table["Source"] = MaskedColumn(ids.to_numpy("int64", na_value=0), mask=ids.isna(), description=about)
    columns = {name: stars[name] for name in MEASURED} | verdict_columns(study)
    method = result.method_class
    score = "Prob" if method.gives_probabilities else method.score_name, method.score_description
    own = {column.name: (column.cds_label, column.description) for column in method.columns}
    measured = {name: (label, GAIA_MEANINGS[name].description) for name, (label, _) in MEASURED.items()}
    names, units = {**measured, "probability": score, **own, **_VERDICTS}, UNITS | OWN_UNITS
    for each in stars.joins:
        for column_name in each.names.values():
            key = f"joined {column_name}"
            label = free_label(column_name, ["Source", *(label for label, _ in names.values())])
            names[key], columns[key] = (label, _plain_text(f"From {each.name}")), writable(stars.table[column_name])
            units[key] = _cds_unit(stars.table_units.get(column_name, ""))
    for name, (label, about) in names.items():
        column = pd.Series(columns.get(name, np.nan), range(len(stars))).iloc[rows]
        if (missing := column.isna().to_numpy()).all():
            continue
        is_whole = pd.api.types.is_bool_dtype(column) or pd.api.types.is_integer_dtype(column)
        values = column.astype("Int64").to_numpy("int64", na_value=0) if is_whole else column.to_numpy()
        if values.dtype.kind == "f":
            decimals = min(decimals_given(values[~missing]), _decimals_needed(name, stars, rows))
            formats[label] = f".{decimals}f"
        if name in ("ra", "dec"):
            about += f" at Ep={epoch_yr:.1f}"
        values = values.astype({"f": float, "O": str}.get(values.dtype.kind, int))
        table[label] = MaskedColumn(values, mask=missing, unit=units.get(name) or None, description=about)

    # Left to itself, astropy makes a column of whole numbers too narrow if its first is missing.
    formats |= {label: "d" for label, column in table.columns.items() if column.dtype.kind == "i"}
    with warnings.catch_warnings(action="ignore"):
        table.write(text := io.StringIO(), format="ascii.mrt", formats=formats)
    title = f"Members of {study.title}"
    if stars.simulated:
        title += " (simulated)"
    if result.caveat:
        title += " (unconfirmed)" if result.method_class.searches else f" ({result.caveat.lower()})"
    return text.getvalue().replace("Table:", f"Table: {' '.join(title.split())}", 1).encode("ascii", errors="replace")


def free_label(name: str, taken: list[str]) -> str:
    """Make a label that CDS's format can hold, and that no other column has."""
    label = re.sub(r"[^\w\[\]/+.-]", "_", name, flags=re.ASCII)
    while label in taken:
        label += "_"
    return label


def _plain_text(text: str) -> str:
    return re.sub(r"[^ -~]", "?", text)


def writable(cells: pd.Series) -> pd.Series:
    """Give a joined column as whole numbers, flags, finite floats, or text on one line."""
    if pd.api.types.is_float_dtype(cells):
        return pd.Series(as_numbers(cells))
    return cells if pd.api.types.is_numeric_dtype(cells) else cells.astype("str").map(_plain_text, na_action="ignore")


def _cds_unit(text: str) -> str:
    """Write a joined column's unit as CDS does, or leave it out where CDS has no such unit."""
    with suppress(ValueError):
        return Unit(text).to_string("cds")
    return ""


def _decimals_needed(name: str, stars: Stars, rows: np.ndarray) -> int:
    """Count the decimals that keep all that was measured. A value and its error get the same number."""
    if name not in MEASURED:
        return _MOST_DECIMALS if name.startswith("joined ") else SCORE_DECIMALS
    _, decimals = MEASURED[name]
    error_name = f"{name.removesuffix('_error')}_error"
    if stars.has(error_name) and (errors := stars[error_name][rows][stars[error_name][rows] > 0]).size:
        first_figure = math.ceil(-math.log10(errors.min()))
        decimals = max(decimals, first_figure + _ERROR_FIGURES - 1)
    return min(decimals, _MOST_DECIMALS)


def decimals_given(values: np.ndarray) -> int:
    """Count the decimals that write these values exactly, up to a limit. More would only pad them with zeros."""
    longest = max((len(np.format_float_positional(value).partition(".")[2]) for value in values), default=0)
    return min(max(longest, 1), _MOST_DECIMALS)
