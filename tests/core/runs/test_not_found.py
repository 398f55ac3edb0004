"""Which catalogued clusters a search lists as not found."""

import numpy as np
import pandas as pd
import pytest

from mlmoc_core import read_catalogue, read_stars, stars_from_table
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.runs.naming import Names, Shape, not_found
from mlmoc_core.runs.store import coverage
from mlmoc_core.runs.store.stars import StarStore, write_part
from mlmoc_core.sky.geometry import SkyPoint

USUAL = {"RA_ICRS": 100.0, "DE_ICRS": 0.0, "rt": 0.2, "pmRA": 1.0, "pmDE": 1.0, "Plx": 1.0}
FOUND = Shape(SkyPoint(100, 0), (1.0, 1.0, 1.0), 0.06, 1.0)


def field(ra_deg=100.0, half_width_deg=1.0, n_stars=6000):
    """Simulated stars that fill a square on the equator evenly, in every quantity."""
    spans = {"ra": ra_deg + np.array([-1, 1]) * half_width_deg, "dec": (-half_width_deg, half_width_deg)}
    spans |= {"parallax": (0, 4), "pmra": (-10, 10), "pmdec": (-10, 10), "phot_g_mean_mag": (8, 20)}
    generator = np.random.default_rng(0)
    return pd.DataFrame({name: generator.uniform(*span, n_stars) for name, span in spans.items()})


def entries(label="own.csv", **changes):
    table = pd.DataFrame([{"Name": name} | USUAL | change for name, change in changes.items()])
    return Catalogue(table, label, table["Name"].str.startswith("Twin"))


@pytest.fixture
def missed(tmp_path):
    def missed(stars, *lists, found=(), near_misses=()):
        stars = stars_from_table(stars) if isinstance(stars, pd.DataFrame) else stars
        write_part(stars, stars.usable_rows, tmp_path / "part")
        return not_found(lists, Names(found, lists), Names(near_misses, lists), ["G1"], StarStore([tmp_path / "part"]))

    return missed


def test_a_cluster_in_several_catalogues_or_under_several_names_is_one_row(missed):
    first = entries("a", NGC_1={"AllNames": "NGC_1,Mel_7"}, Other_2={"pmRA": 5})
    second = entries("b", Twin_1={}, UBC_1={"pmRA": 1.1}, Melotte_7={"pmRA": -4}, Twin_9={"pmDE": 8})
    rows = missed(field(), first, second, near_misses=[FOUND]).fillna("")
    assert rows[["name", "other_names", "catalogue", "near_miss"]].to_numpy().tolist() == [
        ["NGC 1", "UBC 1; Melotte 7; Twin 1", "a; b", "G1"],
        ["Other 2", "", "a", ""],
    ]


@pytest.mark.parametrize("step", [1, -1])
def test_a_cluster_that_was_found_is_not_listed_under_another_catalogues_name(missed, step):
    """The second catalogue's values for it are too far off to match, so only its name tells."""
    lists = entries("a", NGC_1={"AllNames": "NGC_1,Mel_7"}), entries("b", Melotte_7={"pmRA": 2}, UBC_2={"pmRA": 5})
    assert missed(field(), *lists[::step], found=[FOUND])["name"].tolist() == ["UBC 2"]


def test_a_namesake_elsewhere_is_another_cluster(missed):
    rows = missed(field(), entries("a", Group_1={}), entries("b", Group_1={"DE_ICRS": 0.7}), found=[FOUND])
    assert rows["catalogue"].tolist() == ["b"]


@pytest.mark.parametrize(
    ("cut", "left_out"),
    [
        ("parallax > -1", set()),
        ("0.8 < parallax < 2", {"Near", "Far"}),
        ("abs(pmra) < 3 and abs(pmdec) < 3", {"Fast"}),
        ("pmra**2 + pmdec**2 < 49", {"Fast"}),
        ("phot_g_mean_mag < 13", {"Far"}),
        ("dec < 0.5", {"North"}),
        ("(ra - 100)**2 + (dec - 0.6)**2 > 0.35**2", {"North"}),
    ],
)
def test_only_clusters_within_the_inputs_cuts_are_listed(missed, cut, left_out):
    values = {"logAge50": 9.0, "AV50": 1.0, "MassTot": 500.0}
    clusters = {
        "Usual": {},
        "Near": {"Plx": 3.5} | values,
        "Far": {"Plx": 0.15} | values,
        "Light": {"pmRA": -1} | values | {"Plx": 1.9, "MassTot": 1.0 if "mag" not in cut else 500.0},
        "Fast": {"pmRA": 6, "pmDE": 6},
        "North": {"DE_ICRS": 0.6},
    }
    assert set(missed(field(n_stars=20_000).query(cut), entries(**clusters))["name"]) == clusters.keys() - left_out


def test_each_of_several_small_cones_is_judged_by_its_own_stars(missed):
    cones = [field(100, 0.2, 300), field(103, 0.2, 900).query("parallax > 2"), field(280, 0.2, 40)]
    places = {"In": 100, "Beside": 100.3, "Between": 101.5, "Cut": 103, "Sparse": 280, "Elsewhere": 200}
    known = entries(**{name: {"RA_ICRS": ra_deg} for name, ra_deg in places.items()})
    assert missed(pd.concat(cones), known)["name"].tolist() == ["In", "Sparse"]


def test_a_crowded_region_that_is_read_in_pieces_still_lists_a_wide_nearby_cluster(missed, monkeypatch):
    monkeypatch.setattr(coverage, "_MOST_STARS_READ", 100)
    members = field(n_stars=15).assign(parallax=np.linspace(19, 21, 15)).query("abs(dec) > 0.2")
    known = entries(Usual={}, Wide={"rt": 5.0, "Plx": 20}, Nearer={"rt": 5.0, "Plx": 40})
    assert missed(pd.concat([field(n_stars=20_000), members]), known)["name"].tolist() == ["Usual", "Wide"]


@pytest.mark.slow
def test_stars_within_100_pc_could_hold_only_the_entries_that_are_as_near(missed, data, hunt_file):
    stars = read_stars(data / "hard" / "within_100pc.csv.gz")
    assert missed(stars, read_catalogue(hunt_file)).empty
    rows = missed(stars, read_catalogue(data / "reference" / "ucc_clusters.csv.gz"))
    assert rows["name"].tolist() == ["HSC 1152", "HSC 2676"]
    assert (rows["parallax"] > 10).all()
