import subprocess
import sys

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import Galactocentric, SkyCoord, galactocentric_frame_defaults

from mlmoc_core.sky import galaxy
from mlmoc_core.sky.geometry import SkyPoint


@pytest.mark.parametrize(("ra_deg", "dec_deg"), [(132.85, 11.81), (266.4, -28.9), (0.1, 89.5), (300, -70)])
def test_positions_and_velocities_are_astropys(ra_deg, dec_deg):
    motion = {"pm_ra_cosdec": -11 * u.mas / u.yr, "pm_dec": 3 * u.mas / u.yr, "radial_velocity": 34 * u.km / u.s}
    star, point = SkyCoord(ra_deg * u.deg, dec_deg * u.deg, 2500 * u.pc, **motion), SkyPoint(ra_deg, dec_deg)
    with galactocentric_frame_defaults.set("v4.0"):
        central = star.transform_to(Galactocentric())
    velocity, uvw, around = (each.velocity.d_xyz.to_value("km/s") for each in (star, star.galactic, central))

    assert galaxy.galactic_l_b_deg(point) == pytest.approx((star.galactic.l.deg, star.galactic.b.deg), abs=1e-8)
    assert galaxy.galactocentric_position_pc(point, 2500) == pytest.approx(central.cartesian.xyz.to_value("pc"))
    assert galaxy.uvw_km_s(velocity) == pytest.approx(uvw)
    assert galaxy.galactocentric_velocity_km_s(velocity) == pytest.approx(around)
    assert np.linalg.norm(galaxy.without_solar_reflex_km_s(velocity)) == pytest.approx(np.linalg.norm(around))


def test_no_measurement_loads_gala_or_astropys_coordinates():
    code = """
import sys
from mlmoc_core import Study, find_members, simulate_field
from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.export.charts.orbit import tails
study = Study(find_members(simulate_field(n_field_stars=1000)))
[each.estimate(study) for each in QUANTITIES.values()]
assert study.orbit
tails(study)
print([name for name in ("gala", "astropy.coordinates") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
