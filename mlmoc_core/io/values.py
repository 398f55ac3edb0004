"""Input columns to plain float arrays in Gaia's units, with impossible values caught."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mlmoc_core.gaia.constants import MAG_PER_RELATIVE_FLUX, VIZIER_G_ERROR_FLOOR_MAG
from mlmoc_core.gaia.stars import KINEMATICS, UNITS
from mlmoc_core.io.cells import as_cells, as_numbers
from mlmoc_core.support.errors import MlmocError

_PLACEHOLDERS = (999, 999.9, 999.99, 999.999, 9999, 9999.9, 9999.99, 9999.999, 99999, 999999)
_PLACEHOLDER_MAG = 50
# Gaia's error in G is a few hundredths of a magnitude at worst. Where most are above this, they are in mmag.
_MOST_G_ERROR_MAG, _MAG_PER_MMAG = 0.15, 1e-3
# Rounding makes a few radial velocities exactly 0. More than this number, and this share of the others, are gaps.
_MOST_TRUE_ZEROS, _MOST_ZERO_SHARE = 2, 0.1
_SEXAGESIMAL = r"^([-+]?)(\d{1,2})[\s:hd°]+(\d{1,2})[\s:m'′]+(\d{1,2}(?:\.\d*)?)[s\"″]?$"


def read_values(
    frame: pd.DataFrame, columns: Mapping[str, str], units: Mapping[str, str]
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Each recognised column that holds anything, by Gaia name, and notes on what was changed."""
    values = {}
    notes: list[str] = []
    placeholders = 0
    for name, column in columns.items():
        if name not in UNITS:
            continue
        numbers, unit = _floats(frame[column], name, units.get(column))
        factor = _unit_factor(name, column, unit, notes) if unit else _unstated_factor(name, column, numbers, notes)
        blank = _is_placeholder(numbers, name, factor)
        placeholders += int(blank.sum())
        values[name] = np.where(blank, np.nan, numbers) * factor
    if placeholders:
        notes.append(f"Placeholder values, such as -999 or a magnitude of 99, read as missing: {placeholders:,}.")
    _check_positions(values, columns)
    if all(name in values for name in KINEMATICS):
        _blank_filled_astrometry(values, notes)
    values = {name: column for name, column in values.items() if np.isfinite(column).any()}
    _derive_photometry(values)
    for array in values.values():
        array.flags.writeable = False
    return values, notes


def _floats(column: pd.Series, name: str, unit: str | None) -> tuple[np.ndarray, str | None]:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan), unit
    text = as_cells(column)
    if (numbers := as_numbers(text)) is not None:
        return numbers.to_pandas().to_numpy(float), unit
    cells = text.to_pandas()
    if name in ("ra", "dec") and cells.dropna().str.match(_SEXAGESIMAL).all():
        parts = cells.str.extract(_SEXAGESIMAL)
        size = parts[[1, 2, 3]].astype(float).to_numpy() @ [1, 1 / 60, 1 / 3600]
        return np.where(parts[0] == "-", -size, size), "hourangle" if name == "ra" else "deg"

    # Blame the odd cell out, whichever decimal mark the others use.
    faults = [cells.notna() & pd.to_numeric(c, errors="coerce").isna() for c in (cells, cells.str.replace(",", "."))]
    row = int(min((fault for fault in faults if fault.any()), key=sum, default=cells.notna()).argmax())
    raise MlmocError(f"The column {column.name} holds {cells[row][:40]!r} in row {row + 1}, which is not a number.")


def _is_placeholder(numbers: np.ndarray, name: str, factor: float) -> np.ndarray:
    if "flux" in name or name == "r_med_geo":
        return numbers <= 0
    size = np.abs(numbers)
    blank = (size >= 1e8) | np.isin(np.minimum(size, 1e8).astype("float32"), np.array(_PLACEHOLDERS, "float32"))
    if UNITS[name] == "mag":
        blank |= size * factor >= _PLACEHOLDER_MAG
    if name == "radial_velocity" and (numbers == 0).sum() > max(_MOST_TRUE_ZEROS, _MOST_ZERO_SHARE * (size > 0).sum()):
        blank |= numbers == 0
    if name.endswith("_error") and UNITS[name] != "mag":
        blank |= numbers <= 0
    return blank


def _unstated_factor(name: str, column: str, numbers: np.ndarray, notes: list[str]) -> float:
    errors = numbers[(numbers > 0) & (numbers < _PLACEHOLDER_MAG)] if name == "phot_g_mean_mag_error" else numbers[:0]
    if not len(errors) or np.median(errors) < _MOST_G_ERROR_MAG:
        return 1.0
    notes.append(f"The errors in the column {column} are too large to be in mag, and are taken as mmag.")
    return _MAG_PER_MMAG


def _unit_factor(name: str, column: str, stated: str, notes: list[str]) -> float:
    if not UNITS[name]:  # a ratio, a flag, or a flux, of which only ratios are used
        return 0.01 if stated in ("%", "percent") else 1.0
    if stated == UNITS[name]:
        return 1.0
    from mlmoc_core.io.units import unit_factor  # astropy is slow to load, and most files need no conversion

    return unit_factor(name, column, stated, notes)


def _check_positions(values: dict[str, np.ndarray], columns: Mapping[str, str]) -> None:
    for name, limit_deg in (("ra", 360), ("dec", 90)):
        if name in values and (beyond := np.abs(values[name]) > limit_deg).any():
            row = int(beyond.argmax())
            raise MlmocError(
                f"The column {columns[name]} holds {values[name][row]:g} in row {row + 1}, but {name} cannot pass"
                f" {limit_deg} degrees."
            )
    if "ra" in values:
        values["ra"] %= 360


def _blank_filled_astrometry(values: dict[str, np.ndarray], notes: list[str]) -> None:
    """Gaps filled with zeros or a mean would be a perfectly cold cluster."""
    triples = pd.DataFrame({name: values[name] for name in KINEMATICS})
    pmra, pmdec, parallax = (values[name] for name in KINEMATICS)
    filled = (pmra == pmdec) & (pmra == parallax) & np.isin(pmra, (0, -99, 99, -99.9, 99.9, -99.99, 99.99))
    # Copies of one star share its position too, and count once.
    shared = triples[~filled & triples["pmra"].duplicated(keep=False)]
    places = {name: values[name][shared.index] for name in ("ra", "dec") if name in values}
    counts = shared[~shared.assign(**places).duplicated()].value_counts()
    commonest, runner_up = [*counts.iloc[:2], 0, 0][:2]
    if max(10, 5 * runner_up) <= commonest < triples[~filled].count().min():
        filled |= (triples.to_numpy() == counts.index[0]).all(axis=1)
    if filled.any():
        for name in KINEMATICS:
            values[name][filled] = np.nan
        notes.append(f"Rows whose proper motion and parallax are one filler value, read as missing: {filled.sum():,}.")


def _derive_photometry(values: dict[str, np.ndarray]) -> None:
    if "phot_bp_mean_mag" in values and "phot_rp_mean_mag" in values:
        values.setdefault("bp_rp", values["phot_bp_mean_mag"] - values["phot_rp_mean_mag"])
    if "phot_g_mean_flux" in values and "phot_g_mean_flux_error" in values:
        values.setdefault("phot_g_mean_flux_over_error", values["phot_g_mean_flux"] / values["phot_g_mean_flux_error"])
    if "phot_g_mean_flux_over_error" in values:
        values["phot_g_mean_mag_error"] = MAG_PER_RELATIVE_FLUX / values["phot_g_mean_flux_over_error"]
    elif "phot_g_mean_mag_error" in values:
        error = values["phot_g_mean_mag_error"]
        # Take VizieR's floor out, so that the cut keeps the same stars wherever the file came from.
        if 0.95 < np.nanmin(error) / VIZIER_G_ERROR_FLOOR_MAG < 1.1:
            values["phot_g_mean_mag_error"] = np.sqrt(np.maximum(error**2 - VIZIER_G_ERROR_FLOOR_MAG**2, 0))
