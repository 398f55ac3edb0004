"""Today's code beside the last release, in one run."""

import io
import os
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
_REPEATS = 7
_WIDE_ROWS, _WIDE_COLUMNS = 70_000, 150


def released(folder):
    """The command, and the environment, that run the release from a copy in this folder."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[2])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    # Without its bytecode, the release would be timed compiling itself.
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    paths = os.pathsep.join(str(folder / part) for part in ("", "app", "assets"))
    start = "import sys; from mlmoc_app.cli import main; sys.exit(main())"
    return [sys.executable, "-P", "-c", start], os.environ | {"PYTHONPATH": paths}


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
