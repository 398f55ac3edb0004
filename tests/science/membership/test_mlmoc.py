import pandas as pd
import pytest

from mlmoc_core import Settings, find_members
from mlmoc_core.sky.geometry import SkyPoint

MLMOC = Settings().updated({"method": "mlmoc"})


@pytest.mark.parametrize(
    ("name", "motion", "motion_tolerance", "parallax", "parallax_tolerance"),
    [("m67.csv", (-10.965, -2.906), 0.03, 1.150, 0.01), ("blanco1.csv", (18.724, 2.644), 0.05, 4.207, 0.02)],
)
def test_means_match_published_ones(field, name, motion, motion_tolerance, parallax, parallax_tolerance):
    means = find_members(field(name), MLMOC).means
    assert (means.pmra_mas_yr, means.pmdec_mas_yr) == pytest.approx(motion, abs=motion_tolerance)
    assert means.parallax_mas == pytest.approx(parallax, abs=parallax_tolerance)


def test_the_paper_preset_reproduces_the_authors_berkeley_39(field, data):
    stars = field("berkeley39.csv")
    result = find_members(stars, Settings.preset("paper").updated({"method": "mlmoc"}))
    theirs = stars.source_id.isin(pd.read_csv(data / "reference" / "berkeley39_mlmoc.csv")["id"]).to_numpy()
    inner = SkyPoint(116.702, -4.665).separation_deg(stars["ra"], stars["dec"]) < 14 / 60
    assert theirs.sum() > 500
    assert result.member[theirs].mean() >= 0.97
    assert theirs[result.member & inner].mean() >= 0.95


def test_the_paper_preset_does_not_pass_field_stars_off_as_a_cluster(field):
    result = find_members(field("empty_high_latitude.csv"), Settings.preset("paper").updated({"method": "mlmoc"}))
    assert result.n_members > 0
    assert not result.detected
    assert result.verdict.startswith("Unconfirmed")
