"""The columns of a catalogue as the map plots them."""

from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.runs.catalogue import RunCatalogue
from mlmoc_core.runs.columns import coverage_note, numeric_columns


def test_a_limit_is_not_plotted_as_a_value_and_the_note_counts_what_is_left_out():
    cells = {
        "ra": [1.0, 2.0, 3.0, 4.0, None],
        "x_pc": [-1.0, 5.0, 5.0, 5.0, None],
        "mass_msun": [10.0, 900.0, None, None, 7.0],
        "mass_msun_low": [8.0, 800.0, 500.0, None, None],
        "contamination": [0.1, 0.2, 0.3, 0.4, None],
    }
    table = pd.DataFrame({"cluster": list("abcde"), "name": None, "status": "found"} | cells)
    columns = numeric_columns(RunCatalogue(Path(), "", (), table, {}, {}))
    mass = columns["mass_msun"]
    np.testing.assert_array_equal(mass.values, [10, 900, np.nan, np.nan, np.nan])
    assert (mass.suits_log_scale, columns["mass_msun_low"].is_uncertainty) == (True, True)
    np.testing.assert_allclose(columns["contamination"].values[:2], [10, 20])
    note = coverage_note(columns["x_pc"], mass, (True, True), np.arange(4))
    assert note == "1 of 4 shown. Left out: 1 with only a limit, 1 with no value, 1 at zero or less on a log axis."
