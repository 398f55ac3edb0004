from dataclasses import replace

import pytest

from mlmoc_core import Estimate, Quantity
from mlmoc_core.analysis.structure.sizes import length_pc
from mlmoc_core.export.parameters import row_of

SPEED = Quantity("speed", "Speed", "km/s", lambda _: None, "range", decimals=2)


def test_an_upper_limit_is_never_given_as_a_value():
    limit = Estimate(1.4, is_upper_limit=True)
    assert SPEED.summary_items(limit) == {"speed": None, "speed_low": None, "speed_high": 1.4}
    assert replace(SPEED, interval="").summary_items(limit) == {"speed": None}
    assert row_of(SPEED, limit).text == "< 1.40"


def test_a_lower_limit_is_the_low_end_unless_it_has_a_key():
    limit = Estimate(1.4, is_lower_limit=True)
    assert SPEED.summary_items(limit) == {"speed": None, "speed_low": 1.4, "speed_high": None}
    keyed = replace(SPEED, limit_key="least").summary_items(limit)
    assert keyed == {"speed": None, "speed_low": None, "speed_high": None, "least": 1.4}


def test_a_length_has_the_errors_of_its_angle_and_of_its_distance():
    length = length_pc(Estimate(60, 58.2, 61.8), Estimate(1000, 960, 1040))
    assert (length.value, length.low, length.high) == pytest.approx((17.453, 0.95 * 17.453, 1.05 * 17.453), rel=1e-3)


def test_a_length_is_a_lower_limit_if_its_angle_is_or_its_distance_is_unbounded():
    expected = Estimate(pytest.approx(0.9 * 17.453, rel=1e-3), is_lower_limit=True)
    assert length_pc(Estimate(60, is_lower_limit=True), Estimate(1000, 900, 1100)) == expected
    assert length_pc(Estimate(70, 60, 80), Estimate(2000, 900, None)) == expected
