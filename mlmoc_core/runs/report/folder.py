"""Write a report into a folder, in place of an earlier one and of nothing else."""

from collections.abc import Collection, Sequence
from pathlib import Path

from mlmoc_core.runs.folder import RunFolder
from mlmoc_core.runs.opening import holds_a_run, open_run
from mlmoc_core.runs.report.files import FILE_NAMES, files_of, paper_on
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch

_WORK = ".mlmoc_report"


def write_run_report(
    run_folder: Path,
    out: Path,
    clusters: Sequence[str] | None,
    where: Sequence[str],
    marks: Collection[str],
    watch: Watch,
) -> list[str]:
    """Write the report on a run into the folder ``out``, and give the sentences that say what it covers."""
    run, folder = open_run(run_folder.expanduser()), RunFolder(out, _WORK)
    _refuse_a_runs_own(folder.path.resolve())
    paper = paper_on(run, clusters, where, marks, watch)
    with folder.locked(watch), folder.writing():
        earlier = [file.name for file in folder.path.iterdir() if FILE_NAMES.fullmatch(file.name)]
        folder.check_replaceable(*earlier)  # before the long work, and again after it
        files = files_of(paper, watch)
        folder.check_replaceable(*earlier, *files)
        for name, data in files.items():
            folder.write(name, data)
        for name in set(earlier) - files.keys():
            (folder.path / name).unlink(missing_ok=True)
    return list(paper.account)


def _refuse_a_runs_own(out: Path) -> None:
    """Raise `MlmocError` for the folder of a run, and for one in which a run keeps its work."""
    is_in_work = any(
        holds_a_run(each.parent) and RunFolder(each.parent, each.name).ledger.exists() for each in (out, *out.parents)
    )
    if holds_a_run(out) or is_in_work:
        raise MlmocError(f"{out} holds the files of a batch or a search. Give the report a folder of its own.")
