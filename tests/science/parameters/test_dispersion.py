import numpy as np
import pytest

from mlmoc_core import Settings, SimulatedCluster, Study, find_members, simulate_field, summarise
from mlmoc_core.export.parameters import latex_table
from tests.science.fields import plain


def simulated(seed, parallax_mas, dispersion_km_s, n_stars=400):
    """A cluster with a core of 1.4 pc, in a field that holds all of it."""
    rng, core_arcmin = np.random.default_rng(seed), 4.8 * parallax_mas
    motion_mas_yr = rng.normal(0, 4, 2) * parallax_mas + [-1, -2]
    cluster = SimulatedCluster(
        n_stars, *motion_mas_yr, parallax_mas, rng.normal(0, 25), dispersion_km_s, core_arcmin, 7 * core_arcmin
    )
    return simulate_field([cluster], n_field_stars=2000, radius_deg=core_arcmin / 7, faint_limit_mag=19.5, seed=seed)


def dispersion_of(stars):
    return Study(find_members(stars, Settings(fit_isochrone=False))).dispersion


@pytest.mark.slow
@pytest.mark.parametrize(("nearest_mas", "farthest_mas"), [(20, 3), (3, 0.7)])
def test_it_is_unbiased_and_its_intervals_hold_the_truth(nearest_mas, farthest_mas):
    truths = np.random.default_rng(0).uniform(0.25, 1, 50)
    cases = zip(np.geomspace(nearest_mas, farthest_mas, 50), truths, strict=True)
    found = [dispersion_of(simulated(seed, *case)) for seed, case in enumerate(cases)]
    assert np.median([each.value for each in found] / truths) == pytest.approx(1, abs=0.03)
    assert 0.55 < np.mean([each.low < truth < each.high for each, truth in zip(found, truths, strict=True)]) < 0.85


def test_perspective_and_depth_do_not_warm_a_near_cluster():
    assert dispersion_of(simulated(1, 20, 0.1)).value == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_underestimated_errors_and_systematics_are_not_taken_for_a_dispersion(seed):
    stars, rng = simulated(seed, 0.5, 0.0, n_stars=800), np.random.default_rng(seed)
    spoilt = {name: stars[name] + rng.normal(0, 0.03, len(stars)) for name in ("pmra", "pmdec")}
    spoilt |= {name: stars[name] / 1.25 for name in ("pmra_error", "pmdec_error")}
    assert dispersion_of(plain(stars, **spoilt)).is_upper_limit


def test_binaries_with_a_normal_ruwe_hardly_change_it():
    stars, rng = simulated(2, 5, 0.5), np.random.default_rng(0)
    kicks_mas_yr = rng.normal(0, 2, (2, len(stars))) * (rng.random(len(stars)) < 0.1)
    kicked = plain(stars, pmra=stars["pmra"] + kicks_mas_yr[0], pmdec=stars["pmdec"] + kicks_mas_yr[1])
    assert dispersion_of(kicked).value == pytest.approx(0.5, rel=0.12)


def test_a_far_cluster_has_an_upper_limit_everywhere():
    study = Study(find_members(plain(simulated(3, 0.3, 0.5))))
    summary = summarise(study)
    assert (summary["velocity_dispersion_km_s"], summary["velocity_dispersion_km_s_low"]) == (None, None)
    assert 0.5 < summary["velocity_dispersion_km_s_high"] < 1.2
    assert f"$< {study.dispersion.value:.2f}$" in latex_table(study)


def test_a_handful_of_stars_give_none():
    study = Study(find_members(simulated(0, 5, 0.5, n_stars=18)))
    assert study.result.detected
    assert study.dispersion is None


@pytest.mark.parametrize(
    ("name", "low", "high"), [("hyades.csv", 0.28, 0.4), ("pleiades.fits", 0.5, 0.8), ("m67.csv", 0.55, 0.7)]
)
def test_near_real_clusters(field, name, low, high):
    found = dispersion_of(field(name))
    assert not found.is_upper_limit
    assert low < found.value < high


@pytest.mark.parametrize("name", ["berkeley39.csv", "ngc2243.csv", "king11.dat", "tombaugh2.dat"])
def test_far_real_clusters_have_only_limits(field, name):
    assert dispersion_of(field(name)).is_upper_limit
