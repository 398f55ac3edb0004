"""What mlmoc writes, it reads back exactly."""

import io

import numpy as np
import pandas as pd
import pytest
from astropy.io import votable
from hypothesis import given
from hypothesis import strategies as st

from mlmoc_core import read_stars, stars_from_table, write_stars
from mlmoc_core.io.formats.names import FORMATS
from mlmoc_core.io.formats.writers import table_bytes
from tests.seeded import seeded


def or_missing(low, high):
    return st.floats(low, high) | st.just(np.nan)


# The ranges stop short of the values that files use as placeholders, such as 999 or a magnitude of 99.
ASTROMETRY = {
    "ra": st.floats(0, 360, exclude_max=True),
    "dec": st.floats(-90, 90),
    "parallax": st.floats(0.001, 90),
    "pmra": st.floats(-900, 900),
    "pmdec": st.floats(-900, 900),
}
OPTIONAL = {
    "parallax_error": or_missing(0.001, 5),
    "phot_g_mean_mag": or_missing(2, 22),
    "bp_rp": or_missing(-1, 6),
    "ruwe": or_missing(0.5, 90),
}
# A real id is a multiple of 128, and most are too long for a float.
IDS = st.integers(2**25, 2**56 - 1).map(lambda number: 128 * number)
REMARKS = st.text("ab ,;|'\"#", max_size=6).map(lambda middle: f"x{middle}x")


@st.composite
def tables(draw):
    n_rows = draw(st.integers(1, 6))

    def column(cells, unique=False):
        return draw(st.lists(cells, min_size=n_rows, max_size=n_rows, unique=unique))

    columns = {name: column(cells) for name, cells in ASTROMETRY.items()}
    columns |= {name: column(cells) for name, cells in OPTIONAL.items() if draw(st.booleans())}
    columns |= {"source_id": column(IDS, unique=True), "remark": column(REMARKS)}
    return pd.DataFrame(columns)[draw(st.permutations(list(columns)))]


@pytest.mark.parametrize("extension", FORMATS)
@seeded(25)
@given(table=tables())
def test_a_table_comes_back_from_every_format(tmp_path_factory, extension, table):
    path = tmp_path_factory.getbasetemp() / f"round_trip.{extension}"
    write_stars(stars_from_table(table), path)
    back = read_stars(path)
    assert list(back.table) == list(table)
    assert back.source_id.tolist() == table["source_id"].tolist()
    assert back.table["remark"].tolist() == table["remark"].tolist()
    for name in table.columns.drop(["source_id", "remark"]):
        np.testing.assert_array_equal(back[name], table[name], err_msg=name)


def test_a_table_joined_from_an_empty_part_and_another_is_written_cleanly():
    part = pd.DataFrame({"name": ["a", "b"], "value": [1.5, 2.5]})
    joined = pd.concat([part[:0], part], ignore_index=True)
    assert table_bytes(joined, {}, {}, "csv") == b"name,value\na,1.5\nb,2.5\n"


@pytest.mark.parametrize("n_rows", [3, 0])
def test_a_votable_keeps_ids_nulls_units_and_any_text(n_rows):
    frame = pd.DataFrame(
        {
            "name": ["α Per 😀", "", "<é&>"],
            "source_id": pd.array([6917528997577384321, None, 0], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "member": [False, True, False],
            "parallax": [0.1, np.nan, -1 / 3],
        }
    )[:n_rows]
    document = votable.parse(io.BytesIO(table_bytes(frame, {"parallax": "mas"}, {"OBJECT": "α Per"}, "vot")))
    table = document.get_first_table().to_table()
    assert {name: table[name].tolist() for name in table.colnames} == {
        "name": ["α Per \N{REPLACEMENT CHARACTER}", "", "<é&>"][:n_rows],
        "source_id": [6917528997577384321, None, 0][:n_rows],
        "flag": [True, None, False][:n_rows],
        "member": [False, True, False][:n_rows],
        "parallax": [0.1, None, -1 / 3][:n_rows],
    }
    assert (table["parallax"].unit, document.infos[0].value) == ("mas", "α Per")
