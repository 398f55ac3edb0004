"""How long the isochrone fit takes, and how often its intervals hold the truth."""

import time

import numpy as np
import pandas as pd

from mlmoc_core import Settings, SimulatedCluster, Study, find_members, simulate_field, stars_from_table, summarise
from tests.conftest import DATA
from tests.science.populations import scores

_LISTED = Settings(method="listed")


def _cpu_s(result):
    started = time.process_time()
    summarise(Study(result))
    return time.process_time() - started


def fitting_time(options):
    """CPU seconds from a member list to its whole summary: the fit, masses, binaries, radii and orbit"""
    _cpu_s(find_members(simulate_field()))  # loads the models
    lists = pd.read_parquet(DATA / "properties" / "members.parquet").groupby("cluster")
    times_s = [_cpu_s(find_members(stars_from_table(table), _LISTED)) for _, table in lists]
    yield {"members": "100 published lists", "median": np.median(times_s), "slowest": max(times_s)}
    for count in (10_000, 100_000):
        fields = (simulate_field([SimulatedCluster(count)], n_field_stars=0, seed=seed) for seed in range(3))
        times_s = [_cpu_s(find_members(stars, _LISTED)) for stars in fields]
        yield {"members": f"{count:,}, simulated", "median": np.median(times_s), "slowest": max(times_s)}


def simulated(options):
    """100 simulated clusters: the share with a value, the share of intervals that hold, and the median error"""
    return scores(range(100)).reset_index(names="value")
