"""A list whose stars lie in two places on the sky is not one cluster, however alike they move."""

import pandas as pd
import pytest

from mlmoc_core import Settings, SimulatedCluster, find_members, read_stars, simulate_field, stars_from_table
from tests.science.fields import joined

LISTED = Settings(method="listed")


def members(n_stars, ra_deg, seed):
    cluster = SimulatedCluster(n_stars, -1, -1, 0.5, 0, core_radius_arcmin=2, tidal_radius_arcmin=12)
    return simulate_field([cluster], n_field_stars=0, ra_deg=ra_deg, dec_deg=0, seed=seed)


@pytest.mark.parametrize(("sizes", "apart_deg"), [((200, 200), 58), ((200, 60), 1), ((1500, 20), 170), ((7, 7), 5)])
def test_two_simulated_lists_are_refused_with_their_distance(sizes, apart_deg):
    result = find_members(joined(members(sizes[0], 359.9, 0), members(sizes[1], apart_deg - 0.1, 1)), LISTED)
    assert (result.detected, result.n_members) == (False, 0)
    assert f"separate places on the sky, {apart_deg}.0° apart" in result.verdict


def test_three_lists_are_refused():
    assert "separate places" in find_members(joined(*(members(80, 20 * n, n) for n in (1, 2, 3))), LISTED).verdict


def test_a_few_strays_are_no_second_place():
    assert find_members(joined(members(300, 10, 0), members(6, 10.5, 1)), LISTED).detected


@pytest.mark.parametrize(
    "names",
    [("NGC_6704", "Collinder_307"), ("NGC_1778", "ASCC_110"), ("Trumpler_1", "NGC_581")],
)
def test_two_published_lists_that_move_alike_are_refused(data, names):
    lists = pd.concat(
        pd.read_parquet(data / file) for file in ("properties/members.parquet", "region/clusters.parquet")
    )
    result = find_members(stars_from_table(lists[lists["cluster"].isin(names)].dropna(axis=1, how="all")), LISTED)
    assert result.verdict.startswith("Not one cluster: the listed stars lie in separate places")


@pytest.mark.parametrize(
    "name", ["hard/group_x.csv", "reference/pleiades_hunt2023.csv", "reference/ngc2516_rotation.csv"]
)
def test_a_real_list_with_tails_is_one_place(data, name):
    assert find_members(read_stars(data / name), LISTED).detected
