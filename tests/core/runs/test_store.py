import numpy as np
import pytest

from mlmoc_core import Detector, SimulatedCluster, simulate_field
from mlmoc_core.runs.store import tiles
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


def test_a_small_region_is_one_tile_and_a_larger_one_is_covered_by_several(store, monkeypatch):
    assert [tile.name for tile in tiles.tiles_of(store, Detector())] == ["all"]
    monkeypatch.setattr(tiles, "_MOST_STARS", 8000)
    far = [tile for tile in tiles.tiles_of(store, Detector()) if tile.parallax_range_mas[0] < 0]
    assert len(far) > 3
    assert set(np.concatenate([tile.pixels for tile in far])) == set(store.pixels)
