import io
import threading
import zipfile
from dataclasses import replace

import pandas as pd
import pytest

from mlmoc_app.state import map_state
from mlmoc_app.state.browsing import Browsing
from mlmoc_app.views.map.sky import star_density
from mlmoc_core import MlmocError, SkySearch, mark_cluster, open_search
from mlmoc_core.runs.marks import read_marks
from mlmoc_core.runs.opening import open_run
from mlmoc_core.runs.search.wording import bound_words
from tests.app.rig import Rig, csv_bytes
from tests.scripted import scripted
from tests.simulated import catalogue, small_region

pytestmark = pytest.mark.slow


@pytest.fixture
def rig(small, searched):
    rig = Rig(small, run=open_run(searched))
    yield rig
    rig.tab.close()


def drawn(rig):
    dots = rig.page.map.dots
    return {dots.source.data["cluster"][row] for row in dots.view.filter.indices}


def test_the_table_says_which_clusters_are_bound_and_opens_a_catalogue_that_does_not(rig):
    run = rig.tab.map_state.run
    assert run.table["is_bound"].tolist() == [True] * 7
    assert rig.page.map.table.table.value["bound"].tolist() == ["yes"] * 7
    assert bound_words(pd.DataFrame({"is_bound": [True, False, None]})).tolist() == ["yes", "no", ""]
    assert bound_words(run.table.drop(columns="is_bound")).tolist() == [""] * 7


def test_the_table_filters_the_plots_and_sets_the_steps(rig):
    table = rig.page.map.table.table
    rows = rig.tab.map_state.run.table.query("status == 'candidate'").sort_values("n_members")
    table.param.update(
        filters=[{"field": "status", "type": "like", "value": "cand"}], sorters=[{"field": "n_members", "dir": "asc"}]
    )
    rig.rest()
    assert drawn(rig) == set(rows["cluster"])
    rig.press("ArrowDown", "3", "n", "1", "n", "n", "n", "p")
    assert rig.tab.map_state.cluster == rows["cluster"].iloc[1]
    assert table.current_view["mark_now"].tolist() == ["false", "real", ""]


def test_a_box_on_a_plot_narrows_the_table(rig):
    rig.box(rig.page.map.plot, (-8600, -8000), (-1000, 1000))
    assert rig.page.map.table.table.value["name"].tolist() == ["Mock 2"]
    assert len(drawn(rig)) == 1


def test_stepping_in_the_four_views_opens_each_cluster_as_the_catalogue_has_it(rig, searched):
    rows, on_map = open_search(searched).catalogue, rig.address
    rig.press("n", "Enter", "n")
    assert (rig.state.page, rig.state.result.n_members) == ("stars", rows["n_members"][1])
    rig.type(rig.page.review.remark, "<b>odd</b>")
    assert open_search(searched).catalogue["remark"][1] == "<b>odd</b>"
    in_views = rig.address
    assert (
        Rig(rig.state.site.pipeline.stars, in_views[0], run=open_run(searched)).tab.map_state.cluster
        == rows["cluster"][1]
    )
    rig.arrive(*on_map)
    assert (rig.state.page, rig.address) == ("map", on_map)
    rig.arrive(*in_views)
    assert (rig.state.page, rig.state.result.n_members) == ("stars", rows["n_members"][1])


def test_marks_that_come_faster_than_the_page_each_go_to_their_own_cluster(rig, searched):
    rig.press("n")
    rig.page.review.mark.value = "real"
    rig.tab.heard("key", key="n")
    rig.enter(rig.page.review.mark, "false")
    assert open_search(searched).catalogue["mark"][:2].tolist() == ["real", "false"]


def test_the_download_has_the_marks(rig):
    rig.press("n", "2")
    files = []
    rig.state.param.watch(lambda event: event.new and files.append(event.new), "download")
    rig.do(rig.tab.browsing.download)
    assert pd.read_csv(io.BytesIO(files[0][1]))["mark"].dropna().tolist() == ["doubtful"]


def test_any_two_columns_are_plotted_and_a_box_on_them_narrows_the_table_and_the_sky(rig):
    plot, rows = rig.page.map.plot, rig.tab.map_state.run.table
    rig.enter(plot.menus["x"], "age_myr")
    rig.enter(plot.menus["y"], "n_members")
    data = rig.page.map.dots.source.data
    assert [axis.axis_label for axis in plot.figure.axis] == ["Age (Myr)", "Members"]
    has_age = rows["age_myr"].notna().to_numpy()
    assert data["x"][has_age] == pytest.approx(rows["age_myr"][has_age].to_numpy(float))
    assert data["y"][has_age].tolist() == rows["n_members"][has_age].tolist()
    assert f"{has_age.sum()} of 7 shown" in plot.caption[0].value
    rig.box(plot, (1, 1e5), (150, 1e5))
    assert drawn(rig) == set(rows["cluster"][has_age & (rows["n_members"] >= 150)]) != set()
    assert set(rig.page.map.table.table.value["cluster"]) == drawn(rig)


def test_the_report_has_the_rows_of_the_table_but_for_the_false_ones(rig):
    rows = rig.tab.map_state.run.table.query("status == 'candidate'").sort_values("n_members")
    rig.page.map.table.table.param.update(
        filters=[{"field": "status", "type": "like", "value": "cand"}], sorters=[{"field": "n_members", "dir": "asc"}]
    )
    rig.rest()
    rig.press("n", "3")
    files = []
    rig.state.param.watch(lambda event: event.new and files.append(event.new), "download")
    rig.click(rig.page.map.top.report)
    with zipfile.ZipFile(io.BytesIO(files[0][1])) as archive:
        assert pd.read_csv(archive.open("clusters.csv"))["cluster"].tolist() == rows["cluster"].tolist()[1:]


def test_the_image_of_the_stars_is_darkest_on_a_cluster(searched):
    run = open_run(searched)
    l_deg, b_deg = run.sky.galactic_deg[:, 1]
    data = star_density(run, [[l_deg - 0.3, l_deg + 0.1], [b_deg - 0.1, b_deg + 0.3]], 100, 100)
    (image,) = data["image"]
    row, column = divmod(image.argmax(), image.shape[1])
    assert (column / image.shape[1], row / image.shape[0]) == pytest.approx((0.72, 0.22), abs=0.12)


def test_a_region_is_searched_from_the_page_and_a_link_returns_to_it(small, cache_folder, tmp_path):
    with scripted(small_region().table.filter(regex="^(?!simulated)")) as archive:
        rig = Rig(small, tap_url=archive.url)
        rig.enter(rig.page.status.pages, "map")
        for text, cause in (("l=0:90 b=0:10", "the command mlmoc search"), (str(tmp_path), "is no region")):
            rig.do(rig.tab.browsing.search, text)
            assert cause in rig.state.error
        rig.do(rig.tab.browsing.search, "132.85 11.81 r=0.7")
    assert len(drawn(rig)) == 3
    on_map = rig.address[0]
    rig.press("n", "Enter")
    assert Rig(small, rig.address[0], tap_url=archive.url).state.result.n_members == rig.state.result.n_members
    assert len(drawn(Rig(small, on_map, tap_url=archive.url))) == 3
    assert "has no search of" in Rig(small, on_map).state.error


def test_only_the_cluster_on_the_screen_is_marked(rig, searched, monkeypatch):
    clusters = rig.tab.map_state.run.table["cluster"].tolist()
    rig.press("n", "n", "n")
    rig.enter(rig.page.status.pages, "stars")  # which shows a field that is none of the map's
    rig.press("1")
    assert not (searched / "marks.csv").exists()
    rig.enter(rig.page.status.pages, "map")
    rig.press("Enter")

    def fail(*_):
        raise MlmocError("It is gone.")

    with monkeypatch.context() as patch:
        patch.setattr(SkySearch, "field", fail)
        rig.press("n")
    assert rig.state.error == "It is gone."
    rig.press("2")
    rig.tab.heard("key", key="n")
    rig.tab.heard("key", key="3")
    rig.rest(until=lambda: "still opening" in rig.state.error)
    rig.rest()
    assert read_marks(searched)["mark"].to_dict() == {clusters[2]: "doubtful"}
    assert rig.tab.map_state.cluster_in_sight == clusters[4]


def test_a_row_that_a_filter_hides_is_not_marked_or_stepped_to(rig, searched):
    rig.press("n")
    rig.page.map.table.table.filters = [{"field": "status", "type": "like", "value": "no such"}]
    rig.press("n", "1")
    assert "Step to a cluster first" in rig.state.error
    assert not (searched / "marks.csv").exists()


def test_marking_keeps_the_place_under_a_filter_on_the_marks(rig, searched):
    clusters, table = rig.tab.map_state.run.table["cluster"].tolist(), rig.page.map.table.table
    rig.press(*"n2n2n2")
    table.filters = [{"field": "mark", "type": "like", "value": "doubt"}]
    rig.press(*"pp1n3n")
    assert rig.tab.map_state.cluster == clusters[2]
    assert table.current_view["mark_now"].tolist() == ["real", "false", "doubtful"]


def test_a_remark_never_replaces_one_that_the_user_has_not_seen(rig, searched):
    rig.press("n")
    mark_cluster(searched, rig.tab.map_state.cluster, remark="theirs")
    rig.type(box := rig.page.review.remark, "mine")
    assert read_marks(searched)["remark"].tolist() == [box.value_input] == ["theirs | mine"]
    rig.type(box, "ours, ")
    assert (read_marks(searched)["remark"].tolist(), box.value_input) == (["ours,"], "ours, ")


@pytest.mark.parametrize(
    ("text", "note", "marks"),
    [
        ("cluster,mark,remark\n{},maybe,\n", "the mark 'maybe'", ["maybe", "real"]),
        ("cluster,verdict\n{},real\n", "must have the columns", []),
    ],
)
def test_an_odd_file_of_marks_costs_neither_the_page_nor_the_file(small, searched, text, note, marks):
    run, path = open_run(searched), searched / "marks.csv"
    path.write_text(text := text.format(run.table["cluster"][0]))
    rig = Rig(small, run=run)
    assert note in rig.tab.map_state.marks_note
    rig.press("n", "n", "1")
    assert [mark for mark in rig.page.map.table.table.value["mark_now"] if mark] == marks
    assert path.read_text().startswith(text)


def test_a_search_goes_on_while_a_row_is_open_and_shows_on_the_return_to_the_map(rig, searched, monkeypatch):
    may_end = threading.Event()
    monkeypatch.setattr(Browsing, "_searched", lambda _, text, watch: watch.call(may_end.wait) and text)
    monkeypatch.setattr(map_state, "search_folder", lambda *_: searched)
    on_map, (frame,) = rig.address, rig.page.map.sky.figure.select(name="sky map frame")
    n_moves = frame.data["moves"][0]
    rig.state.act(lambda: rig.tab.browsing.search("demo"))
    for key in ("n", "Enter"):
        rig.tab.heard("key", key=key)
    rig.rest(until=lambda: rig.state.page == "stars")
    may_end.set()
    rig.rest()
    assert (rig.tab.map_state.searched, rig.tab.map_state.is_browsing) == ("", True)
    rig.arrive(*on_map)
    assert (rig.address[0], frame.data["moves"][0]) == ("map=demo", n_moves + 1)
    assert rig.address[1] != on_map[1]


def test_a_tuned_cluster_says_so_and_can_be_reset(rig):
    rig.press("n", "Enter")
    catalogued, untune = rig.state.result.n_members, rig.page.review.untune
    assert not untune.visible
    rig.enter(rig.control("max_g_mag").entry, 16)
    rig.press("n", "n", "n", "p", "p", "p")
    assert (rig.state.settings.max_g_mag, untune.visible) == (16, True)
    rig.click(untune)
    assert (rig.state.result.n_members, untune.visible, rig.tab.map_state.tunings) == (catalogued, False, {})


def test_a_catalogue_comes_along_to_a_cluster_that_was_open_before_it_was_loaded(rig, small):
    rig.press("n", "Enter", "n")
    rig.upload("published.csv", csv_bytes(catalogue(small)), "catalogue")
    rig.press("p")
    assert rig.state.study.catalogue is not None


def test_a_map_without_ages_offers_no_scale_of_them(small, searched):
    run = open_run(searched)
    rig = Rig(small, run=run)
    rig.enter(rig.page.map.top.colouring, "Age")
    rig.do(setattr, rig.tab.map_state, "run", replace(run, table=run.table.assign(age_myr=None)))
    assert rig.page.map.top.colouring.options == ["Distance", "Significance"]
    assert rig.page.map.dots.bar.title == "Distance (pc)"
