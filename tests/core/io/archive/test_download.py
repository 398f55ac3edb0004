import threading

import pytest

from mlmoc_app.cli.main import main
from mlmoc_core import MlmocError, Request, Watch, fetch_stars, read_stars
from mlmoc_core.io.archive import download
from mlmoc_core.io.archive.fetch import downloads
from tests.scripted import scripted

FAULTS = ["stall", "500", "web page", "rows then error", "cut"]


def fetch(server, request="M67", **watch):
    return fetch_stars(request, server and server.url, Watch(**{"silence_s": 1.5, "back_off_s": 0} | watch))


def is_whole(stars, small):
    return stars.source_id.tolist() == small.source_id.tolist()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_ends_in_the_whole_field(server, small, fault):
    server.faults = [fault]
    assert is_whole(fetch(server), small)
    assert server.faults == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("500", "status 500"),
        ("web page", "not a table"),
        ("rows then error", "reported an error"),
        ("cut", "connection broke"),
        ("no rows", "but sent 0"),
    ],
)
def test_a_lasting_fault_is_named_and_nothing_is_cached(server, cache_folder, fault, reason):
    server.faults = [fault] * 9
    with pytest.raises(MlmocError, match=reason):
        fetch(server)
    assert not cache_folder.exists()


def test_replies_that_are_silently_short_are_split_with_the_size_told_first(server, small):
    server.row_limit, progress = 300, []
    assert is_whole(fetch(server, report=progress.append), small)
    shares = [step for step in progress if step.share is not None]
    assert f"{len(small):,} stars, about" in shares[0].text
    assert (shares[0].share, shares[-1].share) == (0, 1)
    assert len(shares) > 6


def test_a_mirror_takes_over(server, small, closed_url, monkeypatch):
    with scripted(small.table[::2]) as failing:
        failing.row_limit, failing.faults = 300, [None] * 4 + ["500"] * 9
        monkeypatch.setattr(download, "SERVERS", [closed_url, failing.url, server.url])
        assert is_whole(fetch(None), small)


def test_with_no_network_the_message_points_to_files_and_the_cache_still_works(server, small, closed_url, reroute):
    reroute(server.url)
    fetch(None)
    reroute(closed_url)
    assert is_whole(fetch(None, "ngc 2682"), small)
    assert [(request.target, entry.n_rows) for request, entry in downloads()] == [("M67", len(small))]
    with pytest.raises(MlmocError, match=r"Cannot reach the Gaia archive.*a file or the demo"):
        fetch(None, "Hyades")


def test_a_damaged_cache_entry_is_fetched_again(server, small, cache_folder):
    fetch(server)
    (entry,) = cache_folder.glob("fields/*")
    entry.write_bytes(entry.read_bytes()[:1000])
    assert is_whole(fetch(server), small)


def test_the_deadline_ends_a_stall(server):
    server.faults = ["stall"]
    with pytest.raises(MlmocError, match="not done in 1 s"):
        fetch(server, deadline_s=1, silence_s=600)


@pytest.mark.slow
def test_cancelling_aborts_the_job_on_the_server(server, cache_folder):
    server.faults, server.job_phase = ["500"], "EXECUTING"
    watch = Watch(lambda step: "again" in step.text and threading.Timer(2, watch.cancel).start(), back_off_s=0)
    with pytest.raises(MlmocError, match="Cancelled"):
        fetch_stars("M67", server.url, watch)
    assert "DELETE" in [method for method, *_ in server.requests]
    assert not cache_folder.exists()


def test_only_a_default_radius_is_kept_to_a_sensible_size(server, small, monkeypatch):
    monkeypatch.setattr(download, "SENSIBLE_ROWS", 1000)
    stars = fetch(server)
    assert 500 < len(stars) <= 1000
    assert any("Give a radius" in note for note in stars.notes)
    assert is_whole(fetch(server, Request("M67", 2.5)), small)


@pytest.mark.parametrize(
    "odd", [{"release": "a.b; DROP TABLE c"}, {"cuts": {"max_ruwe": "1 OR 1=1"}}, {"radius_deg": 99}]
)
def test_nothing_unchecked_reaches_a_query(server, odd):
    with pytest.raises(MlmocError, match="must be"):
        fetch(server, Request("M67", **odd))
    assert server.requests == []


def test_fetch_writes_the_stars_with_their_query(server, small, tmp_path, capsys):
    options = ["--radius", "90arcmin", "--release", "edr3", "--query-max-g-mag", "18", "--tap-url", server.url]
    assert main(["fetch", "08:51:24 +11:48:36", "--out", str(tmp_path / "field.fits"), *options]) == 0
    stars = read_stars(tmp_path / "field.fits")
    assert (len(stars), stars.release) == ((small["phot_g_mean_mag"] < 18).sum(), "EDR3")
    for text in (stars.query, capsys.readouterr().out):
        assert "gaiaedr3.gaia_source" in text
        assert "phot_g_mean_mag < 18" in text
