"""Every limit and every value that is left out has a reason, and it is the one that holds."""

import numpy as np
import pandas as pd
import pytest

from mlmoc_core import Pipeline, Settings, Study, read_isochrones, stars_from_table, summarise
from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.export.parameters import LEFT_OUT, parameter_rows
from tests.simulated import parsec_text

# These are shown only where there is something to show, and are not measured.
OPTIONAL = {"n_added", "n_removed", "bailer_jones_distance_pc", "adopted_radial_velocity"}
UVW_AND_ORBIT = ("u_km_s", "v_km_s", "w_km_s", "pericentre_pc", "eccentricity")
SETTINGS = [
    {},
    {"method": "mlmoc"},
    {"method": "mlmoc", "locator": "knn"},
    {"method": "hdbscan"},
    {"radius_arcmin": 8},
    {"max_g_mag": 14},
    {"pm_window_mas_yr": 0.4},
    {"parallax_to_mas": 0.5},
    {"fit_isochrone": False},
    {"log_age": 7},
    {"log_age": 8.5},
    {"isochrone_distance_pc": 3000},
]


def study_of(table, **settings):
    return Study(Pipeline(stars_from_table(table, "simulated")).run(Settings().updated(settings)))


def reasons_of(table, **settings):
    return summarise(study_of(table, **settings))["reasons"]


@pytest.fixture
def members(small):
    return small.table.query("simulated_cluster == 1")


def unexplained(study):
    """The keys of the limits and gaps that have no reason, and of the values that have one."""
    wrong, reasons = [], summarise(study)["reasons"]
    for key, quantity in QUANTITIES.items():
        if (estimate := quantity.estimate(study)) is None:
            is_asked_for = quantity.topic != "tails" or study.result.settings.tails
            if is_asked_for and quantity.in_tables and key not in OPTIONAL and key not in reasons:
                wrong.append(key)
        elif (key in reasons) != (estimate.is_limit or (estimate.low is not None and estimate.high is None)):
            wrong.append(key)
    return wrong + [row.label for row in parameter_rows(study) if row.value[0] in f"<>{LEFT_OUT}" and not row.reason]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_nothing_is_unexplained_in_a_simulated_field(small, settings):
    study = Study(Pipeline(small).run(Settings().updated(settings)))
    assert study.result.n_members
    assert unexplained(study) == []


@pytest.mark.parametrize(
    "name", ["ngc2243.csv", "ngc7044.csv", "pleiades.fits", "ngc3293.csv", "berkeley56.dat", "tombaugh2.dat"]
)
def test_nothing_is_unexplained_in_a_real_field(field, name):
    pipeline = Pipeline(field(name))
    for settings in ({}, {"method": "mlmoc", "max_g_mag": 18, "radius_arcmin": 20}):
        study = Study(pipeline.run(Settings().updated(settings)))
        assert study.result.n_members
        assert unexplained(study) == []


def test_nothing_is_unexplained_in_published_lists(data):
    lists = list(pd.read_parquet(data / "properties" / "members.parquet").groupby("cluster"))[::10]
    assert {name: unexplained(study_of(table, method="listed")) for name, table in lists} == {n: [] for n, _ in lists}


@pytest.mark.parametrize(
    ("velocities_km_s", "error_km_s", "reason"),
    [
        ([], 1, "the file has no radial velocities"),
        ([30, 30], 1, "only 2 members have a radial velocity"),
        ([-60, -20, 30, 30, 70, 110], 1, "disagree: the mean fits 2 of 6"),
        ([25, 30, 35], 15, "the mean radial velocity is uncertain by 8.7 km/s"),
    ],
)
def test_a_missing_space_velocity_says_what_the_radial_velocities_lack(members, velocities_km_s, error_km_s, reason):
    column = np.r_[velocities_km_s, np.full(len(members) - len(velocities_km_s), np.nan)]
    table = members.assign(radial_velocity=column, radial_velocity_error=error_km_s)
    study = study_of(table, method="listed", fit_isochrone=False)
    assert all(reason in summarise(study)["reasons"][key] for key in UVW_AND_ORBIT)
    assert reason in next(row for row in parameter_rows(study) if row.label == "Heliocentric U").reason


@pytest.mark.parametrize(
    ("parallax_mas", "key", "reason"),
    [
        (0.03, "u_km_s", "the distance is uncertain by"),
        (-0.012, "distance_pc", "the distance has no upper bound"),
        (-0.05, "distance_pc", "the mean parallax is not above zero"),
    ],
)
def test_a_bad_parallax_is_named_for_all_that_needs_a_distance(members, parallax_mas, key, reason):
    table = members.assign(parallax=parallax_mas, parallax_error=0.1, pmra_error=0.5, pmdec_error=0.5)
    study = study_of(table, method="listed", fit_isochrone=False)
    reasons = summarise(study)["reasons"]
    assert all(reason in reasons[each] for each in (key, *UVW_AND_ORBIT))
    assert unexplained(study) == []


@pytest.mark.parametrize(
    ("fixed", "words"),
    [
        ({"log_age": 7}, "at the fixed log age of 7.00, "),
        ({"isochrone_distance_pc": 50}, "at the fixed distance of 50 pc, "),
        ({"extinction_av_mag": 3, "metallicity": -1}, "A(V) of 3.00 mag and the fixed metallicity [M/H] of -1.00, "),
    ],
)
def test_a_poor_fit_says_what_was_fixed(small, fixed, words):
    summary = summarise(study_of(small.table, **fixed))
    assert words in summary["isochrone"]["fault"]
    assert all(words in summary["reasons"][key] for key in ("age_myr", "mass_msun", "is_bound"))
    assert any(words in note for note in summary["notes"])


def test_the_only_age_of_a_file_of_isochrones_is_not_called_fixed(small, tmp_path):
    (path := tmp_path / "one.dat").write_text(parsec_text([7.0]))
    fault = Study(Pipeline(small).run(), read_isochrones(path)).isochrone_fit.fault
    assert fault.startswith("at the isochrones' only log age of 7.00")


@pytest.mark.parametrize(
    ("change", "settings", "reason"),
    [
        (lambda table: table, {"fit_isochrone": False}, "the isochrone fit is switched off"),
        (lambda table: table.drop(columns=table.filter(regex="bp|rp").columns), {}, "the file has no BP − RP"),
        (lambda table: table[:9], {}, "needs 15 members with G and BP − RP, and there are 9"),
    ],
)
def test_without_a_fit_the_headline_says_why_once_for_the_population(members, change, settings, reason):
    study = study_of(change(members), method="listed", **settings)
    rows = parameter_rows(study, topics=["population"])
    assert [(row.label, reason in row.reason) for row in rows] == [("Age", True), ("Bound", True)]
    assert unexplained(study) == []


def test_a_radius_names_what_bounds_it(small):
    key, east_half = "half_number_radius_pc", small.table[small["ra"] > small.centre.ra_deg]
    assert reasons_of(small.table, radius_arcmin=8)[key] == "the cluster overflows the radius limit of 8′"
    assert reasons_of(east_half, radius_arcmin=40)[key] == "the cluster overflows the field"
