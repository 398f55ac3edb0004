"""Queues, time-outs and slow servers."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from mlmoc_core import MlmocError, Request, Watch, fetch_stars
from mlmoc_core.io.archive import download, servers, tap
from mlmoc_core.io.archive.pieces import PieceSizes
from tests.scripted import scripted


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(tap, "PATIENCE_S", 0.6)


@pytest.fixture
def mirror(server, small, monkeypatch):
    with scripted(small.table) as script:
        monkeypatch.setattr(download, "SERVERS", [server.url, script.url])
        yield script


def fetch_ids(url=None, radius_deg=2.0, deadline_s=30):
    return fetch_stars(Request("M67", radius_deg), url, Watch(deadline_s=deadline_s, back_off_s=0)).source_id.tolist()


def repeated_queries(*scripts, holding="SELECT g."):
    sent = Counter(adql for script in scripts for *_, adql in script.requests if holding in adql)
    return [adql for adql, times in sent.items() if times > 1]


def test_a_queued_job_is_aborted_and_a_mirror_asked(server, mirror, small):
    server.direct_fault, server.job_phase = "500", "QUEUED"
    assert fetch_ids() == small.source_id.tolist()
    assert ("POST", "/job/phase", "PHASE=ABORT") in server.requests


def test_with_no_mirror_a_queued_job_gives_way_to_a_direct_query(server, small):
    server.faults, server.job_phase = ["500"], "QUEUED"
    assert fetch_ids(server.url) == small.source_id.tolist()


def test_a_job_that_runs_too_long_is_split(server, small):
    server.faults, server.job_phase = ["500"], "EXECUTING"
    assert fetch_ids(server.url) == small.source_id.tolist()
    assert sum("SELECT g." in adql for *_, adql in server.requests) > 8


def test_a_silent_server_is_left_and_its_query_is_split_for_the_mirror(server, mirror, small):
    server.direct_fault = "stall"
    assert fetch_ids() == small.source_id.tolist()
    assert sum("SELECT g." in adql for *_, adql in server.requests) == 1
    assert repeated_queries(server, mirror) == []


@pytest.mark.parametrize("time_out", ["stall", "504", "statement timeout"])
def test_a_query_that_times_out_is_split_and_never_repeated(server, small, time_out):
    server.most_rows_in_time, server.time_out = 300, time_out
    assert fetch_ids(server.url) == small.source_id.tolist()
    assert repeated_queries(server) == []


@pytest.mark.parametrize("time_out", ["stall", "statement timeout"])
def test_a_count_that_times_out_is_split_too(server, small, time_out):
    server.most_counted_in_time, server.time_out = 1000, time_out
    assert fetch_ids(server.url) == small.source_id.tolist()
    assert repeated_queries(server, holding="CIRCLE") == []


def test_jobs_are_used_where_every_direct_query_is_stopped(server, small):
    server.direct_fault = "statement timeout"
    assert fetch_ids(server.url) == small.source_id.tolist()


@pytest.mark.slow
def test_when_every_server_is_slow_the_table_still_comes(server, mirror, small):
    server.delay_s = mirror.delay_s = 0.8
    assert fetch_ids(deadline_s=60) == small.source_id.tolist()


def test_pieces_are_kept_while_another_server_has_its_turn(server, mirror, small):
    server.row_limit, server.faults = 600, [None, None, "stall"]
    mirror.direct_fault = "stall"
    assert fetch_ids() == small.source_id.tolist()
    assert repeated_queries(server) == []


def test_pieces_grow_again_after_a_passing_time_out():
    sizes = PieceSizes()
    sizes.piece_timed_out(40_000)
    sizes.piece_came(patience_s=60)
    assert sizes.most_rows == 5000
    sizes.piece_came(patience_s=0)
    assert sizes.most_rows == 10_000


def test_a_stalled_download_does_not_hold_up_another(server, mirror, small, monkeypatch):
    monkeypatch.setattr(tap, "PATIENCE_S", 10)
    server.probe_faults, is_asking = ["stall"], threading.Event()
    stalled_watch = Watch(lambda _: is_asking.set())
    with ThreadPoolExecutor() as pool:
        pool.submit(fetch_stars, "M67", server.url, stalled_watch)
        is_asking.wait(5)
        try:
            assert fetch_ids(mirror.url, deadline_s=8) == small.source_id.tolist()
        finally:
            stalled_watch.cancel()


def test_only_the_deadline_ends_the_wait_for_slow_servers(server, mirror, cache_folder):
    server.direct_fault = mirror.direct_fault = "stall"
    with pytest.raises(MlmocError, match="not done in 2 s"):
        fetch_ids(deadline_s=2)
    assert not cache_folder.exists()


def test_the_server_that_answered_is_asked_first_for_a_while(server, mirror, monkeypatch):
    server.faults = ["stall"]
    fetch_ids()
    server.requests.clear()
    fetch_ids(radius_deg=0.3)
    assert server.requests == []
    monkeypatch.setattr(servers, "REMEMBER_S", 0)
    fetch_ids(radius_deg=0.2)
    assert server.requests != []


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1}', '{"version": 1, "url": "c", "time_s": NOW}'])
def test_a_record_that_is_damaged_or_names_another_server_is_ignored(cache_folder, text):
    servers.remember("b")
    assert servers.in_order(["a", "b"]) == ["b", "a"]
    (cache_folder / "server.json").write_text(text.replace("NOW", str(time.time())))
    assert servers.in_order(["a", "b"]) == ["a", "b"]
