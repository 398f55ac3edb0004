"""The member list: every input column, and the verdict on each star."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.atomic import write_atomically
from mlmoc_core.export.summary import summarise
from mlmoc_core.export.writers import format_of, provenance, table_bytes
from mlmoc_core.methods.tiers import Tier
from mlmoc_core.result import Result


def member_table(result: Result, all_stars: bool = False) -> pd.DataFrame:
    """The members, or every input row, in the order of the input.

    It has every input column, and source_id, ra, dec, probability, member and tier. An input column that has one of
    these names but other values gets the suffix ``_input``.
    """
    return _with_units(result, all_stars)[0]


def members_bytes(result: Result, file_format: str, all_stars: bool = False) -> bytes:
    summary = summarise(result)
    settings = summary.pop("settings")
    metadata = provenance(result.stars) | {"SETTINGS": json.dumps(settings), "SUMMARY": json.dumps(summary)}
    return table_bytes(*_with_units(result, all_stars), metadata, file_format)


def write_members(result: Result, path: str | Path, all_stars: bool = False) -> None:
    """Write `member_table` as .csv, .ecsv, .fits, .vot or .parquet. All but CSV carry units, settings and version."""
    write_atomically(Path(path), members_bytes(result, format_of(Path(path)), all_stars))


def _with_units(result: Result, all_stars: bool) -> tuple[pd.DataFrame, dict[str, str]]:
    stars = result.stars
    leading = {"source_id": stars.source_id, "ra": stars["ra"], "dec": stars["dec"]}
    trailing = {
        "probability": result.probability,
        "member": result.member,
        "tier": pd.Series([tier.name.lower() for tier in Tier], dtype="str").array[result.tier],
    }
    own = pd.DataFrame({name: column for name, column in (leading | trailing).items() if column is not None})
    table, units = stars.table, dict(stars.table_units)
    for name in own.columns.intersection(table.columns):
        if name in leading and _same(table[name], own[name]):
            table = table.drop(columns=name)
            continue
        renamed = f"{name}_input"
        while renamed in table:
            renamed += "_"
        table = table.rename(columns={name: renamed})
        units[renamed] = units.pop(name, "")
    parts = [own.filter(leading), table, own.filter(trailing)]
    rows = slice(None) if all_stars else np.flatnonzero(result.member)
    return pd.concat([part.iloc[rows] for part in parts], axis=1).reset_index(drop=True), units | {
        "ra": "deg",
        "dec": "deg",
    }


def _same(given: pd.Series, own: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(given):
        return given.fillna("").eq(own.astype("str").fillna("")).all()
    return bool((given.isna() == own.isna()).all() and (given.dropna() == own.dropna()).all())
