"""The member list: every input column, and the verdict on each star."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mlmoc_core.analysis.population.dynamics import inside_jacobi_radius
from mlmoc_core.analysis.study import Study
from mlmoc_core.export.meanings import OWN_UNITS, STATE_COLUMNS, own_meanings
from mlmoc_core.export.summary import summarise
from mlmoc_core.gaia.constants import HIGH_RUWE
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.formats.names import format_of
from mlmoc_core.io.formats.writers import provenance, table_bytes
from mlmoc_core.io.meanings import GAIA_MEANINGS, Annotations, Meaning, input_meanings, position_epoch_yr, with_main
from mlmoc_core.io.raw import Metadata
from mlmoc_core.methods.method import Method
from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.tiers import Tier
from mlmoc_core.support.atomic import write_atomically

# A sparse column is given as the rows that have a value, and those values.
_Assessed = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Export:
    """A table with its units and metadata, ready to be written in any format."""

    frame: pd.DataFrame
    units: Mapping[str, str]
    metadata: Metadata
    annotations: Annotations | None = None

    def to_bytes(self, file_format: str) -> bytes:
        """Encode the table as ``"csv"``, ``"ecsv"``, ``"fits"``, ``"vot"`` or ``"parquet"``."""
        return table_bytes(self.frame, self.units, self.metadata, file_format, self.annotations)

    def write(self, path: str | Path) -> None:
        """Write the table as .csv, .ecsv, .fits, .vot or .parquet. All but CSV carry units, settings and version."""
        write_atomically(Path(path), self.to_bytes(format_of(Path(path))))


def member_table(subject: Result | Study, all_stars: bool = False) -> pd.DataFrame:
    """Tabulate the members, in the order of the input.

    Parameters
    ----------
    subject : Result or Study
        A `Study` adds what its isochrones and catalogue give.
    all_stars : bool
        Whether to give every input row, and not the members alone.

    Returns
    -------
    pandas.DataFrame
        Every input column, and source_id, ra, dec, probability, member, tier, the flags that apply, and each
        member's mass, and its position and motion relative to the cluster. An input column that has one of these
        names but other values gets the suffix ``_input``.
    """
    return members_export(subject, all_stars).frame


def write_members(subject: Result | Study, path: str | Path, all_stars: bool = False) -> None:
    """Write the table of the members that `member_table` gives.

    Parameters
    ----------
    subject : Result or Study
        A `Study` adds what its isochrones and catalogue give.
    path : str or pathlib.Path
        Its extension sets the format: .csv, .ecsv, .fits, .vot or .parquet. All but CSV carry units and settings.
    all_stars : bool
        Whether to give every input row, and not the members alone.
    """
    members_export(subject, all_stars).write(path)


def members_export(subject: Result | Study, all_stars: bool = False) -> Export:
    """Make the `member_table` with its units and metadata."""
    study = Study.of(subject)
    return export_rows(study, slice(None) if all_stars else np.flatnonzero(study.result.member))


def export_rows(study: Study, rows: np.ndarray | slice, more: Mapping[str, ArrayLike] | None = None) -> Export:
    """Make some rows of the member table. ``more`` adds columns, with a value for every row of the input."""
    result, stars, summary = study.result, study.result.stars, summarise(study)
    settings = summary.pop("settings")
    metadata = provenance(stars) | {"SETTINGS": json.dumps(settings), "SUMMARY": json.dumps(summary)}
    if study.match:
        metadata["OBJECT"] = study.name
    frame, units, meanings = beside_input(stars, result.method_class, verdict_columns(study) | dict(more or {}), rows)
    description = f"Membership of {study.title}"
    annotations = Annotations(study.file_stem, description, position_epoch_yr(stars, result.release), meanings)
    return Export(frame, units, metadata, annotations)


def verdict_columns(study: Study) -> dict[str, ArrayLike]:
    """Make the columns that mlmoc adds to the input, with a value for every row."""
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
    for name, (rows, values) in (_on_the_isochrone(study) | _relative_to_the_cluster(study) | _in_space(study)).items():
        columns[name] = _empty_but_for(rows, values, len(stars))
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


def beside_input(
    stars: Stars, method: type[Method], trailing: Mapping[str, ArrayLike], rows: np.ndarray | slice
) -> tuple[pd.DataFrame, dict[str, str], dict[str, Meaning]]:
    """Put the input's columns between mlmoc's own, and give the table with each column's unit and meaning."""
    leading = {"source_id": stars.source_id, "ra": stars["ra"], "dec": stars["dec"]}
    own = pd.DataFrame({name: column for name, column in {**leading, **trailing}.items() if column is not None})
    table, units, meanings = stars.table, dict(stars.table_units), input_meanings(stars)
    for name in own.columns.intersection(table.columns):
        if name in leading and _same(table[name], own[name]):
            table = table.drop(columns=name)
            continue
        renamed = f"{name}_input"
        while renamed in table:
            renamed += "_"
        table = table.rename(columns={name: renamed})
        units[renamed] = units.pop(name, "")
        meanings[renamed] = meanings.pop(name)
    parts = [part.iloc[rows] for part in (own.filter(leading), table, own.filter(trailing))]
    frame = pd.concat(parts, axis=1).reset_index(drop=True)

    main = {name: name for name in leading if name in own}
    meanings |= {name: GAIA_MEANINGS[name] for name in main}
    meanings |= {name: meaning for name, meaning in own_meanings(method).items() if name in trailing}
    units |= {name: unit for name, unit in OWN_UNITS.items() if name in trailing}
    return frame, units | {"ra": "deg", "dec": "deg"}, with_main(meanings, {**stars.columns, **main})


def _same(given: pd.Series, own: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(given):
        return given.fillna("").eq(own.astype("str").fillna("")).all()
    return bool((given.isna() == own.isna()).all() and (given.dropna() == own.dropna()).all())
