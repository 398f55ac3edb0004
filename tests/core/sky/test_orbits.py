"""The potential and the leapfrog, against gala where it is installed and against the laws of motion everywhere."""

import tracemalloc

import astropy.units as u
import numpy as np
import pytest
from astropy.constants import G

from mlmoc_core.analysis.kinematics.galactic_motion import GalacticMotion
from mlmoc_core.analysis.kinematics.orbit import integrate_orbit
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.sky import galaxy
from mlmoc_core.sky.geometry import SkyPoint, unit_vectors
from mlmoc_core.sky.leapfrog import PC_MYR_PER_KM_S, Particles, advance, leapfrog
from mlmoc_core.sky.potential import GRAVITY_PC_KM2_S2_MSUN, acceleration_km2_s2_pc, potential_km2_s2
from mlmoc_core.sky.space_motion import sky_axes

# From the nucleus to the far halo, in and out of the plane.
PLACES_PC = np.random.default_rng(0).normal(size=(60, 3)) * np.geomspace(30, 1e5, 60)[:, None] * [1, 1, 0.2]
# A cluster's place, distance in pc, and velocity to the east, to the north and away in km/s.
MOTIONS = {
    "M67": (SkyPoint(132.85, 11.81), 840, (-43.7, -11.6), 34.0),
    "Pleiades": (SkyPoint(56.6, 24.1), 135, (12.8, -29.1), 5.6),
    "NGC 6791": (SkyPoint(290.22, 37.77), 4200, (-8.4, -45.3), -47.5),
    "Berkeley 29": (SkyPoint(103.27, 16.93), 14_000, (7.3, -69.7), 25.0),
    "M3": (SkyPoint(205.55, 28.38), 10_200, (-7.3, -129.1), -147.2),
}


@pytest.fixture(scope="module")
def galas_model():
    potential = pytest.importorskip("gala.potential", reason="gala, the check on orbits, comes only on Linux on x86-64")
    return potential.MilkyWayPotential(version="v2")


def disc_stars(count):
    rng = np.random.default_rng(1)
    return Particles(
        rng.normal(galaxy.SUN_POSITION_PC, (1000, 1000, 100), (count, 3)), rng.normal((0, 230, 0), 20, (count, 3))
    )


def motion_of(name):
    centre, distance_pc, across_km_s, radial_km_s = MOTIONS[name]
    return GalacticMotion(centre, np.array([distance_pc]), np.array([across_km_s]), np.array([radial_km_s]))


def test_the_constants_are_astropys():
    assert G.to_value("pc km2 / (s2 Msun)") == pytest.approx(GRAVITY_PC_KM2_S2_MSUN, rel=1e-8)
    assert (u.km / u.s).to("pc / Myr") == pytest.approx(PC_MYR_PER_KM_S, rel=1e-8)


def test_the_potential_and_its_acceleration_are_galas(galas_model):
    places = PLACES_PC.T * u.pc
    assert potential_km2_s2(PLACES_PC) == pytest.approx(galas_model.energy(places).to_value("km2 / s2"), rel=1e-6)
    expected = galas_model.acceleration(places).to_value("km2 / (s2 pc)").T
    assert acceleration_km2_s2_pc(PLACES_PC) == pytest.approx(expected, rel=1e-6)


def test_the_jacobi_radius_is_that_of_galas_potential(galas_model):
    radii = np.array([500, 3000, 8122, 15_000, 40_000]) * u.pc
    places = np.outer([1, 0, 0], radii)
    tide = galas_model.gradient(places)[0] / radii - galas_model.hessian(places)[0, 0]
    expected_pc = np.cbrt(G * 1000 * u.Msun / tide).to_value("pc")
    assert galaxy.jacobi_radius_pc(1000, radii.value) == pytest.approx(expected_pc, rel=1e-5)


def test_the_jacobi_radius_broadcasts_and_grows_as_the_cube_root_of_the_mass():
    assert galaxy.jacobi_radius_pc(1000, 8122).shape == ()
    radii_pc = galaxy.jacobi_radius_pc([1000, 8000], np.full((3, 1), 8122))
    assert radii_pc == pytest.approx(np.tile([13.8, 27.6], (3, 1)), rel=0.01)


@pytest.mark.parametrize("name", MOTIONS)
def test_an_orbits_extent_is_that_of_galas_finer_integrator(galas_model, name):
    from gala.dynamics import PhaseSpacePosition
    from gala.integrate import DOPRI853Integrator

    motion = motion_of(name)
    start = PhaseSpacePosition(
        galaxy.galactocentric_position_pc(motion.centre, motion.distance_pc)[0] * u.pc,
        galaxy.galactocentric_velocity_km_s(motion.velocity_km_s)[0] * u.km / u.s,
    )
    track = galas_model.integrate_orbit(start, Integrator=DOPRI853Integrator, dt=-0.1, n_steps=10_000)
    track_pc, orbit = track.xyz.to_value("pc").T, integrate_orbit(motion)
    radii_pc = np.linalg.norm(track_pc, axis=1)
    assert orbit.pericentre_pc.value == pytest.approx(radii_pc.min(), rel=0.001)
    assert orbit.apocentre_pc.value == pytest.approx(radii_pc.max(), rel=0.001)
    assert orbit.max_height_pc.value == pytest.approx(np.abs(track_pc[:, 2]).max(), rel=0.002)
    assert np.linalg.norm(orbit.track_pc - track_pc[::5], axis=1).max() < 0.01 * radii_pc.max()


def test_m67s_orbit_has_the_extent_that_gala_gives_it():
    """These are gala's values, so that the check also runs where gala is not installed."""
    orbit = integrate_orbit(motion_of("M67"))
    extent_pc = orbit.pericentre_pc.value, orbit.apocentre_pc.value, orbit.max_height_pc.value
    assert extent_pc == pytest.approx((7940, 9247, 565.2), rel=0.002)


def test_a_plunge_through_the_nucleus_gives_no_orbit():
    at_rest_km_s = -galaxy.without_solar_reflex_km_s(np.zeros(3))
    centre = SkyPoint(132.85, 11.81)
    across_km_s = sky_axes(centre.ra_deg, centre.dec_deg) @ at_rest_km_s
    radial_km_s = unit_vectors(centre.ra_deg, centre.dec_deg) @ at_rest_km_s
    with pytest.raises(LeftOut, match="too near the Galactic centre"):
        integrate_orbit(GalacticMotion(centre, np.array([10.0]), across_km_s[None], radial_km_s[None]))


def test_the_acceleration_is_the_downhill_slope_of_the_potential():
    steps_pc = 0.01 * np.eye(3)
    slopes = [(potential_km2_s2(PLACES_PC + step) - potential_km2_s2(PLACES_PC - step)) / 0.02 for step in steps_pc]
    assert acceleration_km2_s2_pc(PLACES_PC) == pytest.approx(-np.transpose(slopes), rel=1e-4)


def test_a_circular_orbit_at_the_sun_closes_after_one_period():
    position_pc = np.array([[-8122.0, 0, 0]])
    speed_km_s = np.sqrt(8122 * acceleration_km2_s2_pc(position_pc)[0, 0])
    assert speed_km_s == pytest.approx(229, abs=1)  # Eilers et al. 2019
    period_myr = 2 * np.pi * 8122 / (speed_km_s * PC_MYR_PER_KM_S)
    start = Particles(position_pc, np.array([[0, speed_km_s, 0]]))
    assert advance(start, period_myr / 4).position_pc[0] == pytest.approx([0, 8122, 0], abs=1)
    assert advance(start, -period_myr / 4).position_pc[0] == pytest.approx([0, -8122, 0], abs=1)
    assert advance(start, period_myr).position_pc == pytest.approx(position_pc, abs=5)


def test_particles_keep_their_energy_and_angular_momentum_and_retrace_their_paths():
    start = disc_stars(50)
    past = advance(start, -1000)
    assert past.energy_km2_s2 == pytest.approx(start.energy_km2_s2, abs=2)
    spin_then, spin_now = (np.cross(each.position_pc, each.velocity_km_s)[:, 2] for each in (past, start))
    assert spin_then == pytest.approx(spin_now, rel=1e-10)
    assert advance(past, 1000).position_pc == pytest.approx(start.position_pc, abs=1e-4)


def test_each_particle_can_have_a_duration_of_its_own():
    start, durations_myr = disc_stars(4), [100, -35.2, 0, 7]
    together = advance(start, durations_myr)
    for row, duration_myr in enumerate(durations_myr):
        alone = advance(Particles(start.position_pc[[row]], start.velocity_km_s[[row]]), duration_myr, 0.05)
        assert together.position_pc[row] == pytest.approx(alone.position_pc[0], abs=3)
    assert (together.position_pc[2] == start.position_pc[2]).all()


@pytest.mark.parametrize(("duration_myr", "n_steps"), [(10, 20), (-10.1, 21), (0, 1)])
def test_no_step_is_longer_than_asked_and_the_start_is_left_alone(duration_myr, n_steps):
    start = disc_stars(1)
    assert len(list(leapfrog(start, duration_myr, 0.5))) == 1 + n_steps
    assert (start.position_pc == disc_stars(1).position_pc).all()


def test_thousands_of_particles_need_the_memory_of_only_a_few_steps():
    start = disc_stars(5000)
    tracemalloc.start()
    advance(start, 200)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 30 * start.position_pc.nbytes  # of 400 steps
