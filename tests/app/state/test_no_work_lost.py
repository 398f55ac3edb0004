import io
import zipfile
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest

from mlmoc_app.cli.main import main
from mlmoc_app.state.trials import TrialRun, start_trial
from mlmoc_core import Settings, find_members, save_analysis, stars_from_table
from mlmoc_core.trials.embedding import Embedding
from mlmoc_core.trials.scan import Scan
from tests.app.rig import Rig, csv_bytes
from tests.simulated import as_unified, catalogue, young_isochrones


def remove_a_member(rig):
    rig.do(rig.state.pick, rig.state.result.member_rows[:1])
    rig.click(rig.page.stars.buttons["remove"])


def test_back_and_forward_return_to_the_work(rig, other_file):
    remove_a_member(rig)
    rig.do(rig.tab.references.keep_this_list)
    first, work = rig.address, rig.state.work
    rig.upload("other.csv", other_file)
    assert (rig.state.settings, rig.state.reference, len(rig.state.selected)) == (Settings(), None, 0)
    rig.enter(rig.control("max_g_mag").entry, 17)
    second = rig.address
    assert second[1] != first[1]

    rig.arrive(*first)
    assert all(getattr(rig.state, name) is value for name, value in work.items())
    rig.click(rig.page.stars.buttons["undo"])
    assert rig.state.settings == Settings()
    rig.arrive(*second)
    assert (rig.state.field.stars.name, rig.state.settings.max_g_mag) == ("other.csv", 17)


def test_a_field_that_is_no_longer_held_is_asked_of_the_browser(rig, other_file, small):
    rig.upload("other.csv", other_file)
    remove_a_member(rig)
    address, members, key = rig.address, rig.state.result.n_members, rig.state.field.origin["content"]
    for number in range(3):
        rig.upload(f"{number}.csv", csv_bytes(small.table[number:]))
    rig.arrive(*address)
    assert rig.browser.wanted["key"] == key
    rig.upload("other.csv", other_file)
    assert (rig.state.result.n_members, rig.address[:2]) == (members, address[:2])


def test_a_reload_keeps_the_comparison_the_catalogue_the_isochrones_and_the_trials(rig, small):
    state = rig.state
    rig.do(rig.tab.references.keep_this_list)
    rig.upload("published.csv", csv_bytes(catalogue(small)), "catalogue")
    rig.upload("young.dat", young_isochrones().encode(), "isochrone")
    rig.do(start_trial, state, "stability")
    cells = pd.DataFrame({"min_cluster_size": [5], "min_samples": [5], "n_members": [9]})
    slow = {"scan": Scan(cells, np.linspace(0, 1, len(small))), "umap": Embedding(small.kinematics(slice(None))[:, :2])}
    rig.do(setattr, state, "trials", state.trials | {n: TrialRun(each, state.settings) for n, each in slow.items()})
    rig.enter(rig.control("max_g_mag").entry, 17)

    again = Rig(small, *rig.address).state
    assert again.error == ""
    assert again.comparison.describe() == state.comparison.describe()
    assert (again.reference.name, again.study.title) == ("the kept list", state.study.title)
    assert again.study.match
    assert again.fitted.overlay.track.log_age == state.fitted.overlay.track.log_age <= 9.5
    pd.testing.assert_frame_equal(again.trials["stability"].outcome, state.trials["stability"].outcome)
    assert again.trials["stability"].settings == Settings() != again.settings
    assert np.array_equal(again.trials["scan"].outcome.kept_share, slow["scan"].kept_share)
    assert np.array_equal(again.trials["umap"].outcome.xy, slow["umap"].xy, equal_nan=True)


def test_a_comparison_that_was_stopped_stays_stopped(rig, small):
    rig.do(rig.tab.references.keep_this_list)
    rig.do(rig.tab.references.stop_comparing)
    assert Rig(small, *rig.address).state.reference is None


def test_kept_rows_are_not_applied_to_stars_in_another_order(rig, small):
    rig.do(rig.tab.references.keep_this_list)
    assert Rig(stars_from_table(small.table[::-1]), *rig.address).state.reference is None


@pytest.mark.parametrize("about", [None, "{}", '{"format_version": 2}'])
def test_saved_work_that_cannot_be_read_costs_only_itself(small, about):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("work.json", about or "")
    state = Rig(small, "max_g_mag=17", kept=file.getvalue() if about else b"no zip").state
    assert "cannot be used" in state.error
    assert state.result.settings.max_g_mag == 17


@pytest.fixture
def awaiting(rig, small, other_file):
    """A page in another browser, on a link to an upload."""
    rig.upload("m67.csv", other_file)
    rig.enter(rig.control("max_g_mag").entry, 17)
    other = Rig(small, rig.address[0])
    other.tab.heard("lacking")
    other.rest()
    assert "m67.csv, which this browser does not hold" in other.state.error
    assert other.browser.address is None
    return other


def test_a_link_knows_its_file_under_any_name(awaiting, other_file):
    awaiting.upload("m67 (1).csv", other_file)
    assert (awaiting.state.settings.max_g_mag, awaiting.state.error) == (17, "")


def test_another_file_of_the_same_name_does_not_get_a_links_settings(awaiting, small):
    awaiting.upload("m67.csv", csv_bytes(small.table))
    assert awaiting.state.settings == Settings()
    assert "not the file that the link was made with" in awaiting.state.error


@pytest.mark.parametrize(
    ("origin", "opens"), [({"file": "copy.csv", "content": "0"}, True), ({"file": "own.csv", "content": "1"}, False)]
)
def test_the_servers_own_file_is_known_by_its_content_too(rig, small, origin, opens):
    rig.enter(rig.control("max_g_mag").entry, 17)
    assert (Rig(small, rig.address[0], origin=origin).state.settings.max_g_mag == 17) == opens


def test_a_link_of_version_1_knows_its_file_by_its_key_and_its_name(small, other_file):
    rig = Rig(small, "v=1&upload=abc&file=own.csv&max_g_mag=17")
    assert rig.browser.wanted["key"] == "abc"
    rig.upload("own.csv", other_file)
    assert rig.state.settings.max_g_mag == 17
    assert Rig(small, "v=1&file=own.csv&max_g_mag=16").state.result.settings.max_g_mag == 16


def test_a_slow_upload_does_not_replace_a_later_one(rig, small, other_file):
    slow = rig.start_upload("slow.csv")
    rig.upload("later.csv", other_file)
    assert rig.browser.abandoned == [slow]
    rig.end_upload(slow, csv_bytes(small.table))
    assert rig.state.field.stars.name == "later.csv"
    assert not rig.tab.transfers.received


def test_a_slow_upload_does_not_replace_a_later_search(rig, other_file):
    slow = rig.start_upload("slow.csv")
    rig.page.header.search.target.value = "demo"
    rig.page.header.search.target.param.trigger("enter_pressed")
    rig.rest()
    rig.end_upload(slow, other_file)
    assert rig.state.field.origin == {"target": "demo"}


def test_an_uploaded_unified_cluster_catalogue_is_still_that_after_a_reload(rig, small):
    rig.upload("ucc.csv", csv_bytes(as_unified(catalogue(small))), "catalogue")
    assert Rig(small, *rig.address).state.study.match.published.named_by.label == "Unified Cluster Catalogue"


def test_a_catalogue_that_is_on_its_way_outlasts_the_opening_of_another_field(rig, small, other_file):
    ticket = rig.start_upload("published.csv", "catalogue")
    rig.upload("other.csv", other_file)
    rig.end_upload(ticket, csv_bytes(catalogue(small)))
    assert rig.state.study.catalogue is not None


def test_a_link_asks_for_a_served_analysis_by_the_name_of_its_own_file(small, tmp_path, monkeypatch):
    save_analysis(find_members(small), path := tmp_path / "kept.mlmoc")
    sites = []
    monkeypatch.setattr("mlmoc_app.server.serve.serve", lambda site, *_, **__: sites.append(site))
    assert main(["serve", str(path)]) == 0
    served = Rig(sites[0].pipeline.stars, origin=sites[0].origin)
    other = Rig(small, served.address[0])
    other.do(other.tab.opener.lacking)
    assert "the file kept.mlmoc" in other.state.error
    served.arrive(urlencode({"v": 1, "file": small.name, "max_g_mag": 17}), "of the first release")
    assert served.state.result.settings.max_g_mag == 17
