import pandas as pd
import pytest

from mlmoc_app.cli.main import main
from mlmoc_core import MlmocError, Request, Settings, find_members, run_batch, simulate_field, write_stars
from tests.scripted import scripted


@pytest.mark.slow
def test_a_name_a_file_and_the_demo_give_the_members_of_single_runs_and_resume(small, tmp_path, cache_folder):
    write_stars(small, file := tmp_path / "field.csv")
    settings, out, progress = Settings(max_ruwe=1.4), tmp_path / "results", []
    with scripted(small.table) as archive:
        targets = ["M67", file, "demo", tmp_path / "missing.csv"]
        catalogue = run_batch(targets, out, settings, workers=2, tap_url=archive.url)
        assert catalogue["status"].tolist() == ["ok", "ok", "ok", "failed"]
        assert "No such file" in catalogue["error"][3]
        assert pd.read_csv(out / "catalogue.csv")["target"].tolist() == list(map(str, targets))
        for stars, row in zip([small, small, simulate_field()], catalogue[:3].itertuples(), strict=True):
            alone = find_members(stars, settings)
            assert set(pd.read_csv(out / row.members_file)["source_id"]) == set(stars.source_id[alone.member])
            assert row.n_members == alone.n_members

        again = run_batch(targets[:3], out, settings, workers=2, tap_url=archive.url, report=progress.append)
    assert [each.text for each in progress] == ["Targets: 3 of 3 are done already"]
    assert again["n_members"].tolist() == catalogue["n_members"][:3].tolist()


@pytest.mark.slow
def test_the_deadline_ends_a_stalled_download_and_the_batch_goes_on(small, tmp_path, cache_folder):
    with scripted(small.table) as archive:
        archive.faults = ["stall"]
        flags = ["--out", str(tmp_path / "out"), "--workers", "1", "--tap-url", archive.url, "--deadline-s", "2"]
        assert main(["batch", "M67", "demo", *flags]) == 1
    catalogue = pd.read_csv(tmp_path / "out" / "catalogue.csv")
    assert catalogue["status"].tolist() == ["failed", "ok"]
    assert "not done in 2 s" in catalogue["error"][0]


@pytest.mark.parametrize(
    ("targets", "options", "cause"),
    [
        ("demo", {}, "as a list"),
        (["demo"], {"workers": 0}, "at least 1"),
        (["demo"], {"file_format": "xlsx"}, "one of csv"),
        (["demo"], {"settings": Settings(min_cluster_size=20)}, "min_cluster_size has no effect"),
        ([Request("demo", radius_deg=0.5)], {}, "radius, a release and query cuts apply to downloads"),
    ],
)
def test_what_cannot_apply_is_refused_before_any_work(tmp_path, targets, options, cause):
    with pytest.raises(MlmocError, match=cause):
        run_batch(targets, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_options_for_files_or_for_downloads_are_refused_where_there_are_none(small, tmp_path):
    with scripted(small.table) as archive:
        for name, value in {"columns": {"ra": "alpha"}, "tap_url": archive.url}.items():
            with pytest.raises(MlmocError, match=name):
                run_batch(["demo"], tmp_path / "out", workers=1, **{name: value})
