"""The member list: every input column, and the verdict on each star."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mlmoc_core.analysis.study import Study
from mlmoc_core.exploring.meanings import OWN_UNITS, own_meanings
from mlmoc_core.exploring.verdicts import verdict_columns
from mlmoc_core.export.summary import summarise
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.formats.names import format_of
from mlmoc_core.io.formats.writers import provenance, table_bytes
from mlmoc_core.io.meanings import GAIA_MEANINGS, Annotations, Meaning, input_meanings, position_epoch_yr, with_main
from mlmoc_core.io.raw import Metadata
from mlmoc_core.methods.method import Method
from mlmoc_core.pipeline.result import Result
from mlmoc_core.support.atomic import write_atomically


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


def member_table(subject: Result | Study, all_stars: bool = False, rows: ArrayLike | None = None) -> pd.DataFrame:
    """Tabulate the members, in the order of the input.

    Parameters
    ----------
    subject : Result or Study
        A `Study` adds what its isochrones and catalogue give.
    all_stars : bool
        Whether to give every input row, and not the members alone.
    rows : numpy.ndarray, optional
        Row numbers in the input, as `select` gives them, to give in place of either.

    Returns
    -------
    pandas.DataFrame
        Every input column, and source_id, ra, dec, probability, member, tier, the flags that apply, and each
        member's mass, and its position and motion relative to the cluster. An input column that has one of these
        names but other values gets the suffix ``_input``.
    """
    return members_export(subject, all_stars, rows).frame


def write_members(
    subject: Result | Study, path: str | Path, all_stars: bool = False, rows: ArrayLike | None = None
) -> None:
    """Write the table of the members that `member_table` gives.

    Parameters
    ----------
    subject : Result or Study
        A `Study` adds what its isochrones and catalogue give.
    path : str or pathlib.Path
        Its extension sets the format: .csv, .ecsv, .fits, .vot or .parquet. All but CSV carry units and settings.
    all_stars : bool
        Whether to give every input row, and not the members alone.
    rows : numpy.ndarray, optional
        Row numbers in the input, as `select` gives them, to give in place of either.
    """
    members_export(subject, all_stars, rows).write(path)


def members_export(subject: Result | Study, all_stars: bool = False, rows: ArrayLike | None = None) -> Export:
    """Make the `member_table` with its units and metadata."""
    study = Study.of(subject)
    if rows is not None:
        return export_rows(study, study.result.stars.rows_from(rows))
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
