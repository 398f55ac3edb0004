"""Each server's own tables and ADQL, and releases that it may lack."""

import pytest

from mlmoc_app.cli.main import main
from mlmoc_core import MlmocError, Request, Watch, fetch_stars
from mlmoc_core.io.archive import download, tap
from tests.scripted import scripted


def fetch(server, release="DR3", **cuts):
    return fetch_stars(Request("M67", 2.0, release, cuts), server and server.url, Watch(back_off_s=0, deadline_s=30))


def serve_apart(server, small, distance_table, distance_column):
    """RUWE in a table of its own, as in DR2, and distances in another."""
    ids = small.table[["source_id"]]
    server.table = small.table.drop(columns="ruwe")
    server.side_tables = {
        "gaiadr2.ruwe": ids.assign(ruwe=small["ruwe"]),
        distance_table: ids.assign(**{distance_column: 800.0 + ids.index}),
    }


@pytest.mark.parametrize(
    ("release", "table", "column"),
    [
        ("DR3", "external.gaiaedr3_distance", "r_med_geo"),
        ("DR3", "gaiaedr3_complements.distances", "r_med_geo"),
        ("DR2", "external.gaiadr2_geometric_distance", "r_est"),
        ("DR2", "gaiadr2_complements.geometric_distance", "r_est"),
    ],
)
def test_distances_are_joined_by_the_servers_own_name(server, small, release, table, column):
    serve_apart(server, small, table, column)
    stars = fetch(server, release)
    assert stars["r_med_geo"].tolist() == (800.0 + small.table.index).tolist()
    assert table in stars.query


def test_aip_gets_only_adql_that_it_can_parse(server, small):
    serve_apart(server, small, "gaiadr2_contrib.geometric_distance", "r_est")
    server.is_aip = True
    stars = fetch(server, "DR2", max_ruwe=1.05, min_parallax_mas=1e-5)
    assert stars.source_id.tolist() == small.table.query("ruwe < 1.05 and parallax > 1e-5")["source_id"].tolist()
    assert stars.has("r_med_geo")
    assert not any(server.refusal(adql) for *_, adql in server.requests)


@pytest.mark.parametrize("lists_tables", [True, False])
@pytest.mark.parametrize("fault", ["500", "stall"])
@pytest.mark.parametrize("n_before", range(4))
def test_one_failed_probe_drops_no_column(server, small, monkeypatch, lists_tables, fault, n_before):
    monkeypatch.setattr(tap, "PATIENCE_S", 0.4)
    serve_apart(server, small, "external.gaiadr2_geometric_distance", "r_est")
    server.lists_tables, server.probe_faults = lists_tables, [None] * n_before + [fault]
    stars = fetch(server, "DR2")
    assert stars["ruwe"].tolist() == small["ruwe"].tolist()
    assert stars.has("r_med_geo")


def test_an_empty_list_of_tables_is_not_believed(server, small):
    serve_apart(server, small, "external.gaiaedr3_distance", "r_med_geo")
    server.probe_faults = ["no rows"]
    assert fetch(server).has("r_med_geo")


def test_a_probe_that_keeps_failing_is_an_error_and_nothing_is_cached(server, small, cache_folder):
    serve_apart(server, small, "external.gaiaedr3_distance", "r_med_geo")
    server.lists_tables, server.probe_faults = False, [None, None] + ["500"] * 9
    with pytest.raises(MlmocError, match="status 500"):
        fetch(server)
    assert not cache_folder.exists()


@pytest.mark.parametrize("lists_tables", [True, False])
def test_a_table_that_the_server_lacks_is_left_out_with_a_note(server, lists_tables):
    server.lists_tables = lists_tables
    assert any("no r_med_geo" in note for note in fetch(server).notes)


def test_dr4_is_fetched_with_its_own_columns(server, small):
    server.star_tables.append("gaiadr4.gaia_source")
    server.table = small.table.assign(astrometric_params=31, tentative_parallax_bias=-0.004)
    stars = fetch(server, "dr4")
    assert (stars.release, stars.name) == ("DR4", "M67 (Gaia DR4)")
    assert set(stars["tentative_parallax_bias"]) == {-0.004}
    assert set(stars["astrometric_params_solved"]) == {31}
    assert "JOIN" not in stars.query


def test_a_server_without_dr4_says_so(server, tmp_path, capsys):
    assert main(["fetch", "M67", "--release", "DR4", "--tap-url", server.url, "--out", str(tmp_path / "a.csv")]) != 0
    assert "has no Gaia DR4: it lists no table gaiadr4.gaia_source. It has DR3, EDR3, DR2." in capsys.readouterr().err


def test_dr4_under_another_name_is_pointed_out(server):
    server.star_tables.append("gaia_dr4.gaia_source")
    with pytest.raises(MlmocError, match=r"such as gaia_dr4\.gaia_source"):
        fetch(server, "DR4")


def test_a_slow_mirror_is_not_awaited_for_a_release_that_the_archive_lacks(server, small, monkeypatch):
    monkeypatch.setattr(tap, "PATIENCE_S", 0.5)
    with scripted(small.table) as mirror:
        mirror.probe_faults = ["stall"] * 9
        monkeypatch.setattr(download, "SERVERS", [server.url, mirror.url])
        with pytest.raises(MlmocError, match="has no Gaia DR4"):
            fetch(None, "DR4")
