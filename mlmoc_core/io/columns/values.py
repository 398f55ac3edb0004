"""Turn input columns into plain float arrays in Gaia's units, with impossible values and fillers made missing."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from mlmoc_core.gaia.constants import MAG_PER_RELATIVE_FLUX, VIZIER_G_ERROR_FLOOR_MAG
from mlmoc_core.gaia.stars import KINEMATICS, UNITS
from mlmoc_core.io.cells import as_cells, as_numbers
from mlmoc_core.io.columns.fillers import fillers, is_filled_with_zeros
from mlmoc_core.support.errors import MlmocError

# These stand for a gap even in a single row, where no count of ties could tell.
_PLACEHOLDERS = (999, 999.9, 999.99, 999.999, 9999, 9999.9, 9999.99, 9999.999, 99999, 999999)
# So does any value from this size up. The most metal-poor star that is known has [Fe/H] below -7 only as a limit.
_PLACEHOLDER_FROM = {"mag": 50, "dex": 7}
# Gaia's error in G is a few hundredths of a magnitude at worst. Where most are above this, they are in mmag.
_MOST_G_ERROR_MAG, _MAG_PER_MMAG = 0.15, 1e-3
_MOST_VALUES_NAMED = 6
_SEXAGESIMAL = r"^([-+]?)(\d{1,2})[\s:hd°]+(\d{1,2})[\s:m'′]+(\d{1,2}(?:\.\d*)?)[s\"″]?$"


def read_values(
    frame: pd.DataFrame, columns: Mapping[str, str], units: Mapping[str, str], assigned: Collection[str] = ()
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Read each recognised column that holds anything, by Gaia name, and give notes on what was changed.

    In the ``assigned`` quantities, many stars may truly share a value, which is then not taken for a filler.
    """
    written = {
        name: _floats(frame[column], name, units.get(column)) for name, column in columns.items() if name in UNITS
    }
    has_positions = "ra" in written and "dec" in written
    places = written["ra"][0] + 1j * written["dec"][0] if has_positions else np.arange(len(frame))
    has_kinematics = all(name in written for name in KINEMATICS)
    is_all_zero = has_kinematics and is_filled_with_zeros(*(written[name][0] for name in KINEMATICS))
    values, blanked = {}, {}
    notes: list[str] = []
    for name, (numbers, unit) in written.items():
        column = columns[name]
        factor = _unit_factor(name, column, unit, notes) if unit else _unstated_factor(name, column, numbers, notes)
        blank = _is_placeholder(numbers, name, factor) | (is_all_zero & (name in KINEMATICS))
        if name not in assigned:
            blank |= np.isin(numbers, fillers(name, np.where(blank, np.nan, numbers), places))
        values[name] = np.where(blank, np.nan, numbers) * factor
        if blank.any():
            blanked[column] = numbers[blank]
    if blanked:
        notes.append(_note_on_gaps(blanked))
    _check_positions(values, columns)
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
    number = column.index[row] + 1
    raise MlmocError(f"The column {column.name} holds {cells[row][:40]!r} in row {number}, which is not a number.")


def _is_placeholder(numbers: np.ndarray, name: str, factor: float) -> np.ndarray:
    """Tell the values that no star could have, and the runs of nines that catalogues write for a gap."""
    if "flux" in name or name == "r_med_geo":
        return numbers <= 0
    size = np.abs(numbers)
    blank = (size >= 1e8) | np.isin(np.minimum(size, 1e8).astype("float32"), np.array(_PLACEHOLDERS, "float32"))
    if UNITS[name] in _PLACEHOLDER_FROM:
        blank |= size * factor >= _PLACEHOLDER_FROM[UNITS[name]]
    if name.endswith("_error") or name == "ruwe":
        # The error of a magnitude is so small that it may be rounded to 0.
        blank |= numbers < 0 if UNITS[name] == "mag" else numbers <= 0
    return blank


def _note_on_gaps(blanked: Mapping[str, np.ndarray]) -> str:
    """Name the values that were read as missing, the commonest first, with their columns and numbers of rows."""
    rows_by_value: dict[float, dict[str, int]] = {}
    for column, numbers in blanked.items():
        for value, count in pd.Series(numbers).value_counts().head(_MOST_VALUES_NAMED + 1).items():
            rows_by_value.setdefault(value, {})[column] = count
    commonest = sorted(rows_by_value.items(), key=lambda item: (-sum(item[1].values()), item[0]))
    parts = [
        f"{value:g} in " + ", ".join(f"{column} ({count:,})" for column, count in rows.items())
        for value, rows in commonest[:_MOST_VALUES_NAMED]
    ]
    if len(commonest) > _MOST_VALUES_NAMED:
        parts.append("and others")
    return f"Values that stand for gaps, read as missing, with their numbers of rows: {'; '.join(parts)}."


def _unstated_factor(name: str, column: str, numbers: np.ndarray, notes: list[str]) -> float:
    if name != "phot_g_mean_mag_error":
        return 1.0
    errors = numbers[(numbers > 0) & (numbers < _PLACEHOLDER_FROM["mag"])]
    errors = errors[~np.isin(errors, fillers(name, errors, np.arange(len(errors))))]  # a filler may be most of them
    if not len(errors) or np.median(errors) < _MOST_G_ERROR_MAG:
        return 1.0
    notes.append(f"The errors in the column {column} are too large to be in mag, and are taken as mmag.")
    return _MAG_PER_MMAG


def _unit_factor(name: str, column: str, stated: str, notes: list[str]) -> float:
    if UNITS[name] in ("", "dex"):  # a ratio or its logarithm, a flag, or a flux, of which only ratios are used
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
