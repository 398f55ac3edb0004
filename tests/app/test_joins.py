"""Other tables on the command line, in a batch, and on a page with no browser."""

import io

import pandas as pd
import panel as pn
import pytest
from astropy.table import Table

from mlmoc_app.cli.main import main
from mlmoc_core import Settings, find_members, join, open_search, run_batch, simulate_survey, which_cluster
from mlmoc_core.export.saving import analysis_bytes
from mlmoc_core.runs.opening import open_run
from tests.app.rig import Rig, csv_bytes
from tests.science.fields import plain
from tests.simulated import catalogue


@pytest.fixture(scope="module")
def survey(small):
    return simulate_survey(small).rename(columns={"RV": "speed", "e_RV": "e_speed"})


@pytest.fixture
def files(small, survey, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small.table.drop(columns=["radial_velocity", "radial_velocity_error"]).to_csv("field.csv", index=False)
    survey.to_csv("survey.csv", index=False)


def test_run_joins_selects_and_explains(small, files, capsys):
    star = small.source_id[select_one(small)]
    flags = ["--join", "survey.csv", "--column", "radial_velocity=speed", "--use-velocities", "--explain", str(star)]
    outputs = ["--select", "member and period > 10", "--out", "slow.csv", "--targets", "targets.csv"]
    assert main(["run", "field.csv", *flags, *outputs, "--targets-date", "2030-01-01"]) == 0
    slow, targets, said = pd.read_csv("slow.csv"), pd.read_csv("targets.csv"), capsys.readouterr().out
    assert len(slow) > 10
    assert slow.eval("member and period > 10").all()
    assert (sorted(targets["period"]), set(targets["epoch_yr"])) == (sorted(slow["period"]), {2030.001})
    assert all(words in said for words in ("Joined survey.csv", f"{star}: member", "Its radial velocity"))


def select_one(stars):
    """The brightest member."""
    rows = find_members(stars).member_rows
    return rows[stars["phot_g_mean_mag"][rows].argmin()]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--join-radius 2", "only to a joined table"),
        ("--join survey.csv --column fe_h=met", "no column 'met'"),
        ("--join survey.csv --out survey.csv", "survey.csv"),
        ("--select member", "only with --out or --targets"),
        ("--plots G", "only with --figures"),
        ("--plots period --figures figures --out out.csv", "no column 'period'"),
        ("--targets t.csv --targets-date soon --out out.csv", "not a date"),
    ],
)
def test_a_slip_is_refused_before_anything_is_written(files, tmp_path, capsys, flags, message):
    assert main(["run", "field.csv", *flags.split()]) == 1
    assert message in capsys.readouterr().err
    assert sorted(each.name for each in tmp_path.glob("*.csv")) == ["field.csv", "survey.csv"]


def test_a_batch_keeps_its_joins_and_is_redone_when_they_change(small, survey, files, scheduler, capsys):
    options = {"joins": ["survey.csv"], "columns": {"radial_velocity": "speed"}, "scheduler": scheduler}
    small.table.query("simulated_cluster == 0").to_csv("empty.csv", index=False)
    first = run_batch(["field.csv", "empty.csv", "missing.csv"], "out", **options)["radial_velocity"][0]
    assert "period" in open_run("out").entry("field").open().table
    survey.assign(speed=survey["speed"] + 10).to_csv("survey.csv", index=False)
    assert run_batch(["field.csv"], "out", **options)["radial_velocity"][0] == pytest.approx(first + 10, abs=0.1)
    star = small.source_id[select_one(small)]
    assert which_cluster("out", star)["cluster"].tolist() == ["field"]
    assert main(["run", "out", "--explain", str(star)]) == 0
    assert "is a member of field" in capsys.readouterr().out
    assert main(["report", "out", "--out", "paper"]) == 0
    published, stored = Table.read("paper/members.mrt", format="mrt").to_pandas(), pd.read_csv("out/field_members.csv")
    for name in ("period", "speed", "match_rows"):
        assert published[name].astype(float).tolist() == pytest.approx(stored[name].tolist(), nan_ok=True)


def widget_named(card, name):
    return next(each for each in card.layout.select(pn.widgets.Widget) if name in each.css_classes)


def test_a_table_with_no_astrometry_is_joined_and_its_columns_can_be_named(rig, survey):
    rig.upload("survey.csv", csv_bytes(survey))
    assert (rig.state.error, rig.state.shows_tools) == ("", True)
    rig.enter(widget_named(rig.card("checks", "joined"), "join-radial_velocity"), "speed")
    assert rig.state.field.stars.joins[0].columns["radial_velocity_error"] == "e_speed"
    rig.enter(widget_named(rig.card("checks", "joined"), "join-radius"), "0.1")
    rig.upload("survey.csv", csv_bytes(survey))  # as the browser does, when it is asked for its copy
    (joined,) = rig.state.field.stars.joins
    assert (joined.matching.radius_arcsec, joined.columns["radial_velocity"]) == (0.1, "speed")


def test_a_table_of_other_stars_changes_nothing(rig, survey):
    field = rig.state.field
    rig.upload("elsewhere.csv", csv_bytes(survey.assign(DEJ2000=-50)), "join")
    assert rig.state.field is field
    assert "is a star of this field" in rig.state.error


def test_a_link_waits_for_a_table_that_the_browser_lacks(small, rig, survey):
    rig.upload("survey.csv", csv_bytes(survey), "join")
    rig.do(rig.state.change, {"plots": "period vs G"})
    other = Rig(small, link := rig.address[0], "second")
    other.tab.heard("lacking")
    other.rest()
    assert "needs the table survey.csv" in other.state.error
    other.upload("renamed.csv", csv_bytes(survey))
    assert (other.address[0], other.state.error) == (link, "")


def test_a_saved_analysis_brings_its_joins_and_views_and_a_link_can_drop_them(small, rig, survey):
    saved = analysis_bytes(find_members(join(small, survey), Settings(colour_by="period", table_columns="Ks; tier")))
    rig.upload("saved.mlmoc", saved)
    assert rig.page.stars.table.table.value["own_0"].count() > 50
    rig.do(rig.tab.opener.change_join, 0)
    other = Rig(small, rig.address[0], "second")
    other.upload("saved.mlmoc", saved)
    assert (other.state.field.stars.joins, other.state.settings) == ((), Settings(table_columns="tier"))


def test_a_bad_view_is_refused_and_a_condition_selects_the_targets(rig):
    rig.click(rig.page.views.legend.tools)
    rig.enter_text(rig.page.views.tools.typed, "G vs colour")
    assert ("no column 'colour'" in rig.state.error, rig.state.settings) == (True, Settings())
    rig.enter_text(rig.page.views.tools.condition, "member and G < 14")
    rig.click(widget_named(rig.card("export", "targets"), "targets"))
    targets = pd.read_csv(io.BytesIO(rig.fetch(rig.browser.downloads[-1]["url"])))
    assert (
        len(targets)
        == len(rig.state.selected)
        == (rig.state.result.member & (rig.state.field.stars["phot_g_mean_mag"] < 14)).sum()
    )


def test_the_search_box_goes_to_a_star_in_the_field_or_in_a_cluster_of_the_map(small, searched):
    rig, star = Rig(small, "v=2", run=open_run(searched)), open_search(searched).members.iloc[-1]
    rig.enter_text(rig.page.header.search.target, "{} {}".format(*small.positions_deg(7)))
    assert rig.state.selected.tolist() == [7]
    rig.enter(rig.page.status.pages, "map")
    rig.enter_text(rig.page.header.search.target, str(star["source_id"]))
    assert (rig.state.page, rig.state.field.origin["entry"]) == ("stars", star["cluster"])
    assert rig.state.field.stars.source_id[rig.state.selected].tolist() == [star["source_id"]]


def test_a_batch_takes_a_catalogues_velocity_for_the_orbit(small, files, scheduler):
    plain(small).table.filter(regex="^(?!radial_velocity)").to_csv("plain.csv", index=False)
    catalogue(small).assign(RV=34.0, e_RV=1.0, n_RV=20).to_csv("clusters.csv", index=False)
    (row,) = run_batch(["plain.csv"], "out", catalogues=["clusters.csv"], scheduler=scheduler).itertuples()
    assert (row.adopted_radial_velocity, row.name) == (34, "Mock 1")
    assert 0 < row.eccentricity < 0.3


def test_a_file_that_is_joined_to_itself_comes_back_from_its_link(small, rig, other_file):
    for lane in ("open", "join"):
        rig.upload("other.csv", other_file, lane)
    other = Rig(small, link := rig.address[0], "second")
    other.upload("other.csv", other_file)
    assert (other.address[0], other.state.error) == (link, "")
