import os
import socket
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from mlmoc_core import Pipeline, SimulatedCluster, read_stars, simulate_field
from tests.science.fields import listed_in

DATA = Path(os.environ.get("MLMOC_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def needs(present, what):
    """Skip a test that lacks something, except in CI, where that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def data():
    needs(DATA.is_dir(), "the Gaia test fields; set MLMOC_TEST_DATA to their folder")
    return DATA


@pytest.fixture(scope="session")
def field(data):
    return cache(lambda name: read_stars(data / "fields" / name))


@pytest.fixture(scope="session")
def planted_cases(data):
    """A pipeline for each simulated cluster among real field stars, and which rows are its members."""
    cases = []
    for case in pd.read_csv(data / "cases.csv").query("kind == 'planted'").itertuples():
        stars, key = read_stars(data / case.file), pd.read_csv(data / "keys" / f"{case.case}.csv.gz")
        cases.append((Pipeline(stars), listed_in(stars, key[key["member"] == 1])))
    return cases


@pytest.fixture(scope="session")
def small():
    """A simulated field that is quick to run and to write."""
    return simulate_field([SimulatedCluster(n_stars=200)], n_field_stars=1500, seed=1)


@pytest.fixture(scope="session")
def hunt_file(data):
    return data / "reference" / "hunt2024_clusters.csv"


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MLMOC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True, scope="session")
def _keep_to_this_machine(tmp_path_factory):
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host in (None, "", "localhost", "127.0.0.1", "::1"), f"a test looked up {host}"
        return look_up(host, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", loopback_only)
        patch.setenv("MLMOC_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
