"""Real files that are easy to get wrong, against Hunt & Reffert (2024) and published values for globular clusters."""

from functools import cache

import numpy as np
import pytest

from mlmoc_core import Pipeline, Settings, Study, find_members, found_in, hunt_reffert, read_stars, summarise
from tests.science.fields import plain


@pytest.fixture(scope="module")
def study(data, hunt_file):
    catalogue = hunt_reffert(hunt_file)
    return cache(lambda name: Study(find_members(read_stars(data / name)), catalogue=catalogue))


def test_the_means_of_ngc_6913_do_not_hang_on_faint_stars(study):
    summary = summarise(study("odd/ngc6913_vizier.tsv"))
    assert (summary["pmra"], summary["pmdec"]) == pytest.approx((-3.41, -5.81), abs=0.05)
    assert summary["parallax"] == pytest.approx(0.562, abs=0.015)
    assert summary["cluster_radius_lower_limit_arcmin"] > 4


def test_the_faintest_band_of_a_crowded_field_does_not_fill_with_members(study):
    result = study("odd/ngc6913_vizier.tsv").result
    counts, _ = np.histogram(result.stars["phot_g_mean_mag"][result.member_rows], [18.6, 19.4, 20.1, 20.6, 22])
    assert (np.diff(counts) <= 0).all()


def test_ngc_2112_overflows_its_field(study):
    summary = summarise(study("hard/ngc2112.csv"))
    assert summary["cluster_radius_arcmin"] is None
    assert summary["cluster_radius_lower_limit_arcmin"] > summary["half_number_radius_arcmin"] > 4
    assert summary["half_number_radius_is_lower_limit"]
    assert any("overflows the field" in note for note in summary["notes"])


def test_berkeley_29_is_compact_and_its_faint_strays_are_flagged(study):
    result = study("hard/berkeley29.dat").result
    assert Study(result).radii.half_number_arcmin < 2
    assert not Study(result).radii.cluster_is_lower_limit
    g_mag, colour = result.stars["phot_g_mean_mag"], result.stars["bp_rp"]
    faint = result.member & (g_mag > 20)
    strays = np.flatnonzero(faint & (abs(colour - np.nanmedian(colour[faint])) > 0.5))
    assert len(strays) > 5
    assert np.isin(strays, Study(result).photometric_flags.off_sequence).mean() > 0.8
    assert np.isin(strays, np.concatenate(list(vars(Study(result).photometric_flags).values()))).all()


@pytest.mark.parametrize(
    ("name", "published", "is_emptied"),
    [
        ("ngc362.csv.gz", (6.69, -2.54, 0.11), True),
        ("m5.ecsv.gz", (4.09, -9.87, 0.14), True),
        ("ngc4590.csv.gz", (-2.74, 1.78, 0.11), False),
        ("m92.csv.gz", (-4.94, -0.63, 0.11), True),
    ],
)
def test_a_globular_is_one_cluster(study, name, published, is_emptied):
    summary = summarise(study(f"hard/{name}"))
    assert summary["detected"]
    assert len(summary["clusters"]) == 1
    assert (summary["pmra"], summary["pmdec"]) == pytest.approx(published[:2], abs=0.04)
    assert summary["parallax_corrected"] == pytest.approx(published[2], abs=0.025)
    assert summary["core_is_emptied"] == is_emptied == (summary["core_radius_arcmin"] is None)


def test_m3_is_found_from_five_columns(study):
    result = study("hard/m3.csv.gz").result
    assert len(result.location.clusters) == 1
    assert result.n_members > 10_000
    # The file's own peak in parallax is at 0.04 mas, below the published value.
    assert result.means.mean[:2] == pytest.approx([-0.15, -2.67], abs=0.06)
    assert result.means.parallax_mas == pytest.approx(0.11, abs=0.09)


def test_the_inside_of_m3_gets_no_verdict_and_advice(study):
    stars = study("hard/m3.csv.gz").result.stars
    verdict = find_members(plain(stars, stars.centre.separation_deg(stars["ra"], stars["dec"]) < 0.08)).verdict
    assert verdict.startswith("No verdict")
    assert "Add G" in verdict


def test_the_clusters_of_cassiopeia_come_apart(data, hunt_file):
    pipeline = Pipeline(read_stars(data / "hard" / "cassiopeia.csv.gz"))
    named = {found.identity: found for found in found_in(pipeline.run(), hunt_reffert(hunt_file))}
    assert {"NGC 7788", "NGC 7790", "UBC 406", "FSR 0451", "Berkeley 58"} <= named.keys()
    first, second = (pipeline.run(named[name].choose(Settings())) for name in ("NGC 7788", "NGC 7790"))
    assert 100 < first.n_members < 800
    assert 100 < second.n_members < 800
    assert not (first.member & second.member).any()


def test_the_two_groups_of_ophiuchus_come_apart(study):
    summary = summarise(study("hard/ophiuchus_dr2.vot"))
    assert summary["release"] == "DR2"
    assert [each["identity"] for each in summary["clusters"][:2]] == ["HSC 2919", "HSC 2907"]


def test_radial_velocities_filled_with_zero_are_missing(study):
    velocities = study("hard/pleiades_rv_zero.csv").velocities
    assert velocities.mean_km_s == pytest.approx(5.76, abs=0.15)
    assert len(velocities.rows) == pytest.approx(172, abs=4)
