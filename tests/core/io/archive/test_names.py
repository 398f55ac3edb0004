import pandas as pd
import pytest

from mlmoc_core import MlmocError, Watch, compare, find_members, published_members
from mlmoc_core.io.archive.catalogues import hunt_reffert
from mlmoc_core.io.archive.names import BUILT_IN, resolve
from mlmoc_core.io.catalogues.layouts import catalogue_from_bytes
from tests.scripted import as_votable

QUICK = {"back_off_s": 0}
CLUSTERS = pd.DataFrame(
    [("Near_1", "Near_1,Other_7", 10.0, 20.0, 4.0, 20.0, -45.0, 7.5), ("Far_2", "Far_2", 30.0, 40.0, 0.3, 1, 2, 0.3)],
    columns=["Name", "AllNames", "RA_ICRS", "DE_ICRS", "rt", "pmRA", "pmDE", "Plx"],
)


@pytest.fixture
def services(server, reroute):
    reroute(server.url)
    simbad = pd.DataFrame({"id": ["NAME Nickname", "Cl Far   2"], "ra": 30.1, "dec": 40.1})
    server.replies = {"viz-bin": as_votable(CLUSTERS), "sim-tap": as_votable(simbad)}
    return server


@pytest.mark.parametrize("name", ["M67", "m 67", "NGC2682", " ngc_2682 ", "Messier 67"])
def test_spellings_of_a_built_in_name(name):
    assert resolve(name, Watch()).name == "M67"


def test_the_built_in_clusters_are_where_hunt_and_reffert_have_them(data):
    catalogue = hunt_reffert(data / "reference" / "hunt2024_clusters.csv")
    assert len(BUILT_IN) == 16
    for place in BUILT_IN:
        published = catalogue.named([place.name, *place.aliases])
        apart_deg = place.centre.separation_deg(published.centre.ra_deg, published.centre.dec_deg)
        assert apart_deg < 0.3 * place.radius_deg
        assert place.expected == pytest.approx(published.mean, rel=0.13, abs=0.15)
    assert resolve("the Hyades", Watch()).cuts.min_parallax_mas == 10


@pytest.mark.parametrize(
    "text",
    ["132.85 -0.5", "132.85, −0.5", "08:51:24 -00:30:00", "8 51 24 -0 30 0", "8h51m24s -0d30m", "132d51m -0d30m"],
)
def test_coordinates(text):
    centre = resolve(text, Watch()).centre
    assert (centre.ra_deg, centre.dec_deg) == pytest.approx((132.85, -0.5))


@pytest.mark.parametrize("text", ["132.85", "132.85 95", "25:00:00 +10:00:00", "12,5 30,2", "8 51 +11 48 36 2"])
def test_bad_coordinates(text):
    with pytest.raises(MlmocError, match="is not a position"):
        resolve(text, Watch())


def test_a_catalogue_name_gives_one_and_a_half_tidal_radii_and_a_cut_if_near(services):
    place = resolve("other 7", Watch())
    assert (place.radius_deg, place.expected, place.cuts.min_parallax_mas) == (6, (20, -45, 7.5), 2.5)


def test_simbad_supplies_other_names_which_stay_text_and_are_cached(services, reroute, closed_url):
    assert resolve("Nick'name", Watch()).radius_deg == 0.45
    assert services.requests[-1][2].endswith("typed.id = 'Nick''name'")
    reroute(closed_url)
    assert resolve("nick'name", Watch()).radius_deg == 0.45
    with pytest.raises(MlmocError, match="Cannot reach SIMBAD"):
        resolve("Another", Watch())


def test_an_unknown_name(services):
    services.replies["sim-tap"] = as_votable(pd.DataFrame({"id": ["x"], "ra": 1.0, "dec": 1.0})[:0])
    with pytest.raises(MlmocError, match="No object is known as 'Nonesuch'"):
        resolve("Nonesuch", Watch())


def test_an_overloaded_vizier_is_said_and_never_cached(services, data, cache_folder):
    services.replies["viz-bin"] = (data / "formats" / "vizier_server_error.xml").read_bytes()
    with pytest.raises(MlmocError, match="overloaded"):
        hunt_reffert(watch=Watch(**QUICK))
    assert not cache_folder.exists()
    assert "VizieR did not answer" in resolve("Far 2", Watch(**QUICK)).notes[0]
    services.replies["viz-bin"] = as_votable(CLUSTERS)
    assert resolve("Far 2", Watch()).radius_deg == 0.45


def test_published_members_come_from_vizier_once(services, small, cache_folder):
    result = find_members(small)
    centre, theirs = result.means.centre, small.table[result.member][5:]
    cluster = ("Sim_1", "Sim_1", centre.ra_deg, centre.dec_deg, 0.5, *result.means.median)
    services.replies["viz-bin"] = as_votable(pd.DataFrame([cluster], columns=CLUSTERS.columns))
    hunt_reffert()
    names = {"source_id": "GaiaDR3", "ra": "RA_ICRS", "dec": "DE_ICRS", "pmra": "pmRA", "pmdec": "pmDE"}
    services.replies["viz-bin"] = as_votable(theirs[list(names)].rename(columns=names).assign(Prob=0.8))
    for _ in range(2):
        comparison = compare(result, published_members(result))
        assert (len(comparison.both), len(comparison.only_ours), len(comparison.only_theirs)) == (len(theirs), 5, 0)
    assert len(services.requests) == 2
    assert "Name===Sim_1" in services.requests[-1][2]


@pytest.mark.parametrize(
    ("table", "cause"), [(CLUSTERS.assign(pmDE=["(45.0)", "2"]), r"holds '\(45.0\)'"), (CLUSTERS[:0], "no cluster")]
)
def test_a_catalogue_that_would_lose_clusters_is_refused(table, cause):
    with pytest.raises(MlmocError, match=cause):
        catalogue_from_bytes(table.to_csv(index=False).encode(), "clusters.csv")
