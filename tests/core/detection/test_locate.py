import pytest

from mlmoc_core import MlmocError, Settings, SimulatedCluster, find_members, simulate_field

NEIGHBOUR = SimulatedCluster(600, 3.0, 4.0, 0.6, core_radius_arcmin=3, tidal_radius_arcmin=20, offset_east_deg=0.6)


@pytest.fixture(scope="module")
def pair():
    return simulate_field([SimulatedCluster(n_stars=200), NEIGHBOUR], n_field_stars=5000)


def test_the_cluster_in_the_middle_wins_over_a_richer_one_and_the_other_is_named(pair):
    result = find_members(pair)
    assert result.means.pmra_mas_yr == pytest.approx(-10.97, abs=0.05)
    assert any("Another cluster" in note for note in result.notes)


@pytest.mark.parametrize("where", [{"pmra_mas_yr": 3.2, "pmdec_mas_yr": 3.8}, {"ra_deg": 133.46, "dec_deg": 11.8}])
def test_the_user_can_point_at_the_other(pair, where):
    assert find_members(pair, Settings().pointed_at(**where)).means.pmra_mas_yr == pytest.approx(3, abs=0.05)


def test_pointing_at_nothing_finds_nothing(pair):
    result = find_members(pair, Settings().pointed_at(-1.5, -3))
    assert not result.detected
    assert "at the given values" in result.verdict


def test_half_a_position_is_refused(pair):
    with pytest.raises(MlmocError, match="both"):
        find_members(pair, Settings().pointed_at(ra_deg=133))
