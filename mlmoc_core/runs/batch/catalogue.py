"""The catalogue of a batch: a row for each job."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from mlmoc_core.export.summary import plain_values
from mlmoc_core.runs.batch.jobs import BatchJob
from mlmoc_core.runs.batch.records import Record


def catalogue_of(jobs: Iterable[BatchJob], records: Mapping[str, Record]) -> pd.DataFrame:
    """Summaries of different versions may have different keys. A cell that one lacks is empty."""
    rows = (_row(job, records.get(job.stem)) for job in jobs)
    return pd.DataFrame([{name: _storable(cell) for name, cell in row.items()} for row in rows]).convert_dtypes()


def _row(job: BatchJob, record: Record | None) -> dict[str, Any]:
    row = {"target": job.label, "status": "pending", "error": None, "members_file": None}
    if record is None:
        return row
    if record.summary is None:
        return row | {"status": "failed", "error": record.error}
    row |= {"status": "ok", "members_file": record.job.members_name}
    if record.error:
        row["error"] = f"This is an earlier result. The last run failed: {record.error}"
    plain = {name: value for name, value in plain_values(record.summary).items() if name not in row}
    return row | plain | {"notes": " ".join(record.summary["notes"])}


def _storable(cell: object) -> object:
    """A file's name may hold bytes that are not UTF-8, which pandas refuses."""
    return cell.encode(errors="backslashreplace").decode() if isinstance(cell, str) else cell
