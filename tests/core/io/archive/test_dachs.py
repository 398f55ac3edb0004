"""Against DaCHS, a real TAP server. These tests write to its database, so they run only where that is allowed."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mlmoc_app.cli.main import main
from mlmoc_core import (
    Request,
    Settings,
    SimulatedCluster,
    Watch,
    count_stars,
    fetch_stars,
    find_members,
    simulate_field,
    simulate_volume,
    stars_from_table,
    volume_request,
)
from mlmoc_core.io.archive.tap import TapServer
from mlmoc_core.methods.error_aware.tails.space import measured_states
from mlmoc_core.models.tails import Progenitor
from mlmoc_core.models.volume import NEAR_CLUSTER
from mlmoc_core.sky.galaxy import to_galactic_deg
from mlmoc_core.sky.geometry import SkyPoint
from tests.conftest import free_port, needs

pytestmark = pytest.mark.slow

COLUMNS = ["source_id", "ra", "dec", "parallax", "pmra", "pmdec", "ruwe", "phot_g_mean_mag", "bp_rp", "radial_velocity"]
NEAR = replace(
    NEAR_CLUSTER, pmra_mas_yr=50, pmdec_mas_yr=-20, parallax_mas=12, core_radius_arcmin=70, tidal_radius_arcmin=400
)
FAR = replace(
    NEAR_CLUSTER, pmra_mas_yr=-2, pmdec_mas_yr=-4, parallax_mas=1.6, core_radius_arcmin=10, tidal_radius_arcmin=60
)
RESOURCE = """<resource schema="{schema}"><meta name="title">Test</meta>
<table id="{table}" onDisk="True" adql="True">{columns}</table>
<data id="import"><sources>rows.csv</sources><csvGrammar/><make table="{table}"><rowmaker idmaps="*"/></make></data>
</resource>"""


def dachs(folder, *arguments):
    return ["runuser", "-u", "dachsroot", "--", "env", f"GAVOSETTINGS={folder}/gavo.rc", "dachs", *arguments]


def load(folder, schema, table, rows):
    kinds = {name: "bigint" if name == "source_id" else "double precision" for name in rows}
    columns = "".join(f'<column name="{n}" type="{kind}" required="{n == "source_id"}"/>' for n, kind in kinds.items())
    (folder / schema).mkdir(exist_ok=True)
    (folder / schema / f"{table}.rd").write_text(RESOURCE.format(schema=schema, table=table, columns=columns))
    rows.to_csv(folder / schema / "rows.csv", index=False)
    subprocess.run(dachs(folder, "imp", f"{schema}/{table}"), check=True)


@pytest.fixture(scope="module")
def rows():
    return simulate_field([SimulatedCluster(1500)]).table[COLUMNS]


@pytest.fixture(scope="module")
def volumes():
    """Two clusters with tails. The volume around the nearer is the whole sky."""
    places = (NEAR, {"ra_deg": 66, "dec_deg": 16}), (FAR, {"ra_deg": 250, "dec_deg": -40})
    tables = [simulate_volume(each, radius_pc=270, field_stars_per_pc3=0.001, **at).table for each, at in places]
    table = pd.concat(tables, ignore_index=True).rename(index=lambda row: row + 1)
    return table.assign(source_id=table.index)[[*COLUMNS, "parallax_error", "pmra_error", "pmdec_error"]]


@pytest.fixture(scope="module")
def folder(rows, volumes):
    needs(os.environ.get("MLMOC_TEST_DACHS") and shutil.which("dachs"), "DaCHS, root, and MLMOC_TEST_DACHS=1")
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        (folder / "gavo.rc").write_text(f"[general]\ninputsDir: {folder}\n")
        load(folder, "gaiadr3", "gaia_source", rows)
        # DR2 keeps RUWE in a table of its own, which is joined as the distances are.
        load(folder, "gaiadr2", "gaia_source", rows.drop(columns="ruwe"))
        load(folder, "gaiadr2", "ruwe", rows[["source_id", "ruwe"]])
        load(folder, "gaiaedr3", "gaia_source", volumes)
        yield folder


@contextmanager
def serving(folder, row_limit):
    port = free_port()
    (folder / "gavo.rc").write_text(
        f"[general]\ninputsDir: {folder}\n[async]\nhardMAXREC: {row_limit}\ndefaultMAXREC: {row_limit}\n"
        f"[web]\nbindAddress: 127.0.0.1\nserverPort: {port}\nserverURL: http://127.0.0.1:{port}\n"
    )
    with subprocess.Popen(dachs(folder, "serve", "debug"), stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/tap"
        finally:
            process.terminate()


@pytest.mark.parametrize("limit_share", [10, 0.2])
def test_a_cone_by_name_gives_the_members_of_those_rows_in_a_file(folder, rows, cache_folder, limit_share):
    cone = rows[SkyPoint(132.852, 11.836).separation_deg(rows["ra"], rows["dec"]) <= 0.6]
    progress = []
    with serving(folder, int(limit_share * len(cone))) as url:
        fetched = fetch_stars(Request("m 67", 0.6), url, Watch(progress.append))
    ours, from_file = find_members(fetched), find_members(stars_from_table(cone))
    assert fetched.source_id.tolist() == sorted(cone["source_id"])
    assert set(fetched.source_id[ours.member]) == set(cone["source_id"][from_file.member])
    assert ours.n_members > 1000
    assert "no r_med_geo" in fetched.notes[0]
    assert sum(step.text.startswith("Downloaded") for step in progress) >= (5 if limit_share < 1 else 1)


def test_cuts_joins_and_jobs_are_understood(folder, rows, cache_folder, monkeypatch):
    monkeypatch.setattr(TapServer, "_directly", TapServer._as_job)
    cuts = {"max_g_mag": 17, "min_parallax_mas": -0.5, "max_ruwe": 1.4}
    with serving(folder, 100_000) as url:
        stars = fetch_stars(Request("M67", None, "DR2", cuts), url)
    assert len(stars) == len(rows.query("phot_g_mean_mag < 17 and parallax > -0.5 and ruwe < 1.4"))
    assert stars["ruwe"].max() < 1.4


def test_a_region_gives_the_catalogue_of_those_rows_in_a_file(folder, rows, search, cache_folder, tmp_path):
    l_deg, b_deg = to_galactic_deg(rows["ra"], rows["dec"])
    inside = (abs(l_deg - 215.7) <= 0.8) & (abs(b_deg - 32) <= 0.6) & (rows["phot_g_mean_mag"] < 20.5)
    rows[inside].to_csv(tmp_path / "rows.csv", index=False)
    with serving(folder, 100_000) as url:
        fetched = search("l=214.9:216.5 b=31.4:32.6", tmp_path / "fetched", tap_url=url)
    from_file = search(tmp_path / "rows.csv", tmp_path / "from_file")
    assert fetched.summary["n_stars"] == inside.sum()
    pd.testing.assert_frame_equal(fetched.members, from_file.members)
    # Only the archive says which release it is.
    ours, theirs = (each.catalogue.drop(columns=["release", "notes"]) for each in (fetched, from_file))
    pd.testing.assert_frame_equal(ours, theirs)
    assert ours["n_members"].tolist() == [pytest.approx(1400, abs=100)]


def test_a_volume_holds_the_stars_near_a_clusters_place_and_motion(
    folder, volumes, cache_folder, tmp_path, capsys, scheduler
):
    everything = stars_from_table(volumes)
    with serving(folder, 100_000) as url:
        for target, radius_deg in (("66 +16", 6), ("250 -40", 1)):
            cone = Request(target, radius_deg, "EDR3")
            request = volume_request(find_members(fetch_stars(cone, url)), cone)
            ra, dec, *kinematics, radial_km_s = request.volume
            cluster = Progenitor.seen_as(SkyPoint(ra, dec), np.array(kinematics), radial_km_s, 1)
            states, drifts_km_s = measured_states(everything, np.arange(len(volumes)), cluster)
            reach = np.maximum(np.linalg.norm(states[:, :3], axis=1) / 250, np.linalg.norm(drifts_km_s, axis=1) / 12)
            reach[volumes["parallax"] <= 5 * volumes["parallax_error"]] = np.inf
            ids = set(fetch_stars(request, url).source_id)
            assert set(volumes.index[reach < 0.97]) <= ids <= set(volumes.index[reach < 1.03])
            assert count_stars(request, url) == len(ids)

            flags = ["--radius", str(radius_deg), "--release", "EDR3", "--tap-url", url, "--no-fit-isochrone"]
            main(["run", target, "--tails", *flags, "--out", str(tmp_path / "members.csv")])
            assert "Tails found" in capsys.readouterr().out
            rows = stars_from_table(volumes.loc[sorted(ids)])
            from_file = find_members(rows, Settings(tails=True).pointed_at(*kinematics))
            assert set(pd.read_csv(tmp_path / "members.csv")["source_id"]) == set(rows.source_id[from_file.member])
        assert main(["batch", target, "--tails", *flags, "--scheduler", scheduler, "--out", str(tmp_path / "out")]) == 0
        assert pd.read_csv(tmp_path / "out" / "catalogue.csv")["n_members"].tolist() == [from_file.n_members]
