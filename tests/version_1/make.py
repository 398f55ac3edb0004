"""Write these fixtures into the current folder. It runs only with the code of commit 9ec0f19; see README.md."""

import json
import os
import tempfile
from pathlib import Path

from mlmoc_app.link import request_origin, write_link
from mlmoc_core.sources.remote import download

import mlmoc_core as mlmoc
from mlmoc_app.cli import main
from tests.scripted import scripted

LEFTOVERS = {"min_cluster_size": 25, "selection": "leaf", "max_ruwe": 1.3}
SETTINGS = {
    "default": mlmoc.Settings().updated({"max_g_mag": 19.5}),
    "mlmoc": mlmoc.Settings().updated({"method": "mlmoc", "max_g_error_mag": 0.002, "min_parallax_mas": 0.5}),
    "hdbscan": mlmoc.Settings().updated({"method": "hdbscan", **LEFTOVERS}),
    "paper": mlmoc.Settings.preset("paper"),
    "leftovers": mlmoc.Settings().updated(LEFTOVERS),
}


def member_ids(result):
    return " ".join(map(str, result.stars.source_id[result.member]))


def make(scratch):
    os.environ["MLMOC_CACHE"] = "cache"
    stars, members = mlmoc.simulate_field([mlmoc.SimulatedCluster(n_stars=120)], n_field_stars=500, seed=3), {}

    request = mlmoc.Request("M67", 1.1, cuts={"max_g_mag": 20.0})
    with scripted(stars.table) as archive:
        download.SERVERS = (archive.url,)  # so that it is cached as a download from the usual archive
        fetched = mlmoc.fetch_stars(request)
    linked = SETTINGS["leftovers"].updated({"member_probability": 0.7, "max_g_error_mag": 0.002})
    Path("link.txt").write_text(write_link(request_origin(request), linked) + "\n")
    members["link"] = member_ids(mlmoc.find_members(fetched, linked))

    for name, settings in SETTINGS.items():
        Path(f"{name}.toml").write_text(settings.to_toml())
        members[name] = member_ids(mlmoc.find_members(stars, settings))

    stars.table.rename(columns={"ra": "alpha", "dec": "delta"}).to_csv(scratch / "field.csv", index=False)
    outsider = stars.table.query("simulated_cluster == 0")["source_id"].iloc[0]
    edits = ["--added", str(outsider), "--removed", *members["default"].split()[:2]]
    columns = ["--column", "ra=alpha", "--column", "dec=delta"]
    field = str(scratch / "field.csv")
    assert main(["run", field, *columns, *edits, "--settings", "default.toml", "--save", "analysis.mlmoc"]) == 0
    members["analysis"] = member_ids(mlmoc.find_members(mlmoc.read_stars("analysis.mlmoc")))
    Path("members.json").write_text(json.dumps(members, indent=1) + "\n")

    (scratch / "targets.csv").write_text("target,method,max_g_mag,max_ruwe\ndemo,,13,1.3\ndemo,hdbscan,13,1.3\n")
    assert main(["batch", str(scratch / "targets.csv"), "--out", "batch", "--workers", "1"]) == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder))
