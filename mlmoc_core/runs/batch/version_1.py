"""Bring a batch's folder of format version 1 up to date. That version kept no digests of what it read or wrote."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlmoc_core.runs.folder import CATALOGUE, RunFolder
from mlmoc_core.runs.stamps import read_json
from mlmoc_core.runs.targets import DEMO
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.digests import digest_of

_CATALOGUE_START = b"target,status,error"
# Copying a folder dates its files anew, in any order, but seldom further apart than this.
_COPYING_S = 60.0


def upgraded_record(fields: dict[str, Any]) -> dict[str, Any]:
    """Give a stored record the fields that today's have. The digest of a table of version 1 is None."""
    job = fields["job"]
    if fields["format_version"] == 1:
        fields = fields | {"format_version": 2, "stamp": None, "tables": {}}
        if fields["summary"]:
            tables = {f"{job['stem']}_members.{job['file_format']}": None}
            fields |= {"stamp": _stamp(fields), "tables": tables, "is_of_version_1": True}
    is_first_demo = fields.get("is_of_version_1", False) and job["target"]["request"]["target"] == DEMO
    return {"is_first_demo": is_first_demo, "naming": {}} | fields


def _stamp(fields: dict[str, Any]) -> dict[str, Any] | None:
    """Stamp the target's file as it is today, if its size and date still give the record's hash of all its inputs."""
    job = fields["job"]
    with suppress(OSError):
        status = Path(job["target"]["request"]["target"]).stat()
        inputs = [job["target"], job["settings"], job["file_format"], fields["summary"]["mlmoc_version"]]
        text = json.dumps([*inputs, status.st_size, status.st_mtime_ns], sort_keys=True)
        if hashlib.sha256(text.encode()).hexdigest() == fields["fingerprint"]:
            return {"size_bytes": status.st_size, "modified_ns": status.st_mtime_ns, "digest": None}
    return None


def read_order(file: Path) -> Any:
    """Read the list of a folder's rows in today's form. Version 1 listed the stems alone."""
    order = read_json(file)
    if isinstance(order, list) and all(isinstance(stem, str) for stem in order):
        records = (read_json(file.with_name(f"{stem}.json")) for stem in order)
        return {"format_version": 2, "jobs": [each["job"] for each in records if "job" in (each or ())]}
    return order


def adopt_files(folder: RunFolder, order: Path) -> None:
    """Enter in the ledger each result of version 1 that shows no sign of an edit, and store its record anew."""
    if isinstance(read_json(order), list) and _is_unedited(catalogue := folder.path / CATALOGUE, order):  # noqa: SIM102
        if catalogue.read_bytes().startswith(_CATALOGUE_START):
            folder.adopt(CATALOGUE, folder.work / "version_1" / CATALOGUE)
    for record in folder.work.glob("*.json"):
        with suppress(KeyError, TypeError):  # a damaged record is done again
            fields = upgraded_record(read_json(record))
            for name in [name for name, digest in fields["tables"].items() if digest is None]:
                if _is_unedited(folder.path / name, record):
                    folder.adopt(name, folder.work / "version_1" / name)
                fields["tables"][name] = digest_of(folder.path / name) or ""
                write_atomically(record, json.dumps(fields, indent=1).encode())


def _is_unedited(file: Path, record: Path) -> bool:
    """Judge by the dates whether a file is as version 1 left it. It wrote each just before its record."""
    return file.is_file() and file.stat().st_mtime <= record.stat().st_mtime + _COPYING_S
