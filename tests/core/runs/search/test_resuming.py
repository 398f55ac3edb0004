"""A search that is run again loses nothing, whatever has become of its input, its work or its labels."""

import shutil

import numpy as np
import pandas as pd
import pytest

from mlmoc_app.cli.main import main
from mlmoc_core import MlmocError, Watch, mark_cluster, open_search
from mlmoc_core.detection import detector
from mlmoc_core.runs.opening import open_run
from mlmoc_core.runs.search.earlier import new_labels
from tests.simulated import small_region

pytestmark = pytest.mark.slow
STARS = small_region()
TABLE, TRUTH = STARS.table.filter(regex="^(?!simulated)"), STARS.table["simulated_cluster"]
RESULTS = ("catalogue.csv", "members.parquet", "near_misses.csv", "not_found.csv", "search.json")


@pytest.fixture(scope="module")
def finished(search, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    TABLE.to_parquet(folder / "stars.parquet")
    search(folder / "stars.parquet", folder / "out", with_ages=False)
    return folder


@pytest.fixture
def out(finished, tmp_path):
    """A copy of that search and of its input, so that both have moved."""
    return shutil.copytree(finished, tmp_path / "copy") / "out"


@pytest.fixture
def again(search, out):
    def again(table=None, **options):
        if table is not None:
            table.to_parquet(out.parent / "stars.parquet")
        return search(out.parent / "stars.parquet", out, with_ages=False, **options)

    return again


def contents(out):
    return {path.name: path.read_bytes() for path in out.iterdir() if path.is_file()}


def test_a_moved_input_resumes_with_nothing_to_do(again, out):
    before, progress = contents(out), []
    again(watch=Watch(progress.append))
    assert contents(out) == before
    assert [each.text for each in progress if "done already" not in each.text] == []


@pytest.mark.parametrize(
    "pattern",
    [
        "stars/*.arrow",
        "stars/*.npz",
        "stars/*.json",
        "tiles/*",
        "clusters/*.parquet",
        "clusters/*.json",
        "*.*",
        "written",
    ],
)
def test_work_that_is_cut_short_is_rebuilt(again, out, pattern):
    before, files = contents(out), sorted((out / "search_work").glob(pattern))[:2]
    assert files
    for file in files:
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert again().summary["failures"] == {}
    assert contents(out) == before
    assert not (out / "earlier_results").exists()


@pytest.mark.parametrize("suffix", [".arrow", ".npz"])
def test_the_map_of_a_damaged_store_shows_the_clusters_and_says_why_none_opens(out, suffix):
    next(out.glob(f"*/stars/*{suffix}")).write_bytes(b"")
    run = open_run(out)
    assert (len(run.table), run.store) == (3, None)
    with pytest.raises(MlmocError, match="Run the search again"):
        run.entry(run.table["cluster"][0]).open()


def test_deleted_work_is_done_again_and_an_edited_result_is_set_aside(again, out, search):
    before = contents(out)
    shutil.rmtree(out / "search_work")
    (out / "catalogue.csv").write_text("mine")
    with pytest.raises(MlmocError, match=r"another region, stars\.parquet"):
        search("demo", out)
    assert list(out.glob("*/stars/*")) == []
    again()
    assert contents(out) == before
    assert [file.read_text() for file in (out / "earlier_results").iterdir()] == ["mine"]


def test_failures_do_not_replace_a_whole_catalogue(again, out, monkeypatch):
    def no_memory(*_):
        raise MemoryError

    before = contents(out)
    monkeypatch.setattr(detector, "proposals", no_memory)
    shutil.rmtree(out / "search_work" / "tiles")
    with pytest.raises(MlmocError, match=r"earlier results are kept.*not enough memory"):
        again()
    assert contents(out) == before
    assert len(open_search(out).catalogue) == 3


def marks_by_true_cluster(found):
    truth = found.members["source_id"].map(dict(zip(TABLE["source_id"], TRUTH, strict=True)))
    true_cluster = truth.groupby(found.members["cluster"]).agg(lambda each: each.mode()[0])
    return {true_cluster[row.cluster]: row.remark for row in found.catalogue.dropna(subset="remark").itertuples()}


def test_marks_follow_their_clusters_and_wait_for_one_that_is_lost(again, out, scheduler, capsys):
    again()
    few = again(TABLE[np.random.default_rng(0).random(len(TABLE)) < 0.6])
    for label in few.catalogue["cluster"]:
        mark_cluster(out, label, "real", f"was {label}")
    marks, labels = marks_by_true_cluster(open_search(out)), set(few.catalogue["cluster"])
    assert len(marks) == 3

    TABLE[TRUTH != 2].to_parquet(out.parent / "stars.parquet")
    assert (
        main(["search", str(out.parent / "stars.parquet"), "--out", str(out), "--no-ages", "--scheduler", scheduler])
        == 0
    )
    lost = marks[2].removeprefix("was ")
    assert f"no cluster in the catalogue: {lost}." in capsys.readouterr().out
    assert open_search(out).summary["marks_without_cluster"] == [lost]
    assert marks_by_true_cluster(open_search(out)) == {1: marks[1], 3: marks[3]}

    whole = again(TABLE)
    assert set(whole.catalogue["cluster"]) != labels
    assert (marks_by_true_cluster(whole), whole.summary["marks_without_cluster"]) == (marks, [])
    assert pd.read_csv(out / "catalogue.csv")["mark"].tolist() == ["real"] * 3


def members(**stars):
    rows = [(label, star / 100, 0.0) for label, numbers in stars.items() for star in numbers]
    return pd.DataFrame(rows, columns=["cluster", "ra", "dec"])


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (members(B=range(50), A=range(50, 60)), {"A": "B", "B": "A"}),
        (members(C=range(60)), {"A": "C", "B": "B"}),
        (members(B=range(60)), {"A": "B", "B": "B (earlier)"}),
        (members(A=range(100, 150), B=range(50, 60)), {"A": "A (earlier)", "B": "B"}),
        (members(C=range(15), D=range(15, 50)), {"A": "D", "B": "B"}),
        (members(A=range(0)).astype({"ra": float, "dec": float}), {"A": "A", "B": "B"}),
    ],
    ids=["swapped", "merged", "merged under the lesser's label", "label taken by another", "split", "none"],
)
def test_a_mark_never_passes_to_another_cluster(now, expected):
    assert new_labels(["A", "B"], members(A=range(50), B=range(50, 60)), now) == expected
