"""Real lists are measured as listed, and real fields are not."""

import pandas as pd
import pytest

from mlmoc_core import Settings, find_members, read_stars, stars_from_table, summarise
from tests.science.fields import listed_in

LISTED = Settings(method="listed")


@pytest.mark.parametrize("file", ["properties/members.parquet", "region/clusters.parquet"])
def test_every_published_list_is_one_cluster(data, file):
    for name, table in pd.read_parquet(data / file).groupby("cluster"):
        stars = stars_from_table(table)
        assert find_members(stars, LISTED).n_members == (~stars.repeated).sum(), name


@pytest.mark.parametrize(
    ("name", "column", "distance_pc"),
    [
        ("pleiades_hunt2023", "Prob", 135),
        ("m67_cantat_gaudin2018", "PMemb", 860),
        ("m67_tarricq2022", "PMemb", 860),
        ("berkeley39_mlmoc", "P", 4100),
    ],
)
def test_a_list_with_probabilities_is_measured(data, name, column, distance_pc):
    stars = read_stars(data / "reference" / f"{name}.csv")
    summary = summarise(find_members(stars, LISTED))
    assert summary["n_members"] == (stars.table[column] >= 0.5).sum()
    assert summary["distance_pc"] == pytest.approx(distance_pc, rel=0.05)
    whole = summarise(find_members(stars, LISTED.updated({"member_probability": 0.01})))
    assert whole["core_radius_arcmin"] < whole["half_number_radius_arcmin"] < whole["cluster_radius_arcmin"]


def test_the_hyades_are_one_cluster(data, field):
    stars, key = field("hyades.csv"), pd.read_csv(data / "keys" / "hyades.csv.gz")
    members = stars_from_table(stars.table[listed_in(stars, key[key["member"] == 1])])
    summary = summarise(find_members(members, LISTED))
    assert summary["distance_pc"] == pytest.approx(47, abs=2)
    assert summary["radial_velocity"] == pytest.approx(39, abs=2)


@pytest.mark.parametrize("name", ["m67_wide.csv", "empty_high_latitude.csv", "tombaugh2.dat", "ngc2420.csv"])
def test_a_field_is_not_one_cluster(field, name):
    result = find_members(field(name), LISTED)
    assert result.verdict.startswith("Not one cluster")
    assert (result.detected, result.means) == (False, None)
