import numpy as np
import pytest

from mlmoc_core import SimulatedCluster, simulate_field
from mlmoc_core.runs.store import tiles
from mlmoc_core.detection.evidence import TrialsFactor
from mlmoc_core.runs.store.stars import StarStore, write_part
from mlmoc_core.sky.geometry import SkyPoint


@pytest.fixture(scope="module")
def stars():
    return simulate_field([SimulatedCluster(100)], n_field_stars=20_000, ra_deg=0, dec_deg=88, radius_deg=4)


@pytest.fixture(scope="module")
def store(stars, tmp_path_factory):
    """In two parts that overlap."""
    parts = [tmp_path_factory.mktemp("store") / name for name in "ab"]
    for part, rows in zip(parts, (np.arange(12_000), np.arange(10_000, len(stars))), strict=True):
        write_part(stars, rows, part)
    return StarStore(parts)


@pytest.mark.parametrize(
    ("centre", "radius_deg", "least_parallax_mas", "faintest_mag"),
    [((0, 90), 1.0, -np.inf, 99), ((350, 87), 2.5, 1.0, 18), ((100, 0), 1.0, -np.inf, 99)],
)
def test_a_patch_holds_each_of_its_stars_once(stars, store, centre, radius_deg, least_parallax_mas, faintest_mag):
    wanted = SkyPoint(*centre).separation_deg(stars["ra"], stars["dec"]) <= radius_deg
    wanted &= (stars["parallax"] >= least_parallax_mas) & (stars["phot_g_mean_mag"] <= faintest_mag)
    read = store.patch(SkyPoint(*centre), radius_deg, least_parallax_mas, with_faint=faintest_mag > 18).read()
    assert sorted(read.source_id[read.is_usable]) == sorted(stars.source_id[wanted])


def test_a_crowded_tile_is_split(store, monkeypatch):
    def levels():
        return {tile.pixel.level for tile in tiles.tiles_of(store) if tile.layer.name == "far"}

    assert levels() == {5}
    monkeypatch.setattr(tiles, "_MOST_STARS", 500)
    assert 6 in levels()


def test_significance_allows_for_the_area():
    small, large = TrialsFactor(1), TrialsFactor(10_000)
    assert small.region_sigma(5) == pytest.approx(5)
    assert large.region_sigma(5) == pytest.approx(2.76, abs=0.01)
    assert 59 < large.region_sigma(60) < 60
    assert large.expected_false(large.least_field_sigma(0.05)) == pytest.approx(0.05)
