import numpy as np
import pytest

from mlmoc_core import Settings, SimulatedCluster, Study, find_members, simulate_field
from mlmoc_core.sky.geometry import SkyPoint
from tests.science.fields import plain

CENTRE, CLUSTER = SkyPoint(132.85, 11.81), SimulatedCluster(800, core_radius_arcmin=5, tidal_radius_arcmin=45)


def squeezed(seed, axis_ratio=1.0, angle_deg=60.0, keep=None, n_field_stars=3000):
    """The study of a simulated cluster of this shape. ``keep`` chooses stars by their offsets east and north."""
    stars = simulate_field([CLUSTER], n_field_stars=n_field_stars, seed=seed)
    offsets_deg, own = CENTRE.offsets_deg(stars["ra"], stars["dec"]), stars.table["simulated_cluster"].to_numpy() > 0
    minor_axis = np.array([np.cos(np.radians(angle_deg)), -np.sin(np.radians(angle_deg))])
    offsets_deg[own] -= (1 - axis_ratio) * np.outer(offsets_deg[own] @ minor_axis, minor_axis)
    ra, dec = CENTRE.positions_deg(offsets_deg)
    stars = plain(stars, keep(*offsets_deg.T) if keep else slice(None), ra=ra, dec=dec)
    return Study(find_members(stars, Settings(fit_isochrone=False)))


@pytest.mark.parametrize(("angle_deg", "to_orbit_deg"), [(167, 0), (77, 90), (20, 33)])
def test_a_stretched_cluster_has_its_shape_and_its_angle_to_the_orbit(angle_deg, to_orbit_deg):
    found = squeezed(0, 0.6, angle_deg).elongation
    assert found.axis_ratio.value == pytest.approx(0.6, abs=0.07)
    assert found.position_angle_deg.value == pytest.approx(angle_deg, abs=7)
    assert found.angle_to_orbit_deg.value == pytest.approx(to_orbit_deg, abs=7)


@pytest.mark.slow
def test_it_is_unbiased_and_its_intervals_hold_the_truth():
    found = [squeezed(seed, 0.6).elongation for seed in range(60)]
    assert np.median([each.axis_ratio.value for each in found]) == pytest.approx(0.6, abs=0.015)
    assert 0.52 < np.mean([each.axis_ratio.low < 0.6 < each.axis_ratio.high for each in found]) < 0.85
    angles = [each.position_angle_deg for each in found]
    assert 0.52 < np.mean([abs(angle.value - 60) < angle.error for angle in angles]) < 0.85


FOOTPRINTS = {
    "whole": None,
    "half": lambda east, north: east > 0,
    "edge near the centre": lambda east, north: east > -0.2,
    "narrow box": lambda east, north: abs(east) < 0.12,
    "wide box": lambda east, north: abs(east) < 0.3,
    "small cone off the centre": lambda east, north: np.hypot(east - 0.08, north - 0.08) < 0.25,
    "seam": lambda east, north: abs(east + 0.3 * north) > 0.02,
}


@pytest.mark.parametrize("footprint", FOOTPRINTS)
@pytest.mark.slow
def test_no_footprint_stretches_a_round_cluster(footprint):
    studies = [squeezed(seed, keep=FOOTPRINTS[footprint]) for seed in range(3)]
    assert [(study.result.detected, study.elongation) for study in studies] == [(True, None)] * 3


def test_dust_that_hides_field_stars_too_does_not_stretch_it():
    def seen(east, north):
        return (abs(east) > abs(north)) | (np.random.default_rng(0).random(len(east)) < 0.5)

    assert squeezed(0, keep=seen, n_field_stars=10_000).elongation is None
