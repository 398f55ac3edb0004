"""What commit abfcfd4 stored opens whole, resumes and grows. README.md says how the files were made."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from mlmoc_core import Settings, Study, find_members, open_search, read_stars, run_batch, stored_in
from mlmoc_core.runs.catalogue import with_marks
from mlmoc_core.runs.opening import open_run
from mlmoc_core.runs.stamps import Stamp
from tests.version_2 import inputs

HERE = Path(__file__).parent


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: shutil.copytree(HERE / name, tmp_path / name)


def test_an_analysis_keeps_its_settings_edits_catalogue_and_comparison():
    stars, then = read_stars(HERE / "analysis.mlmoc"), json.loads((HERE / "summary.json").read_text())
    stored, result = stored_in(stars), find_members(stars)
    assert then["settings"].items() <= json.loads(json.dumps(result.settings.as_dict())).items()
    assert len(result.edited_rows[1]) == 1
    assert result.n_members == pytest.approx(then["n_members"], abs=2)
    assert Study(result, catalogue=stored.catalogue).name == "Mock 1"
    assert stored.comparison.name == "ML-MOC"


def test_a_batch_opens_with_its_values_members_and_marks(old):
    run = open_run(old("batch"))
    then = pd.read_csv(HERE / "batch" / "catalogue.csv").drop(columns="status")
    now = with_marks(run.table, run.folder)
    assert now[["cluster", "mark", "remark"]].iloc[0].tolist() == ["field", "doubtful", "=thin, “perhaps”"]
    assert now["status"][1].startswith("failed")
    for column in then.select_dtypes("number"):
        assert run.numbers(column) == pytest.approx(then[column].to_numpy(float), nan_ok=True)
    entry = run.entry("field")
    assert (len(entry.members()), entry.settings.max_g_mag) == (then["n_members"][0], 19.5)


@pytest.mark.slow
def test_a_batch_resumes_and_grows_though_its_file_has_moved(old, scheduler):
    for seed, name in enumerate(["field.csv", "other.csv"]):
        inputs.field(seed).to_csv(name, index=False)
    # The last digits of simulated stars differ between machines, so the record is told of this machine's.
    record = json.loads((file := (folder := old("batch")) / "records" / "field.json").read_text())
    file.write_text(json.dumps(record | {"stamp": vars(Stamp.of(Path("field.csv")))}))
    run_batch(["field.csv", "other.csv"], folder, Settings(max_g_mag=19.5), scheduler=scheduler)
    rows = pd.read_csv(folder / "catalogue.csv")
    assert rows["cluster"].tolist() == ["field", "missing", "other"]
    assert (rows["status"].tolist(), rows["mark"][0]) == (["ok", "failed", "ok"], "doubtful")
    assert rows["mlmoc_version"][0] == rows["mlmoc_version"][2]
    assert len(open_run(folder).entry("field").open()) == len(inputs.field(0))


def test_a_search_opens_with_its_members_fields_and_marks(old):
    found = open_search(old("search"))
    assert found.catalogue["mark"].tolist() == ["real", "false"]
    then = pd.read_csv(HERE / "search" / "catalogue.csv")
    assert list(found.catalogue) == list(then)
    for row, entry in zip(then.itertuples(), found.run_catalogue.entries.values(), strict=True):
        members, result = set(entry.members()["source_id"]), find_members(entry.open(), entry.settings)
        assert len(members) == row.n_members
        assert len(members ^ set(result.stars.source_id[result.member])) <= 2
        assert entry.isochrone["log_age"] == pytest.approx(row.log_age)


@pytest.mark.slow
def test_a_search_resumes_and_grows_and_its_marks_follow(old, search):
    inputs.first_part().to_parquet("region.parquet")
    before = open_search(folder := old("search")).catalogue
    resumed = search("region.parquet", folder, with_ages=False).catalogue
    assert resumed[["cluster", "mark"]].equals(before[["cluster", "mark"]])

    inputs.region().to_parquet("region.parquet")
    grown = search("region.parquet", folder, with_ages=False).catalogue
    assert (grown["n_members"] > 1.3 * before["n_members"]).all()
    assert grown["cluster"].tolist() != before["cluster"].tolist()
    assert grown[["mark", "remark"]].equals(before[["mark", "remark"]])
