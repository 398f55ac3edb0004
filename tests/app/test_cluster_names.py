import html
import json
from pathlib import Path

import pandas as pd
import pytest

from mlmoc_app.cli.main import main
from mlmoc_core import SimulatedCluster, Watch, read_stars, simulate_field, stored_in
from mlmoc_core.io.catalogues.credit import credit_for
from mlmoc_core.runs.naming import Names, Shape, cluster_lists
from mlmoc_core.sky.geometry import SkyPoint
from tests.simulated import as_globulars, as_unified, catalogue

HUNT, UCC, GLOBULARS = "Hunt & Reffert 2024", "Unified Cluster Catalogue", "Vasiliev & Baumgardt 2021"


def test_the_terminal_and_the_table_of_all_clusters_have_names_and_types(tmp_path, capsys):
    stars = simulate_field([SimulatedCluster(300), SimulatedCluster(150, 2.0, 4.0, 0.6)], n_field_stars=1500, seed=1)
    stars.table.to_csv(field := tmp_path / "field.csv", index=False)
    published = catalogue(stars).assign(Type=["m", "g"])
    published.loc[1, "RA_ICRS":"Plx"] = stars.centre.ra_deg, stars.centre.dec_deg, 1.0, 2.0, 4.0, 0.6
    published.to_csv(clusters := tmp_path / "clusters.csv", index=False)
    assert main(["run", str(field), "--catalogue", str(clusters), "--all-clusters", str(tmp_path / "all.csv")]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("Mock 1 (moving group) in field.csv: Cluster found")
    assert "; Mock 2 (globular cluster)" in printed
    assert set(pd.read_csv(tmp_path / "all.csv")["cluster_name"]) == {"Mock 1", "Mock 2"}


@pytest.fixture
def files(small, tmp_path, monkeypatch):
    """A field, and its cluster in each layout. The Unified Cluster Catalogue has a duplicate that fits better."""
    monkeypatch.chdir(tmp_path)
    small.table.to_csv("field.csv", index=False)
    known = catalogue(small)[:1]
    unified = as_unified(known.assign(Name="UBC 1;Other 1", pmRA=known["pmRA"] + 0.1)).assign(bad_oc="y")
    pd.concat([as_unified(known.assign(Name="Twin 1")).assign(P_dup=0.9), unified]).to_csv("ucc.csv", index=False)
    as_globulars(known.assign(Name="Pal 9")).to_csv("globulars.csv", index=False)
    known.assign(AllNames="Mock_1", logAge50=9.5).to_csv("hunt.csv", index=False)
    known.to_csv("own.csv", index=False)


def summary_of(target, *catalogues, more=("--no-fit-isochrone",)):
    flags = [word for name in catalogues for word in ("--catalogue", name)]
    assert main(["run", target, *flags, "--summary", "summary.json", *more]) == 0
    return json.loads(Path("summary.json").read_text())


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("catalogues", "name", "kind", "named_by", "log_age", "published_by"),
    [
        (["ucc.csv", "hunt.csv"], "UBC 1", "likely not an open cluster", UCC, 9.301, UCC),
        (["globulars.csv", "hunt.csv", "ucc.csv"], "Pal 9", "globular cluster", GLOBULARS, 9.5, HUNT),
        (["own.csv"], "Mock 1", None, "own.csv", None, None),
    ],
)
def test_run_and_search_name_a_cluster_alike(catalogues, name, kind, named_by, log_age, published_by):
    summary = summary_of("field.csv", *catalogues)
    assert [summary["match"][key] for key in ("name", "type", "catalogue")] == [name, kind, named_by]
    assert (summary["published_log_age"], summary["published_by"]) == (log_age, published_by)

    shape = Shape(SkyPoint(summary["ra"], summary["dec"]), tuple(summary["match"]["measured"].values()), 0.2, 1.0)
    row = Names([shape], cluster_lists(catalogues, False, Watch())).columns(0)
    keys = ("name", "type", "named_by", "published_log_age", "published_by")
    assert [row[key] for key in keys] == [name, kind, named_by, log_age, published_by]


@pytest.mark.slow
@pytest.mark.usefixtures("files")
def test_every_output_credits_the_catalogue_that_was_used(capsys):
    summary_of("field.csv", "globulars.csv", "ucc.csv", more=["--report", "report.html", "--latex", "table.tex"])
    printed, page = capsys.readouterr().out, html.unescape(Path("report.html").read_text())
    assert "It is Pal 9 (globular cluster) in the catalogue of Vasiliev & Baumgardt 2021" in printed
    assert "(UCC: 9.3" in printed
    assert r"\strut UCC}" in Path("table.tex").read_text()
    assert "<h2>Vasiliev & Baumgardt 2021: Pal 9" in page
    assert all(credit_for(label).citation.reference in page for label in (UCC, GLOBULARS))
    assert "catalogue of Hunt" not in page
    assert "Hunt" not in printed + Path("table.tex").read_text()


@pytest.mark.usefixtures("files")
def test_a_saved_analysis_keeps_its_catalogues_and_their_order():
    first = summary_of("field.csv", "globulars.csv", "ucc.csv", more=["--no-fit-isochrone", "--save", "work.mlmoc"])
    again = summary_of("work.mlmoc", more=[])
    assert (again["match"], again["published_by"]) == (first["match"], UCC)
    assert stored_in(read_stars("work.mlmoc")).catalogue.label == f"{GLOBULARS}; {UCC}"


@pytest.mark.usefixtures("files")
def test_no_catalogue_is_overwritten_by_an_output(capsys):
    assert main(["run", "field.csv", "--catalogue", "own.csv", "--catalogue", "ucc.csv", "--out", "ucc.csv"]) == 1
    assert "would overwrite an input" in capsys.readouterr().err
