"""A saved analysis keeps its member list, whatever a later method finds."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from mlmoc_app.cli.main import main
from mlmoc_core import (
    MlmocError,
    Settings,
    Study,
    __version__,
    compare,
    find_members,
    member_table,
    read_stars,
    save_analysis,
    stored_in,
    summarise,
    with_edit,
    write_stored_members,
)
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.methods.error_aware import fitting
from mlmoc_core.models.isochrone_files import isochrones_from_bytes
from tests.simulated import CLUSTER_NAME, catalogue, young_isochrones


@pytest.fixture(scope="module")
def study(small):
    outsider = np.flatnonzero(~find_members(small).member)[:1]
    result = find_members(small, with_edit(Settings(), small, outsider, True))
    return Study(result, isochrones_from_bytes(young_isochrones().encode(), "young.dat"), Catalogue(catalogue(small)))


@pytest.fixture(scope="module")
def comparison(study, small):
    other = compare(study.result, find_members(small, Settings(method="mlmoc"))).other
    return compare(study.result, replace(other, non_member_rows=np.array([7, 9]), n_absent=3, notes=("By id.",)))


@pytest.fixture
def file(study, comparison, tmp_path, cache_folder):
    save_analysis(study, tmp_path / "a.mlmoc", comparison)
    return tmp_path / "a.mlmoc"


@pytest.fixture
def later_method(file, monkeypatch):
    """The method changes after the file is saved."""
    monkeypatch.setattr(fitting, "own_shares", lambda stars, rows, *_: np.full((2, len(rows)), 0.51))


def test_everything_in_use_comes_back(file, study, comparison):
    stored = stored_in(stars := read_stars(file))
    again = Study(find_members(stars), stored.isochrones, stored.catalogue)
    assert stored.version == __version__
    assert summarise(again) == summarise(study)
    assert compare(again.result, stored.comparison).describe() == comparison.describe()


def test_a_later_method_says_how_many_stars_differ_and_the_stored_list_is_whole(file, study, later_method, tmp_path):
    now = find_members(stars := read_stars(file))
    n_differ = (now.member != study.result.member).sum()
    assert n_differ > 0
    assert f"that mlmoc {__version__} saved by {n_differ:,} stars" in now.notes[-1]
    write_stored_members(stars, tmp_path / "stored.parquet")
    table = pd.read_parquet(tmp_path / "stored.parquet")
    assert table["tier"].eq("added").sum() == 1
    np.testing.assert_array_equal(table["source_id"], study.result.stars.source_id[study.result.member])
    np.testing.assert_array_equal(table["probability"], study.result.probability[study.result.member])


def test_the_stored_table_is_the_member_table(file, study, tmp_path):
    write_stored_members(read_stars(file), tmp_path / "stored.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "stored.parquet"), member_table(study))


def test_other_settings_are_not_noted_as_a_difference(file):
    assert not any("differs" in note for note in find_members(read_stars(file), Settings(max_g_mag=16)).notes)


def test_the_command_line_uses_what_is_stored(file, study, tmp_path, capsys):
    assert main(["run", str(file), "--stored-members", str(tmp_path / "m.csv"), "--log-age", "9.3"]) == 0
    said = capsys.readouterr().out
    assert CLUSTER_NAME in said
    assert "Against ML-MOC" in said
    assert f"same as the {study.result.n_members} members" in said
    assert len(pd.read_csv(tmp_path / "m.csv")) == study.result.n_members
    assert main(["run", str(file), "--compare", "stored", "--max-g-mag", "16"]) == 0
    assert "Against the stored list" in capsys.readouterr().out


@pytest.mark.parametrize("flags", [["--compare", "stored"], ["--stored-members", "m.csv"]])
def test_other_fields_have_no_stored_list(flags, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "demo", *flags]) == 1
    assert "saved analysis" in capsys.readouterr().err


def test_an_analysis_with_no_members_opens(small, tmp_path):
    save_analysis(find_members(small, Settings(prior_pmra_mas_yr=40)), tmp_path / "a.mlmoc")
    write_stored_members(read_stars(tmp_path / "a.mlmoc"), tmp_path / "m.csv")
    assert pd.read_csv(tmp_path / "m.csv").empty


@pytest.mark.parametrize(
    ("n_rows", "changes", "cause"),
    [(20, {}, "lacks some of the rows"), (None, {"format_version": 3}, "Upgrade"), (None, {"tables": 1}, "damaged")],
)
def test_a_changed_analysis_is_refused(file, n_rows, changes, cause):
    table = pq.read_table(file)
    metadata = json.loads(table.schema.metadata[b"mlmoc"])
    metadata["ANALYSIS"] = json.dumps(json.loads(metadata["ANALYSIS"]) | changes)
    pq.write_table(table[:n_rows].replace_schema_metadata({"mlmoc": json.dumps(metadata)}), file)
    with pytest.raises(MlmocError, match=cause):
        read_stars(file)
