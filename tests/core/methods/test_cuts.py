import numpy as np
import pytest

from mlmoc_core import Pipeline, Settings, stars_from_table
from mlmoc_core.methods.settings import Cuts, LimitSettings
from tests.searching import SEARCHING_METHODS

# For each cut, a value that bites into the cluster, and which stars pass it.
CUTS = {
    "require_photometry": (True, lambda stars: np.isfinite(stars["bp_rp"])),
    "min_parallax_mas": (1.12, lambda stars: stars["parallax"] >= 1.12),
    "max_g_error_mag": (0.0006, lambda stars: stars["phot_g_mean_mag_error"] < 0.0006),
    "min_parallax_over_error": (15, lambda stars: stars["parallax"] / stars["parallax_error"] > 15),
    "max_ruwe": (1.05, lambda stars: stars["ruwe"] < 1.05),
    "parallax_from_mas": (1.12, lambda stars: stars["parallax"] >= 1.12),
    "parallax_to_mas": (1.18, lambda stars: stars["parallax"] <= 1.18),
    "max_g_mag": (16, lambda stars: stars["phot_g_mean_mag"] <= 16),
}


@pytest.fixture(scope="module")
def pipeline(small):
    return Pipeline(stars_from_table(small.table.assign(bp_rp=small.table["bp_rp"].mask(small.table.index % 7 == 0))))


def test_every_cut_and_limit_is_tested_here():
    assert {*CUTS, "radius_arcmin"} == {*Cuts.declarations(), *LimitSettings.declarations()}


@pytest.mark.parametrize("name", CUTS)
@pytest.mark.parametrize("method", SEARCHING_METHODS)
def test_every_cut_applies_to_every_method(pipeline, method, name):
    value, passes = CUTS[name]
    # ML-MOC asks for photometry unless it is told not to.
    loose = Settings(method=method, require_photometry=False)
    before, after = pipeline.run(loose), pipeline.run(loose.updated({name: value}))
    passing = passes(pipeline.stars)
    assert not passing[before.member].all()
    assert passing[after.member].all()
    assert after.n_members > 0.6 * passing[before.member].sum()


@pytest.mark.parametrize("method", SEARCHING_METHODS)
def test_the_radius_applies_to_every_method(pipeline, method):
    before, after = (pipeline.run(Settings(method=method, radius_arcmin=radius)) for radius in (None, 12))
    inside = 60 * after.fit.centre.separation_deg(pipeline.stars["ra"], pipeline.stars["dec"]) <= 12
    assert not inside[before.member].all()
    assert inside[after.member].all()
    assert after.n_members > 0.5 * inside[before.member].sum()
