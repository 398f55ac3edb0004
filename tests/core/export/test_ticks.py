import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mlmoc_core.analysis.planes import AxisRange
from mlmoc_core.export.charts.ticks import ticks_of
from tests.seeded import seeded

# The narrowest chart of the dashboard, and the width of a digit there.
LENGTH_EM, DIGIT_EM = 15, 0.6


@seeded(200)
@example(3.5, 5.25)
@given(st.floats(-4, 4), st.floats(0.02, 7))
def test_any_logarithmic_axis_has_two_true_labels_that_do_not_touch(log_low, n_decades):
    span = AxisRange(10**log_low, 10 ** (log_low + n_decades))
    ticks = ticks_of(span, LENGTH_EM, upright=False, logarithmic=True)
    assert len(ticks) >= 2
    assert [float(label) for label in ticks.values()] == list(ticks)
    places_em = LENGTH_EM * (np.log10(list(ticks)) - log_low) / n_decades
    halves_em = np.array([DIGIT_EM * len(label) / 2 for label in ticks.values()])
    assert -1e-6 < places_em[0] < places_em[-1] < LENGTH_EM + 1e-6
    assert (np.diff(places_em) > halves_em[1:] + halves_em[:-1]).all()


@pytest.mark.parametrize(
    ("span", "options", "labels"),
    [
        (AxisRange(0.08, 120), {"logarithmic": True}, ["0.1", "1", "10", "100"]),
        (AxisRange(1.05, 1.45), {"logarithmic": True}, ["1.1", "1.2", "1.3", "1.4"]),
        (AxisRange(-0.6, 0.6), {}, ["−0.5", "0.0", "0.5"]),
        (AxisRange(0, 1.05), {"whole": True}, ["0", "1"]),
    ],
)
def test_labels_are_round_numbers(span, options, labels):
    assert list(ticks_of(span, LENGTH_EM, upright=False, **options).values()) == labels
