"""The name and the type of an identified cluster in each output, and the credit for them."""

import html
import io
import json
import re
from dataclasses import replace

import pandas as pd
import pytest
from astropy.io import votable
from astropy.table import Table
from matplotlib.figure import Figure
from matplotlib.text import Text

from mlmoc_core import (
    Pipeline,
    Settings,
    SimulatedCluster,
    Study,
    compare,
    find_members,
    found_in,
    hunt_reffert,
    read_stars,
    simulate_field,
    stars_from_table,
    summarise,
)
from mlmoc_core.analysis.validation.crossmatch import PUBLISHED_LIST_PREFIX
from mlmoc_core.export.credits import GAIA_CREDITS_URL, SIZED_BY_HUNT_REFFERT
from mlmoc_core.export.extras import all_clusters_export
from mlmoc_core.export.figures import figure_files
from mlmoc_core.export.members import members_export
from mlmoc_core.export.mrt import mrt_bytes
from mlmoc_core.export.parameters import latex_table
from mlmoc_core.export.prose import citations
from mlmoc_core.export.report import report_bytes
from mlmoc_core.io.archive.names import BUILT_IN
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.io.catalogues.credit import HUNT_REFFERT

COLUMNS = ["Name", "Type", "RA_ICRS", "DE_ICRS", "rt", "pmRA", "pmDE", "Plx"]
AWKWARD_NAME = '../<b>"x"</b> $\\bad{$ 5%\r\n-------\x1b[2J é'


@pytest.fixture(scope="module")
def result(small):
    return find_members(stars_from_table(small.table, "field.csv"))


def entry(found, name="Mock_1", kind="m"):
    return name, kind, found.centre.ra_deg, found.centre.dec_deg, 0.5, *found.median


def catalogue_of(result, **changes):
    return Catalogue(pd.DataFrame([entry(result.means)], columns=COLUMNS).assign(**changes))


def part(page, pattern):
    return html.unescape(re.search(f"{pattern}>([^<]*)", page)[1])


def test_a_match_names_the_tables_and_the_summary_and_the_input_is_still_stated(result):
    study, title = Study(result, catalogue=catalogue_of(result)), "Mock 1 (moving group) in field.csv"
    assert f"Parameters of {title}." in latex_table(study)
    assert f"Table: Members of {title}\n" in mrt_bytes(study).decode()
    summary = summarise(study)
    assert (summary["cluster_name"], summary["input"]) == ("Mock 1", "field.csv")
    assert summary["match"]["type"] == summary["clusters"][0]["match"]["type"] == "moving group"
    assert summary["clusters"][0]["identity"] == "Mock 1"
    assert found_in(result, study.catalogue)[0].describe().endswith("Mock 1 (moving group)")
    table = votable.parse_single_table(io.BytesIO(members_export(study).to_bytes("vot")))
    assert (table.name, table.description) == ("Mock_1", f"Membership of {title}")
    assert Table.read(io.BytesIO(members_export(study).to_bytes("fits")), format="fits").meta["OBJECT"] == "Mock 1"


def test_the_report_has_the_name_the_type_and_the_credits(result):
    page = report_bytes(Study(result, catalogue=catalogue_of(result))).decode()
    assert (part(page, "<title"), part(page, "<h1")) == ("Mock 1: cluster members", "Mock 1 (moving group)")
    assert "From field.csv" in page
    assert "match Mock 1 (moving group) in the catalogue of Hunt & Reffert 2024" in part(page, 'id="methods"')
    assert html.escape(HUNT_REFFERT.reference) in page
    assert GAIA_CREDITS_URL in part(page, 'id="acknowledgement"')


def test_simulated_stars_credit_nobody_and_do_not_pass_for_a_real_cluster(small):
    result = find_members(small, Settings(fit_isochrone=False))  # or their test of a bound cluster is cited
    assert not re.search(r"cosmos\.esa|\(DPAC|Reffert", report_bytes(result).decode())
    assert Study(result, catalogue=catalogue_of(result)).file_stem == "Simulated_Mock_1"


def test_every_figure_has_the_name(result, monkeypatch):
    texts = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: texts.append(figure.findobj(Text)))
    figure_files(Study(result, catalogue=catalogue_of(result)))
    assert len(texts) > 1
    assert all("Mock 1 (moving group)" in [text.get_text() for text in figure] for figure in texts)


@pytest.mark.parametrize(("shift_mas_yr", "identity"), [(0.6, "near Mock 1"), (5, "candidate")])
def test_only_a_firm_match_gives_a_name(result, shift_mas_yr, identity):
    study = Study(result, catalogue=catalogue_of(result, pmRA=result.means.median[0] + shift_mas_yr))
    assert found_in(result, study.catalogue)[0].identity == identity
    assert (study.title, study.file_stem, summarise(study)["cluster_name"]) == ("field.csv", "field", None)
    assert HUNT_REFFERT in citations(study)


@pytest.mark.parametrize(
    ("stated", "kind"), [("o", "open cluster"), (" G", "globular cluster"), ("stream", "stream"), (None, None)]
)
def test_types(result, stated, kind):
    assert summarise(Study(result, catalogue=catalogue_of(result, Type=stated)))["match"]["type"] == kind


def test_a_name_stays_text(result):
    study = Study(result, catalogue=catalogue_of(result, Name=AWKWARD_NAME, Type="<i>"))
    assert study.name.isprintable()
    assert re.fullmatch(r"\w[\w+.-]*", study.file_stem)
    assert not re.search("<[bi]>", report_bytes(study).decode())
    assert r"\${\textbackslash}bad\{\$ 5\%" in latex_table(study)
    assert len(Table.read(mrt_bytes(study).decode(), format="ascii.mrt")) == result.n_members
    export = members_export(study)
    assert votable.validate(io.BytesIO(export.to_bytes("vot")), io.StringIO())
    assert len(Table.read(io.BytesIO(export.to_bytes("fits")), format="fits")) == result.n_members
    assert json.loads(export.metadata["SUMMARY"])["cluster_name"] == study.name


def test_neighbours_carry_their_own_names():
    clusters = [SimulatedCluster(300), SimulatedCluster(150, 2.0, 4.0, 0.6), SimulatedCluster(150, -3.0, 8.0, 0.8)]
    pipeline = Pipeline(stars_from_table(simulate_field(clusters, n_field_stars=1500, seed=1).table))
    result = pipeline.run()
    chosen, known, _ = sorted(found_in(result), key=lambda found: not found.chosen)
    catalogue = Catalogue(pd.DataFrame([entry(chosen, "A_1", "o"), entry(known, "B_2", "g")], columns=COLUMNS))
    export = all_clusters_export(pipeline, result, catalogue)
    frame = pd.read_csv(io.BytesIO(export.to_bytes("csv")), keep_default_na=False)
    assert frame["source_id"].tolist() == export.frame["source_id"].tolist()
    names = set(zip(frame["cluster_name"], frame["cluster_type"], strict=True))
    assert names == {("A 1", "open cluster"), ("B 2", "globular cluster"), ("", "")}
    assert set(frame.query("cluster_name == 'B 2'")["cluster"]) == {known.label}
    assert f"{known.label}: B 2 (globular cluster)" in report_bytes(Study(result, catalogue=catalogue)).decode()


def test_hunt_and_reffert_are_cited_for_their_members_and_for_a_field_that_they_placed(result):
    assert HUNT_REFFERT in citations(Study(result))  # for their test of a bound cluster, which needs the fit
    result = find_members(result.stars, Settings(fit_isochrone=False))
    ours = compare(result, result)
    theirs = replace(ours, other=replace(ours.other, name=f"{PUBLISHED_LIST_PREFIX}Mock 1"))
    assert [HUNT_REFFERT in citations(Study(result), each) for each in (None, ours, theirs)] == [False, False, True]
    built_in = {place.name: place.expected for place in BUILT_IN}
    for expected, is_cited in {built_in["M67"]: False, built_in["NGC 752"]: True, (-11.0, -3.0, 1.1): True}.items():
        fetched = replace(result, stars=replace(result.stars, expected=expected))
        assert (HUNT_REFFERT in citations(Study(fetched))) == is_cited


def test_the_built_in_places_that_are_credited_to_them_are_those_with_their_radius(hunt_file):
    catalogue = hunt_reffert(hunt_file)
    ratios = {p.name: p.radius_deg / catalogue.named([p.name, *p.aliases]).tidal_radius_deg for p in BUILT_IN}
    assert {name for name, ratio in ratios.items() if abs(ratio - 1.5) < 0.01} == set(SIZED_BY_HUNT_REFFERT)


def test_a_real_cluster_gets_its_name(data, hunt_file):
    study = Study(find_members(read_stars(data / "fields" / "ngc188.csv")), catalogue=hunt_reffert(hunt_file))
    assert (study.title, study.file_stem) == ("NGC 188 (open cluster) in ngc188.csv", "NGC_188")
