"""Join any table with ids or positions to a field."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mlmoc_core.gaia.joined import IS_AMBIGUOUS, SEPARATION, SPECTROSCOPIC, Join
from mlmoc_core.gaia.stars import KINEMATICS, Stars
from mlmoc_core.io.columns.fillers import without_runs_of_nines
from mlmoc_core.io.columns.matching import match_columns, plain_name
from mlmoc_core.io.files import read_file
from mlmoc_core.io.joins.attaching import FROM_SPECTRA, attached, with_joins
from mlmoc_core.io.joins.identities import IDENTIFYING, Identities, read_identities, table_naming_stars
from mlmoc_core.io.joins.matching import MatchedRows, match_rows
from mlmoc_core.io.raw import RawTable, check_size, from_memory
from mlmoc_core.support.digests import content_digest
from mlmoc_core.support.errors import MlmocError, naming

if TYPE_CHECKING:
    from astropy.table import Table

# A table with these extinctions is Gaia's own at VizieR, whose [Fe/H] is from the colours and not from spectra.
_BESIDE_PHOTOMETRIC_FE_H = {"a0", "ag"}


def join(
    stars: Stars,
    table: "str | Path | Table | pd.DataFrame",
    columns: Mapping[str, str] | None = None,
    radius_arcsec: float | None = None,
    name: str | None = None,
) -> Stars:
    """Give a field's stars the columns of another table, such as a survey's radial velocities.

    Rows are matched by id within a Gaia release, and else by position at the table's own epoch. Several rows of one
    star are combined. Radial velocities and [Fe/H] under their usual names are used, with their errors.

    Parameters
    ----------
    stars : Stars
        The field, which is not changed.
    table : str, pathlib.Path, astropy.table.Table or pandas.DataFrame
        A table with Gaia ids, RA and Dec, or l and b; or a file of one, in any format that `read_stars` reads.
    columns : mapping, optional
        Its columns that have other names, such as ``{"radial_velocity": "vrad", "fe_h": "met"}``. Empty text leaves
        one unused.
    radius_arcsec : float, optional
        The radius of a match by position. By default it is 1″, or up to 3″ for positions that were rounded.
    name : str, optional
        What to call the table. By default it is the file's name.

    Returns
    -------
    Stars
        The same rows, whose ``table`` has the new columns. The last of its ``joins`` can ``describe()`` the match.
    """
    if not isinstance(stars, Stars):
        raise MlmocError("join takes Stars, which read_stars, fetch_stars and stars_from_table make.")
    if isinstance(table, str | Path):
        return join_bytes(stars, read_file(Path(table)), name or Path(table).name, columns, radius_arcsec)
    return join_raw(stars, from_memory(table), name or "a table", columns or {}, radius_arcsec)


def join_bytes(
    stars: Stars, data: bytes, name: str, columns: Mapping[str, str] | None = None, radius_arcsec: float | None = None
) -> Stars:
    """Join a file that is already in memory, such as an upload, as `join` does."""
    with naming(name):
        raw = table_naming_stars(data)
    return join_raw(stars, raw, name, columns or {}, radius_arcsec, content_digest(data))


def join_raw(
    stars: Stars, raw: RawTable, name: str, columns: Mapping[str, str], radius_arcsec: float | None, digest: str = ""
) -> Stars:
    """Join a table that has been read, as `join` does."""
    with naming(name):
        check_size(rows=len(raw.frame))
        listed = read_identities(raw, columns)
        found = match_rows(stars, listed, radius_arcsec)
        is_kept = (found.rows >= 0) & ~_is_a_neighbours(found, listed)
        table = without_runs_of_nines(raw.frame)[is_kept]
        if listed.positions_deg:
            table = table.assign(**{SEPARATION: found.separation_arcsec[is_kept].round(3)})
        if found.matching.n_ambiguous:
            table = table.assign(**{IS_AMBIGUOUS: found.is_ambiguous[is_kept]})
        units, notes = raw.units | {SEPARATION: "arcsec"}, (*raw.notes, *listed.notes)
        rows, quantities = found.rows[is_kept], _quantities_in(raw.frame, columns)
        joined = attached(stars, Join(name, rows, table, units, quantities, found.matching, notes, digest))
        _check_used(joined.joins[-1], columns)
        return joined


def with_join_columns(stars: Stars, number: int, columns: Mapping[str, str]) -> Stars:
    """Take other columns of one of a field's joins as these quantities. Empty text leaves a quantity without one."""
    joins, changed = list(stars.joins), {name.removesuffix("_error") for name in columns}
    with naming(joins[number].name):
        unchanged = dict.fromkeys(SPECTROSCOPIC, "") | dict(joins[number].columns)
        kept = {name: column for name, column in unchanged.items() if name.removesuffix("_error") not in changed}
        joins[number] = replace(joins[number], columns=_quantities_in(joins[number].table, kept | dict(columns)))
        stars = with_joins(stars, joins)
        _check_used(stars.joins[number], columns)
        return stars


def _quantities_in(frame: pd.DataFrame, given: Mapping[str, str]) -> dict[str, str]:
    """Find a table's columns of quantities from spectra by their names, and add any others that are given."""
    if refused := [name for name in given if given[name] and name.removesuffix("_error") in KINEMATICS]:
        raise MlmocError(f"A joined table cannot give {refused[0]}, as the astrometry must be the field's own.")
    given = {name: column for name, column in given.items() if name not in IDENTIFYING}
    if "fe_h" not in given and not _BESIDE_PHOTOMETRIC_FE_H.isdisjoint(map(plain_name, frame)):
        given |= {"fe_h": "", "fe_h_error": ""}
    words = [name for name, cells in frame.select_dtypes(["str", "object"]).items() if not _has_digits(cells)]
    return match_columns(frame.drop(columns=set(words) - set(given.values())), given, required=(), among=FROM_SPECTRA)


def _has_digits(cells: pd.Series) -> bool:
    """Tell a column of measurements from one of words, such as a flag that is called RV."""
    return bool(cells.dropna().head(100).astype("str").str.contains(r"\d").any())


def _check_used(join: Join, given: Mapping[str, str]) -> None:
    """Raise `MlmocError` if a column that the user named could not be used, though some stars matched."""
    for quantity in SPECTROSCOPIC:
        if given.get(quantity) and join.table[join.columns[quantity]].notna().any() and quantity not in join.supplied:
            raise MlmocError(join.remarks[quantity])


def _is_a_neighbours(found: MatchedRows, listed: Identities) -> np.ndarray:
    """Mark the rows whose id shows that they are not of the star that they matched, as a nearer row has another."""
    if not listed.id_columns or listed.positions_deg is None:
        return np.zeros(len(listed), bool)
    nearest_first = np.argsort(found.separation_arcsec, kind="stable")
    ids = listed.id_columns[0].ids.iloc[nearest_first]
    differs = ids != ids.groupby(found.rows[nearest_first]).transform("first")
    return differs.sort_index().to_numpy(bool, na_value=False)
