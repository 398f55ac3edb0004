"""Time and memory of the methods."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core import Pipeline, Settings, SimulatedCluster, read_stars, simulate_field
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from tests.browser.driver import MLMOC
from tests.conftest import DATA
from tests.searching import SEARCHING_METHODS

# A child of this large process would inherit its peak, so a small one stands between.
PEAK_KB = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    " print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def simulated_file(options, n_stars):
    """An M67-like cluster in a field whose area grows with the count, up to 3 degrees in radius."""
    path = options.folder / f"simulated_{n_stars}.parquet"
    if not path.exists():
        radius_deg = min(3, max(1, (n_stars / 100_000) ** 0.5))
        simulate_field([SimulatedCluster()], n_field_stars=n_stars - 1200, radius_deg=radius_deg).table.to_parquet(path)
    return path


def scale(options):
    """`mlmoc run FILE --out --summary`, start to finish, on simulated fields"""
    for n_stars in (10_000, 100_000, 1_000_000):
        file, summary = simulated_file(options, n_stars), options.folder / "summary.json"
        for method in SEARCHING_METHODS:
            call = [MLMOC, "run", file, "--method", method, "--out", options.folder / "out.csv", "--summary", summary]
            started = time.perf_counter()
            peak_kb = int(subprocess.check_output([sys.executable, "-c", PEAK_KB, *call]).split()[-1])
            figures = {"s": time.perf_counter() - started, "peak GB": peak_kb / 1e6}
            yield {
                "stars": n_stars,
                "method": method,
                **figures,
                "members": json.loads(summary.read_text())["n_members"],
            }


def beside_fastmp(options):
    """CPU seconds from a table in memory to probabilities, median over the real fields"""
    rows = []
    for file in pd.read_csv(DATA / "cases.csv").query("kind == 'real'")["file"]:
        row = {}
        for method in SEARCHING_METHODS:
            for _ in range(2):  # as for fastMP, the second pass is timed. It reuses nothing that the first worked out
                stars = read_stars(DATA / file)
                started = time.process_time()
                Pipeline(stars).run(Settings(method=method))
            row[method] = time.process_time() - started
        if options.fastmp_python:
            row["fastMP"] = _fastmp_s(options, stars)
        rows.append(row)
    medians = pd.DataFrame(rows).median()
    return {"method": medians.index, "ms": 1000 * medians, "over fastMP": medians / medians.get("fastMP", np.nan)}


def _fastmp_s(options, stars):
    rows, path = stars.usable_rows, options.folder / "stars.npy"
    np.save(
        path,
        np.column_stack([*stars.positions_deg(rows), stars.kinematics(rows), stated_or_typical_errors(stars, rows)]),
    )
    call = [
        options.fastmp_python,
        Path(__file__).with_name("fastmp.py"),
        path,
        stars.centre.ra_deg,
        stars.centre.dec_deg,
    ]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return float(subprocess.check_output(list(map(str, call)), text=True, env=one_thread).split()[-1])
