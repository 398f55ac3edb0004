"""Today's code beside earlier commits, in one run."""

import io
import os
import resource
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core import simulate_field
from tests.benchmarks.methods import PEAK_KB
from tests.browser.driver import MLMOC
from tests.conftest import DATA

RELEASE = "9ec0f19"
# A whole run is held to 70% of its time at this commit, which needs gala.
BASELINE = "abfcfd4"
_REPEATS = 7
_WIDE_ROWS, _WIDE_COLUMNS = 70_000, 150


def _unpacked(commit, folder):
    """Copy a commit into a folder, and give the environment in which Python imports that copy."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[2])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    # Without its bytecode, the release would be timed compiling itself.
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    paths = os.pathsep.join(str(folder / part) for part in ("", "app", "assets"))
    return os.environ | {"PYTHONPATH": paths}


def released(folder):
    """The command, and the environment, that run the release from a copy in this folder."""
    start = "import sys; from mlmoc_app.cli import main; sys.exit(main())"
    return [sys.executable, "-P", "-c", start], _unpacked(RELEASE, folder)


def _seconds_and_megabytes(call, environment):
    started = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", PEAK_KB, *call], env=environment)
    return time.perf_counter() - started, int(output.split()[-1]) / 1000


def beside_release(options):
    """Median seconds and peak megabytes, with the two taking turns"""
    folder, rng = options.folder, np.random.default_rng(0)
    table = simulate_field(n_field_stars=_WIDE_ROWS).table
    others = pd.DataFrame(rng.normal(size=(len(table), _WIDE_COLUMNS - table.shape[1]))).add_prefix("other_")
    pd.concat([table, others], axis=1).to_csv(folder / "wide.csv", index=False)
    m67 = ["run", DATA / "fields" / "m67.csv", "--out", folder / "out.csv", "--summary", folder / "summary.json"]
    tasks = {
        "--help": ["--help"],
        "run on M67": m67,
        "with --report --figures": [*m67, "--report", folder / "report.html", "--figures", folder / "figures"],
        f"a CSV of {_WIDE_COLUMNS} columns": ["run", folder / "wide.csv", "--out", folder / "out.csv"],
    }
    versions = released(folder / "release"), ([MLMOC], None)
    for name, arguments in tasks.items():
        turns = [[_seconds_and_megabytes([*call, *arguments], env) for call, env in versions] for _ in range(_REPEATS)]
        (then_s, then_mb), (now_s, now_mb) = np.median(turns, axis=0)
        yield {"task": name, "release s": then_s, "now s": now_s, "release MB": then_mb, "now MB": now_mb}
    pandas_s = [_seconds_and_megabytes([sys.executable, "-c", "import pandas"], None)[0] for _ in range(_REPEATS)]
    yield {"task": "import pandas", "now s": np.median(pandas_s)}


def _cpu_seconds(call, environment):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(call, env=environment, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def beside_baseline(options):
    """Median CPU seconds from M67's file to its members, age and orbit, with the two taking turns"""
    folder = options.folder
    call = [MLMOC, "run", DATA / "fields" / "m67.csv", "--out", folder / "out.csv", "--summary", folder / "s.json"]
    # Both keep their bytecode, as an installed copy does. The first turn writes it, and is not counted.
    cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    environments = _unpacked(BASELINE, folder / "baseline") | cached, os.environ | cached
    turns = [[_cpu_seconds(call, environment) for environment in environments] for _ in range(1 + _REPEATS)]
    then_s, now_s = np.median(turns[1:], axis=0)
    yield {f"{BASELINE} s": then_s, "now s": now_s, "ratio": now_s / then_s}
