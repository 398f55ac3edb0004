"""DR3's radial velocities of hot stars are corrected, and the mean has its systematic error."""

from dataclasses import replace

import numpy as np
import pytest

from mlmoc_core import Study, find_members, read_stars, stars_from_table, summarise
from mlmoc_core.export.prose import citations, methods_paragraph
from mlmoc_core.io.spectra import BLOMME, hot_star_bias_km_s


def bias_km_s(small, template_k, grvs_mag, velocity="radial_velocity", release="DR3"):
    table = small.table[["ra", "dec", "parallax", "pmra", "pmdec"]][:1]
    table = table.assign(**{velocity: 12.3}, Tefftemp=template_k, GRVSmag=grvs_mag)
    stars = replace(stars_from_table(table, columns={"radial_velocity": velocity}), release=release)
    return hot_star_bias_km_s(stars, np.arange(1))[0]


@pytest.mark.parametrize(
    ("template_k", "grvs_mag", "expected_km_s"),
    [
        (8500, 6, 1.17),
        (14500, 12, -5.64),
        (8250, 10, 0),
        (15000, 10, 0),
        (9000, 5.9, 0),
        (9000, 12.1, 0),
        (9000, np.nan, 0),
    ],
)
def test_the_correction_holds_in_the_papers_range(small, template_k, grvs_mag, expected_km_s):
    assert bias_km_s(small, template_k, grvs_mag) == pytest.approx(expected_km_s)


def test_other_velocities_are_left_alone(small):
    assert bias_km_s(small, 9000, 10, velocity="RV") == pytest.approx(-3.37)
    assert bias_km_s(small, 9000, 10, velocity="rv_corrected") == bias_km_s(small, 9000, 10, release="DR4") == 0


def test_a_cluster_of_hot_stars_gets_its_true_velocity_and_cites_the_paper(small):
    grvs_mag = np.linspace(9, 12, len(small))
    measured_km_s = small["radial_velocity"] + 7.98 - 1.135 * grvs_mag
    table = small.table.assign(radial_velocity=measured_km_s, rv_template_teff=9500.0, grvs_mag=grvs_mag)
    hot, cool = (Study(find_members(stars_from_table(each))) for each in (table, small.table))
    assert hot.velocities.mean_km_s == pytest.approx(cool.velocities.mean_km_s, abs=1e-6)
    assert BLOMME.name in methods_paragraph(hot)
    assert BLOMME in citations(hot)
    assert BLOMME not in citations(cool)
    assert summarise(hot)["radial_velocity_systematic_error"] == 0.5


def test_the_blue_stragglers_of_m67_are_corrected(data):
    study = Study(find_members(read_stars(data / "odd" / "m67_members_only.csv")))
    assert 0 < study.velocities.n_corrected < 10
    assert study.velocities.mean_km_s == pytest.approx(33.8, abs=0.5)
