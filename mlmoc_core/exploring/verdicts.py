"""The columns that mlmoc adds to the input: its verdict on each star, and what it measures of each member."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mlmoc_core.analysis.population.dynamics import inside_jacobi_radius
from mlmoc_core.analysis.study import Study
from mlmoc_core.exploring.meanings import STATE_COLUMNS
from mlmoc_core.gaia.constants import HIGH_RUWE
from mlmoc_core.pipeline.tiers import Tier

# A sparse column is given as the rows that have a value, and those values.
_Assessed = tuple[np.ndarray, np.ndarray]


def verdict_columns(study: Study) -> dict[str, ArrayLike]:
    """Make the columns that mlmoc adds to the input, with a value for every row."""
    sparse, n_rows = (
        _on_the_isochrone(study) | _relative_to_the_cluster(study) | _in_space(study),
        len(study.result.stars),
    )
    return quick_columns(study) | {name: _empty_but_for(*assessed, n_rows) for name, assessed in sparse.items()}


def quick_columns(study: Study) -> dict[str, ArrayLike]:
    """Make those of the `verdict_columns` that do not wait for the isochrone fit, which is slow."""
    result, stars = study.result, study.result.stars

    def flag(rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows, minlength=len(stars)) > 0

    columns: dict[str, ArrayLike] = {"probability": result.probability}
    own = {column.name: column.values(stars, result.fit) for column in result.method_class.columns}
    columns |= {name: values for name, values in own.items() if values is not None}
    columns["member"] = result.member
    columns["tier"] = pd.array([tier.name.lower() for tier in Tier], dtype="str")[result.tier - min(Tier)]
    if stars.has("ruwe"):
        columns["high_ruwe"] = stars["ruwe"] > HIGH_RUWE
    if study.photometric_flags:
        columns |= {name: flag(rows) for name, rows in vars(study.photometric_flags).items()}
    if study.velocities:
        columns["rv_outlier"] = flag(study.velocities.rows[~study.velocities.agrees])
    return columns


def _empty_but_for(rows: np.ndarray, values: np.ndarray, n_rows: int) -> ArrayLike:
    """Spread values over a whole column. A star that was not assessed is neither true nor false, nor a number."""
    if values.dtype.kind == "U":
        return pd.Series(values, rows, "str").reindex(range(n_rows)).array
    column = np.full(n_rows, np.nan)
    column[rows] = values
    return pd.arrays.BooleanArray(column == 1, np.isnan(column)) if values.dtype == bool else column


def _on_the_isochrone(study: Study) -> dict[str, _Assessed]:
    if (masses := study.masses_with_tails) is None:
        return {}
    stragglers, binaries, no_rows = study.stragglers, study.binaries, np.array([], int)
    judged, paired = stragglers.assessed if stragglers else no_rows, binaries.rows if binaries else no_rows
    return {
        "blue_straggler_candidate": (judged, np.isin(judged, stragglers.candidates if stragglers else [])),
        "binary_candidate": (paired, np.isin(paired, binaries.candidates if binaries else [])),
        "binary_probability": (paired, binaries.probability if binaries else no_rows),
        "mass_msun": (masses.rows, masses.mass_msun),
        "mass_error_msun": (masses.rows, masses.error_msun),
        "mass_ratio": (paired, binaries.mass_ratio if binaries else no_rows),
    }


def _relative_to_the_cluster(study: Study) -> dict[str, _Assessed]:
    if (relative := study.relative) is None:
        return {}
    pairs = {
        ("offset_east_pc", "offset_north_pc"): relative.offsets_pc,
        ("along_orbit_pc", "across_orbit_pc"): relative.orbit_offsets_pc,
        ("motion_east_km_s", "motion_north_km_s"): relative.velocities_km_s,
    }
    columns = {
        name: (relative.rows, values)
        for names, both in pairs.items()
        if both is not None
        for name, values in zip(names, both.T, strict=True)
    }
    if study.jacobi_radius_pc:
        columns["inside_jacobi_radius"] = inside_jacobi_radius(relative, study.jacobi_radius_pc)
    return columns


def _in_space(study: Study) -> dict[str, _Assessed]:
    if (tails := study.tails) is None:
        return {}
    columns = {
        "part": tails.part,
        "along_tail_pc": tails.along_pc,
        **dict(zip(STATE_COLUMNS, tails.states.T, strict=True)),
    }
    return {name: (tails.rows[tails.is_member], values[tails.is_member]) for name, values in columns.items()}
