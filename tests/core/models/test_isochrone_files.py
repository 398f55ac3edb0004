import gzip

import numpy as np
import pytest

from mlmoc_core import MlmocError, built_in_isochrones, read_isochrones
from mlmoc_core.models.isochrone_files import isochrones_from_bytes
from tests.simulated import parsec_text

TEXT = parsec_text([8.0, 9.0])


def read(text):
    return isochrones_from_bytes(text.encode(), "grid.dat")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(" ", ","),
        lambda text: text.replace(" ", "\t").replace("\n", "\r\n"),
        lambda text: text.replace(".", ",").replace(" ", ";"),
        lambda text: "\ufeffMy isochrones, 2026\n\n" + text.upper(),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text + text,
    ],
    ids=["commas", "tabs", "decimal commas", "title", "empty rows", "twice"],
)
def test_a_table_as_people_save_it(saved):
    np.testing.assert_array_equal(read(saved(TEXT)).points, read(TEXT).points)


def test_files_can_be_joined_and_packed():
    joined = isochrones_from_bytes(gzip.compress((TEXT + parsec_text([8.0, 9.0], [-0.5])).encode()), "grid.gz")
    assert (joined.log_ages.tolist(), joined.metallicities.tolist()) == ([8, 9], [-0.5, 0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ra,dec\n1,2\n", "not a PARSEC, MIST or BaSTI table"),
        (TEXT.replace("Gmag", "Vmag"), "Gaia's G, BP and RP"),
        ("# Av = 0.5\n" + TEXT, "already include extinction"),
        (TEXT[:-20], "not all numbers"),
        (TEXT.replace("0.0152", "n/a", 1), "not all numbers"),
        (TEXT.replace("0.0152", "solar"), "not all numbers"),
        ("\n".join(TEXT.splitlines()[:5]), "no isochrone with a main sequence"),
        (parsec_text([8.0]) + parsec_text([9.0], [-0.5]), "no range of ages in common"),
    ],
    ids=["stars", "other bands", "dimmed", "cut short", "first row", "a column of words", "too few rows", "ragged"],
)
def test_a_bad_table_is_refused_with_the_cause(text, cause):
    with pytest.raises(MlmocError, match=f"grid.dat.*{cause}"):
        read(text)


@pytest.mark.parametrize(
    ("name", "family", "tolerance_mag"),
    [
        ("parsec_cmd37.dat", "PARSEC", 0.03),
        ("parsec_cmd36_old_ages.dat", "PARSEC", 0.1),
        ("parsec_commas.csv", "PARSEC", 0.07),
        ("mist_1gyr.iso.cmd", "MIST", 0.1),
        ("basti_3gyr.isc_gaia-dr3-new", "BaSTI", 0.1),
    ],
)
def test_real_files_agree_with_the_built_in_grid_between_its_nodes(data, name, family, tolerance_mag):
    grid = read_isochrones(data / "reference" / name)
    assert grid.family == family
    at = grid.log_ages[len(grid.log_ages) // 2], grid.metallicities[-1]
    pair = grid.at(*at), built_in_isochrones().at(*at)
    theirs, ours = (
        np.interp(
            [5.0, 6.0, 7.0], each.magnitudes[0, each.turn_off_point :: -1], each.colour[each.turn_off_point :: -1]
        )
        for each in pair
    )
    np.testing.assert_allclose(theirs, ours, atol=tolerance_mag)
    assert pair[0].log_mass[-1] == pytest.approx(pair[1].log_mass[-1], abs=0.05)
