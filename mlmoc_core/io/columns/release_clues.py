"""Work out which Gaia release a table's values are from, when its columns hold clues to one or to several."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from mlmoc_core.io.columns.matching import gaia_names, plain_name
from mlmoc_core.io.raw import releases_at

# The names of a column of epochs, without case or punctuation.
EPOCH_COLUMNS = ("refepoch", "epoch")
# Columns that DR2 has and later releases lack, without case or punctuation.
_ONLY_IN_DR2 = {"teffval", "agval", "ebpminrpval", "radiusval", "lumval", "astrometricpseudocolour"}


@dataclass(frozen=True)
class ReleaseClues:
    """What a table tells of the Gaia release of its values."""

    release: str | None  # None if the table does not tell
    id_column: str | None  # the one to take ids from, where the columns' names say which release each is of
    notes: tuple[str, ...]  # for the user, where the clues differ


def release_named_in(text: object) -> str | None:
    """Find the release in a name such as ``dr3_source_id``, or in a designation such as ``Gaia EDR3 123``."""
    found = re.search(r"(?:(?<!SOURC)E)?DR\d", str(text).upper())  # the e of SourceDR3 is not that of EDR3
    return found[0] if found else None


def read_release(frame: pd.DataFrame, columns: Mapping[str, str], stated: str | None) -> ReleaseClues:
    """Weigh a table's clues to its release. ``stated`` is what the file's own metadata says, and that decides.

    The epoch of the positions comes next, as it belongs to the values. Ids count for less: a cross-match brings those
    of other releases. Among several, the newest is taken, unless the table has columns that only DR2 has.
    """
    named = _releases_of_ids(frame, columns)
    at_epoch = releases_at(stated_epoch_yr(frame)) or (["DR4"] if "tentative_parallax_bias" in columns else [])
    possible = [release for release in named if release in at_epoch or not at_epoch]
    if stated:
        release = stated
    elif not possible:
        # EDR3 and DR3 share an epoch and their astrometry, so either overrules the ids of another release.
        release = at_epoch[0] if at_epoch and (named or len(at_epoch) == 1) else ""
    elif "DR2" in possible and _ONLY_IN_DR2 & set(map(plain_name, frame.columns)):
        release = "DR2"
    else:
        release = max(possible, key=_age_order)

    notes = []
    if not stated and any(_age_order(other)[0] != _age_order(release)[0] for other in named):
        notes.append(
            f"The file has ids of {' and '.join(sorted(named, key=_age_order))}, and its values are taken to be of"
            f" {release}. If they are not, set the release with --gaia-release."
        )
    id_column = named.get(release)
    is_id = id_column is not None and gaia_names([id_column]) == {"source_id"}
    return ReleaseClues(release or None, id_column if is_id else None, tuple(notes))


def _age_order(release: str) -> tuple[str, bool]:
    """Sort releases from the oldest to the newest: by number, with an early release before the full one."""
    return release[-1], not release.startswith("E")


def _releases_of_ids(frame: pd.DataFrame, columns: Mapping[str, str]) -> dict[str, str]:
    """Give a column of ids or designations for each release that one names, in its first cell or in its heading."""
    used = [columns[name] for name in ("source_id", "designation") if name in columns]
    # Beside a plain source_id, a column such as dr2_source_id is from a cross-match, and says nothing of the values.
    if "source_id" in columns and release_named_in(columns["source_id"]):
        used += [column for column in frame if gaia_names([column]) == {"source_id"} and column not in used]
    named: dict[str, str] = {}
    for column in used:
        cells = frame[column].dropna()
        if len(cells) and (release := release_named_in(cells.iloc[0]) or release_named_in(column)):
            named.setdefault(release, column)
    return named


def stated_epoch_yr(frame: pd.DataFrame) -> float | None:
    """Read the year from a table's column of epochs, which holds such as 2015.5 or J2015.5."""
    epochs = (frame[column].dropna() for column in frame if plain_name(column) in EPOCH_COLUMNS)
    first = next((str(column.iloc[0]) for column in epochs if len(column)), "")
    return float(found[1]) if (found := re.fullmatch(r"J?((?:19|20)\d\d(?:\.\d*)?)", first)) else None
