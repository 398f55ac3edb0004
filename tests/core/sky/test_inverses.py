"""Each transform on the sky is undone by its inverse, at the poles and across RA 0 too."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlmoc_core.sky.geometry import SkyPoint, carry_matrices, east_north, ra_dec_deg, unit_vectors
from mlmoc_core.sky.space_motion import SpaceMotion, sky_axes
from tests.seeded import seeded

POINTS = st.builds(SkyPoint, st.floats(0, 360, exclude_max=True), st.floats(-90, 90))
# Up to 170 degrees in all: the point opposite the centre has no one place on a flat map.
OFFSETS_DEG = st.tuples(st.floats(-120, 120), st.floats(-120, 120)).map(np.array)
MOTIONS_MAS_YR = st.tuples(st.floats(-500, 500), st.floats(-500, 500)).map(np.array)


def carried(motion, start, end):
    return carry_matrices(np.array([start.ra_deg]), np.array([start.dec_deg]), end)[0] @ motion


@seeded(100)
@given(POINTS, st.floats(0.001, 1000))
def test_a_direction_gives_back_its_position(point, length):
    vector = unit_vectors(point.ra_deg, point.dec_deg)
    assert point.separation_deg(*ra_dec_deg(length * vector)) < 1e-10
    axes = np.array([*east_north(point.ra_deg, point.dec_deg), vector])
    assert axes @ axes.T == pytest.approx(np.eye(3), abs=1e-12)
    assert np.linalg.det(axes) == pytest.approx(1)


@seeded(100)
@given(POINTS, OFFSETS_DEG)
def test_offsets_and_positions_undo_each_other(centre, offset_deg):
    ra_deg, dec_deg = centre.positions_deg(offset_deg)
    assert centre.offsets_deg(ra_deg, dec_deg) == pytest.approx(offset_deg, abs=1e-9)
    assert centre.separation_deg(ra_deg, dec_deg) == pytest.approx(np.hypot(*offset_deg), abs=1e-9)


@seeded(100)
@given(POINTS, OFFSETS_DEG, MOTIONS_MAS_YR)
def test_a_proper_motion_carried_there_and_back_is_unchanged(start, offset_deg, motion):
    end = start.shifted(offset_deg)
    there = carried(motion, start, end)
    assert np.hypot(*there) == pytest.approx(np.hypot(*motion), abs=1e-9)
    assert carried(there, end, start) == pytest.approx(motion, abs=1e-9)

    # Sliding along a great circle leaves the part of the motion that is across the circle as it was.
    pole = np.cross(unit_vectors(start.ra_deg, start.dec_deg), unit_vectors(end.ra_deg, end.dec_deg))
    before, after = motion @ sky_axes(start.ra_deg, start.dec_deg), there @ sky_axes(end.ra_deg, end.dec_deg)
    assert after @ pole == pytest.approx(before @ pole, abs=1e-8)


@seeded(100)
@given(POINTS, MOTIONS_MAS_YR, st.floats(0.1, 50), st.floats(-300, 300))
def test_a_space_velocity_gives_back_the_motions_it_was_made_from(centre, motion, parallax_mas, radial_km_s):
    space = SpaceMotion.seen_as(centre, np.r_[motion, parallax_mas], radial_km_s)
    assert space.proper_motions(sky_axes(centre.ra_deg, centre.dec_deg)) == pytest.approx(motion, abs=1e-8)
    assert space.velocity_km_s @ space.outward == pytest.approx(radial_km_s, abs=1e-8)
