"""A file that was cut around its cluster keeps the members that survive the cut."""

import numpy as np
import pandas as pd
import pytest

from mlmoc_core import Settings, SimulatedCluster, find_members, simulate_field, summarise
from tests.science.fields import listed_in, plain


def test_m67_cut_in_parallax_and_motion(field):
    stars = field("m67.csv")
    kept = (abs(stars["parallax"] - 1.15) < 0.25) & (abs(stars["pmra"] + 11) < 5) & (abs(stars["pmdec"] + 2.9) < 5)
    survivors, result = find_members(stars).member[kept], find_members(plain(stars, kept))
    assert result.member[survivors].mean() > 0.97
    assert result.n_members == pytest.approx(survivors.sum(), rel=0.04)
    assert any("cut so closely" in note for note in result.notes)


@pytest.mark.parametrize("name", ["m67.csv", "ngc188.csv", "ngc2323.fits", "berkeley56.dat"])
def test_a_published_list_of_members_alone(field, data, name):
    stars, key = field(name), pd.read_csv(data / "keys" / f"{name.split('.')[0]}.csv.gz")
    result = find_members(plain(stars, listed_in(stars, key[key["member"] == 1])))
    assert result.n_members > 0.9 * len(result.stars)


@pytest.mark.parametrize(
    "cut",
    [
        lambda stars: (abs(stars["pmra"] + 10.97) < 0.5) & (abs(stars["pmdec"] + 2.91) < 0.5),
        lambda stars: np.hypot(stars["pmra"] + 10.97, stars["pmdec"] + 2.91) < 0.6,
        lambda stars: abs(stars["parallax"] - 1.15) < 0.1,
        lambda stars: stars["parallax"] > 1.1,
        lambda stars: stars["parallax"] / stars["parallax_error"] > 10,
    ],
    ids=["box", "circle", "slice", "one side", "signal to noise"],
)
def test_a_simulated_cluster_keeps_its_survivors_and_says_how_complete_they_are(cut):
    stars = simulate_field([SimulatedCluster(800)], seed=2)
    kept = cut(stars)
    result, truth = find_members(plain(stars, kept)), stars.table["simulated_cluster"].to_numpy()[kept] == 1
    assert result.member[truth].mean() > 0.95
    assert summarise(result)["expected_completeness"] == pytest.approx(result.member[truth].mean(), abs=0.03)


def test_mlmoc_makes_no_field_out_of_a_list_of_members(field, data):
    stars, key = field("blanco1.csv"), pd.read_csv(data / "keys" / "blanco1.csv.gz")
    members = plain(stars, listed_in(stars, key[key["member"] == 1]))
    assert find_members(members, Settings().updated({"method": "mlmoc"})).n_members > 0.95 * len(members)
