import numpy as np
import pytest
from astropy.coordinates import SkyCoord

from mlmoc_core.sky.geometry import SkyPoint, footprint_centre


@pytest.mark.parametrize("centre", [SkyPoint(132.8, 11.8), SkyPoint(0.1, -30), SkyPoint(200, 89.8)])
def test_the_flat_map_keeps_distances_and_bearings_and_inverts(centre):
    offsets = np.random.default_rng(0).normal(0, 5, (50, 2))
    ra, dec = centre.positions_deg(offsets)
    origin, stars = SkyCoord(centre.ra_deg, centre.dec_deg, unit="deg"), SkyCoord(ra, dec, unit="deg")
    apart, bearing = origin.separation(stars).deg, origin.position_angle(stars).rad
    assert offsets == pytest.approx(np.column_stack([apart * np.sin(bearing), apart * np.cos(bearing)]))
    assert centre.offsets_deg(ra, dec) == pytest.approx(offsets)
    assert centre.separation_deg(ra, dec) == pytest.approx(apart)


def test_a_clump_does_not_pull_the_middle_of_a_field_across_ra_0():
    rng, middle = np.random.default_rng(0), SkyPoint(359.9, 20)
    offsets = np.vstack([rng.uniform(-1, 1, (2000, 2)), rng.normal(0.6, 0.05, (4000, 2))])
    found = footprint_centre(*middle.positions_deg(offsets))
    assert middle.separation_deg(found.ra_deg, found.dec_deg) < 0.02
