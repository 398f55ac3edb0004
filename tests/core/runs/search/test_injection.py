"""Planting simulated clusters, to measure what a search would have missed."""

import numpy as np
import pandas as pd
import pytest

from mlmoc_core import MlmocError, Watch, stars_from_table, write_report
from mlmoc_core.runs.search.completeness import completeness_table
from mlmoc_core.runs.search.injection import Injection, planted_stars
from mlmoc_core.sky.geometry import SkyPoint
from tests.simulated import small_region

TABLE = small_region().table.filter(regex="^(?!simulated)")


def test_planted_stars_keep_to_the_fields_edges_and_cuts():
    field = stars_from_table(TABLE.query("ra < 132.85 and parallax < 1 and phot_g_mean_mag < 17"))
    injection = Injection(1, SkyPoint(132.85, 11.81), 2000, 8.0, 1000)
    planted = planted_stars(injection, field)
    assert len(planted) > 50
    assert (planted[["ra", "parallax", "phot_g_mean_mag"]].max() < [132.85, 1, 17]).all()


def test_the_table_has_wilsons_intervals_and_no_share_for_an_empty_bin():
    injected = pd.DataFrame({"mass_msun": 50, "distance_pc": 300, "log_age": 8, "recovered": np.arange(10) < 8})
    table = completeness_table(injected)
    assert table.iloc[0, -5:].tolist() == pytest.approx([10, 8, 0.8, 0.649, 0.896], abs=1e-3)
    assert table["completeness"].notna().sum() == 5


def test_injections_leave_the_catalogue_alone_resume_and_reach_the_report(search, tmp_path):
    TABLE.to_parquet(file := tmp_path / "stars.parquet")
    texts, out = [], tmp_path / "out"

    def again(**options):
        return search(file, out, with_ages=False, watch=Watch(lambda each: texts.append(each.text)), **options)

    assert again().completeness is None
    before = [(out / name).read_bytes() for name in ("catalogue.csv", "members.parquet")]
    first = again(inject=6).injected
    found = again(inject=24)
    assert any(text.startswith("Injections: 6 of 24") for text in texts)
    assert not any(text.startswith("Injections: 1 of 24") for text in texts)
    assert [(out / name).read_bytes() for name in ("catalogue.csv", "members.parquet")] == before
    pd.testing.assert_frame_equal(found.injected[:6], first)
    n_stars, recovered = found.injected["n_stars"], found.injected["recovered"]
    assert recovered[n_stars > 60].all()
    assert (n_stars < 8).any()
    assert not recovered[n_stars < 8].any()
    assert pd.read_csv(out / "completeness.csv")["n_recovered"][0] == recovered.sum()

    write_report(out, tmp_path / "paper")
    assert (tmp_path / "paper" / "completeness.pdf").exists()
    assert "Of 24 simulated clusters" in (tmp_path / "paper" / "methods.tex").read_text()
    assert len(again().injected) == 24
    assert again(inject=0).injected is None
    assert not list(out.glob("completeness*"))
    with pytest.raises(MlmocError, match="whole number"):
        again(inject=-1)
