"""The limits of the machine, and tasks that kill their workers."""

import errno
import os
import signal
from functools import partial

import filelock
import pytest

from mlmoc_app.state.memory import MemoryLimit
from mlmoc_core import MlmocError, Watch, mark_cluster, run_batch, search_sky
from mlmoc_core.runs.tasks import Workers, WorkerTask
from mlmoc_core.runs.workers import default_workers
from mlmoc_core.support import machine


@pytest.fixture
def large_machine(monkeypatch, tmp_path):
    monkeypatch.setattr("dask.system.cpu_count", lambda: 64)
    monkeypatch.setattr(machine, "_MEMORY_LIMIT_FILES", [tmp_path / "memory.max"])
    monkeypatch.setattr(machine.psutil, "virtual_memory", lambda: type("Memory", (), {"total": 10**12}))
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("variables", "container_bytes", "n_workers"),
    [
        ({}, "max", 8),
        ({}, "3500000000", 3),
        ({}, "500000000", 1),
        ({"CPUS_PER_TASK": "2", "CPUS_ON_NODE": "6"}, "max", 2),
        ({"CPUS_ON_NODE": "6", "MEM_PER_NODE": "0"}, "max", 6),
        ({"CPUS_ON_NODE": "6", "MEM_PER_NODE": "4096"}, "max", 4),
        ({"CPUS_PER_TASK": "6", "MEM_PER_CPU": "500"}, "max", 3),
    ],
)
def test_the_workers_fit_a_container_or_a_job(
    large_machine, monkeypatch, tmp_path, variables, container_bytes, n_workers
):
    (tmp_path / "memory.max").write_text(f"{container_bytes}\n")
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert default_workers() == n_workers


def test_the_server_keeps_within_a_container(large_machine, tmp_path):
    assert MemoryLimit().has_room(10**11)
    (tmp_path / "memory.max").write_text("100000000000\n")
    assert not MemoryLimit().has_room(10**11)


@pytest.mark.slow
def test_a_task_that_kills_its_worker_fails_alone():
    kept = []
    tasks = [WorkerTask(str(number), partial(abs, -number), kept.append) for number in range(4)]
    tasks.insert(
        1, WorkerTask("killer", partial(signal.raise_signal, signal.SIGTERM if os.name == "nt" else signal.SIGKILL))
    )
    with Workers(1, None, 1, Watch()) as workers:
        failures = workers.run("Tasks", tasks, 0)
    assert (list(failures), sorted(kept)) == (["killer"], [0, 1, 2, 3])
    assert "killed the worker" in str(failures["killer"])


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_gets_a_sentence(searched, tmp_path, monkeypatch, number):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    for call in (
        partial(run_batch, ["demo"], tmp_path / "batch"),
        partial(search_sky, "demo", searched),
        partial(mark_cluster, searched, "Mock 1", "real"),
    ):
        with pytest.raises(MlmocError, match=r"has no locks.*another disk"):
            call()
