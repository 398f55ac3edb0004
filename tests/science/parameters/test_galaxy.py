"""A cluster's place, motion and orbit in the Galaxy."""

from dataclasses import replace

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import Galactocentric, SkyCoord

from mlmoc_core import SimulatedCluster, Study, find_members, simulate_field, summarise
from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.kinematics.orbit import integrate_orbit
from mlmoc_core.analysis.kinematics.place import galactic_place
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.export.charts import orbit as orbit_charts
from mlmoc_core.export.figures import chart_bytes
from mlmoc_core.export.members import members_export
from mlmoc_core.export.prose import citations
from mlmoc_core.sky.geometry import SkyPoint
from tests.science.fields import plain

CLUSTER = SimulatedCluster(500, core_radius_arcmin=4, tidal_radius_arcmin=40)
NEW_KEYS = ("half_number_radius_pc", "z_pc", "u_km_s", "velocity_dispersion_km_s", "pericentre_pc", "eccentricity")


@pytest.fixture(scope="module")
def study():
    return Study(find_members(simulate_field([CLUSTER], n_field_stars=2000)))


@pytest.fixture(scope="module")
def truth():
    return SkyCoord(
        132.85 * u.deg,
        11.81 * u.deg,
        1000 / CLUSTER.parallax_mas * u.pc,
        pm_ra_cosdec=CLUSTER.pmra_mas_yr * u.mas / u.yr,
        pm_dec=CLUSTER.pmdec_mas_yr * u.mas / u.yr,
        radial_velocity=CLUSTER.radial_velocity_km_s * u.km / u.s,
    )


def with_velocities(study, values_km_s):
    """The same field, in which only the first few members have a radial velocity."""
    stars = study.result.stars
    column = np.full(len(stars), np.nan)
    column[study.means.rows[: len(values_km_s)]] = values_km_s
    return Study(find_members(plain(stars, radial_velocity=column, radial_velocity_error=np.ones(len(stars)))))


def test_the_space_velocity_is_the_simulated_one(study, truth):
    uvw = study.galactic_motion.uvw_km_s
    assert [each.value for each in uvw] == pytest.approx(truth.galactic.velocity.d_xyz.to_value("km/s"), abs=0.4)
    assert all(0.1 < each.error < 0.6 for each in uvw)


def test_the_orbit_is_what_gala_makes_of_the_truth(study, truth):
    pytest.importorskip("gala", reason="gala, the check on orbits, comes only on Linux on x86-64")
    from gala.dynamics import PhaseSpacePosition
    from gala.potential import Hamiltonian, MilkyWayPotential

    start = PhaseSpacePosition(truth.transform_to(Galactocentric()).data)
    track = Hamiltonian(MilkyWayPotential(version="v2")).integrate_orbit(start, dt=-0.1, n_steps=10_000)
    orbit = study.orbit
    assert orbit.pericentre_pc.value == pytest.approx(track.pericenter(func=np.min).to_value("pc"), rel=0.005)
    assert orbit.apocentre_pc.value == pytest.approx(track.apocenter(func=np.max).to_value("pc"), rel=0.005)
    assert orbit.max_height_pc.value == pytest.approx(track.zmax(func=np.max).to_value("pc"), rel=0.02)
    assert orbit.eccentricity.low < orbit.eccentricity.value < orbit.eccentricity.high
    assert orbit.eccentricity.value == pytest.approx(track.eccentricity().value, abs=0.005)


def test_the_orbits_direction_is_where_the_cluster_goes_next(study, truth):
    now = truth.transform_to(Galactocentric())
    later = Galactocentric(now.cartesian.without_differentials() + now.velocity.to_cartesian() * 1000 * u.yr)
    assert study.orbit_direction_deg.value == pytest.approx(truth.position_angle(SkyCoord(later)).deg, abs=0.2)


@pytest.mark.parametrize("values_km_s", [[], [30, 34], [10, 34, 60], [34, 34, 34, 0, 70, 90, -40]])
def test_too_few_or_discordant_radial_velocities_give_no_orbit(study, values_km_s):
    poor = with_velocities(study, values_km_s)
    assert (poor.orbit, summarise(poor)["u_km_s"], orbit_charts.orbit_from_above(poor)) == (None, None, None)
    assert poor.orbit_direction_deg.value == pytest.approx(study.orbit_direction_deg.value, abs=1)


def test_three_radial_velocities_that_agree_give_an_orbit(study):
    assert with_velocities(study, [33, 34, 35]).orbit.eccentricity.value == pytest.approx(0.077, abs=0.01)


def test_a_cluster_that_escapes_has_no_orbit(study):
    motion = study.galactic_motion
    with pytest.raises(LeftOut, match="unbound"):
        integrate_orbit(replace(motion, radial_km_s=motion.radial_km_s + 900))


def test_a_parallax_near_zero_gives_only_lower_limits():
    far = replace(CLUSTER, pmra_mas_yr=-3, pmdec_mas_yr=4, parallax_mas=0.5)
    stars = simulate_field([far], n_field_stars=2000)
    study = Study(find_members(plain(stars, parallax=stars["parallax"] - 0.511)))
    summary = summarise(study)
    assert summary["detected"]
    assert summary["distance_pc_high"] is None
    assert [summary[key] for key in NEW_KEYS] == [None] * len(NEW_KEYS)
    assert summary["half_number_radius_pc_low"] > 0
    assert "offset_east_pc" not in members_export(study).frame


def test_an_unconfirmed_list_has_no_dispersion_orbit_or_shape(study):
    result = study.result
    unconfirmed = Study(replace(result, fit=replace(result.fit, cluster=None)))
    assert unconfirmed.result.n_members > 100
    assert (unconfirmed.dispersion, unconfirmed.orbit, unconfirmed.elongation, unconfirmed.relative) == (None,) * 4


def test_few_members_do_not_fix_a_radius_in_parsecs(study):
    result = study.result
    nearest_first = result.member_rows[np.argsort(np.hypot(*study.relative.offsets_pc.T))]
    two, twelve = (Study(find_members(result.stars, result.moving(nearest_first[n:], False))) for n in (2, 12))
    assert two.sizes is None
    assert twelve.sizes.cluster_pc.is_lower_limit


def test_the_galactocentric_radius_can_be_least_inside_the_interval():
    place = galactic_place(SkyPoint(281.5, -2.6), Estimate(7000, 5000, 9000))  # near l = 30°, b = 0
    assert place.radius_pc.low == pytest.approx(8122 / 2, rel=0.01)


def test_the_order_of_the_rows_changes_nothing(study):
    stars = study.result.stars
    orders = slice(None), np.random.default_rng(0).permutation(len(stars))
    first, second = (summarise(find_members(plain(stars, rows))) for rows in orders)
    assert [first[key] for key in NEW_KEYS] == [second[key] for key in NEW_KEYS]
    assert None not in [first[key] for key in NEW_KEYS]


def test_member_columns_have_units_and_are_empty_for_other_stars(study):
    export = members_export(study, all_stars=True)
    added = export.frame.filter(regex="_pc$|_km_s$")
    assert [export.units[name] for name in added] == ["pc"] * 4 + ["km/s"] * 2
    assert set(added) <= set(export.annotations.columns)
    assert added.notna().eq(export.frame["member"], axis=0).all(axis=None)

    members = export.frame.query("member")
    on_sky = np.degrees(np.arctan2(members["offset_east_pc"], members["offset_north_pc"]))
    from_orbit = np.degrees(np.arctan2(members["across_orbit_pc"], members["along_orbit_pc"]))
    assert ((on_sky - from_orbit) % 360).to_numpy() == pytest.approx(study.orbit_direction_deg.value)
    radii_pc = np.hypot(members["along_orbit_pc"], members["across_orbit_pc"])
    assert np.median(radii_pc) == pytest.approx(study.sizes.half_number_pc.value)


@pytest.mark.parametrize("has_radial_velocities", [True, False])
def test_a_near_cluster_that_moves_as_one_has_no_relative_motion(has_radial_velocities):
    """Perspective and depth spread these motions by several km/s."""
    near = SimulatedCluster(400, 100, -28, 21, 39, 0.05, 150, 800)
    stars = simulate_field([near], n_field_stars=1000, radius_deg=15, dec_deg=70, faint_limit_mag=16)
    if not has_radial_velocities:
        stars = plain(stars, radial_velocity=np.full(len(stars), np.nan))
    study = Study(find_members(stars))
    assert len(study.relative.rows) > 300
    assert np.median(np.abs(study.relative.velocities_km_s), axis=0) == pytest.approx([0.04, 0.04], abs=0.03)


def test_the_charts_mark_the_cluster_and_point_along_the_orbit(study):
    above, side, tails = (
        chart(study) for chart in (orbit_charts.orbit_from_above, orbit_charts.orbit_from_side, orbit_charts.tails)
    )
    place = study.place
    assert (*above.layers[1].x, *above.layers[1].y) == pytest.approx((place.x_pc.value / 1e3, place.y_pc.value / 1e3))
    assert (*side.layers[1].x, *side.layers[1].y) == pytest.approx(
        (place.radius_pc.value / 1e3, place.z_pc.value / 1e3)
    )
    west_pc, north_pc = tails.layers[1].x[1], tails.layers[1].y[1]
    assert np.degrees(np.arctan2(-west_pc, north_pc)) % 360 == pytest.approx(study.orbit_direction_deg.value)
    assert all(chart_bytes(chart, "png").startswith(b"\x89PNG") for chart in (above, side, tails))


def test_gala_is_cited_only_with_an_orbit(study):
    assert "Price-Whelan 2017" in map(str, citations(study))
    assert "Price-Whelan 2017" not in map(str, citations(with_velocities(study, [])))


def test_coordinates_are_those_of_hunt_and_reffert(hunt_file):
    for row in pd.read_csv(hunt_file).query("100 < dist50 < 20000")[::25].itertuples():
        place = galactic_place(SkyPoint(row.RA_ICRS, row.DE_ICRS), Estimate(row.dist50, row.dist16, row.dist84))
        assert (place.x_pc.value, place.y_pc.value, place.z_pc.value) == pytest.approx((row.X, row.Y, row.Z), abs=0.01)


def test_the_hyades_move_as_published(field):
    uvw = Study(find_members(field("hyades.csv"))).galactic_motion.uvw_km_s
    assert [each.value for each in uvw] == pytest.approx([-42.2, -19.2, -1.2], abs=0.4)


def test_m67_is_where_hunt_and_reffert_put_it(field, hunt_file):
    summary = summarise(find_members(field("m67.csv")))
    published = pd.read_csv(hunt_file).set_index("Name").loc["NGC_2682"]
    assert [summary[f"{axis}_pc"] for axis in "xyz"] == pytest.approx(list(published[["X", "Y", "Z"]]), abs=20)
    angles_deg = summary["galactic_longitude_deg"], summary["galactic_latitude_deg"]
    assert angles_deg == pytest.approx((published["GLON"], published["GLAT"]), abs=0.03)
    assert summary["half_number_radius_pc"] is None  # the cluster overflows this field
    assert 3 < summary["half_number_radius_pc_low"] < 4.2
