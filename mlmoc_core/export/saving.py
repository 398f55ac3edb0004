"""A saved analysis, and the member list that one has stored."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.analysis.comparison import Comparison
from mlmoc_core.analysis.stored import comparison_to_store
from mlmoc_core.analysis.study import Study
from mlmoc_core.exploring.verdicts import verdict_columns
from mlmoc_core.export.members import Export, beside_input
from mlmoc_core.gaia.releases import release_or_default
from mlmoc_core.gaia.saved import Saved
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.formats.writers import provenance, table_bytes
from mlmoc_core.io.meanings import Annotations, position_epoch_yr
from mlmoc_core.io.saved import saved_json
from mlmoc_core.io.tables import columns_as_read
from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.version import VERSION


def save_analysis(result: Result | Study, path: str | Path, comparison: Comparison | None = None) -> None:
    """Save the stars, any joined tables, the settings, the hand edits and the member list as one file.

    `read_stars` opens it, `find_members` then uses its settings, and `stored_in` gives the rest.

    Parameters
    ----------
    result : Result or Study
        A `Study` adds its isochrones and catalogue.
    path : str or pathlib.Path
        By custom it ends in .mlmoc. It is Parquet inside.
    comparison : Comparison, optional
        Its other list is saved too.
    """
    write_atomically(Path(path), analysis_bytes(result, comparison))


def analysis_bytes(subject: Result | Study, comparison: Comparison | None = None) -> bytes:
    """Make the content of a saved analysis, which `save_analysis` writes."""
    study = Study.of(subject)
    result, stars = study.result, study.result.stars
    verdicts = pd.DataFrame({"row": np.arange(len(stars)), **verdict_columns(study)})
    tables = {"verdicts": verdicts[result.member | (np.fmax(result.probability, result.score) > 0)]}
    details = {"settings": json.dumps(result.settings.as_dict())}
    if study.isochrones:
        tables["isochrones"], details["isochrones"] = study.isochrones.as_table(), study.isochrones.name
    if study.catalogue:
        tables["catalogue"] = study.catalogue.table
    if comparison:
        if not comparison.other.stars.unjoined.is_same_field(stars.unjoined):
            raise MlmocError("The comparison is of other stars than those being saved.")
        tables["comparison"], about_it = comparison_to_store(comparison.other)
        details |= about_it
    settings_toml = result.settings.to_toml()
    own = stars.unjoined
    saved = Saved(stars.name, columns_as_read(own), own.notes, settings_toml, VERSION, tables, details, stars.joins)
    return table_bytes(own.table, own.table_units, provenance(stars) | {"ANALYSIS": saved_json(saved)}, "parquet")


def write_stored_members(stars: Stars, path: str | Path) -> None:
    """Write the member table as a saved analysis stored it, whatever this mlmoc would now find.

    Parameters
    ----------
    stars : Stars
        As `read_stars` gives them for a saved analysis.
    path : str or pathlib.Path
        Its extension sets the format: .csv, .ecsv, .fits, .vot or .parquet.
    """
    stored_export(stars).write(path)


def stored_export(stars: Stars) -> Export:
    """Make the member table as a saved analysis stored it, which `write_stored_members` writes."""
    if stars.saved is None or (settings := Settings.saved_with(stars)) is None:
        raise MlmocError(f"{stars.name} is not a saved analysis, so it has no stored list.")
    if (rows := stars.saved.member_rows) is None:
        raise MlmocError("The analysis was saved by an mlmoc that stored no member list.")
    verdicts = stars.saved.tables["verdicts"].set_index("row")
    own = verdicts.reindex(range(len(stars)))  # the gaps that this leaves are in rows that are not written
    frame, units, meanings = beside_input(stars, settings.method_class, {name: own[name].array for name in own}, rows)
    made_by = {"CREATOR": f"mlmoc {stars.saved.version}", "SETTINGS": stars.saved.details.get("settings", "")}
    epoch_yr = position_epoch_yr(stars, release_or_default(stars.release))
    annotations = Annotations(stars.file_stem, f"The stored members of {stars.name}", epoch_yr, meanings)
    return Export(frame.astype(dict(verdicts.dtypes)), units, provenance(stars) | made_by, annotations)
