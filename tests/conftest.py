import os
import shutil
import socket
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster

from mlmoc_core import Pipeline, SimulatedCluster, read_stars, search_sky, simulate_field, simulate_volume
from mlmoc_core.models.region import simulate_region
from tests.science.fields import listed_in
from tests.simulated import region_catalogue

DATA = Path(os.environ.get("MLMOC_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def needs(present, what):
    """Skip a test that lacks a program, except in CI, where that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


# A port that the system chose could go to another program before a slow server had bound it. Systems choose above
# 32,767, so each of pytest's workers counts through a range of its own below that.
_FIRST_PORT = 20_000 + 100 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = iter(range(_FIRST_PORT, _FIRST_PORT + 100))


def free_port():
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that opens a browser, builds a dashboard or reads real fields is slow. Others say so themselves."""
    for item in items:
        if {"browser", "data", "rig", "search", "searched"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def data():
    """The real Gaia fields. They are not part of the project, so checks against them skip without them, even in CI."""
    if not DATA.is_dir():
        pytest.skip("checks against real Gaia fields; set MLMOC_TEST_DATA to their folder")
    return DATA


@pytest.fixture(scope="session")
def field(data):
    return cache(lambda name: read_stars(data / "fields" / name))


def simulated_and(*names):
    """Run a test that takes `any_field` on a simulated field and, where they are present, on these real ones."""
    real = [pytest.param(name, marks=pytest.mark.slow) for name in names]
    return pytest.mark.parametrize("any_field", ["simulated", *real], indirect=True)


@pytest.fixture
def any_field(request):
    if request.param != "simulated":
        return request.getfixturevalue("field")(request.param)
    cluster = SimulatedCluster(400, -2.8, -1.1, 0.35, core_radius_arcmin=2, tidal_radius_arcmin=14)
    return simulate_field([cluster], n_field_stars=6000, radius_deg=0.4, field_distance_pc=3000)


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
def small_volume():
    """A simulated cluster with short tails, which is quick to run and to write."""
    return simulate_volume(n_lost_stars=1500, radius_pc=80, field_stars_per_pc3=0.015)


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


@contextmanager
def _scheduler():
    """One worker in this process, which takes no time to start, and sees what a test has patched."""
    private = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, silence_logs=50, **private) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="module")
def scheduler():
    with _scheduler() as address:
        yield address


@pytest.fixture(scope="module")
def search(scheduler):
    return partial(search_sky, scheduler=scheduler)


@pytest.fixture(scope="session")
def _demo_searched(tmp_path_factory):
    """Against a catalogue that has the first four of its clusters, and one that is not there."""
    stars, folder = simulate_region(), tmp_path_factory.mktemp("search")
    region_catalogue(stars).to_csv(folder / "known.csv", index=False)
    with _scheduler() as address:
        return search_sky("demo", folder / "out", catalogues=[folder / "known.csv"], scheduler=address).folder


@pytest.fixture
def searched(_demo_searched, tmp_path):
    """A folder with a search of the demo, which a test may change."""
    return shutil.copytree(_demo_searched, tmp_path / "searched")
