import subprocess
import sys

import numpy as np
import pytest

from mlmoc_core import Pipeline, Settings, Tier, find_members, stars_from_table

MLMOC = Settings().updated({"method": "mlmoc"})


def test_the_core_imports_no_ui():
    code = "import sys, mlmoc_core; print(*{'panel', 'bokeh', 'holoviews', 'param'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_threshold_does_not_refit_and_a_window_does_not_relocate(small):
    pipeline = Pipeline(small)
    first = pipeline.run()
    assert pipeline.run(Settings().updated({"member_probability": 0.9})).fit is first.fit
    narrower = pipeline.run(Settings().updated({"pm_window_mas_yr": 2}))
    assert narrower.location is first.location
    assert narrower.fit is not first.fit


def test_steps_count_down_to_the_members(small):
    result = find_members(small, MLMOC.updated({"max_g_mag": 18}))
    counts = {step.label: step.n_stars for step in result.steps}
    assert counts["Rows"] == len(small)
    assert counts["Parallax ≥ 0"] == (small["parallax"] >= 0).sum()
    assert counts["In the windows"] == len(result.fit.rows) < counts["G ≤ 18"]
    assert result.steps[-1].n_stars == result.member.sum()


def test_a_cut_without_its_column_is_skipped_and_said(small):
    result = find_members(stars_from_table(small.table.drop(columns="phot_g_mean_flux_over_error")), MLMOC)
    assert result.detected
    assert any("skipped: the file has no errors of G" in note for note in result.notes)


def test_a_star_without_astrometry_has_no_probability(small):
    result = find_members(stars_from_table(small.table.assign(pmra=small.table["pmra"].mask(small.table.index < 5))))
    assert np.isnan(result.probability[:5]).all()
    assert (result.tier[:5] == Tier.EXCLUDED).all()


@pytest.mark.parametrize("rows", [1, 5, 12, 13, 30])
def test_a_handful_of_stars_is_no_cluster(small, rows):
    result = find_members(stars_from_table(small.table[small.table["simulated_cluster"] == 0][:rows]))
    assert (result.detected, result.n_members) == (False, 0)
