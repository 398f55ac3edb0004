"""How much of this machine mlmoc may use, which in a container or in a job of Slurm's is less than all."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

# Where Linux states a container's limit, under versions 2 and 1 of its control groups.
_MEMORY_LIMIT_FILES = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
_MEBIBYTE = 2**20


def usable_cores() -> int:
    """Count the cores that this process may use."""
    from dask.system import cpu_count  # it knows a container's quota, and the cores that a process is tied to

    return min(cpu_count(), _slurm_cores() or cpu_count())


def usable_memory_bytes() -> int:
    """Give the most memory that this process and its children may use."""
    limits_bytes = [
        psutil.virtual_memory().total,
        _MEBIBYTE * _from_slurm("MEM_PER_NODE"),
        _MEBIBYTE * _from_slurm("MEM_PER_CPU") * _slurm_cores(),
    ]
    for file in _MEMORY_LIMIT_FILES:
        with suppress(OSError, ValueError):  # without a limit, the file is absent or says "max"
            limits_bytes.append(int(file.read_text()))
    return min(filter(None, limits_bytes))


def _slurm_cores() -> int:
    return _from_slurm("CPUS_PER_TASK") or _from_slurm("CPUS_ON_NODE")


def _from_slurm(name: str) -> int:
    """Read one of the numbers that Slurm gives a job, or give 0 if it is not set."""
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0
