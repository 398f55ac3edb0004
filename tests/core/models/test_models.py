import numpy as np
import pytest
from scipy.special import ndtr

from mlmoc_core import built_in_isochrones
from mlmoc_core.models.extinction import dereddened, dimmed, dust_density, dust_offsets, extinction_mag
from mlmoc_core.models.isochrones import BUILT_IN_TABLE, Isochrones
from mlmoc_core.models.population import IS_COUNTED_RATIO, mass_ratio_shares, system_magnitudes
from mlmoc_core.support.importance import importance_sample


def test_the_built_in_table_is_small():
    assert len(BUILT_IN_TABLE.read_bytes()) < 3e6


def test_the_sun_is_on_its_isochrone():
    isochrone = built_in_isochrones().at(np.log10(4.57e9), 0.05)
    assert np.interp(0, isochrone.log_mass, isochrone.magnitudes[0]) == pytest.approx(4.67, abs=0.12)
    assert np.interp(0, isochrone.log_mass, isochrone.colour) == pytest.approx(0.82, abs=0.03)


@pytest.mark.parametrize("log_age", [8.04, 9.0, 9.6])
def test_an_isochrone_that_is_left_out_is_made_again_from_its_neighbours(log_age):
    grid = built_in_isochrones()
    kept = ~np.isclose(grid.log_ages, log_age, atol=0.01)
    assert (~kept).sum() == 1
    thinned = Isochrones("thinned", "PARSEC", grid.metallicities, grid.log_ages[kept], grid.points[:, kept])
    true, blended = grid.at(log_age, 0), thinned.at(log_age, 0)
    gaps_mag = np.hypot(
        true.colour[:, None] - blended.colour, (true.magnitudes[0, :, None] - blended.magnitudes[0]) / 4
    )
    assert np.quantile(gaps_mag.min(axis=1), 0.9) < 0.04


def test_masses_rise_along_every_isochrone():
    assert (np.diff(built_in_isochrones().points[:, :, 0], axis=-1) >= 0).all()


def test_dust_dims_a_red_star_less_and_can_be_undone():
    blue, red = extinction_mag([0.0, 2.0], 1.0)[0]
    assert (blue, red) == pytest.approx((0.96, 0.72), abs=0.02)
    magnitudes = built_in_isochrones().at(9, 0).magnitudes
    g_mag, bp_mag, rp_mag = dimmed(magnitudes, 3.0)
    colour, own_mag, _ = dereddened(bp_mag - rp_mag, g_mag, 3.0)
    np.testing.assert_allclose([colour, own_mag], [magnitudes[1] - magnitudes[2], magnitudes[0]], atol=0.003)


def test_simulated_dust_has_the_density_that_the_fit_assumes():
    normals = np.linspace(-4.5, 4.5, 2001)
    offsets = dust_offsets(normals)
    density = np.gradient(ndtr(normals), offsets)
    np.testing.assert_allclose(density / density.max(), dust_density(offsets) / dust_density(0.0), atol=1e-3)


@pytest.mark.parametrize("fraction", [0, 0.2, 0.7, 1])
def test_the_binary_fraction_counts_the_bright_companions(fraction):
    shares = mass_ratio_shares(fraction)
    assert (shares.sum(), shares[IS_COUNTED_RATIO].sum()) == pytest.approx((1, fraction))


def test_a_near_twin_brightens_a_dwarf_by_nearly_three_quarters_of_a_magnitude():
    g_mag = system_magnitudes(built_in_isochrones().points_at([8.5], [0])[0])[0]
    assert 0.55 < g_mag[0, 80] - g_mag[-1, 80] < 0.753


def test_the_sampler_finds_a_narrow_tilted_posterior():
    mean, root = np.array([1.0, -0.5, 0]), np.array([[0.05, 0, 0], [0.08, 0.04, 0], [0, 0, 30]])
    points, weights = importance_sample(lambda at: -0.5 * (np.linalg.solve(root, (at - mean).T) ** 2).sum(axis=0), 3)
    covariance = np.linalg.inv(np.linalg.inv(root @ root.T) + np.eye(3))
    sigmas = np.sqrt(np.diag(covariance))
    assert (np.abs(weights @ points - mean) < 0.4 * sigmas).all()
    np.testing.assert_allclose(np.sqrt(np.diag(np.cov(points.T, aweights=weights))), sigmas, rtol=0.25)
