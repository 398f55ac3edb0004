import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from zero_point import zpt

from mlmoc_core import (
    Settings,
    SimulatedCluster,
    Study,
    compare,
    find_members,
    read_member_list,
    simulate_field,
    stars_from_table,
    summarise,
)
from mlmoc_core.analysis.validation.quality import true_quality
from tests.science.fields import plain, random_cluster


@pytest.fixture(scope="module")
def m67(field):
    return find_members(field("m67.csv"))


def test_m67(m67, field):
    summary = summarise(m67)
    assert 825 < summary["distance_pc_low"] < summary["distance_pc"] < summary["distance_pc_high"] < 865
    assert summary["radial_velocity"] == pytest.approx(33.8, abs=0.5)
    assert (summary["ra"], summary["dec"]) == pytest.approx((132.85, 11.82), abs=0.02)
    assert summary["tidal_radius_arcmin"] is None
    assert 30 < summary["tidal_radius_lower_limit_arcmin"] < 46
    wide = summarise(find_members(field("m67_wide.csv"), Settings().updated({"method": "mlmoc"})))
    assert 5 < wide["core_radius_arcmin"] < 8
    assert 0 < wide["contamination"] < 0.08


@pytest.mark.slow
def test_intervals_and_contamination_hold_on_100_simulated_clusters():
    rows = []
    for seed in range(100):
        cluster, stars = random_cluster(seed)
        study = Study(find_members(stars))
        distance, core = study.distance.distance_pc, study.king.core_radius_arcmin
        error = study.contamination.value - (1 - true_quality(study.result).purity)
        rows.append(
            (
                distance.low < 1000 / cluster.parallax_mas < distance.high,
                core.low < cluster.core_radius_arcmin < core.high,
                abs(error),
            )
        )
    distance_held, core_held, contamination_error = np.mean(rows, axis=0)
    assert 0.58 <= distance_held <= 0.78
    assert 0.58 <= core_held <= 0.78
    assert contamination_error < 0.03


@pytest.mark.parametrize(
    "kept",
    [
        lambda x, y: np.ones(len(x), bool),
        lambda x, y: (abs(x) < 0.7) & (abs(y) < 0.2),
        lambda x, y: x < 0.12,
        lambda x, y: (x < 0.1) | (y < 0.1),
    ],
    ids=["cone", "box", "cut off", "corner missing"],
)
def test_a_king_fit_allows_for_the_footprint(kept):
    stars = simulate_field([SimulatedCluster(3000, core_radius_arcmin=5, tidal_radius_arcmin=35)])
    study = Study(find_members(plain(stars, kept(*stars.centre.offsets_deg(stars["ra"], stars["dec"]).T))))
    assert study.king.core_radius_arcmin.value == pytest.approx(5, rel=0.12)
    assert study.king.tidal_radius_arcmin.value == pytest.approx(35, rel=0.12)
    radii = study.radii
    if radii.half_number_is_lower_limit:
        assert 5 < radii.half_number_arcmin < 7.2
    else:
        assert radii.half_number_arcmin == pytest.approx(7.2, rel=0.12)


def test_the_annulus_needs_a_field_wide_enough():
    cluster = SimulatedCluster(1500, -2, -4, 0.8, core_radius_arcmin=4, tidal_radius_arcmin=30)
    stars = simulate_field([cluster], faint_limit_mag=18)
    mlmoc = Settings().updated({"method": "mlmoc"})
    assert Study(find_members(stars)).annulus_contamination is None
    assert 0 < Study(find_members(stars, mlmoc)).annulus_contamination.value < 0.05
    assert Study(find_members(stars, mlmoc.updated({"radius_arcmin": 20}))).annulus_contamination is None


def test_each_stars_own_zero_point_is_used_where_the_file_allows(small):
    rng, has_five = np.random.default_rng(0), small.table.index % 4 > 0
    wavenumber = rng.uniform(1.3, 1.7, len(small))
    table = small.table.assign(
        astrometric_params_solved=np.where(has_five, 31, 95),
        nu_eff_used_in_astrometry=np.where(has_five, wavenumber, np.nan),
        pseudocolour=np.where(has_five, np.nan, wavenumber),
        ecl_lat=SkyCoord(small["ra"], small["dec"], unit="deg").barycentricmeanecliptic.lat.deg,
    )
    result = find_members(stars_from_table(table))
    stars = result.stars.table.iloc[result.means.rows]
    zpt.load_tables()
    inputs = ["phot_g_mean_mag", "nu_eff_used_in_astrometry", "pseudocolour", "ecl_lat", "astrometric_params_solved"]
    expected = zpt.get_zpt(*(stars[name].to_numpy() for name in inputs), _warnings=False)
    assert Study(result).distance.zero_point_mas == pytest.approx(
        np.average(expected, weights=result.means.parallax_weights), abs=1e-5
    )


@pytest.mark.parametrize(("name", "years"), [("m67_cantat_gaudin2018.csv", -0.5), ("m67_tarricq2022.csv", 0)])
def test_a_comparison_counts_as_a_plain_cross_match_does(m67, data, name, years):
    theirs, stars = pd.read_csv(data / "reference" / name), m67.stars.table.fillna({"pmra": 0, "pmdec": 0})
    ra = stars["ra"] + years * stars["pmra"] / 3.6e6 / np.cos(np.radians(stars["dec"]))
    ours = SkyCoord(ra, stars["dec"] + years * stars["pmdec"] / 3.6e6, unit="deg")
    rows, apart, _ = SkyCoord(theirs["ra"], theirs["dec"], unit="deg").match_to_catalog_sky(ours)
    listed, members = set(rows[apart.arcsec < 1]), set(m67.member_rows)
    comparison = compare(m67, read_member_list(data / "reference" / name))
    assert (set(comparison.both), set(comparison.only_ours)) == (members & listed, members - listed)
    assert (set(comparison.only_theirs), comparison.other.n_absent) == (listed - members, len(theirs) - len(listed))
    assert ("by position" if years else "by id") in comparison.other.notes[0]
