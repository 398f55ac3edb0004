"""The work on a field that is too large for a link, as bytes that the browser keeps over a reload.

It is a zip archive of Parquet tables, which ``work.json`` describes.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import pandas as pd

from mlmoc_app.state.site import Site
from mlmoc_app.state.trials import TRIALS, TrialRun
from mlmoc_core import MlmocError, Settings, Stars
from mlmoc_core.analysis.stored import comparison_from_stored, comparison_to_store
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.io.raw import check_size
from mlmoc_core.models.isochrones import Isochrones

FORMAT_VERSION = 1
KEPT = ("reference", "trials", "catalogue", "isochrones")


def is_needed(work: Mapping[str, Any], site: Site) -> bool:
    """Whether a state's work has anything that the link and the server would not bring back."""
    return bool(work["reference"] or work["trials"] or _own(work, site))


def _own(work: Mapping[str, Any], site: Site) -> dict[str, Any]:
    """The catalogue and the isochrones, unless the server gives them to every page."""
    return {name: work[name] for name in ("catalogue", "isochrones") if work[name] not in (None, getattr(site, name))}


def pack(work: Mapping[str, Any], site: Site) -> bytes:
    about: dict[str, Any] = {"format_version": FORMAT_VERSION, "stars": _fingerprint(work["field"].stars), "trials": {}}
    tables = {}
    if work["reference"]:
        tables["comparison"], details = comparison_to_store(work["reference"])
        about |= details
    if "catalogue" in _own(work, site):
        tables["catalogue"] = work["catalogue"].table
    if "isochrones" in _own(work, site):
        tables["isochrones"], about["isochrones"] = work["isochrones"].as_table(), work["isochrones"].name
    for name, run in work["trials"].items():
        own = {f"{name} {number}": table for number, table in enumerate(TRIALS[name].as_tables(run.outcome))}
        about["trials"][name] = {"settings": run.settings.to_toml(), "tables": list(own)}
        tables |= own
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("work.json", json.dumps(about))
        for name, table in tables.items():
            archive.writestr(name, table.to_parquet())
    return file.getvalue()


def unpack(data: bytes, stars: Stars) -> dict[str, Any]:
    """The values that `pack` was given. The comparison and the trials are left out unless they are of these stars."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(size_bytes=sum(member.file_size for member in archive.infolist()))
            files = {name: archive.read(name) for name in archive.namelist()}
        about = json.loads(files.pop("work.json"))
        if about["format_version"] > FORMAT_VERSION:
            raise MlmocError("It is from a later mlmoc.")
        return _work(about, {name: pd.read_parquet(io.BytesIO(file)) for name, file in files.items()}, stars)
    except (zipfile.BadZipFile, ValueError, KeyError, TypeError, OSError):
        raise MlmocError("It is damaged.") from None


def _work(about: dict[str, Any], tables: dict[str, pd.DataFrame], stars: Stars) -> dict[str, Any]:
    work: dict[str, Any] = {}
    if "catalogue" in tables:
        work["catalogue"] = Catalogue(tables["catalogue"])
    if "isochrones" in tables:
        work["isochrones"] = Isochrones.from_table(about["isochrones"], tables["isochrones"])
    if about["stars"] == _fingerprint(stars):
        compared = "comparison" in tables
        work["reference"] = comparison_from_stored(tables["comparison"], about, stars) if compared else None
        work["trials"] = {
            name: TrialRun(
                TRIALS[name].from_tables(*(tables[each] for each in run["tables"])),
                Settings().updated_from_toml(run["settings"]),
            )
            for name, run in about["trials"].items()
        }
    return work


def _fingerprint(stars: Stars) -> str:
    """Rows mean nothing in another order, which a second download may have."""
    return hashlib.sha256(stars["ra"].tobytes()).hexdigest()
