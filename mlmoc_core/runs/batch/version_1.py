"""Take over a folder of format version 1, which kept no digests of what it read or wrote."""

import hashlib
import json
from pathlib import Path
from typing import Any

from mlmoc_core.runs.batch.jobs import BatchJob
from mlmoc_core.runs.ledger import Ledger
from mlmoc_core.runs.stamps import Stamp, digest_of
from mlmoc_core.support.atomic import write_atomically

_CATALOGUE_START = b"target,status,error"
# Copying a folder dates its files anew, in any order, but seldom further apart than this.
_COPYING_S = 60.0


def stamp_from(job: BatchJob, fields: dict[str, Any]) -> Stamp | None:
    """A record has one hash of all its inputs, with the file's size and date among them. See if today's give it."""
    if job.target.path is None:
        return None
    try:
        status = job.target.path.stat()
    except OSError:
        return None
    inputs = [fields["job"]["target"], fields["job"]["settings"], job.file_format, fields["summary"]["mlmoc_version"]]
    text = json.dumps([*inputs, status.st_size, status.st_mtime_ns], sort_keys=True)
    unchanged = hashlib.sha256(text.encode()).hexdigest() == fields["fingerprint"]
    return Stamp(status.st_size, status.st_mtime_ns, None) if unchanged else None


def seems_unedited(file: Path, record: Path) -> bool:
    """Version 1 wrote each file just before its record."""
    return file.is_file() and file.stat().st_mtime <= record.stat().st_mtime + _COPYING_S


def is_catalogue(file: Path, order: Path) -> bool:
    """Whether it seems to be the catalogue that was written with this list of rows."""
    return seems_unedited(file, order) and file.read_bytes().startswith(_CATALOGUE_START)


def adopt(file: Path, records: Path, ledger: Ledger) -> None:
    """Allow a file to be replaced. Dates can miss an edit, so a copy is set aside first."""
    copy = records / "version_1" / file.name
    if digest_of(copy) in (None, digest_of(file)):
        write_atomically(copy, data := file.read_bytes(), make_folder=True)
        ledger.add(file, data)
