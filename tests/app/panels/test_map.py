import io

import pandas as pd
import pytest

from mlmoc_app.views.atlas import star_density
from mlmoc_core import open_search
from mlmoc_core.regions.atlas import open_atlas
from mlmoc_core.regions.wording import bound_words
from tests.app.rig import Rig
from tests.scripted import scripted
from tests.simulated import small_region

pytestmark = pytest.mark.slow


@pytest.fixture
def rig(small, searched):
    rig = Rig(small, atlas=open_atlas(searched))
    yield rig
    rig.tab.close()


def drawn(rig):
    dots = rig.page.map.dots
    return {dots.source.data["cluster"][row] for row in dots.view.filter.indices}


def test_the_table_says_which_clusters_are_bound_and_opens_a_catalogue_that_does_not(rig):
    atlas = rig.state.atlas
    assert atlas.table["is_bound"].tolist() == [True] * 7
    assert rig.page.map.table.table.value["bound"].tolist() == ["yes"] * 7
    assert bound_words(pd.DataFrame({"is_bound": [True, False, None]})).tolist() == ["yes", "no", ""]
    assert bound_words(atlas.table.drop(columns="is_bound")).tolist() == [""] * 7


def test_the_table_filters_the_plots_and_sets_the_steps(rig):
    table = rig.page.map.table.table
    rows = rig.state.atlas.table.query("status == 'candidate'").sort_values("n_members")
    table.param.update(
        filters=[{"field": "status", "type": "like", "value": "cand"}], sorters=[{"field": "n_members", "dir": "asc"}]
    )
    rig.rest()
    assert drawn(rig) == set(rows["cluster"])
    rig.press("ArrowDown", "3", "n", "1", "n", "n", "n", "p")
    assert rig.state.cluster == rows["cluster"].iloc[1]
    assert table.current_view["mark_now"].tolist() == ["false", "real", ""]


def test_a_box_on_a_plot_narrows_the_table(rig):
    rig.box(rig.page.map.galaxy, (-8.6, -8), (-1, 1))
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
        Rig(rig.state.site.pipeline.stars, in_views[0], atlas=open_atlas(searched)).state.cluster == rows["cluster"][1]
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


def test_the_image_of_the_stars_is_darkest_on_a_cluster(searched):
    atlas = open_atlas(searched)
    l_deg, b_deg = atlas.galactic_deg[:, 1]
    data = star_density(atlas, [[l_deg - 0.3, l_deg + 0.1], [b_deg - 0.1, b_deg + 0.3]], 100, 100)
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
